// The open questions of the investigation.
import { call } from "../../lib/api.js";
import { ask } from "../../lib/dialog.js";
import { h } from "../../lib/dom.js";
import { visible } from "../../lib/format.js";
import { go } from "../../lib/router.js";
import { empty, load, report } from "../../lib/states.js";
import { table } from "../../lib/table.js";
import { button } from "../../lib/widgets.js";
import { choice, evidenceLink, lines, status } from "../common/parts.js";
import { on } from "../../lib/events.js";

/**
 * @typedef {object} Unknown
 * @property {string} unknown_id
 * @property {number} revision
 * @property {string} question
 * @property {string} [domain]
 * @property {string} status
 * @property {string} severity
 * @property {string[]} [supporting_evidence_ids]
 * @property {string[]} [contradicting_evidence_ids]
 * @property {{disposition: string, rationale: string, evidence_ids?: string[]}} [resolution]
 */

const showAll = () => go("evidence", { tab: "unknowns" });

/** @param {string[]} evidence What raises the question. */
export function recordUnknown(evidence) {
  ask({
    title: "Note an unknown", label: "What is not known", multiline: true, hint: "It is kept in exported bundles.",
    submit: (question) => call("record_unknown", { question, domain: "general", supporting_evidence_ids: evidence }).then(showAll),
  });
}

/**
 * @param {Unknown} unknown
 * @param {string} to A status, or the way in which it is resolved.
 */
function change({ unknown_id, revision }, to) {
  /** @param {object} changes */
  const update = (changes) => call("update_unknown", { unknown_id, expected_revision: revision, ...changes }).then(showAll);
  if (["open", "investigating", "blocked"].includes(to)) return update({ status: to }).catch(report);
  const ids = /ev_[\da-f]{64}/g;
  ask({
    title: `Resolve as ${to}`, label: to === "verified" ? "The answer, with the ids of the Evidence that shows it" : "Why", action: "Resolve", multiline: true,
    submit: (rationale) => update({ status: "resolved", resolution: { disposition: to, rationale, evidence_ids: [...new Set(rationale.match(ids))] } }),
  });
}

/** @param {Unknown} unknown */
function menu(unknown) {
  const select = choice(`Change ${unknown.unknown_id}`, [
    ["", "Change…"], ["open", "Open"], ["investigating", "Investigating"], ["blocked", "Blocked"], ["verified", "Verified"], ["withdrawn", "Withdrawn"], ["out-of-scope", "Out of scope"],
  ], "", (to) => {
    select.value = "";
    change(unknown, to);
  });
  return select;
}

/**
 * @param {HTMLElement} body
 * @param {AbortSignal} signal
 */
export function unknownsPage(body, signal) {
  const draw = () => load(body, async (signal) => {
    /** @type {{items: Unknown[]}} */
    const { items } = await call("list_unknowns", { limit: 5000 }, { signal });
    const add = button("Note an unknown…", () => recordUnknown([]));
    if (!items.length) return empty("No open questions are recorded", "Note what you could not establish, so that it is not taken for absent. Agents do so with record_unknown.", add);
    return h("div", { class: "page" }, table({
      label: "Unknowns", rows: items,
      columns: [
        { title: "Question", class: "wrap", cell: (u) => [lines(u.question), u.resolution && h("div", { class: "muted" }, `${u.resolution.disposition}: ${lines(u.resolution.rationale)}`)] },
        { title: "Domain", class: "muted narrow", cell: (u) => visible(u.domain ?? "") },
        { title: "Severity", class: "narrow", cell: (u) => status(u.severity) },
        { title: "Status", class: "narrow", cell: (u) => status(u.status), sort: (u) => u.status },
        { title: "Evidence", class: "narrow", cell: (u) => [u.supporting_evidence_ids, u.contradicting_evidence_ids, u.resolution?.evidence_ids].flatMap((ids) => ids ?? []).map((id) => h("div", null, evidenceLink(id))) },
        { title: "", class: "narrow", cell: menu },
      ],
    }), h("div", null, add));
  }, { signal, quiet: true });
  on("evidence", draw, signal);
  draw();
}
