// A JavaScript application's modules, and the source of the one chosen.
import { call, invoke } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { count, plural, size } from "../../lib/format.js";
import { VirtualList } from "../../lib/list.js";
import { PagedSource } from "../../lib/paged.js";
import { go } from "../../lib/router.js";
import { empty, load } from "../../lib/states.js";
import { Tree } from "../../lib/tree.js";
import { badge, button, limitations, split, tabs } from "../../lib/widgets.js";
import { listing } from "../common/listing.js";
import { clipped, retained, searchField } from "../common/parts.js";
import { ancestry, treeOf } from "../common/paths.js";
import { languageOf } from "../common/syntax.js";
import { withAnalysis } from "./analysis.js";

/** @import { Evidence } from "../../lib/api.js" */
/** @import { Params, Route } from "../../lib/router.js" */
/** @import { Context } from "../../lib/view.js" */
/** @import { Analysis } from "./analysis.js" */

/** @typedef {{node_id: string, kind: string, path: string, source_name?: string, bytes?: number, role?: string}} Module */
/** @typedef {{path: string, title: string, formatted: boolean, text: string, positions: string}} SourcePage */
/** @typedef {{path: string, line: number, column: number, text: string}} Hit */

/** @param {Module} module */
const isOriginal = (module) => module.kind === "source-module";
/** @param {Module} module */
const placeInTree = (module) => (isOriginal(module) ? `Original sources/${module.path}` : module.path.replace("#", "/#"));
/** @param {Module} module */
const routeTo = (module) => (isOriginal(module) ? { node: module.node_id } : { at: module.path });

/**
 * @param {HTMLElement} root
 * @param {Context} context
 */
export function mountModules(root, context) {
  let { params } = context;
  let show = () => {};
  withAnalysis(root, context, async (analysis, signal) => {
    /** @type {Module[]} */
    const modules = await analysis.rows("modules", signal);
    const whole = treeOf(modules, placeInTree);
    const source = new Source(analysis, signal);
    let filtered = false;
    const tree = new Tree({
      label: "Modules", roots: whole.roots, children: (node) => node.children,
      expanded: (node) => filtered || (node.parent?.children ?? whole.roots).length === 1 || (modules.length < 200 && !node.item && !node.path.startsWith("Original sources")),
      render: ({ name, item }) => [
        clipped(item?.source_name ? `${name} ${item.source_name}` : name, "grow"),
        item?.role && badge(item.role, "accent"),
        item?.bytes !== undefined && h("span", { class: "muted number amount" }, size(item.bytes)),
      ],
      onSelect: ({ item }) => item && go("modules", routeTo(item)),
    });
    const filter = searchField(`Filter ${plural(modules.length, "module")}`, (text) => {
      filtered = text !== "";
      const found = modules.filter((module) => `${module.path} ${module.source_name}`.toLowerCase().includes(text.toLowerCase()));
      tree.setRoots(filtered ? treeOf(found, placeInTree).roots : whole.roots);
    });
    const panes = { modules: h("div", { class: "pane" }, h("div", { class: "toolbar" }, filter), tree.element), search: textSearch(analysis, signal) };
    panes.search.hidden = true;
    const strip = tabs("Find", [["modules", "Modules"], ["search", "Search the text"]], "modules", (chosen) => {
      for (const [id, pane] of Object.entries(panes)) pane.hidden = id !== chosen;
      panes[chosen].querySelector("input")?.focus();
    });
    show = () => {
      const first = modules.find((module) => module.role === "main") ?? modules[0];
      const wanted = params.at || params.node || !first ? params : { ...params, ...routeTo(first) };
      const file = wanted.at?.replace(/:\d+:\d+$/, "");
      const module = modules.find((module) => (wanted.node ? module.node_id === wanted.node : module.path === file && !isOriginal(module)));
      const branch = module && whole.byPath.get(placeInTree(module));
      if (branch && !filtered && !tree.element.contains(document.activeElement)) tree.reveal(ancestry(branch));
      source.show(wanted, module);
    };
    show();
    return split("modules", 28, [strip, panes.modules, panes.search], source.element);
  });
  return {
    update(/** @type {Route} */ route) {
      ({ params } = route);
      show();
    },
  };
}

