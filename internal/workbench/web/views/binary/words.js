// Lines of code as coloured words, which can be pointed at and followed.
import { h } from "../../lib/dom.js";
import { visible } from "../../lib/format.js";

/** @import { Desk } from "./desk.js" */
/** @import { Address, Instruction, Token } from "./results.js" */

/** @typedef {{text: string, kind: string, target?: Address}} Word */
/** @typedef {{text: string, tokens?: Token[]}} Line */

const [encoder, decoder] = [new TextEncoder(), new TextDecoder("utf-8", { ignoreBOM: true })];

/** @type {WeakMap<Line, (Word | string)[]>} */
const known = new WeakMap();

/** @type {WeakMap<EventTarget, Word>} */
const drawn = new WeakMap();

/**
 * Cuts a line into its words and what stands between them. What no token covers, such as a register, has no kind.
 * @param {Line} line
 */
function partsOf(line) {
  const before = known.get(line);
  if (before) return before;
  const bytes = encoder.encode(line.text);
  /** @type {(start: number, end: number) => string} */
  const slice = (start, end) => (bytes.length === line.text.length ? line.text.slice(start, end) : decoder.decode(bytes.subarray(start, end)));
  /** @type {(Word | string)[]} */
  const parts = [];
  let at = 0;
  /** @param {number} end */
  const plainTo = (end) => parts.push(...slice(at, end).split(/(\w+)/).map((text, i) => (i % 2 ? { text, kind: "" } : text)));
  for (const { start, end, kind, target } of line.tokens ?? []) {
    if (start < at) continue;
    plainTo(start);
    parts.push({ text: slice(start, end), kind, target });
    at = end;
  }
  plainTo(bytes.length);
  known.set(line, parts);
  return parts;
}

/** @param {Word | null} word */
export const isVariable = (word) => word?.kind === "variable" || word?.kind === "parameter";

/** @param {Line} line The words that the arrow keys stop at. */
export const stopsOf = (line) => partsOf(line).filter((part) => typeof part !== "string").filter((word) => word.target || isVariable(word));

/**
 * @param {Line} line
 * @param {Desk} desk
 */
export function drawWords(line, desk) {
  return partsOf(line).map((part) => {
    if (typeof part === "string") return visible(part);
    const element = h("span", { class: `word${part.kind && ` syntax-${part.kind}`}${part.target ? " link" : ""}` }, visible(part.text));
    drawn.set(element, part);
    if (desk.word) mark(element, desk.word);
    return element;
  });
}

/**
 * An instruction's words, then its comments.
 * @param {Instruction} line
 * @param {Desk} desk
 */
export const drawInstruction = (line, desk) => [
  drawWords(line, desk),
  [line.comment, line.inline_comment].map((comment) => comment && h("span", { class: "remark" }, `  ; ${visible(comment)}`)),
];

/** @param {string} text Is shown, but is not copied with the code. */
export const gutter = (text) => h("span", { class: "gutter", "data-text": text });

/**
 * @param {Element} element
 * @param {Word | null} picked
 */
function mark(element, picked) {
  const word = drawn.get(element);
  element.classList.toggle("marked", word?.text === picked?.text);
  element.classList.toggle("picked", word === picked);
}

/**
 * Marks every use of the picked word under root.
 * @param {Element} root
 * @param {Word | null} picked
 */
export function markWords(root, picked) {
  for (const element of root.querySelectorAll(picked ? ".word" : ".word.marked")) mark(element, picked);
}

/** @param {Event} event */
export const wordAt = ({ target }) => (target && drawn.get(target)) ?? null;

/**
 * Picks the word that was clicked, and follows it if it leads somewhere. A click that ends a selection of text does neither.
 * @param {MouseEvent} event
 * @param {Desk} desk
 */
export function clickWord(event, desk) {
  if (getSelection()?.isCollapsed === false) return;
  const word = wordAt(event);
  desk.pick(word);
  if (word?.target && word.target !== desk.address && event.type === "click") desk.follow(word.target);
}

/**
 * Left and Right move among a line's names, and Enter follows the one that is picked, or else the first.
 * @param {KeyboardEvent} event
 * @param {Line | undefined} line
 * @param {Desk} desk
 */
export function handleWordKey(event, line, desk) {
  const stops = line && !event.altKey && !event.shiftKey && !event.metaKey ? stopsOf(line) : [];
  const at = stops.findIndex((word) => word === desk.word);
  const target = stops[at]?.target ?? stops.find((word) => word.target)?.target;
  if (event.key === "Enter" && target) desk.follow(target);
  else if (event.key === "ArrowRight" && stops.length) desk.pick(stops[(at + 1) % stops.length]);
  else if (event.key === "ArrowLeft" && stops.length) desk.pick(stops.at(Math.max(at, 0) - 1) ?? null);
  else return;
  event.preventDefault();
}
