// Text as numbered lines, and two texts side by side.
import { h } from "../../lib/dom.js";
import { VirtualList } from "../../lib/list.js";
import { highlight } from "./syntax.js";

/** @import { Language } from "./syntax.js" */

/**
 * @param {string} label
 * @param {string[]} lines
 * @param {Language} language
 * @param {(index: number) => string | number} [gutter]
 */
export function listing(label, lines, language, gutter = (index) => index + 1) {
  const width = `${Math.max(...[0, lines.length >> 1, lines.length - 1].map((index) => String(gutter(Math.max(0, index))).length))}ch`;
  const list = new VirtualList({
    label, class: "text-lines mono", rowHeight: 19, whole: 1000, source: lines,
    render: (line, _, index) => [h("span", { class: "gutter" }, gutter(index)), h("span", null, highlight(line, language))],
  });
  list.element.style.setProperty("--gutter", width);
  return list;
}

/** @param {unknown} value */
export const jsonBlock = (value) =>
  h("pre", { class: "block" }, JSON.stringify(value ?? null, null, 2).split("\n").map((line) => [highlight(line, "json"), "\n"]));

/** @typedef {{left?: string, right?: string, kind: "same" | "changed" | "gap"}} Pair */

/**
 * Pairs the lines of a diff whose lines start with a space, -, + or the sign of a gap.
 * @param {string} diff
 */
function pairsOf(diff) {
  /** @type {Pair[]} */
  const pairs = [];
  let unpaired = 0; // the first removed line that has no added one beside it
  for (const line of diff.replace(/\n$/, "").split("\n")) {
    const text = line.slice(1);
    if (line[0] === "-") pairs.push({ left: text, kind: "changed" });
    else if (line[0] === "+") (pairs[unpaired++] ??= { kind: "changed" }).right = text;
    else unpaired = pairs.push(line[0] === "@" ? { kind: "gap" } : { left: text, right: text, kind: "same" });
  }
  return pairs;
}

const mostPairs = 3000;

/**
 * @param {string} diff
 * @param {Language} language
 * @param {[string, string]} titles
 */
export function sideBySide(diff, language, titles) {
  const pairs = pairsOf(diff);
  /**
   * @param {Pair} pair
   * @param {"left" | "right"} side
   */
  function cell(pair, side) {
    const { kind, [side]: text } = pair;
    if (text === undefined) return h("td", { class: "absent" });
    return h("td", { class: kind === "changed" && side }, highlight(text, language));
  }
  /** @param {string} text */
  const across = (text) => h("tr", null, h("td", { class: "gap", colspan: 2 }, text));
  return h("table", { class: "diff mono", "aria-label": "The two versions" },
    h("thead", null, h("tr", null, titles.map((title) => h("th", { scope: "col", class: "clip", title }, title)))),
    h("tbody", null,
      pairs.slice(0, mostPairs).map((pair) => (pair.kind === "gap" ? across("⋯") : h("tr", null, cell(pair, "left"), cell(pair, "right")))),
      pairs.length > mostPairs && across(`${pairs.length - mostPairs} more lines are not shown`)));
}