/** The listing of one module. It is fetched again only for another module. */
class Source {
  element = h("div", { class: "pane" });
  #key = "";
  /** @type {((line: number, column: number) => void) | null} */
  #point = null;

  /**
   * @param {Analysis} analysis
   * @param {AbortSignal} signal
   */
  constructor(analysis, signal) {
    this.analysis = analysis;
    this.signal = signal;
  }

  /**
   * @param {Params} params
   * @param {Module} [module]
   */
  async show(params, module) {
    const [, name = "", line, column] = /^(.*?)(?::(\d+):(\d+))?$/s.exec(params.node ?? params.at ?? "") ?? [];
    if (!name) return fill(this.element, empty("The application has no scripts", "Its files are under Files."));
    const key = `${name}\n${params.raw}`;
    if (key !== this.#key || !this.#point) {
      this.#key = key;
      this.#point = null;
      const where = params.node ? { application: retained(this.analysis.id), integrity_policy: this.analysis.input.integrity_policy } : this.analysis.input;
      const shown = await load(this.element, async (signal) => {
        /** @type {Evidence<SourcePage>} */
        const reply = await invoke("read_javascript_source", { ...where, module: name, raw: !!params.raw, offset: 0, limit: 2_000_000 }, { signal, retain: false });
        return [this.#bar(reply.normalized_result, params, module), limitations(reply.limitations), this.#listing(reply.normalized_result)];
      }, { signal: this.signal });
      if (!shown) return;
    }
    if (line) /** @type {(line: number, column: number) => void} */ (this.#point)(+line, +column);
  }

  /**
   * @param {SourcePage} page
   * @param {Params} params
   * @param {Module} [module]
   */
  #bar(page, params, module) {
    const toggle = () => go("modules", { ...params, raw: params.raw ? "" : "1" }, { replace: true });
    return h("div", { class: "toolbar" }, clipped(module?.path ?? page.path, "mono grow"),
      module && isOriginal(module) && badge("from a source map"),
      (page.formatted || params.raw) && button("As shipped", toggle, { class: "quiet", "aria-pressed": !!params.raw, title: "Show the text without formatting" }));
  }

  /** @param {SourcePage} page */
  #listing(page) {
    const places = page.positions.split(" ");
    const list = listing("Source", page.text.split("\n"), languageOf(page.path), (index) => (page.formatted ? places[index] : places[index]?.split(":")[0]) ?? "");
    this.#point = (line, column) => {
      let best = { index: -1, line: 0, column: 0 }; // the line that starts last, of those that start at or before the place
      places.forEach((place, index) => {
        const [l, c] = place.split(":").map(Number);
        if ((l < line || (l === line && c <= column)) && (l > best.line || (l === best.line && c > best.column))) best = { index, line: l, column: c };
      });
      list.select(best.index, { centre: true });
    };
    return list.element;
  }
}

/**
 * @param {Analysis} analysis
 * @param {AbortSignal} signal
 */
function textSearch(analysis, signal) {
  const results = h("div", { class: "pane" });
  /** @param {string} pattern */
  const search = (pattern) => load(results, async (signal) => {
    if (!pattern) return empty("Search every script", "Type some text, such as a URL or a label.");
    /** @type {PagedSource<Hit>} */
    const source = await PagedSource.open((offset, limit) => call("search_javascript_source", { ...analysis.input, pattern, offset, limit }, { signal, retain: false }));
    if (!source.length) return empty("Nothing matches");
    const open = (/** @type {Hit} */ hit) => go("modules", { at: `${hit.path}:${hit.line}:${hit.column}` });
    const around = (/** @type {string} */ text) => text.slice(Math.max(0, text.toLowerCase().indexOf(pattern.toLowerCase()) - 12));
    const list = new VirtualList({
      label: "Matches", source, rowHeight: 38, class: "two-lines", onSelect: open,
      render: (hit) => [clipped(around(hit.text), "mono"), clipped(`${hit.path}:${hit.line}:${hit.column}`, "muted small")],
    });
    return [list.element, h("div", { class: "toolbar muted" }, `${count(source.length)} found`)];
  }, { signal });
  search("");
  return h("div", { class: "pane" }, h("div", { class: "toolbar" }, searchField("Text to find", search)), results);
}
