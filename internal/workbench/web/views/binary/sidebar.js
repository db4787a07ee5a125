// The lists that lead into the binary, and under them what refers to the place on show.
import { call } from "../../lib/api.js";
import { fill, h, setAttribute } from "../../lib/dom.js";
import { count, visible } from "../../lib/format.js";
import { VirtualList } from "../../lib/list.js";
import { PagedSource } from "../../lib/paged.js";
import { empty, load, report } from "../../lib/states.js";
import { button, tabs } from "../../lib/widgets.js";
import { bare } from "./addresses.js";
import { referencesTo } from "./references.js";

/** @import { Desk } from "./desk.js" */
/** @import { Address } from "./results.js" */

/** @typedef {{address?: Address, value?: string, name?: string | null, size?: number, library?: string, stub?: boolean}} Entry */
/** @typedef {{title: string, list: string, search?: string, filters: boolean, hint?: string}} Kind */

/** @type {Record<string, Kind>} */
const kinds = {
  functions: { title: "Functions", list: "list_procedures", search: "search_procedures", filters: true },
  strings: { title: "Strings", list: "list_strings", search: "search_strings", filters: true },
  imports: { title: "Imports", list: "list_imports", filters: true },
  marks: { title: "Marks", list: "list_bookmarks", filters: false, hint: "Press m to mark the cursor's place." },
};

/** It outlasts a visit to another view. */
const chosen = { target: "", kind: "functions", regex: false, patterns: /** @type {Record<string, string>} */ ({}) };

export class Sidebar {
  #desk;
  #input = h("input", { type: "search", class: "grow", spellcheck: "false", autocomplete: "off" });
  #regex = button(".*", () => this.#switchMode(), { class: "quiet mono", "aria-label": "Regular expression", title: "Regular expression" });
  #count = h("span", { class: "count", role: "status" });
  #body = h("div", { class: "pane" });
  #tabs;
  /** @type {VirtualList<Entry>} */
  #list = new VirtualList({ label: "", render: (entry, row) => this.#draw(entry, row), onOpen: (entry) => this.#open(entry) });
  /** @type {Promise<boolean>} */
  #searched = Promise.resolve(false);
  #subject = { address: "", name: "" };
  #referencesTitle = h("h2", { class: "grow clip" }, "References");
  #referencesCount = h("span", { class: "count" });
  #references = h("div", { class: "pane" });

