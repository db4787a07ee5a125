// What a JavaScript application does: its windows, endpoints, storage and the rest, each with its place.
import { h } from "../../lib/dom.js";
import { count, plural, size, visible } from "../../lib/format.js";
import { VirtualList } from "../../lib/list.js";
import { go, href } from "../../lib/router.js";
import { empty } from "../../lib/states.js";
import { table } from "../../lib/table.js";
import { facts, limitations, section } from "../../lib/widgets.js";
import { clipped, evidenceLink, searchField } from "../common/parts.js";
import { sourceLink, withAnalysis } from "./analysis.js";

/** @import { Context } from "../../lib/view.js" */
/** @import { Analysis, Finding } from "./analysis.js" */

/** @type {Record<string, string>} */
const titles = { apis: "Exposed APIs", channels: "IPC channels", native: "Native add-ons", unknowns: "Names computed at run time", problems: "Files that were not read" };
/** @param {string} collection */
const titleOf = (collection) => titles[collection] ?? collection[0].toUpperCase() + collection.slice(1).replaceAll("_", " ");

/**
 * @param {HTMLElement} root
 * @param {Context} context
 */
export function mountFindings(root, context) {
  const { all } = context.params;
  withAnalysis(root, context, async (analysis, signal) => (all ? collection(analysis, all, signal) : [limitations(analysis.limitations), overview(analysis, context.target?.name ?? "")]));
}

/**
 * @param {Analysis} analysis
 * @param {string} name
 */
function overview({ summary, id }, name) {
  const { files, parsed_files, parsed_bytes, modules, functions } = summary.statistics;
  const sections = summary.findings.map(({ collection, total, items }) => section(`${titleOf(collection)} · ${count(total)}`,
    items.length > 0 && table({
      label: titleOf(collection), rows: items,
      columns: [
        { title: "Name", class: "mono wrap", cell: (row) => visible(row.label) },
        { title: "Detail", class: "muted wrap", cell: (row) => visible(row.detail ?? "") },
        { title: "Place", class: "wrap", cell: (row) => sourceLink(row.at) },
      ],
    }),
    total > items.length && h("a", { href: href("application", { all: collection }) }, `Show all ${count(total)}`)));
  return h("div", { class: "page findings" },
    h("h1", null, visible(name)),
    facts([
      ["Root", summary.application_root !== "." && visible(summary.application_root)],
      ["Read", [`${plural(parsed_files, "script")} of ${size(parsed_bytes)}, among ${plural(files, "file")} `, !!summary.problems?.length && h("a", { href: href("application", { all: "problems" }) }, "Some could not be read")]],
      ["Code", h("a", { href: href("modules") }, `${plural(modules, "module")}, ${plural(functions, "function")}`)],
      ["Evidence", evidenceLink(id)],
    ]),
    sections.length ? sections : empty("No windows, endpoints or other findings", "Its code is under Modules."));
}

/**
 * @param {Analysis} analysis
 * @param {string} name
 * @param {AbortSignal} signal
 */
async function collection(analysis, name, signal) {
  /** @type {(Finding & {path?: string})[]} */
  const rows = (await analysis.rows(name, signal)).map((row) => ({ label: row.path, ...row }));
  const list = new VirtualList({
    label: titleOf(name), source: rows,
    render: (row) => [clipped(row.label, "mono grow"), clipped(row.detail ?? "", "muted grow"), clipped(row.at ?? "", "grow")],
    onOpen: (row) => row.at && go("modules", { at: row.at }),
  });
  const search = searchField("Filter", (text) => list.setSource(rows.filter((row) => `${row.label} ${row.detail} ${row.at}`.toLowerCase().includes(text.toLowerCase()))));
  return [h("div", { class: "toolbar" }, h("a", { href: href("application") }, "← Application"), h("h2", null, titleOf(name)), search), list.element];
}
