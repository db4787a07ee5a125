// Small parts that many views share.
import { fill, h, setAttribute } from "./dom.js";
import { remember, setting } from "./settings.js";

/** @import { Child, Props } from "./dom.js" */

/**
 * @param {Child} label
 * @param {(event: MouseEvent) => unknown} click
 * @param {Props} [props] A class may be primary, quiet or danger.
 */
export const button = (label, click, props) => h("button", { type: "button", ...props, on: { click } }, label);

/**
 * @param {Child} label
 * @param {"ok" | "warn" | "bad" | "accent" | ""} [tone]
 * @param {string} [title]
 */
export const badge = (label, tone = "", title) => h("span", { class: `badge ${tone}`, title }, label);

/**
 * @param {string} title
 * @param {...Child} children
 */
export const section = (title, ...children) => h("section", { class: "section" }, h("h2", null, title), ...children);

/**
 * @param {string} label
 * @param {HTMLElement} control
 */
export const field = (label, control) => h("label", { class: "field" }, h("span", null, label), control);

/**
 * Lists names with their values, and leaves out those that have none.
 * @param {[Child, Child][]} pairs
 */
export function facts(pairs) {
  const present = pairs.filter(([, value]) => (Array.isArray(value) ? value.length : value || value === 0));
  return h("dl", { class: "facts" }, present.map(([name, value]) => [h("dt", null, name), h("dd", null, value)]));
}

/**
 * A strip of tabs. It calls choose when the person picks one.
 * @template {string} Id
 * @param {string} label
 * @param {[Id, Child][]} choices
 * @param {Id} chosen
 * @param {(id: Id) => unknown} choose
 */
export function tabs(label, choices, chosen, choose) {
  const buttons = choices.map(([id, title]) => button(title, () => (select(id), choose(id)), { role: "tab" }));
  /** @param {Id} id */
  function select(id) {
    buttons.forEach((tab, i) => {
      setAttribute(tab, "aria-selected", choices[i][0] === id);
      tab.tabIndex = choices[i][0] === id ? 0 : -1;
    });
  }
  /** @param {KeyboardEvent} event */
  function keydown(event) {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step || event.altKey) return;
    const next = buttons.at((buttons.findIndex((tab) => tab.tabIndex === 0) + step) % buttons.length);
    next?.click();
    next?.focus();
  }
  select(chosen);
  return Object.assign(h("div", { class: "tabs", role: "tablist", "aria-label": label, on: { keydown } }, buttons), { select });
}

/**
 * Two panes side by side, with a divider that can be dragged and is remembered by name.
 * @param {string} name
 * @param {number} percent The first pane's width at first.
 * @param {Child} first
 * @param {Child} second
 */
export function split(name, percent, first, second) {
  const divider = h("div", {
    role: "separator", tabindex: 0, "aria-orientation": "vertical", "aria-label": "Resize the panes",
    on: {
      pointerdown(event) {
        event.preventDefault();
        divider.setPointerCapture(event.pointerId);
      },
      pointermove(event) {
        const box = element.getBoundingClientRect();
        if (divider.hasPointerCapture(event.pointerId)) move((100 * (event.clientX - box.left)) / box.width);
      },
      keydown(event) {
        const step = { ArrowLeft: -2, ArrowRight: 2 }[event.key];
        if (step && !event.altKey) move(percent + step);
      },
    },
  });
  const element = h("div", { class: "split" }, h("div", { class: "pane" }, first), divider, h("div", { class: "pane" }, second));
  /** @param {number} to */
  function place(to) {
    percent = Math.min(92, Math.max(8, to));
    element.style.setProperty("--first", `${percent}%`);
    setAttribute(divider, "aria-valuenow", Math.round(percent));
  }
  /** @param {number} to */
  function move(to) {
    place(to);
    remember(`split.${name}`, String(percent));
  }
  place(Number(setting(`split.${name}`)) || percent);
  return element;
}

/**
 * Says what an answer leaves out. It is nothing when the answer is whole.
 * @param {readonly string[] | null | undefined} notes
 */
export function limitations(notes) {
  if (!notes?.length) return null;
  const summary = notes.length === 1 ? notes[0] : `${notes.length} limitations: ${notes[0]}`;
  return h("details", { class: "limitations" }, h("summary", null, summary), h("ul", null, notes.map((note) => h("li", null, note))));
}

/** The corner in which toasts appear. */
export const toasts = h("div", { class: "toasts", role: "status" });

/**
 * Shows a message for a few seconds. It takes the place of the last one, unless that told of a failure.
 * @param {Child} message
 * @param {"bad" | ""} [tone]
 */
export function toast(message, tone = "") {
  const element = h("div", { class: `toast ${tone}` }, message);
  fill(toasts, [...toasts.querySelectorAll(".bad")].slice(-2), element);
  setTimeout(() => element.remove(), tone ? 9000 : 4000);
}
