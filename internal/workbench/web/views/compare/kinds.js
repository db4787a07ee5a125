// The four ways to compare two versions. Each asks a tool for the changes, and says how to show one.
import { call, invoke, request } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { baseName, size, visible } from "../../lib/format.js";
import { PagedSource } from "../../lib/paged.js";
import { empty } from "../../lib/states.js";
import { facts, limitations } from "../../lib/widgets.js";
import { analyse } from "../application/analysis.js";
import { sideBySide } from "../common/listing.js";
import { retained, rowsOf } from "../common/parts.js";
import { memberPath, preview } from "../common/preview.js";
import { languageOf } from "../common/syntax.js";

/** @import { Evidence } from "../../lib/api.js" */
/** @import { Child } from "../../lib/dom.js" */
/** @import { Source } from "../../lib/list.js" */
/** @import { Preview } from "../common/preview.js" */
/** @import { Language } from "../common/syntax.js" */

/** @typedef {{status: string, label: string, note?: string, show(signal: AbortSignal): Promise<Child>}} Change */
/** @typedef {{summary: Record<string, number>, changes: Source<Change>, limitations: string[], evidence: string}} Comparison */
/** @typedef {(left: Preview, right: Preview, signal: AbortSignal) => Promise<Comparison>} Compare */

/**
 * @param {[string, string]} texts
 * @param {Language} language
 * @param {[string, string]} titles
 * @param {AbortSignal} signal
 */
async function diffOf([left, right], language, titles, signal) {
  /** @type {{diff: string}} */
  const { diff } = await request("POST", "/api/diff", { left, right }, { signal });
  return diff ? sideBySide(diff, language, titles) : empty("The two texts read the same");
}

/**
 * For a tool that answers in pages. Only the first is retained.
 * @template T
 * @param {string} tool
 * @param {object} args
 * @param {(item: T) => Change} changeOf
 * @param {AbortSignal} signal
 * @returns {Promise<Comparison>}
 */
async function paged(tool, args, changeOf, signal) {
  const comparison = { summary: {}, limitations: /** @type {string[]} */ ([]), evidence: "" };
  const changes = await PagedSource.open(async (offset, limit) => {
    /** @type {Evidence<{items: T[], total: number, summary: Record<string, number>}>} */
    const reply = await invoke(tool, { ...args, offset, limit }, { signal, retain: offset === 0 });
    const { items, total, summary } = reply.normalized_result;
    if (offset === 0) Object.assign(comparison, { summary, limitations: reply.limitations, evidence: reply.evidence_id });
    return { items: items.map(changeOf), total };
  });
  return { ...comparison, changes };
}

/** @typedef {{name: string, address: string, size: number}} Side */
/** @typedef {{status: string, left: Side | null, right: Side | null, similarity?: number, method?: string, diff?: string, diff_of?: string}} Pairing */

/** @type {(diff: "pseudocode" | "assembly") => Compare} */
const functions = (diff) => (left, right, signal) => {
  const args = { left_path: left.path, right_path: right.path };
  /** @param {Side | null} side */
  const title = (side) => (side ? `${visible(side.name)} at ${side.address}, ${size(side.size)}` : "");
  return paged("match_native_functions", args, (/** @type {Pairing} */ pair) => ({
    status: pair.status, label: (pair.right ?? pair.left)?.name ?? "",
    note: pair.status === "changed" ? `${Math.floor(100 * (pair.similarity ?? 0))}%` : undefined,
    async show(signal) {
      if (!pair.left || !pair.right) return h("div", { class: "page" }, facts([["Only in", visible((pair.left ? left : right).path)], ["Function", title(pair.left ?? pair.right)]]));
      /** @type {{items: Pairing[]}} */
      const { items: [one] } = await call("match_native_functions", { ...args, procedure: pair.right.address, diff }, { signal });
      return one?.diff ? sideBySide(one.diff, one.diff_of === "assembly" ? "text" : "c", [title(pair.left), title(pair.right)]) : empty("The two listings read the same");
    },
  }), signal);
};

