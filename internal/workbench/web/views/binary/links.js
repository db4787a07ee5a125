// A link to a place in the binary.
import { h } from "../../lib/dom.js";
import { visible } from "../../lib/format.js";
import { href } from "../../lib/router.js";

/**
 * @param {string} at An address or a name.
 * @param {string} [label]
 */
export const link = (at, label = at) => h("a", { class: "mono", href: href("code", { at }) }, visible(label));
