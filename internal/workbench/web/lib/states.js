// What a view shows while it waits, when it has nothing, and when it fails.
import { ApiError } from "./api.js";
import { fill, h } from "./dom.js";
import { forThePage } from "./remedies.js";
import { route } from "./router.js";
import { button, toast } from "./widgets.js";

/** @import { Child } from "./dom.js" */

/** @param {Child} [message] */
export const loading = (message = "Loading…") =>
  h("div", { class: "state loading", role: "status" }, h("span", { class: "spinner" }), h("span", null, message));

/**
 * @param {string} title
 * @param {Child} [hint] What would fill it.
 * @param {Child} [action]
 */
export const empty = (title, hint, action) => h("div", { class: "state" }, h("strong", null, title), hint && h("p", null, hint), action);

/** @param {unknown} error */
const causeOf = (error) => (error instanceof Error ? error.message : String(error));

/** @param {unknown} error */
function remedyOf(error) {
  if (!(error instanceof ApiError)) return "";
  return route().view === "servers" ? error.remedy : forThePage(error.remedy); // there, tools are called by name
}

/**
 * Words a failure in one line: its cause, then its remedy.
 * @param {unknown} error
 */
export const explain = (error) => (remedyOf(error) ? `${causeOf(error).replace(/\.$/, "")}. ${remedyOf(error)}` : causeOf(error));

/**
 * @param {unknown} error
 * @param {() => unknown} [retry]
 */
export function failed(error, retry) {
  // What the engine does not offer for this target is no fault, and another try cannot help.
  if (error instanceof ApiError && error.code === "capability_unavailable") return empty("Not available here", explain(error));
  return h("div", { class: "state failed", role: "alert" }, h("strong", null, causeOf(error)), h("p", null, remedyOf(error)), retry && button("Try again", retry));
}

/** @param {unknown} error */
export const aborted = (error) => error instanceof DOMException && error.name === "AbortError";

/**
 * Tells of a failure that has no place of its own on the page.
 * @param {unknown} error
 */
export function report(error) {
  if (!aborted(error)) toast(explain(error), "bad");
}

/** @type {WeakMap<Element, AbortController>} */
const running = new WeakMap();

/**
 * Fills an element with what produce makes, or with its failure. A later load of the same element cancels this one.
 * @param {Element} element
 * @param {(signal: AbortSignal) => Promise<Child>} produce
 * @param {{signal?: AbortSignal, message?: Child, quiet?: boolean}} [options] A quiet load leaves the old content until the new is ready.
 * @returns {Promise<boolean>} Whether what produce made is now shown.
 */
export async function load(element, produce, options = {}) {
  running.get(element)?.abort();
  const own = new AbortController();
  running.set(element, own);
  const signal = options.signal ? AbortSignal.any([own.signal, options.signal]) : own.signal;
  if (!options.quiet || !element.firstChild) fill(element, loading(options.message));
  try {
    const content = await produce(signal);
    if (!signal.aborted) fill(element, content);
    return !signal.aborted;
  } catch (error) {
    if (!signal.aborted) fill(element, failed(error, () => load(element, produce, { ...options, quiet: false })));
    return false;
  }
}
