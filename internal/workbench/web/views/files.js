// The tree of a folder or an archive, with the entries of the archives inside it.
import { call } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { on } from "../lib/events.js";
import { baseName, count, plural, size, visible } from "../lib/format.js";
import { go, href, note } from "../lib/router.js";
import { empty, load } from "../lib/states.js";
import { table } from "../lib/table.js";
import { Tree } from "../lib/tree.js";
import { badge, button, facts, limitations, section, split } from "../lib/widgets.js";
import { listing } from "./common/listing.js";
import { action, clipped, evidenceLink, rowsOf, searchField } from "./common/parts.js";
import { ancestry, treeOf } from "./common/paths.js";
import { memberPath, preview } from "./common/preview.js";
import { languageOf } from "./common/syntax.js";

/** @import { Target } from "../lib/events.js" */
/** @import { Context } from "../lib/view.js" */
/** @import { Preview } from "./common/preview.js" */

/** @typedef {{logical_path: string, entry_kind: string, artifact_format: string, size: number, sha256?: string, hash_status: string, link_target?: string, encrypted: boolean}} Entry */
/** @typedef {import("./common/paths.js").Branch<Entry>} Branch */
/** @typedef {{items: {logical_path: string, format: string, size: number}[], total: number}} Some */
/**
 * @typedef {object} Inspection
 * @property {string} parent_evidence_id
 * @property {string[]} limitations
 * @property {{subject: {root_format: string, root_sha256: string}, observations: Observations}} summary
 */
/** @typedef {{files: number, bytes: number, formats: {name: string, files: number, bytes: number}[], native_binaries: Some, manifests: Some, nested_containers: Some}} Observations */

const containerKey = "rea.container";

/**
 * The folder or archive that a target is, or that it was opened from.
 * @param {Target} target
 */
export function containerOf(target) {
  const last = sessionStorage.getItem(containerKey);
  if (last && (target.path.startsWith(`${last}/`) || target.path.startsWith(`${last}!/`))) return last;
  if (target.native) return target.path.includes("!/") ? target.path.split("!/")[0] : null;
  return target.kind === "script" ? null : target.path;
}

/** A container is read again only when the target has been opened again. */
let known = { key: "", inspection: /** @type {Inspection | null} */ (null), entries: /** @type {Entry[]} */ ([]) };
on("target", ({ target }) => target ?? (known.inspection = null)); // its Evidence has gone with the target

/**
 * @param {string} path
 * @param {Target} target
 * @param {AbortSignal} signal
 */
async function inspect(path, target, signal) {
  const key = `${path}\n${target.path === path ? target.sha256 : ""}`;
  if (known.inspection && known.key.startsWith(key)) return { inspection: known.inspection, entries: known.entries };
  /** @type {Inspection} */
  const inspection = await call("inspect_artifact", { path, integrity_policy: "record-and-continue", detail: "summary" }, { signal });
  const fields = ["logical_path", "entry_kind", "artifact_format", "size", "sha256", "hash_status", "link_target", "encrypted"];
  /** @type {Entry[]} */
  const all = await rowsOf(inspection.parent_evidence_id, { kind: "inventory", collection: "occurrences", fields }, signal);
  const entries = all.filter((entry) => entry.logical_path !== ".");
  known = { key, inspection, entries };
  return { inspection, entries };
}

/**
 * @param {HTMLElement} root
 * @param {Context} context
 */
