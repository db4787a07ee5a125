// The Evidence that the session retains, whoever asked for it.
import { call, request, send } from "../../lib/api.js";
import { ask } from "../../lib/dialog.js";
import { fill, h } from "../../lib/dom.js";
import { on, state } from "../../lib/events.js";
import { count, plural, visible } from "../../lib/format.js";
import { VirtualList } from "../../lib/list.js";
import { go, href, note } from "../../lib/router.js";
import { empty, load } from "../../lib/states.js";
import { badge, button, split, tabs, toast } from "../../lib/widgets.js";
import { action, choice, clipped, download, searchField, when } from "../common/parts.js";
import { recordPage } from "./record.js";
import { unknownsPage } from "./unknowns.js";

/** @import { Context } from "../../lib/view.js" */

/** @typedef {{evidence_id: string, operation: string, subject: {name?: string} | null, bytes: number, by?: string, at?: string, parameters: string, limitations: string[]}} Row */

/** @type {Record<string, string>} */
const askers = { page: "you", mcp: "MCP", agent: "agent" };

/** @param {AbortSignal} signal */
async function rows(signal) {
  /** @type {{records: Row[]}} */
  const { records } = await request("GET", "/api/evidence", undefined, { signal });
  return records;
}

/**
 * @param {HTMLElement} root
 * @param {Context} context
 */
export function mountLedger(root, { params, signal }) {
  const tab = params.tab === "limitations" || params.tab === "unknowns" ? params.tab : "records";
  const strip = tabs("Ledger", [["records", "Records"], ["limitations", "Limitations"], ["unknowns", "Unknowns"]], tab, (tab) => go("evidence", { tab }));
  const exportBundle = async () => download("evidence.json", await (await send("GET", "/api/bundle")).blob());
  const body = h("div", { class: "pane" });
  root.append(h("div", { class: "strip" }, strip, button("Import…", importBundle, { class: "quiet" }), action("Export bundle", exportBundle)), body);
  if (tab === "unknowns") return unknownsPage(body, signal);
  const draw = tab === "records" ? records(body, params, signal) : () => load(body, async (signal) => limitationsPage(await rows(signal)), { signal, quiet: true });

  // An agent can add records faster than a list is worth drawing.
  let waiting = false;
  function drawSoon() {
    if (waiting) return;
    waiting = true;
    setTimeout(() => {
      waiting = false;
      if (!signal.aborted) draw();
    }, 400);
  }
  on("evidence", drawSoon, signal);
  on("state", drawSoon, signal);
  draw();
}

function importBundle() {
  ask({
    title: "Import a bundle", label: "The path of a file that was exported", action: "Import",
    async submit(path) {
      /** @type {{imported: number}} */
      const { imported } = await call("import_evidence_bundle", { path: path.trim() });
      toast(`${plural(imported, "record")} verified and added`);
    },
  });
}

const nothingYet = () => empty("No Evidence yet", `The answers that you and agents get from tools are kept here. ${state.target ? "Read a function or a file" : "Press o and open a file"} to begin.`);

/**
 * Arguments as people write them, from JSON that may be cut short.
 * @param {string} json
 */
const briefly = (json) => json.replace(/^\{|\}$/g, "").replace(/"offset":0,?/, "").replace(/"(\w+)":/g, "$1=").replace(/,(?=\w+=)/g, " ").replace(/,$/, "");

/**
 * @param {HTMLElement} body
 * @param {import("../../lib/router.js").Params} params
 * @param {AbortSignal} signal
 * @returns {() => Promise<unknown>} Fetches the list.
 */
