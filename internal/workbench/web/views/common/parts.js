// Small parts that the views beside the binary's share.
import { call, request } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { visible } from "../../lib/format.js";
import { href } from "../../lib/router.js";
import { report } from "../../lib/states.js";
import { badge, button } from "../../lib/widgets.js";

/** @import { Child, Props } from "../../lib/dom.js" */

/** @param {string} id */
export const retained = (id) => ({ kind: "retained-evidence", evidence_id: id });

/**
 * Reads every row of a collection of a retained record.
 * @template T
 * @param {string} id
 * @param {{kind?: string, collection: string, fields?: string[]}} view
 * @param {AbortSignal} signal
 */
export async function rowsOf(id, view, signal) {
  /** @type {{items?: T[]}} */
  const page = await call("inspect_analysis_view", { source: retained(id), view: { kind: "page", limit: 2_000_000, ...view } }, { signal, retain: false });
  return page.items ?? [];
}

/**
 * Reads a resource through the host.
 * @template T
 * @param {string} uri
 * @param {AbortSignal} [signal]
 * @returns {Promise<T>}
 */
export async function resource(uri, signal) {
  /** @type {{contents: {text: string}[]}} */
  const { contents } = await request("GET", `/api/resource?${new URLSearchParams({ uri })}`, undefined, { signal });
  return JSON.parse(contents[0].text);
}

/** @param {string} id */
export const evidenceLink = (id) => citation(id);

/**
 * @param {string} id
 * @param {string} [conversation] The stored conversation that has the record, should the ledger not.
 */
export const citation = (id, conversation) => h("a", { class: "mono citation", href: href("evidence", { id, conversation }), title: id }, id.slice(0, 11));

/**
 * A field that reports its text shortly after the last key.
 * @param {string} label
 * @param {(text: string) => unknown} changed
 * @param {string} [value]
 */
export function searchField(label, changed, value = "") {
  let timer = 0;
  const input = h("input", {
    type: "search", class: "grow", placeholder: label, "aria-label": label, spellcheck: "false", value,
    on: {
      input() {
        clearTimeout(timer);
        timer = setTimeout(() => input.isConnected && changed(input.value.trim()), 150);
      },
    },
  });
  return input;
}

/**
 * @param {string} label
 * @param {[value: string, title: string][]} options
 * @param {string} [chosen]
 * @param {(value: string) => unknown} [changed]
 */
export function choice(label, options, chosen, changed) {
  /** @type {HTMLSelectElement} */
  const select = h("select", { "aria-label": label, on: { change: () => changed?.(select.value) } },
    options.map(([value, title]) => h("option", { value, selected: value === chosen }, title)));
  return select;
}

/**
 * A button that is disabled while its work runs, and tells of a failure.
 * @param {Child} label
 * @param {() => Promise<unknown>} work
 * @param {Props} [props]
 */
export function action(label, work, props) {
  const element = button(label, async () => {
    element.disabled = true;
    await work().catch(report);
    element.disabled = false;
  }, props);
  return element;
}

/**
 * A form that does not leave the page.
 * @param {Props} props
 * @param {() => unknown} submit
 * @param {...Child} children
 */
export const form = (props, submit, ...children) => h("form", { ...props, on: { submit: (event) => (event.preventDefault(), submit()) } }, ...children);

/** @type {[("ok" | "warn" | "bad" | "accent"), string[]][]} */
const tones = [
  ["ok", ["ready", "completed", "success", "added", "resolved", "active"]],
  ["accent", ["running", "starting", "investigating", "new"]],
  ["warn", ["changed", "interrupted", "unknown", "open", "blocked", "high"]],
  ["bad", ["failed", "error", "crashed", "removed", "denied", "contradiction", "contradicted", "critical"]],
];

/** @param {string} word */
export const status = (word) => badge(word, tones.find(([, words]) => words.includes(word))?.[0]);

/**
 * A time, with its day unless that is today.
 * @param {string | null | undefined} iso
 */
export function when(iso) {
  if (!iso) return null;
  const at = new Date(iso);
  const day = at.toDateString() === new Date().toDateString() ? "" : `${at.toLocaleDateString(undefined, { month: "short", day: "numeric" })} `;
  return h("time", { datetime: iso, title: at.toLocaleString() }, day + at.toLocaleTimeString(undefined, { hourCycle: "h23" }));
}

/**
 * Text from a target, on one line.
 * @param {string} text
 * @param {string} [style]
 */
export const clipped = (text, style = "") => h("span", { class: `clip ${style}`, title: text.slice(0, 1000) }, visible(text.slice(0, 1000)));

/**
 * Text from a target or a model, on as many lines as it has.
 * @param {string} text
 */
export const lines = (text) => text.split(/\r?\n/).map((line) => line.split("\t").map(visible).join("\t")).join("\n");

/**
 * Gives the person a file.
 * @param {string} name
 * @param {Blob} content
 */
export function download(name, content) {
  const url = URL.createObjectURL(content);
  h("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

/**
 * Runs work again, a pause after each end, until it returns false or signal aborts.
 * @param {number} pause
 * @param {AbortSignal} signal
 * @param {() => Promise<unknown>} work
 */
export async function poll(pause, signal, work) {
  while (!signal.aborted && (await work()) !== false) await new Promise((resolve) => setTimeout(resolve, pause));
}

/**
 * Reads a field of JSON, in which nothing means an empty object.
 * @param {string} text
 * @returns {object}
 */
export function parseObject(text) {
  try {
    const value = JSON.parse(text.trim() || "{}");
    if (value && typeof value === "object" && !Array.isArray(value)) return value;
  } catch (error) {
    throw new Error(`This is not JSON: ${error instanceof Error && error.message}`);
  }
  throw new Error('Give one JSON object, such as {"name": "value"}.');
}
