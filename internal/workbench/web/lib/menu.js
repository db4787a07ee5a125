// A menu at the pointer.
import { h } from "./dom.js";
import { report } from "./states.js";
import { button } from "./widgets.js";

/** @import { Binding } from "./keys.js" */

/**
 * @param {MouseEvent} event
 * @param {Binding[]} items
 */
export function menu(event, items) {
  event.preventDefault();
  const before = document.activeElement;
  const buttons = items.map(([key, meaning, run]) =>
    button([h("span", { class: "grow" }, meaning), h("kbd", null, key)], () => choose(run), { role: "menuitem", class: "quiet" }));
  /** @type {HTMLElement} */
  const element = h("div", { class: "menu", role: "menu", on: { keydown, focusout } }, buttons);

  function close() {
    if (before instanceof HTMLElement && before !== document.body) before.focus();
    else /** @type {HTMLElement} */ (document.activeElement).blur();
  }
  /** @param {Binding[2]} run */
  function choose(run) {
    close();
    (async () => run?.())().catch(report);
  }
  /** @param {FocusEvent} event */
  function focusout({ relatedTarget }) {
    if (relatedTarget instanceof Node && element.contains(relatedTarget)) return;
    element.removeEventListener("focusout", focusout);
    element.remove();
  }
  /** @param {KeyboardEvent} event */
  function keydown(event) {
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (step) buttons.at((buttons.findIndex((item) => item === event.target) + step) % buttons.length)?.focus();
    else if (event.key !== "Enter" && event.key !== " ") close();
    if (step || event.key === "Escape") event.preventDefault();
  }

  document.body.append(element);
  element.style.left = `${Math.min(event.x, innerWidth - element.offsetWidth)}px`;
  element.style.top = `${Math.min(event.y, innerHeight - element.offsetHeight)}px`;
  buttons[0].focus();
}
