// Each IPC channel from end to end: who calls the API, what sends, and what handles.
import { fill, h } from "../../lib/dom.js";
import { count, plural, visible } from "../../lib/format.js";
import { href } from "../../lib/router.js";
import { empty } from "../../lib/states.js";
import { badge, limitations } from "../../lib/widgets.js";
import { searchField } from "../common/parts.js";
import { sourceLink, withAnalysis } from "./analysis.js";

/** @import { Child } from "../../lib/dom.js" */
/** @import { Context } from "../../lib/view.js" */
/** @import { Finding } from "./analysis.js" */

/** @typedef {{channel: string, senders: (Finding & {callers?: Finding[]})[], handlers: Finding[]}} Lane */

const mostLanes = 500;
const mostStops = 8;

/**
 * @param {HTMLElement} root
 * @param {Context} context
 */
export function mountIPC(root, context) {
  withAnalysis(root, context, async (analysis, signal) => {
    /** @type {Lane[]} */
    const lanes = await analysis.rows("ipc", signal);
    if (!lanes.length) return empty("No IPC channel was found", "Channels come from Electron's ipcMain, ipcRenderer and webContents.", h("a", { href: href("application") }, "See what was found"));
    const body = h("div", { class: "scroll" });
    /** @param {string} text */
    function draw(text) {
      const found = lanes.filter((lane) => [lane.channel, ...lane.senders.map((sender) => sender.label)].join(" ").toLowerCase().includes(text.toLowerCase()));
      fill(body, found.length === 0 ? empty("No channel matches") : h("table", { class: "lanes", "aria-label": "IPC map" },
        h("thead", null, h("tr", null, ["Called from", "Sent by", "Channel", "Handled by"].map((title) => h("th", { scope: "col" }, title)))),
        h("tbody", null, found.slice(0, mostLanes).map(lane))),
        found.length > mostLanes && empty(`${count(found.length - mostLanes)} more`, "Narrow them with the filter."));
    }
    draw("");
    const loose = lanes.filter((lane) => !lane.senders.length || !lane.handlers.length).length;
    return [limitations(analysis.limitations), h("div", { class: "toolbar" }, searchField("Filter by channel or sender", draw),
      h("span", { class: "muted" }, plural(lanes.length, "channel")), loose > 0 && badge(`${count(loose)} with one end not found`, "warn")), body];
  });
}

/**
 * @param {Finding[]} findings
 * @param {Child} otherwise
 */
function stops(findings, otherwise) {
  if (!findings.length) return otherwise;
  const stop = (/** @type {Finding} */ { label, detail, at }) =>
    sourceLink(at, [h("span", { class: "mono clip" }, visible(label)), h("span", { class: "muted small clip" }, visible([detail, at?.startsWith(`${label}:`) ? `at ${at.slice(label.length + 1)}` : at].filter(Boolean).join(" · ")))]);
  return h("div", { class: "stops" }, findings.slice(0, mostStops).map(stop), findings.length > mostStops && h("span", { class: "muted" }, `and ${findings.length - mostStops} more`));
}

/** @param {Lane} lane */
function lane({ channel, senders, handlers }) {
  const callers = senders.flatMap((sender) => sender.callers ?? []);
  return h("tr", null,
    h("td", null, stops(callers, null)),
    h("td", { class: callers.length > 0 && "joined" }, stops(senders, badge("no sender found", "warn"))),
    h("td", { class: senders.length > 0 && "joined" }, h("div", { class: "channel mono wrap" }, visible(channel))),
    h("td", { class: handlers.length > 0 && "joined" }, stops(handlers, badge("no handler found", "warn"))));
}
