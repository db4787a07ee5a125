// Two versions side by side.
import { h } from "../../lib/dom.js";
import { count } from "../../lib/format.js";
import { VirtualList } from "../../lib/list.js";
import { go, note } from "../../lib/router.js";
import { empty, load } from "../../lib/states.js";
import { limitations, split } from "../../lib/widgets.js";
import { choice, clipped, evidenceLink, form, status } from "../common/parts.js";
import { preview } from "../common/preview.js";
import { kindFor, kinds } from "./kinds.js";

/** @import { Context } from "../../lib/view.js" */
/** @import { Change, Comparison } from "./kinds.js" */

/**
 * @param {HTMLElement} root
 * @param {Context} context
 */
export function mountCompare(root, { params, target, signal }) {
  /**
   * @param {string} label
   * @param {string | undefined} value
   */
  const pathField = (label, value) => h("input", { class: "grow mono", "aria-label": label, placeholder: label, spellcheck: "false", required: true, value });
  const left = pathField("The older version's path", params.left);
  const right = pathField("The newer version's path", params.right ?? target?.path);
  /** @param {HTMLInputElement} field */
  const pathIn = (field) => field.value.trim().replace(/^(["'])(.*)\1$/, "$2");
  const compare = () => go("compare", { left: pathIn(left), right: pathIn(right), by: by.value });
  const by = choice("Compare by", [["", "What suits them"], ...Object.entries(kinds).map(([id, { title }]) => /** @type {[string, string]} */ ([id, title]))], params.by, () => params.left && compare());
  const body = h("div", { class: "pane" });
  root.append(form({ class: "toolbar" }, compare, left, "→", right, by, h("button", { class: "primary" }, "Compare")), body);
  const { left: older, right: newer } = params;
  if (!older || !newer) {
    left.focus();
    return body.append(empty("Compare two versions", "Give the paths of two binaries, .NET assemblies, JavaScript applications, archives or folders. Neither needs to be open."));
  }
  load(body, async (signal) => {
    const [a, b] = await Promise.all([preview(older, signal), preview(newer, signal)]);
    const kind = Object.hasOwn(kinds, by.value) ? by.value : kindFor(a, b);
    return draw(await kinds[kind].compare(a, b, signal), Number(params.row) || 0, signal);
  }, { signal, message: "Comparing…" });
}

/**
 * @param {Comparison} comparison
 * @param {number} row
 * @param {AbortSignal} signal
 */
function draw({ summary, changes, limitations: notes, evidence }, row, signal) {
  const tally = Object.entries(summary).filter(([, n]) => n > 0).map(([word, n]) => `${count(n)} ${word}`).join(" · ");
  if (!changes.length) return [limitations(notes), empty("No differences were found", tally, evidenceLink(evidence))];
  const detail = h("div", { class: "scroll" });
  /**
   * @param {Change} change
   * @param {number} index
   */
  function show(change, index) {
    note({ row: String(index) });
    load(detail, change.show, { signal });
  }
  const list = new VirtualList({
    label: "Changes", source: changes, onSelect: show,
    render: (change) => [h("span", { class: "verdict" }, status(change.status)), clipped(change.label, "mono grow"), h("span", { class: "muted small" }, change.note)],
  });
  const first = changes.at(row) ? row : 0;
  list.select(first, { centre: true });
  if (list.item) show(list.item, first);
  return [limitations(notes), split("compare", 32, [list.element, h("div", { class: "toolbar muted" }, clipped(tally, "grow"), evidenceLink(evidence))], detail)];
}
