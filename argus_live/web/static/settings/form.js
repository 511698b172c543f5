// Settings forms: fields are named by their setting's path, and only edited values are saved.

import { getJson, sendPost, sendRequest } from "../api.js";
import { h } from "../dom.js";
import { rewordForPage } from "../messages.js";
import {
  askChoice,
  createCheckbox,
  createField,
  createForm,
  createInput,
  createSelect,
  createSubmitButton,
} from "../components/forms.js";

export function createSection(title, description, ...content) {
  return h(
    "section.subject",
    { "aria-label": title },
    h(".stack.tight", h("h2", title), h("p.muted", description)),
    h(".card.padded.stack", content),
  );
}

const getValueAtPath = (settings, path) => path.split(".").reduce((parent, key) => parent[key], settings);

/** Builders of fields for `settings`, each taking a path such as `llm.model`. */
export function createFieldBuilders(settings) {
  return {
    createTextField: (path, label, hint, attributes) =>
      createField(
        label,
        createInput(path, { value: getValueAtPath(settings, path), spellcheck: "false", ...attributes }),
        hint,
      ),
    createNumberField: (path, label, hint) =>
      createField(
        label,
        createInput(path, { type: "number", step: "any", min: 0, value: getValueAtPath(settings, path) }),
        hint,
      ),
    createChoiceField: (path, label, options, hint) =>
      createField(label, createSelect(path, options, getValueAtPath(settings, path)), hint),
    createToggleField: (path, label) => createCheckbox(path, label, getValueAtPath(settings, path)),
    createSecretField(path, label, hint) {
      const control = createInput(path, { type: "password", autocomplete: "new-password" });
      const onclick = () =>
        saveSettings(buildSettingsTree([[path, null]])).then(() => refreshControls(settings, control.form));
      const element = createField(label, control, hint);
      element.append(h("button.link", { type: "button", onclick, "aria-label": `Remove ${label}` }, "Remove"));
      markSecret(control, settings);
      return element;
    },
  };
}

function markSecret(control, settings) {
  const isSaved = Boolean(getValueAtPath(settings, control.name));
  Object.assign(control, { value: "", placeholder: isSaved ? "Saved. Type to replace it." : "Not set" });
  control.parentElement.querySelector("button").hidden = !isSaved;
}

function buildSettingsTree(changes) {
  const tree = {};
  for (const [path, value] of changes) {
    const keys = path.split(".");
    const last = keys.pop();
    keys.reduce((parent, key) => (parent[key] ??= {}), tree)[last] = value;
  }
  return tree;
}

/** Ask first if `changes` would discard anything. Resolves to whether they were saved. */
export async function saveSettings(changes) {
  const losses = await sendPost("settings/preview", changes);
  if (losses.length && !(await askChoice("Save this change?", losses.map(rewordForPage), ["Save anyway"])))
    return false;
  await sendRequest("PATCH", "settings", changes);
  return true;
}

function getControlValue(control) {
  if (control.type === "checkbox") return control.checked;
  if (control.value.trim() === "") return null;
  return control.type === "number" ? Number(control.value) : control.value.trim();
}

const listControls = (parent) => [...parent.querySelectorAll("[name*='.']")];

function isEdited(control, settings) {
  return getControlValue(control) !== (control.type === "password" ? null : getValueAtPath(settings, control.name));
}

/** Load the server's values into `settings` and the page's controls. Edits are kept, except in `savedForm`. */
export async function refreshControls(settings, savedForm) {
  const current = await getJson("settings");
  const controls = listControls(document.querySelector(".settings") ?? h("div")).filter(
    (control) => control.form === savedForm || !isEdited(control, settings),
  );
  Object.assign(settings, current);
  for (const control of controls) {
    if (control.type === "password") markSecret(control, settings);
    else if (isEdited(control, settings)) {
      control[control.type === "checkbox" ? "checked" : "value"] = getValueAtPath(settings, control.name) ?? "";
      control.dispatchEvent(new Event("change", { bubbles: true }));
    }
  }
}

/** A form of `fields`. With `test`, a second button saves and then tries that provider. */
export function createSettingsForm(settings, test, ...content) {
  async function submitChanges(_, button) {
    const edited = listControls(element).filter((control) => isEdited(control, settings));
    if (!(await saveSettings(buildSettingsTree(edited.map((control) => [control.name, getControlValue(control)])))))
      return "Nothing was changed.";
    await refreshControls(settings, element);
    return button === "Save" ? "Saved." : (await sendPost(`settings/test/${test}`)).join(" ");
  }

  const element = createForm(
    submitChanges,
    content,
    h(".row", createSubmitButton("Save"), test && createSubmitButton("Save and test", "plain")),
  );
  return element;
}