  /**
   * @param {Desk} desk
   * @param {string} target Searches are forgotten when it changes.
   */
  constructor(desk, target) {
    this.#desk = desk;
    if (chosen.target !== target) Object.assign(chosen, { target, kind: "functions", patterns: {} });
    this.#tabs = tabs("Lists", Object.entries(kinds).map(([id, { title }]) => [id, title]), chosen.kind, (id) => this.#choose(id));
    this.element = h("aside", { class: "pane sidebar", "aria-label": "Lists" },
      this.#tabs,
      h("div", { class: "toolbar filter" }, this.#input, this.#regex, this.#count),
      this.#body,
      h("section", { class: "pane references", "aria-label": "References" }, h("div", { class: "toolbar" }, this.#referencesTitle, this.#referencesCount), this.#references));
    this.#input.addEventListener("input", () => {
      chosen.patterns[chosen.kind] = this.#input.value;
      this.#search(true);
    });
    this.#input.addEventListener("keydown", (event) => this.#handleKey(event));
    this.#choose(chosen.kind);
  }

  /** @param {string} [kind] Moves the keyboard to its search field. */
  find(kind = chosen.kind) {
    if (kind !== chosen.kind) {
      this.#tabs.select(kind);
      this.#choose(kind);
    }
    this.#input.select();
    (this.#input.disabled ? this.#list.element : this.#input).focus();
  }

  /** @param {{address: Address, name: string}} subject What is on show. */
  follow(subject) {
    const moved = subject.address !== this.#subject.address;
    this.#subject = subject;
    fill(this.#referencesTitle, "References to ", h("span", { class: "mono" }, visible(subject.name)));
    if (!moved) return;
    this.#list.refresh();
    this.#loadReferences(false);
    this.#selectSubject().catch(report);
  }

  /** Keeps the whole list of functions at the one on show. */
  async #selectSubject() {
    const { source } = this.#list;
    const { address } = this.#subject;
    if (!address || chosen.kind !== "functions" || this.#input.value || !(source instanceof PagedSource)) return;
    const index = await source.search((/** @type {Entry} */ entry) => Number(BigInt(entry.address ?? 0) - BigInt(address)));
    if (source === this.#list.source && address === this.#subject.address) this.#list.select(index, { centre: true });
  }

  /** Names or bookmarks have changed. */
  refresh() {
    const { source, drawn, element } = this.#list;
    if (source instanceof PagedSource && element.isConnected && !this.#input.value && chosen.kind !== "marks") source.reload(drawn.keys()).catch(report);
    else if (chosen.kind === "functions" || chosen.kind === "marks") this.#search(true, true);
    if (this.#subject.address) this.#loadReferences(true);
  }

  /** @param {string} kind */
  #choose(kind) {
    chosen.kind = kind;
    const { title, search, filters } = kinds[kind];
    Object.assign(this.#input, { value: chosen.patterns[kind] ?? "", disabled: !filters, placeholder: filters ? `Search ${kind}` : "", ariaLabel: `Search ${kind}` });
    this.#list.element.ariaLabel = title;
    this.#regex.hidden = !search;
    setAttribute(this.#regex, "aria-pressed", chosen.regex);
    fill(this.#count);
    this.#list.setSource([]);
    this.#search(false);
  }

  #switchMode() {
    chosen.regex = !chosen.regex;
    setAttribute(this.#regex, "aria-pressed", chosen.regex);
    this.#search(true);
  }

  /**
   * @param {boolean} quiet
   * @param {boolean} [keep]
   */
  #search(quiet, keep) {
    const [kind, pattern] = [kinds[chosen.kind], this.#input.value];
    const tool = (pattern && kind.search) || kind.list;
    const args = pattern ? { pattern, mode: kind.search && (chosen.regex ? "regex" : "literal") } : {};
    this.#searched = load(this.#body, async (signal) => {
      /** @type {PagedSource<Entry>} */
      const source = await PagedSource.open((offset, limit) => call(tool, { ...args, offset, limit }, { signal, retain: false }));
      signal.throwIfAborted();
      fill(this.#count, count(source.length));
      this.#list.setSource(source, { keep });
      if (!keep) this.#selectSubject().catch(report);
      return source.length ? this.#list.element : empty(pattern ? "Nothing matches" : `No ${kind.title.toLowerCase()}`, kind.hint);
    }, { signal: this.#desk.signal, quiet, message: kind.search && "Analysing…" });
  }

  /** @param {KeyboardEvent} event */
  async #handleKey(event) {
    if (/^(Arrow|Page)(Up|Down)$/.test(event.key)) this.#list.handleKey(event);
    else if (event.key === "Enter" && !event.isComposing && (await this.#searched) && this.#list.source.length) {
      this.#list.select(Math.max(0, this.#list.selected));
      this.#input.blur();
      if (this.#list.item) this.#open(this.#list.item);
    }
  }

  /** @param {Entry} entry */
  #open({ address, value = "" }) {
    this.#desk.follow(address ?? value);
  }

  /**
   * @param {Entry} entry
   * @param {HTMLElement} row
   */
  #draw({ address, value, name, size, library, stub }, row) {
    const text = visible(value ?? name ?? "");
    setAttribute(row, "aria-current", address === this.#subject.address || null);
    return [
      address && chosen.kind !== "imports" && h("span", { class: "mono muted" }, bare(address)),
      h("span", { class: `mono grow clip${stub ? " muted" : ""}`, title: text }, text),
      h("span", { class: "count clip aside", title: size && "Bytes" }, size === undefined ? visible(library ?? "") : count(size)),
    ];
  }

  /** @param {boolean} quiet */
  #loadReferences(quiet) {
    if (!quiet) fill(this.#referencesCount);
    load(this.#references, async (signal) => {
      const { list, element } = await referencesTo(this.#subject.address, ({ address }) => this.#desk.follow(address), { signal, retain: false });
      fill(this.#referencesCount, count(list.source.length));
      return element;
    }, { signal: this.#desk.signal, quiet, message: "Analysing…" });
  }
}
