// The Command Room: a timeline of what the browser extension recorded, and the sequences that repeat.
import { call, request } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, plural, visible } from "../lib/format.js";
import { VirtualList } from "../lib/list.js";
import { empty, load } from "../lib/states.js";
import { badge, button, limitations, tabs } from "../lib/widgets.js";
import { clipped, form, resource, when } from "./common/parts.js";

/** @import { Context } from "../lib/view.js" */

/** @typedef {{installed: boolean, failure?: string, receiving?: boolean, port?: number, records?: number, retention_days?: number, browsers?: unknown[]}} Status */
/** @typedef {{time: string, app: string, action: string, label: string, title: string, url: string}} Activity */
/** @typedef {{steps: {app: string, action: string, target: string}[], count: number, last: string, median_seconds: number}} Pattern */

const limit = 1000;

/**
 * @param {HTMLElement} root
 * @param {Context} context
 */
export function mountActivity(root, { signal }) {
  load(root, async (signal) => {
    /** @type {Status} */
    const status = await request("GET", "/api/room", undefined, { signal });
    if (!status.installed) {
      return empty("The Command Room is not installed", ["It records what you do on the sites that you allow, on this machine only. Run ", h("code", null, "rea command-room install"), ", and load the extension that it unpacks."],
        button("Look again", () => mountActivity(root, { view: "activity", params: {}, target: null, signal })));
    }
    const body = h("div", { class: "pane" });
    const views = { timeline: timeline(signal), patterns: patterns(signal) };
    fill(body, views.timeline);
    const health = status.failure ? badge("not receiving", "bad") : status.receiving ? badge(`receiving on port ${status.port}`, "ok") : badge("starting");
    return [
      h("div", { class: "strip" }, tabs("Command Room", [["timeline", "Timeline"], ["patterns", "Patterns"]], "timeline", (id) => fill(body, views[id])),
        h("span", { class: "muted small" }, `${plural(status.records ?? 0, "record")}, kept for ${plural(status.retention_days ?? 0, "day")} · ${plural(status.browsers?.length ?? 0, "browser")} paired`), health),
      limitations(status.failure ? [status.failure] : null), body,
    ];
  }, { signal });
}

/**
 * @param {string} label
 * @param {() => unknown} read
 */
const unread = (label, read) => empty("Your activity is private", "Reading it asks for your consent, and is noted in the audit log.", button(label, read, { class: "primary" }));

/** @param {AbortSignal} signal */
function timeline(signal) {
  const results = h("div", { class: "pane" });
  const query = h("input", { type: "search", class: "grow", placeholder: "Words in a title, label or URL", "aria-label": "Words" });
  const app = h("input", { placeholder: "Site", "aria-label": "Site", spellcheck: "false" });
  const [from, to] = ["From", "To"].map((label) => h("input", { type: "date", "aria-label": label, title: label }));
  const search = () => load(results, async (signal) => {
    const filter = { query: query.value, app: app.value.trim() || undefined, dateFrom: from.value || undefined, dateTo: to.value || undefined };
    /** @type {{activities: Activity[], total: number, notes?: string[]}} */
    const { activities, total, notes } = await call("rea_search_command_room", { ...filter, limit }, { signal });
    if (!total) return Object.values(filter).some(Boolean) ? empty("Nothing matches", notes?.join(" ")) : empty("Nothing has been recorded", "Pair the extension, allow a site in its window, and visit that site.");
    const list = new VirtualList({ label: "Timeline", source: withDays(activities), rowHeight: 24, class: "timeline", render: row });
    const shown = total > activities.length ? `The latest ${count(activities.length)} of ${count(total)}` : plural(total, "record");
    return [list.element, h("div", { class: "toolbar muted" }, h("span", { class: "grow" }, shown), h("span", null, "To keep or erase them: ", h("code", null, "rea command-room export"), " and ", h("code", null, "delete")))];
  }, { signal });
  fill(results, unread("Show the timeline", search));
  return [form({ class: "toolbar" }, search, query, app, from, "–", to, h("button", null, "Search")), results];
}

/** @param {Activity[]} activities */
function withDays(activities) {
  /** @type {(Activity | string)[]} */
  const rows = [];
  let last = "";
  for (const activity of activities) {
    const day = new Date(activity.time).toLocaleDateString(undefined, { dateStyle: "full" });
    if (last !== (last = day)) rows.push(day);
    rows.push(activity);
  }
  return rows;
}

/** @param {Activity | string} item */
function row(item) {
  if (typeof item === "string") return h("h3", null, item);
  return [
    h("time", { class: "mono muted", datetime: item.time }, new Date(item.time).toLocaleTimeString(undefined, { hourCycle: "h23" })),
    h("span", { class: "verdict" }, badge(visible(item.action), item.action === "visit" ? "" : "accent")),
    clipped(item.app, "site"), clipped([item.label, item.title].filter(Boolean).join(" · "), "grow"), clipped(item.url, "muted small grow"),
  ];
}

/** @param {AbortSignal} signal */
function patterns(signal) {
  const results = h("div", { class: "pane" });
  const read = () => load(results, async (signal) => {
    /** @type {{patterns: Pattern[], records: number, notes?: string[]}} */
    const { patterns, records, notes } = await resource("rea://command-room/patterns", signal);
    if (!patterns.length) return empty("No sequence repeats yet", `${plural(records, "record was", "records were")} searched.`);
    return [limitations(notes), h("div", { class: "page measure" }, patterns.map((pattern) => h("div", { class: "card stack" },
      h("div", { class: "inline" }, h("h3", null, `${count(pattern.count)} times`), h("span", { class: "muted" }, `about ${count(pattern.median_seconds)} s each, last at `, when(pattern.last))),
      h("ol", { class: "sequence" }, pattern.steps.map((step) => h("li", null, badge(visible(step.action)), " ", visible(step.target), " ", h("span", { class: "muted" }, visible(step.app))))))))];
  }, { signal });
  fill(results, unread("Find what repeats", read));
  return results;
}