function records(body, params, signal) {
  /** @type {Row[]} */
  let all = [];
  let chosen = params.id ?? "";
  const detail = h("div", { class: "pane" });
  const holder = h("div", { class: "pane" });
  const tally = h("span", { class: "muted" });
  const search = searchField("Filter by tool, argument or id", narrow, params.q);
  const who = choice("Asked by", [["", "Everyone"], ["page", "You"], ["mcp", "MCP"], ["agent", "The agent"]], params.by, narrow);
  /** @type {VirtualList<Row>} */
  const list = new VirtualList({
    label: "Records", rowHeight: 44, class: "two-lines",
    render: (row) => [
      h("div", { class: "line" }, h("span", { class: "mono" }, visible(row.operation)), clipped(row.subject?.name ?? "", "muted grow"),
        row.limitations.length > 0 && badge("limited", "warn"), row.by && badge(askers[row.by], row.by === "page" ? "" : "accent")),
      h("div", { class: "line muted small" }, clipped(briefly(row.parameters), "grow"), when(row.at)),
    ],
    onSelect(row) {
      note({ id: (chosen = row.evidence_id) });
      show();
    },
  });
  const show = () => load(detail, (signal) => recordPage(chosen, { bytes: all.find((row) => row.evidence_id.startsWith(chosen))?.bytes, conversation: params.conversation }, signal), { signal });

  function narrow() {
    const text = search.value.trim().toLowerCase();
    // The summary of a large record is how the page reads it, and no finding of its own.
    const isPlumbing = (/** @type {Row} */ row) => row.by === "page" && row.operation === "inspect_analysis_view" && row.evidence_id !== chosen;
    const found = all.filter((row) => !isPlumbing(row) && (!who.value || row.by === who.value) &&
      [row.operation, row.parameters, row.evidence_id, row.subject?.name, ...row.limitations].join("\n").toLowerCase().includes(text));
    const index = chosen ? found.findIndex((row) => row.evidence_id.startsWith(chosen)) : -1;
    const first = list.source.length === 0;
    list.setSource(found, { keep: true });
    list.selected = index; // without scrolling, as the person may be reading elsewhere in the list
    if (first) list.select(index, { centre: true });
    list.refresh();
    fill(tally, count(found.length));
    if (!found.length) fill(holder, empty("No record matches"));
    else if (!list.element.isConnected) fill(holder, list.element);
    return found;
  }
  const frame = split("ledger", 38, [h("div", { class: "toolbar" }, search, who, tally), holder], detail);
  const fetchRows = async (/** @type {AbortSignal} */ signal) => {
    all = await rows(signal);
    if (!chosen && narrow().length) chosen = list.source.at(0)?.evidence_id ?? "";
    narrow();
    list.select(list.selected);
  };
  return async () => {
    if (frame.isConnected && all.length) return rows(signal).then((fresh) => ((all = fresh), narrow()), () => {}); // the status bar shows a lost connection
    return load(body, async (signal) => {
      await fetchRows(signal);
      if (!all.length && !chosen) return nothingYet();
      if (chosen) show();
      return frame;
    }, { signal, quiet: true });
  };
}

/** @param {Row[]} records */
function limitationsPage(records) {
  if (!records.length) return nothingYet();
  /** @type {Map<string, Row[]>} */
  const byText = new Map();
  for (const row of records) {
    if (row.operation === "inspect_analysis_view") continue; // it repeats those of its parent
    for (const text of row.limitations) {
      if (!byText.has(text)) byText.set(text, []);
      byText.get(text)?.push(row);
    }
  }
  if (!byText.size) return empty("No record states a limitation", "An answer that leaves something out says so, and is then listed here.");
  const shown = [...byText].slice(0, 500);
  return h("div", { class: "page" }, shown.map(([text, rows]) => h("div", { class: "card stack" },
    h("p", { class: "wrap" }, visible(text)),
    h("div", { class: "inline small" },
      rows.slice(0, 6).map((row) => h("a", { class: "mono", href: href("evidence", { id: row.evidence_id }) }, visible(row.operation))),
      rows.length > 6 && h("a", { href: href("evidence", { q: text.slice(0, 80) }) }, `all ${count(rows.length)}`)))),
  byText.size > shown.length && h("p", { class: "muted" }, `${count(byText.size - shown.length)} more are in the exported bundle.`));
}
