// A model's text, with the little of Markdown that helps reading. It makes no link but to Evidence and to the target's code.
import { h } from "../../lib/dom.js";
import { state } from "../../lib/events.js";
import { href } from "../../lib/router.js";
import { badge } from "../../lib/widgets.js";
import { citation, lines } from "./parts.js";

/** @import { Child } from "../../lib/dom.js" */

/** @typedef {{conversation?: string, sha256?: string}} Origin Addresses are links only while the file with this digest is open. */

const inlines = /(?:\[(?=ev_[^\],]*\]))?`?(?<id>\bev_[\da-f]{8,64})\b`?(?<missing> \(unverified[^)]*\))?(?:(?<=\[ev_[^\],]*)\])?|`?(?<address>\b0x[\da-fA-F]{4,16})\b`?|`(?<code>[^`\n]+)`|\*\*(?<strong>[^*\n]+)\*\*/g;

/**
 * @param {string} text
 * @param {Origin} origin
 * @returns {Child[]}
 */
function inline(text, origin) {
  /** @type {Child[]} */
  const parts = [];
  let end = 0;
  for (const match of text.matchAll(inlines)) {
    const { id, missing, address, code, strong } = match.groups ?? {};
    parts.push(text.slice(end, match.index));
    end = match.index + match[0].length;
    if (id) parts.push(missing ? badge(`${id.slice(0, 11)}: not in the ledger`, "bad", id) : citation(id, origin.conversation));
    else if (strong) parts.push(h("strong", null, inline(strong, origin)));
    else if (address && state.target?.native && state.target.sha256 === origin.sha256) parts.push(h("a", { class: "mono", href: href("code", { at: address }) }, address));
    else parts.push(h("code", null, code ?? address));
  }
  return [...parts, text.slice(end)];
}

/**
 * @param {string} text
 * @param {Origin} [origin]
 */
export function prose(text, origin = {}) {
  const blocks = lines(text).split(/^ *```.*\n?/m).map((part, i) => (i % 2 ? h("pre", { class: "block" }, part.replace(/\n$/, "")) : part.split(/\n{2,}|^(#{1,6} .*)$/m).map(paragraph)));
  /** @param {string | undefined} text */
  function paragraph(text) {
    if (!text?.trim()) return null;
    const heading = /^#{1,6} (.*)$/.exec(text);
    return heading ? h("h3", null, inline(heading[1], origin)) : h("p", { class: "wrap" }, inline(text.replace(/^\n|\n$/g, "").replace(/^( *)[-*] /gm, "$1• "), origin));
  }
  return h("div", { class: "stack prose" }, blocks);
}