/** @type {Compare} */
const members = (left, right, signal) =>
  paged("compare_managed_members", { left_path: left.path, right_path: right.path }, (/** @type {{status: string, kind: string, name: string, diff?: string}} */ item) => ({
    status: item.status, label: item.name, note: item.kind,
    show: async () => (item.diff ? sideBySide(item.diff, "il", [left.path, right.path]) : h("div", { class: "page" }, facts([[item.kind, visible(item.name)], ["Status", item.status]]))),
  }), signal);

/**
 * For a tool that compares two retained records.
 * @template T
 * @param {string} tool
 * @param {string[]} ids
 * @param {string} collection
 * @param {(item: T) => Change} changeOf
 * @param {AbortSignal} signal
 * @returns {Promise<Comparison>}
 */
async function ofRecords(tool, [left, right], collection, changeOf, signal) {
  /** @type {{parent_evidence_id: string, limitations: string[], summary: {summary: Record<string, number>}}} */
  const reply = await call(tool, { left: retained(left), right: retained(right), detail: "summary" }, { signal });
  /** @type {T[]} */
  const items = await rowsOf(reply.parent_evidence_id, { collection }, signal);
  return { summary: reply.summary.summary, changes: items.map(changeOf), limitations: reply.limitations, evidence: reply.parent_evidence_id };
}

/** @typedef {{path: string, line: number, column: number}} Place */
/**
 * @typedef {object} Item
 * @property {string} status
 * @property {string} kind
 * @property {string} label
 * @property {string} [reason]
 * @property {{node_id: string, location?: Place}} [left]
 * @property {{node_id: string, location?: Place}} [right]
 * @property {{name: string, left: string, right: string}[]} [properties]
 * @property {{left?: Place, right?: Place, literals_added?: string[], literals_removed?: string[]}[]} [functions]
 */

const mostLines = 5000;
const mostFunctions = 8;

/** @param {Place | undefined} place */
const placeText = (place) => place && `${place.path}:${place.line}:${place.column}`;

/** @type {Compare} */
async function application(left, right, signal) {
  const apps = await Promise.all([analyse(left.path, signal), analyse(right.path, signal)]);
  return ofRecords("compare_application_versions", apps.map((app) => app.id), "items", (/** @type {Item} */ item) => ({
    status: item.status, label: item.label, note: item.kind.replace(/^javascript-/, ""),
    async show(signal) {
      /**
       * @param {(string | undefined)[]} modules What to read on each side.
       * @param {(Place | undefined)[]} places
       */
      async function both(modules, places) {
        const pages = await Promise.all(modules.map((module, i) => module && /** @type {Promise<{text: string, next_offset: number | null}>} */ (call("read_javascript_source",
          { application: retained(apps[i].id), integrity_policy: "record-and-continue", module, offset: 0, limit: mostLines }, { signal, retain: false }))));
        const [before, after] = pages.map((page) => (page ? page.text : ""));
        const [from, to] = places.map((place) => visible(placeText(place) ?? "absent"));
        return { cut: pages.some((page) => page && page.next_offset), draw: () => diffOf([before, after], "javascript", [from, to], signal) };
      }
      const sides = [item.left, item.right];
      const whole = await both(sides.map((side) => side?.location && side.node_id), sides.map((side) => side?.location));
      // A bundle is too long to compare whole, so its changed functions are compared one by one.
      const changed = whole.cut ? (item.functions ?? []) : [];
      const parts = changed.length ? await Promise.all(changed.slice(0, mostFunctions).map((f) => both([f.left, f.right].map(placeText), [f.left, f.right]))) : [whole];
      const notes = [
        changed.length > mostFunctions && `Only the first ${mostFunctions} of the functions that changed are shown here.`,
        parts.some((part) => part.cut) && `Only the first ${mostLines} lines of a listing are compared here.`,
      ];
      /** @param {"literals_added" | "literals_removed"} which */
      const literals = (which) => (item.functions ?? []).flatMap((f) => f[which] ?? []).slice(0, 40).map((text) => h("div", { class: "mono" }, visible(text)));
      const properties = (item.properties ?? []).filter(({ name }) => !name.endsWith("sha256"));
      const details = facts([
        ["Reason", item.reason], ["Strings added", literals("literals_added")], ["Strings removed", literals("literals_removed")],
        ...properties.map(({ name, left, right }) => /** @type {[string, string]} */ ([visible(name), visible(`${left} → ${right}`)])),
      ]);
      return [
        details.firstChild && h("div", { class: "heading" }, details),
        limitations(notes.filter((note) => note !== false)),
        await Promise.all(parts.map((part) => part.draw())),
      ];
    },
  }), signal);
}

