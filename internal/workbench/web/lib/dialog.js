// Modal dialogs. The browser traps the focus in them, and gives it back.
import { fill, h, uniqueId } from "./dom.js";
import { explain } from "./states.js";
import { button, field } from "./widgets.js";

/** @import { Child } from "./dom.js" */

/**
 * Shows a dialog until it is closed, by Escape or by its close method. It then fires "close".
 * @param {{title: string, body: Child, actions?: Child, wide?: boolean}} parts
 */
export function dialog({ title, body, actions, wide }) {
  const id = uniqueId();
  /** @type {HTMLDialogElement} */
  const element = h(
    "dialog",
    { class: wide && "wide", "aria-labelledby": id, on: { close: () => element.remove() } },
    h("header", null, h("h2", { id, class: "grow clip" }, title), button("×", () => element.close(), { class: "quiet", "aria-label": "Close", tabindex: -1 })),
    h("div", { class: "body" }, body),
    actions && h("div", { class: "actions" }, actions),
  );
  document.body.append(element);
  element.showModal();
  /** @type {HTMLElement | null} */ (element.querySelector("[autofocus]") ?? element.querySelector("input, textarea, select, .list"))?.focus();
  return element;
}

/**
 * Asks for one piece of text. If submit fails, the dialog says why and keeps what was typed.
 * @param {{title: string, label: string, value?: string, hint?: string, action?: string, multiline?: boolean, submit: (text: string) => Promise<unknown>}} question
 */
export function ask({ title, label, value = "", hint, action = "Save", multiline, submit }) {
  const input = h(multiline ? "textarea" : "input", { class: "mono", spellcheck: "false", autocomplete: "off", rows: multiline && 3 });
  input.value = value;
  const problem = h("p", { class: "problem", role: "alert" });
  const confirm = h("button", { class: "primary" }, action);
  const form = h(
    "form",
    { class: "stack", on: { submit: send, keydown } },
    field(label, input),
    problem,
    h("div", { class: "actions" }, h("span", { class: "grow muted" }, hint), button("Cancel", () => element.close()), confirm),
  );
  /** @param {KeyboardEvent} event */
  function keydown(event) {
    if (multiline && event.target === input && event.key === "Enter" && !event.shiftKey && !event.isComposing) send(event);
  }
  /** @param {Event} event */
  async function send(event) {
    event.preventDefault();
    if (confirm.disabled) return;
    confirm.disabled = true;
    try {
      await submit(input.value);
      element.close();
    } catch (error) {
      fill(problem, explain(error));
      input.focus();
    }
    confirm.disabled = false;
  }
  const element = dialog({ title, body: form });
  input.select();
  return element;
}

/**
 * Asks before something that cannot be undone.
 * @param {string} title
 * @param {Child} body
 * @param {string} action
 * @returns {Promise<boolean>}
 */
export function confirmed(title, body, action) {
  const element = dialog({
    title, body,
    actions: [button("Cancel", () => element.close(), { autofocus: true }), button(action, () => element.close("yes"), { class: "primary" })],
  });
  return new Promise((resolve) => element.addEventListener("close", () => resolve(element.returnValue === "yes")));
}
