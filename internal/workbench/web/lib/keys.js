// The keys that work now, and the sheet that lists them.
import { dialog } from "./dialog.js";
import { h } from "./dom.js";
import { report } from "./states.js";
import { facts, section } from "./widgets.js";

/**
 * A key as KeyboardEvent.key names it, or "Space". One without run is handled by its widget, and only listed.
 * @typedef {[key: string, meaning: string, run?: () => unknown]} Binding
 */

/** @type {Set<{group: string, bindings: Binding[]}>} */
const active = new Set();

/**
 * Makes keys work until signal aborts.
 * @param {string} group Their heading in the sheet.
 * @param {Binding[]} bindings
 * @param {AbortSignal} [signal]
 */
export function bindKeys(group, bindings, signal) {
  const entry = { group, bindings };
  active.add(entry);
  signal?.addEventListener("abort", () => active.delete(entry));
}

/** @param {KeyboardEvent} event */
export function handleKey(event) {
  // AltGr, which some layouts need for a plain character, reads as Ctrl and Alt.
  const chord = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  if (chord || event.defaultPrevented || document.querySelector("dialog[open]")) return;
  const field = event.target instanceof HTMLElement && event.target.matches("input, textarea, select") && event.target;
  // Escape leaves a field, once the browser has no search to clear with it.
  if (field && event.key === "Escape" && !event.isComposing && !field.matches("[type=search]:not(:placeholder-shown)")) return field.blur();
  const taken = { " ": "button, summary,", Enter: "button, summary, a," }[event.key] ?? "";
  if (event.target instanceof Element && event.target.closest(`${taken} input, textarea, select`)) return;
  const pressed = event.key === " " ? "Space" : event.key;
  const run = [...active].flatMap((entry) => entry.bindings).findLast(([key, , run]) => key === pressed && run)?.[2];
  if (!run) return;
  event.preventDefault();
  (async () => run())().catch(report);
}

export function showKeys() {
  const groups = [...active].reverse().map(({ group, bindings }) => section(group, facts(bindings.map(([key, meaning]) => [h("kbd", null, key), meaning]))));
  dialog({ title: "Keys", wide: true, body: h("div", { class: "key-sheet" }, groups) });
}
