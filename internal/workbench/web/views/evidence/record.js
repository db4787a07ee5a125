// One record of Evidence: what it rests on, what it leaves out, and its result.
import { call, request, send } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { state } from "../../lib/events.js";
import { size, visible } from "../../lib/format.js";
import { href } from "../../lib/router.js";
import { badge, button, facts } from "../../lib/widgets.js";
import { listing } from "../common/listing.js";
import { action, download, evidenceLink, retained } from "../common/parts.js";
import { recordUnknown } from "./unknowns.js";

/**
 * @typedef {object} EvidenceRecord
 * @property {string} evidence_id
 * @property {string} operation
 * @property {string} confidence
 * @property {string} authority
 * @property {{name: string, version: string | null}} provider
 * @property {{name?: string, digest: {sha256: string}} | null} subject
 * @property {object} parameters
 * @property {string[]} limitations
 * @property {string[]} evidence_links
 * @property {{address?: string, path?: string, offset?: number}[]} locations
 * @property {unknown} normalized_result
 */

// Above this, a result is shown in summary.
const largest = 4 << 20;

/**
 * @param {string} wanted An id, or the start of one.
 * @param {{bytes?: number, conversation?: string}} known
 * @param {AbortSignal} signal
 */
export async function recordPage(wanted, { bytes = 0, conversation = "" }, signal) {
  const path = `/api/evidence/${encodeURIComponent(wanted)}`;
  const large = bytes > largest;
  /** @type {EvidenceRecord} */
  const record = await request("GET", `${path}?${new URLSearchParams({ result: String(!large), conversation })}`, undefined, { signal });
  const id = record.evidence_id;
  /** @type {{summary: unknown}} */
  const { summary: result } = large ? await call("inspect_analysis_view", { source: retained(id), view: { kind: "summary" } }, { signal, retain: false }) : { summary: record.normalized_result };
  const isOpen = record.subject?.digest.sha256 === state.target?.sha256;
  const places = record.locations.slice(0, 12).map(({ address, path, offset }) =>
    address && isOpen ? h("a", { class: "mono", href: href("code", { at: address }) }, address) : h("code", null, visible(String(address ?? path ?? offset ?? ""))));
  const save = async () => download(`${id}.json`, await (await send("GET", path)).blob());
  const text = typeof result === "string";
  return [
    h("div", { class: "heading" },
      h("div", { class: "inline" }, h("h1", null, visible(record.operation)),
        badge(record.confidence, record.confidence === "inferred" ? "warn" : "ok"), badge(record.authority), h("span", { class: "grow" }),
        button("Note an unknown…", () => recordUnknown([id]), { class: "quiet" }), action("Save", save)),
      facts([
        ["Id", h("code", null, id)],
        ["About", record.subject && [visible(record.subject.name ?? ""), " ", h("code", { class: "muted", title: record.subject.digest.sha256 }, record.subject.digest.sha256.slice(0, 16))]],
        ["Arguments", h("code", null, visible(JSON.stringify(record.parameters).slice(0, 1000)))],
        ["Made by", visible(`${record.provider.name} ${record.provider.version ?? ""}`)],
        ["Places", places.length > 0 && h("span", { class: "inline" }, places, record.locations.length > places.length && "…")],
        ["Rests on", record.evidence_links.length > 0 && h("span", { class: "inline" }, record.evidence_links.map(evidenceLink))],
        ["Limitations", record.limitations.length ? record.limitations.map((text) => h("div", { class: "caveat" }, visible(text))) : h("span", { class: "muted" }, "None stated")],
      ])),
    large && h("div", { class: "toolbar muted" }, `A summary of a result of ${size(bytes)}. Save gives all of it.`),
    listing("Result", (text ? result : JSON.stringify(result, null, 2)).split("\n"), text ? "c" : "json").element,
  ];
}