export function mountFiles(root, { target, params, signal }) {
  const container = target && containerOf(target);
  if (!container) return;
  let show = (/** @type {string | undefined} */ path) => void (params = { path });
  load(root, async (signal) => {
    const { inspection, entries } = await inspect(container, target, signal);
    sessionStorage.setItem(containerKey, container);
    if (!entries.length) return empty(`${baseName(container)} is empty`, "Press o to open something else.");
    const isFolder = inspection.summary.subject.root_format === "directory";
    const whole = treeOf(entries, (entry) => entry.logical_path);
    const detail = h("div", { class: "pane" });
    let filtered = false;

    /** @param {Branch} [branch] */
    function describe(branch) {
      if (!branch) return load(detail, async () => summary(container ?? "", inspection));
      const path = memberPath(container ?? "", isFolder, branch.path);
      if (branch.item?.entry_kind !== "file") return load(detail, async () => folder(branch, path));
      const head = member(branch.item, path, inspection.parent_evidence_id);
      const content = h("div", { class: "pane" });
      load(detail, async () => [head.element, content]);
      return load(content, async (signal) => {
        const file = await preview(path, signal);
        head.offer(file);
        return contentOf(file);
      }, { signal });
    }
    const tree = new Tree({
      label: "Files", roots: whole.roots, children: (node) => node.children, render: row,
      expanded: (node) => filtered || (entries.length < 60 && node.item?.entry_kind !== "file") || (node.parent?.children ?? whole.roots).length === 1,
      onSelect(node) {
        note({ path: node.path });
        describe(node);
      },
    });
    const tally = h("span", { class: "muted" }, count(entries.length));
    const search = searchField("Filter by path or format", (text) => {
      const wanted = text.toLowerCase();
      const found = entries.filter((entry) => entry.logical_path.toLowerCase().includes(wanted) || entry.artifact_format === wanted);
      filtered = text !== "";
      tree.setRoots(filtered ? treeOf(found, (entry) => entry.logical_path).roots : whole.roots);
      fill(tally, filtered ? `${count(found.length)} of ${count(entries.length)}` : count(entries.length));
    });
    show = (path) => {
      const branch = whole.byPath.get(path ?? "");
      if (branch && !filtered) tree.reveal(ancestry(branch));
      describe(branch);
    };
    show(params.path ?? target.path.slice(container.length).replace(/^!?\//, ""));
    const bar = h("div", { class: "toolbar" }, search, tally, button("Summary", () => go("files"), { class: "quiet muted" }));
    return [limitations(inspection.limitations), split("files", 34, [bar, tree.element], detail)];
  }, { signal, message: `Reading ${baseName(container)}…` });
  return { update: (/** @type {import("../lib/router.js").Route} */ route) => show(route.params.path) };
}

/** @param {Branch} branch */
function row({ name, item }) {
  const file = item?.entry_kind === "file" && item;
  return [
    clipped(name, "grow"),
    item?.link_target && clipped(`→ ${item.link_target}`, "muted"),
    file && file.hash_status !== "verified" && badge(file.hash_status, "warn"),
    file && !["file", "unknown"].includes(file.artifact_format) && h("span", { class: "muted small" }, file.artifact_format),
    file && h("span", { class: "muted number amount" }, size(file.size)),
  ];
}

/** @param {string} path */
const entryLink = (path) => h("a", { href: href("files", { path }) }, visible(path));

/**
 * @param {string} path
 * @param {Inspection} inspection
 */
function summary(path, { summary: { subject, observations }, parent_evidence_id }) {
  /**
   * @param {string} title
   * @param {Some} some
   */
  const some = (title, { items, total }) => total > 0 && section(total > items.length ? `${title}: ${items.length} of ${count(total)}` : title, table({
    label: title, rows: items,
    columns: [
      { title: "Path", class: "wrap", cell: (item) => entryLink(item.logical_path) },
      { title: "Format", class: "muted narrow", cell: (item) => item.format },
      { title: "Size", class: "number narrow", cell: (item) => size(item.size) },
    ],
  }));
  return h("div", { class: "page inventory" },
    h("h1", null, visible(baseName(path))),
    facts([
      ["Format", subject.root_format],
      ["Holds", `${plural(observations.files, "file")}, ${size(observations.bytes)}`],
      ["SHA-256", h("code", null, subject.root_sha256)],
      ["Evidence", evidenceLink(parent_evidence_id)],
    ]),
    some("Binaries", observations.native_binaries), some("Archives", observations.nested_containers), some("Manifests", observations.manifests),
    section("Formats", table({
      label: "Formats", rows: observations.formats,
      columns: [
        { title: "Format", cell: (format) => format.name },
        { title: "Files", class: "number narrow", cell: (format) => count(format.files) },
        { title: "Size", class: "number narrow", cell: (format) => size(format.bytes) },
      ],
    })));
}

/** @param {string} path */
async function open(path) {
  await call("open_binary", { path, integrity_policy: "record-and-continue" });
  go("");
}

/**
 * @param {Branch} branch
 * @param {string} path
 */
function folder(branch, path) {
  const link = branch.item?.link_target;
  return h("div", { class: "page" },
    h("div", { class: "inline" }, h("h1", { class: "grow" }, visible(branch.path)), branch.children.length > 0 && action("Open", () => open(path))),
    facts([["Kind", branch.item?.entry_kind ?? "directory"], ["Leads to", link && visible(link)], ["Entries", !link && count(branch.children.length)]]));
}

/**
 * @param {Entry} entry
 * @param {string} path
 * @param {string} evidence
 */
function member(entry, path, evidence) {
  const opener = h("span");
  async function extract() {
    const container = path.slice(0, -entry.logical_path.length).replace(/!?\/$/, "");
    /** @type {{output_root: string}} */
    const { output_root } = await call("extract_artifact", { path: container, logical_paths: [entry.logical_path] });
    fill(written, facts([["Written below", h("code", null, output_root)]]));
    written.hidden = false;
  }
  const written = h("div", { hidden: true });
  const element = h("div", { class: "heading" },
    h("div", { class: "inline" }, h("h1", { class: "grow" }, visible(entry.logical_path)), action("Extract", extract), opener),
    facts([
      ["Format", [entry.artifact_format, ", ", size(entry.size), " ", entry.encrypted && badge("encrypted", "warn")]],
      ["SHA-256", [h("code", null, entry.sha256), " ", entry.hash_status !== "verified" && badge(entry.hash_status, "warn")]],
      ["Evidence", evidenceLink(evidence)],
    ]),
    written);
  /** @param {Preview} file */
  const offer = (file) => file.sort !== "other" && file.text === null && fill(opener, action("Open", () => open(path), { class: "primary" }));
  return { element, offer };
}

/** @param {Preview} file */
function contentOf({ path, text, bytes, size: whole }) {
  if (whole === 0) return empty("This file is empty");
  const shown = bytes.length;
  const cut = shown < whole && h("div", { class: "toolbar muted" }, `The first ${size(shown)} of ${size(whole)}`);
  if (text !== null) return [cut, listing("Content", text.split("\n"), languageOf(path)).element];
  const rows = Array.from({ length: Math.ceil(shown / 16) }, (_, i) => {
    const row = [...bytes.subarray(i * 16, i * 16 + 16)];
    const letters = row.map((byte) => (byte >= 32 && byte < 127 ? String.fromCharCode(byte) : "·")).join("");
    return `${row.map((byte) => byte.toString(16).padStart(2, "0")).join(" ").padEnd(47)}  ${letters}`;
  });
  return [cut, listing("Content", rows, "text", (i) => (i * 16).toString(16).padStart(4, "0")).element];
}