/** @typedef {{entry_kind: string, sha256?: string, size: number}} Stored */
/** @typedef {{classification: string, logical_path: string, dimensions?: string[], moved_from?: string, left?: Stored | null, right?: Stored | null}} Difference */

/** @type {Compare} */
async function files(left, right, signal) {
  const containers = [left, right];
  /** @type {{parent_evidence_id: string}[]} */
  const inspected = await Promise.all(containers.map(({ path }) => call("inspect_artifact", { path, integrity_policy: "record-and-continue", detail: "summary" }, { signal })));
  return ofRecords("compare_artifacts", inspected.map((reply) => reply.parent_evidence_id), "changes", (/** @type {Difference} */ item) => ({
    status: item.classification, label: item.logical_path, note: item.moved_from ? "moved" : item.dimensions?.join(", "),
    async show(signal) {
      const names = [item.moved_from ?? item.logical_path, item.logical_path];
      const [before, after] = await Promise.all([item.left, item.right].map((side, i) =>
        side?.entry_kind === "file" ? preview(memberPath(containers[i].path, containers[i].format === "directory", names[i]), signal) : null));
      /** @param {Stored | null | undefined} side */
      const stored = (side) => (side ? [`${side.entry_kind}, ${size(side.size)} `, h("code", { class: "muted" }, side.sha256)] : "absent");
      const head = h("div", { class: "heading" }, facts([["Before", stored(item.left)], ["After", stored(item.right)], ["Moved from", item.moved_from && visible(item.moved_from)]]));
      if (before && after && before.sort === after.sort && before.text === null && before.sort !== "other") {
        return [head, empty(`Both are ${before.format} files`, null, h("a", { href: `#/compare?${new URLSearchParams({ left: before.path, right: after.path })}` }, `Compare the two ${visible(baseName(names[1]))}`))];
      }
      return [head, (before || after) && await texts(before, after, signal)];
    },
  }), signal);
}

/**
 * @param {Preview | null} before
 * @param {Preview | null} after
 * @param {AbortSignal} signal
 */
async function texts(before, after, signal) {
  if (before?.text === null || after?.text === null) return empty("This is not text", "Extract it under Files to look further.");
  const cut = [before, after].find((side) => side && side.bytes.length < side.size);
  return [
    limitations(cut ? [`Only the first ${size(cut.bytes.length)} are compared here.`] : null),
    await diffOf([before?.text ?? "", after?.text ?? ""], languageOf((after ?? before)?.path ?? ""), [visible(before?.path ?? "absent"), visible(after?.path ?? "absent")], signal),
  ];
}

/** @type {Record<string, {title: string, compare: Compare}>} */
export const kinds = {
  pseudocode: { title: "Functions, as C", compare: functions("pseudocode") },
  assembly: { title: "Functions, as assembly", compare: functions("assembly") },
  members: { title: ".NET members", compare: members },
  application: { title: "JavaScript", compare: application },
  files: { title: "Files", compare: files },
};

/**
 * Picks the way that suits two files.
 * @param {Preview} left
 * @param {Preview} right
 */
export function kindFor(left, right) {
  const both = (/** @type {string[]} */ ...sorts) => sorts.includes(left.sort) && sorts.includes(right.sort);
  if (both("managed")) return "members";
  if (both("native", "managed")) return "pseudocode";
  if (both("javascript")) return "application";
  if (both("javascript", "container")) return "files";
  throw new Error(`These cannot be compared: one is ${left.format} and the other ${right.format}. Give two binaries, assemblies, applications, archives or folders.`);
}
