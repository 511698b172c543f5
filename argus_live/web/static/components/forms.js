// Forms and dialogs. An error is shown below its form, and the input is preserved.

import { ApiError } from "../api.js";
import { setChildren, h, createIconButton } from "../dom.js";

let idCounter = 0;
export const generateId = () => `part-${++idCounter}`;

export function createField(label, control, hint) {
  const hintElement = hint && h("small.muted", { id: generateId() }, hint);
  control.id = generateId();
  if (hintElement) control.setAttribute("aria-describedby", hintElement.id);
  return h(".field", h("label", { for: control.id }, label), control, hintElement);
}

export const createInput = (name, attributes = {}) => h("input", { name, autocomplete: "off", ...attributes });

export function createCheckbox(name, label, checked) {
  return h("label.check", createInput(name, { type: "checkbox", checked }), h("span", label));
}

/** `options` are `[value, label]` pairs, or values that are their own labels. */
export function createSelect(name, options, selectedValue) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  return h(
    "select",
    { name },
    pairs.map(([value, label]) => h("option", { value, selected: value === selectedValue }, label)),
  );
}

export const createSubmitButton = (label, kind = "primary") => h(`button.${kind}`, { value: label }, label);

/** `action(values, buttonLabel)` handles the submission, and may return a status message. */
export function createForm(action, ...children) {
  const statusLine = h("p.outcome", { role: "status" });
  const element = h("form.stack", { onsubmit }, children, statusLine);

  async function onsubmit(event) {
    event.preventDefault();
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    setChildren(statusLine, "Working…").classList.remove("problem");
    try {
      setChildren(statusLine, await action(Object.fromEntries(new FormData(element)), event.submitter?.value));
    } catch (error) {
      setChildren(statusLine, error.message).classList.add("problem");
      if (!(error instanceof ApiError)) throw error;
    } finally {
      element.ariaBusy = null;
    }
  }
  return element;
}

/** Open a modal dialog. `buildContent(close, signal)` returns its content; `signal` aborts when it closes. */
export function openDialog(title, buildContent, kind = "narrow") {
  const controller = new AbortController();
  const name = h("h2", { id: generateId() }, title);
  const element = h(`dialog.${kind}`, { "aria-labelledby": name.id });
  const close = () => element.close();
  element.addEventListener("mousedown", (event) => event.target === element && close());
  addEventListener("hashchange", close, { signal: controller.signal });
  element.addEventListener("close", () => {
    controller.abort();
    element.remove();
  });
  setChildren(
    element,
    h(".stack", h(".heading", name, createIconButton("close", "Close", close)), buildContent(close, controller.signal)),
  );
  document.body.append(element);
  element.showModal();
  // A phone's keyboard would cover a picture that must be drawn on first.
  if (kind === "narrow") element.querySelector("input")?.focus();
}

/** Prompt for confirmation before running an irreversible `action`. */
export function confirmAction(title, consequence, buttonLabel, action) {
  openDialog(title, (close) => {
    const cancelButton = h("button", { type: "button", onclick: close, autofocus: true }, "Cancel");
    return createForm(
      () => action().then(close),
      h("p", consequence),
      h(".row.end", cancelButton, createSubmitButton(buttonLabel, "danger")),
    );
  });
}

/** Resolves to the label of the button that was pressed, or to null if the dialog was dismissed. */
export function askChoice(title, paragraphs, labels, kind = "danger") {
  return new Promise((resolve) =>
    openDialog(title, (close, signal) => {
      signal.addEventListener("abort", () => resolve(null));
      const createButton = (label) => h(`button.${kind}`, { onclick: () => (resolve(label), close()) }, label);
      const cancelButton = h("button", { onclick: close, autofocus: true }, "Cancel");
      return [paragraphs.map((text) => h("p", text)), h(".row.end", cancelButton, labels.map(createButton))];
    }),
  );
}
