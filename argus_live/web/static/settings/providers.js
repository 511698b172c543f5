// The language model, the voice providers, and where alerts and events are sent.

import { getJson, ApiError } from "../api.js";
import { coalesceCalls, setChildren, h, showToast } from "../dom.js";
import { openDialog, createField, createInput } from "../components/forms.js";
import { createFieldBuilders, createSection, createSettingsForm } from "./form.js";

export function createLlmSection(settings) {
  const { createTextField, createNumberField, createChoiceField, createToggleField, createSecretField } =
    createFieldBuilders(settings);
  const applyListing = (listing) => {
    const selected = {
      provider: listing.protocol,
      model: listing.model,
      base_url: listing.base_url,
      input_price: listing.input_price,
      output_price: listing.output_price,
    };
    for (const [key, value] of Object.entries(selected)) form.elements[`llm.${key}`].value = value ?? "";
    for (const key of ["vision", "tools"]) form.elements[`llm.${key}`].checked = listing[key];
  };
  const form = createSettingsForm(
    settings,
    "llm",
    h(
      ".inline",
      createTextField("llm.model", "Model", null, { placeholder: "None" }),
      h("button", { type: "button", onclick: () => browseModels(applyListing) }, "Browse models"),
    ),
    h(
      ".columns",
      createChoiceField("llm.provider", "Protocol", [
        ["openai", "OpenAI or compatible"],
        ["anthropic", "Anthropic"],
        ["gemini", "Gemini"],
      ]),
      createSecretField("llm.api_key", "API key"),
    ),
    createTextField(
      "llm.base_url",
      "Endpoint",
      "Only if it is not the provider’s own: for Ollama, OpenRouter or llama.cpp.",
    ),
    h(
      "details",
      h("summary", "Budget and abilities"),
      h(
        ".stack",
        h(
          ".columns",
          createNumberField("llm.max_dollars", "Dollars for one question"),
          createNumberField("llm.max_frames", "Frames for one question"),
        ),
        h(
          ".columns",
          createNumberField("llm.input_price", "Dollars per million tokens in"),
          createNumberField("llm.output_price", "Dollars per million tokens out"),
        ),
        createToggleField("llm.vision", "It may be sent pictures"),
        createToggleField("llm.tools", "It can use tools"),
        createToggleField("llm.always", "Send it every question"),
      ),
    ),
  );
  return createSection(
    "Language model",
    "Optional. With one, Argus rewinds the recording for questions that the log cannot answer.",
    form,
  );
}

function browseModels(applyListing) {
  openDialog("Models", (close) => {
    const list = h("ul.lines", h("li.muted", "Fetching the list from models.dev…"));
    const createRow = (listing) =>
      h(
        "li",
        h(
          "button.event",
          { onclick: () => (applyListing(listing), close()) },
          h(
            "span.what",
            h("span", listing.name),
            h(
              "small.muted",
              listing.provider_name,
              listing.input_price != null && ` · $${listing.input_price} per million tokens in`,
            ),
          ),
          listing.vision && h("span.state", { "data-state": "visible" }, "Vision"),
        ),
      );
    const load = coalesceCalls(async () => {
      try {
        const listings = await getJson("catalogue", { query: searchInput.value });
        setChildren(list, listings.length ? listings.map(createRow) : h("li.muted", "No model matches."));
      } catch (error) {
        if (!(error instanceof ApiError)) throw error;
        setChildren(list, h("li.problem", error.message));
      }
    });
    const searchInput = createInput("search", { type: "search", maxlength: 200, autofocus: true, oninput: load });
    load();
    return [createField("Search providers and models", searchInput), list];
  });
}

export function createVoiceSection(settings) {
  const { createTextField, createChoiceField, createSecretField } = createFieldBuilders(settings);
  const cloudFields = {
    deepgram: createSecretField("voice.deepgram.api_key", "Deepgram key"),
    elevenlabs: h(
      ".columns",
      createSecretField("voice.elevenlabs.api_key", "ElevenLabs key"),
      createTextField("voice.elevenlabs.voice", "ElevenLabs voice"),
    ),
  };
  const piper = createTextField("voice.piper_voice", "Piper voice");
  const form = createSettingsForm(
    settings,
    "voice",
    h(
      ".columns",
      createChoiceField("voice.mode", "Reply to", [
        ["auto", "Any question here; by name with --talk"],
        ["hands-free", "Any question"],
        ["wake-word", `Only “${settings.voice.wake_word}, …”`],
        ["push-to-talk", "Only while a button is held"],
      ]),
      createTextField("voice.language", "Language"),
      createChoiceField("voice.stt", "Listening", [
        ["whisper", "Whisper, on this machine"],
        ["deepgram", "Deepgram"],
      ]),
      createChoiceField("voice.tts", "Speaking", [
        ["piper", "Piper, on this machine"],
        ["elevenlabs", "ElevenLabs"],
      ]),
      createChoiceField("library.transcribe", "Speech in videos", [
        ["whisper", "Whisper, on this machine"],
        ["deepgram", "Deepgram"],
        ["off", "Captions only"],
      ]),
      piper,
    ),
    Object.values(cloudFields),
  );
  const showProviderFields = () => {
    const selected = ["voice.stt", "voice.tts", "library.transcribe"].map((path) => form.elements[path].value);
    for (const [provider, element] of Object.entries({ ...cloudFields, piper }))
      element.hidden = !selected.includes(provider);
  };
  form.addEventListener("change", showProviderFields);
  showProviderFields();
  return createSection(
    "Voice",
    "Listening and speaking are chosen apart. Both run on this machine unless you change them.",
    form,
  );
}

export function createToolsSection(settings, { tool_token: token }) {
  const { createTextField, createNumberField, createToggleField, createSecretField } = createFieldBuilders(settings);
  const copyToken = () => navigator.clipboard.writeText(token).then(() => showToast("Copied."));
  const mqtt = [
    h(
      ".columns",
      createTextField("mqtt.host", "Broker"),
      createNumberField("mqtt.port", "Port"),
      createTextField("mqtt.username", "User name"),
      createSecretField("mqtt.password", "Password"),
    ),
    createToggleField("mqtt.tls", "Use TLS"),
  ];
  return createSection(
    "Other tools",
    "Ways in for scripts, assistants and Home Assistant.",
    h(
      ".inline",
      createField("API token", createInput("token", { type: "password", readonly: true, value: token })),
      h("button", { onclick: copyToken }, "Copy"),
    ),
    h(
      "p.muted",
      "It lets a program read, ask and teach, but never add a source or change a setting. ",
      h("a", { href: "/openapi.json" }, "OpenAPI schema"),
    ),
    h(
      "details",
      h("summary", "Webhook for watches"),
      createSettingsForm(
        settings,
        null,
        h(".columns", createSecretField("webhook.url", "Address"), createSecretField("webhook.token", "Bearer token")),
      ),
    ),
    h("details", h("summary", "MQTT and Home Assistant"), createSettingsForm(settings, null, mqtt)),
  );
}
