// Colours one line of text. It only finds words and quotes: a comment or string that spans lines is left plain.
import { h } from "../../lib/dom.js";
import { visible } from "../../lib/format.js";

/** @typedef {"c" | "javascript" | "json" | "il" | "text"} Language */

const comment = String.raw`(?<comment>^\s*\*(?:[ /].*)?$|//.*|/\*.*?(?:\*/|$))`;
const string = String.raw`(?<string>"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\x60(?:\\.|[^\x60\\])*\x60)`;
const quoted = String.raw`(?<string>"(?:\\.|[^"\\])*")`;
const number = String.raw`(?<number>(?<![\w$\x60])(?:0x[\da-fA-F]+|\d+(?:\.\d+)?)\b)`;
const called = String.raw`(?<function>(?<![\w$])[A-Za-z_$][\w$]*(?=\())`;
/** @param {string} words */
const keyword = (words) => String.raw`(?<keyword>(?<![\w$.])(?:${words.replaceAll(" ", "|")})(?![\w$]))`;
/** @param {...string} parts */
const anyOf = (...parts) => new RegExp(parts.join("|"), "g");

const control = "if else for while do switch case default break continue return";
/** @type {Record<Language, RegExp | null>} */
const patterns = {
  c: anyOf(comment, string, number, keyword(`${control} goto struct const unsigned void char int long float double bool`), called),
  javascript: anyOf(comment, string, number, keyword(`${control} function class const let var new this async await yield import export from extends throw try catch finally typeof instanceof in of delete void null undefined true false`), called),
  json: anyOf(String.raw`(?<function>"(?:\\.|[^"\\])*"(?=:))`, quoted, number, keyword("true false null")),
  il: anyOf(comment, quoted, String.raw`(?<label>\bIL_[\da-f]+\b)`, String.raw`(?<keyword>(?<=^IL_[\da-f]+: )\S+)`, number),
  text: null,
};

// A minified line can be megabytes long.
const longestLine = 2000;

/** @param {string} text */
const shown = (text) => text.split("\t").map(visible).join("\t");

/**
 * @param {string} whole
 * @param {Language} language
 */
export function highlight(whole, language) {
  const line = whole.slice(0, longestLine).replace(/\r$/, "");
  const pattern = patterns[language];
  /** @type {(Node | string)[]} */
  const parts = [];
  let end = 0;
  for (const match of pattern ? line.matchAll(pattern) : []) {
    const kind = Object.entries(match.groups ?? {}).find(([, text]) => text !== undefined)?.[0];
    parts.push(shown(line.slice(end, match.index)), h("span", { class: `syntax-${kind}` }, shown(match[0])));
    end = match.index + match[0].length;
  }
  parts.push(shown(line.slice(end)));
  if (whole.length > longestLine) parts.push(h("span", { class: "muted" }, ` … ${whole.length - longestLine} more characters`));
  return parts;
}

/**
 * @param {string} path
 * @returns {Language}
 */
export function languageOf(path) {
  if (/\.(json|map)$/i.test(path)) return "json";
  if (/\.[cm]?[jt]sx?(#.*)?$/i.test(path)) return "javascript";
  return /\.(c|h|cc|cpp|cs|java)$/i.test(path) ? "c" : "text";
}
