// Text as numbered lines, and two texts side by side.
import { h } from "../../lib/dom.js";
import { VirtualList } from "../../lib/list.js";
import { highlight } from "./syntax.js";

/** @import { Language } from "./syntax.js" */

/**
 * @param {string} label
 * @param {string[]} lines
 * @param {Language | ((line: string) => (Node | string)[])} language Or the function that draws a line.
 * @param {(index: number) => string | number} [gutter]
 */
export function listing(label, lines, language, gutter = (index) => index + 1) {
  const width = `${Math.max(...[0, lines.length >> 1, lines.length - 1].map((index) => String(gutter(Math.max(0, index))).length))}ch`;
  const list = new VirtualList({
    label, class: "text-lines mono", rowHeight: 19, whole: 1000, source: lines,
    render: (line, _, index) => [h("span", { class: "gutter" }, gutter(index)), h("span", null, typeof language === "string" ? highlight(line, language) : language(line))],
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

/**
 * Marks the part of a cell between the start and the end that it shares with the other side's line.
 * @param {HTMLElement} cell
 * @param {string} otherLine
 * @param {Language} language
 */
function markDifference(cell, otherLine, language) {
  const [own, other] = [cell, h("span", null, highlight(otherLine, language))].map((element) => element.textContent ?? "");
  const shared = Math.min(own.length, other.length);
  let [start, tail] = [0, 0];
  while (start < shared && own[start] === other[start]) start++;
  while (tail < shared - start && own.at(-1 - tail) === other.at(-1 - tail)) tail++;
  while (start > 0 && /\w/.test(own[start - 1])) start--; // whole words read better
  while (tail > 0 && /\w/.test(own[own.length - tail])) tail--;
  const texts = [...cell.childNodes].map((node) => /** @type {Text} */ (node.firstChild ?? node));
  let at = 0;
  for (const text of texts) {
    const [from, to] = [Math.max(0, start - at), Math.min(text.length, own.length - tail - at)];
    at += text.length;
    if (from < to) text.replaceWith(text.data.slice(0, from), h("mark", null, text.data.slice(from, to)), text.data.slice(to));
  }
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
    const element = h("td", { class: kind === "changed" && side }, highlight(text, language));
    if (kind === "changed" && pair.left !== undefined && pair.right !== undefined) markDifference(element, pair[side === "left" ? "right" : "left"] ?? "", language);
    return element;
  }
  /** @param {string} text */
  const across = (text) => h("tr", null, h("td", { class: "gap", colspan: 2 }, text));
  return h("table", { class: "diff mono", "aria-label": "The two versions" },
    h("thead", null, h("tr", null, titles.map((title) => h("th", { scope: "col", class: "clip", title }, title)))),
    h("tbody", null,
      pairs.slice(0, mostPairs).map((pair) => (pair.kind === "gap" ? across("⋯") : h("tr", null, cell(pair, "left"), cell(pair, "right")))),
      pairs.length > mostPairs && across(`${pairs.length - mostPairs} more lines are not shown`)));
}
