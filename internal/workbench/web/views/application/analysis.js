// The analysis of the open JavaScript application, which its views share.
import { call } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { identityOf, on } from "../../lib/events.js";
import { visible } from "../../lib/format.js";
import { href } from "../../lib/router.js";
import { load } from "../../lib/states.js";
import { rowsOf } from "../common/parts.js";

/** @import { Child } from "../../lib/dom.js" */
/** @import { Context } from "../../lib/view.js" */

/** @typedef {{label: string, at?: string, detail?: string}} Finding */
/**
 * @typedef {object} Summary
 * @property {{files: number, parsed_files: number, parsed_bytes: number, modules: number, functions: number}} statistics
 * @property {{collection: string, total: number, items: Finding[]}[]} findings
 * @property {string} application_root
 * @property {unknown[]} [problems]
 */

export class Analysis {
  /** @type {Map<string, unknown[]>} */
  #collections = new Map();

  /**
   * @param {string} path
   * @param {{parent_evidence_id: string, summary: Summary, limitations: string[]}} reply
   */
  constructor(path, reply) {
    this.input = { input_path: path, integrity_policy: "record-and-continue" };
    this.id = reply.parent_evidence_id;
    this.summary = reply.summary;
    this.limitations = reply.limitations;
  }

  /**
   * @template T
   * @param {string} collection
   * @param {AbortSignal} signal
   */
  async rows(collection, signal) {
    if (!this.#collections.has(collection)) this.#collections.set(collection, await rowsOf(this.id, { collection }, signal));
    return /** @type {T[]} */ (this.#collections.get(collection));
  }
}

/**
 * @param {string} path
 * @param {AbortSignal} [signal]
 */
export const analyse = async (path, signal) =>
  new Analysis(path, await call("analyze_javascript_application", { input_path: path, integrity_policy: "record-and-continue", detail: "summary" }, { signal }));

/** It goes on while the person moves between views. */
let current = { key: "", analysis: /** @type {Promise<Analysis> | null} */ (null), life: new AbortController() };

on("target", ({ target }) => {
  if (current.key === identityOf(target)) return;
  current.life.abort();
  current.analysis = null;
});

/**
 * Fills root with what draw makes of the analysis.
 * @param {HTMLElement} root
 * @param {Context} context
 * @param {(analysis: Analysis, signal: AbortSignal) => Promise<Child>} draw
 */
export function withAnalysis(root, { target, signal }, draw) {
  return load(root, async (signal) => {
    if (!current.analysis || current.key !== identityOf(target)) {
      const life = new AbortController();
      current = { key: identityOf(target), life, analysis: analyse(target?.path ?? "", life.signal) };
    }
    const own = current;
    const analysis = await /** @type {Promise<Analysis>} */ (own.analysis).catch((error) => {
      own.analysis = null;
      throw error;
    });
    return draw(analysis, signal);
  }, { signal, message: `Analysing ${target?.name}…` });
}

/**
 * A link to the source at a place, path:line:column.
 * @param {string | undefined} at
 * @param {Child} [label]
 */
export const sourceLink = (at, label) => (at ? h("a", { href: href("modules", { at }), title: at }, label ?? visible(at)) : label);
