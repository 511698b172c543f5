// The server's messages name setting keys and commands. The page names its own controls instead.

const SETTING_LABELS = {
  "alerts.url": "Notification URL",
  "alerts.quiet_hours": "Quiet hours",
  "llm.api_key": "API key",
  "llm.base_url": "Endpoint",
  "llm.model": "Model",
  "llm.provider": "Protocol",
  "llm.max_dollars": "Dollars for one question",
  "llm.max_frames": "Frames for one question",
  "llm.input_price": "Dollars per million tokens in",
  "llm.output_price": "Dollars per million tokens out",
  "llm.vision": "It may be sent pictures",
  "llm.tools": "It can use tools",
  "mqtt.host": "Broker",
  "mqtt.port": "Port",
  "mqtt.username": "User name",
  "mqtt.password": "Password",
  "storage.max_gb": "Cap, in gigabytes",
  "voice.deepgram.api_key": "Deepgram key",
  "voice.elevenlabs.api_key": "ElevenLabs key",
  "voice.elevenlabs.voice": "ElevenLabs voice",
  "voice.language": "Language",
  "voice.piper_voice": "Piper voice",
  "webhook.url": "Address",
  "webhook.token": "Bearer token",
};

const SETTING_KEY = /'?(?<![\w./-])((?:alerts|llm|mqtt|storage|voice|webhook|library)(?:\.[a-z_]+)+)'?/g;

const REPLACEMENTS = [
  [/ \(ARGUS_\w+\)/g, ""],
  [/ See docs\/\S+\.md\./g, ""],
  [/Run `argus doctor` to test it/g, "Use “Save and test” in Settings to test it"],
  [/with ARGUS_LLM__MODEL, or in the dashboard's settings/g, "in Settings"],
  [/Teach it with `argus teach`/g, "Teach it on the Things page"],
];

export function rewordForPage(message) {
  const text = REPLACEMENTS.reduce((result, [pattern, replacement]) => result.replace(pattern, replacement), message);
  return text.replace(SETTING_KEY, (match, key) => (SETTING_LABELS[key] ? `“${SETTING_LABELS[key]}”` : match));
}
