// What the binary is, beside the pseudocode at the cursor. The headers' facts come at once, and the counts when the analysis ends.
import { invoke } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { count, plural, size, visible } from "../../lib/format.js";
import { empty, load } from "../../lib/states.js";
import { table } from "../../lib/table.js";
import { badge, facts, limitations, section, split } from "../../lib/widgets.js";
import { CodePanel } from "./code.js";
import { link } from "./links.js";
import { sectionTable } from "./sections.js";

/** @import { Evidence } from "../../lib/api.js" */
/** @import { Desk, Panel } from "./desk.js" */
/** @import { AddressContext, Named, Overview } from "./results.js" */

/** @implements {Panel} */
export class OverviewPanel {
  #signal;
  #code;
  #beside = h("div", { class: "pane" });
  #head = h("div", { class: "stack" });
  #census = h("div", { class: "stack" });

  /**
   * @param {Desk} desk
   * @param {AbortSignal} signal
   * @param {Overview} quick
   */
  constructor(desk, signal, quick) {
    this.#signal = signal;
    this.#code = new CodePanel(desk, signal, { alone: true });
    fill(this.#head, describe(quick));
    const page = h("section", { class: "page overview", "aria-label": "Overview" },
      this.#head,
      quick.notable_imports.length > 0 && section("Notable imports", facts(quick.notable_imports.map(({ category, names }) => [category, h("span", { class: "inline" }, names.map((name) => link(name)))]))),
      this.#census,
      section("Sections", sectionTable(desk.segments)));
    this.element = split("overview", 50, page, this.#beside);
    this.#count(false);
  }

  /** @param {AddressContext} place */
  async show(place) {
    const { value, reason } = place.procedure;
    const bytes = link(place.address, `Show the bytes at ${place.address}`);
    this.showBeside(value ? this.#code.element : empty(reason ? "The code cannot be read" : "The cursor is not in a function", reason, bytes));
    if (value) await this.#code.show(place);
  }

  /** @param {HTMLElement} content */
  showBeside(content) {
    fill(this.#beside, content);
  }

  /** @param {AddressContext} place */
  refresh(place) {
    this.#count(true);
    return this.#code.refresh(place);
  }

  focus() {
    this.#code.focus();
  }

  /** @param {boolean} quiet */
  #count(quiet) {
    load(this.#census, async (signal) => {
      /** @type {Evidence<Overview>} */
      const { normalized_result: o, limitations: notes } = await invoke("binary_overview", {}, { signal, retain: !quiet });
      fill(this.#head, describe(o), limitations(notes));
      return h("div", { class: "ranks" }, ranking("Largest functions", "Bytes", o.largest_procedures), ranking("Most used functions", "References", o.most_used_procedures));
    }, { signal: this.#signal, quiet, message: "Analysing the whole program. Functions can be read meanwhile." });
  }
}

/**
 * @param {string} title
 * @param {string} measure
 * @param {(Named & {count: number})[] | undefined} rows
 */
function ranking(title, measure, rows) {
  return rows && section(title, table({
    label: title, rows,
    columns: [{ title: "Name", class: "name", cell: ({ address, name }) => link(address, name) }, { title: measure, class: "number", cell: (row) => count(row.count) }],
  }));
}

/** @type {Record<string, "ok" | "warn" | "">} */
const tones = { yes: "ok", partial: "warn" };

/** @param {Overview} o */
function describe(o) {
  const list = (/** @type {unknown[]} */ parts) => visible(parts.filter(Boolean).join(", "));
  const code = (/** @type {string | undefined} */ text) => text && h("code", null, visible(text));
  const checks = o.mitigations.checks.map(({ name, state, reason }) => badge(`${name.replaceAll("_", " ")}${state === "yes" ? "" : `: ${state}`}`, tones[state], reason));
  return [
    h("h1", null, visible(o.document)),
    facts([
      ["Kind", list([`${o.format.toUpperCase()} ${o.image_type.replaceAll("_", " ")}`, o.machine, o.operating_system, size(o.artifact.bytes)])],
      ["Slices", list(o.slices?.map((slice) => slice.machine + (slice.selected ? " (shown)" : "")) ?? [])],
      ["Built with", list(o.toolchains.map(({ name, version }) => [name, version].join(" ").trim()))],
      ["Symbols", list([o.stripped ? "stripped" : "present", o.has_dwarf && "DWARF"])],
      ["Holds", list([o.procedure_count !== null && plural(o.procedure_count, "function"), !o.uncounted && plural(o.string_count, "string"), plural(o.import_count, "import"), plural(o.export_count, "export")])],
      ["Starts at", (o.entry_point || o.main) && h("span", { class: "inline" }, o.entry_point && link(o.entry_point), o.entry_point && o.main && "then", o.main && link(o.main.address, o.main.name))],
      ["Exports", o.first_exports && h("span", { class: "inline" }, o.first_exports.map(({ address, name }) => link(address, name)))],
      ["Libraries", list(o.libraries)],
      ["Go package", o.go && list([o.go.main_package, plural(o.go.module_count, "module")])],
      ...(o.version_info?.strings ?? []).map(({ name, value }) => /** @type {[string, string]} */ ([visible(name), visible(value)])),
      ["Mitigations", checks.length > 0 && h("span", { class: "inline" }, checks)],
      ["Packing", [list(o.packing.signs) || "no signs", `; code entropy ${o.packing.code_entropy}`, o.packing.overlay_bytes ? `; overlay ${size(o.packing.overlay_bytes)}` : ""]],
      ["Base", code(o.image_base)],
      ["Build id", code(o.build_id)],
      ["SHA-256", code(o.artifact.sha256)],
    ]),
  ];
}
