// What refers to an address, as a list.
import { call } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { visible } from "../../lib/format.js";
import { VirtualList } from "../../lib/list.js";
import { PagedSource } from "../../lib/paged.js";
import { empty } from "../../lib/states.js";
import { bare } from "./addresses.js";

/** @import { CallOptions } from "../../lib/api.js" */
/** @import { Address, Xref } from "./results.js" */

/** @param {Xref} ref */
const origin = ({ name, table }) => name ?? (table ? `data, near a table of ${table.used_by[0].name}` : "data");

/**
 * @param {Address} address
 * @param {(ref: Xref) => unknown} open
 * @param {CallOptions} options
 */
export async function referencesTo(address, open, options) {
  /** @type {PagedSource<Xref>} */
  const source = await PagedSource.open((offset, limit) => call("xrefs", { address, offset, limit }, { ...options, retain: options.retain && offset === 0 }));
  const list = new VirtualList({
    label: "References", source, onOpen: open,
    render: (ref) => [
      h("span", { class: "mono muted" }, bare(ref.address)),
      h("span", { class: "mono grow clip", title: visible(origin(ref)) }, visible(origin(ref))),
      h("span", { class: "count" }, ref.kind.replace("_", " ")),
    ],
  });
  return { list, element: source.length ? list.element : empty("No references", "Addresses that are computed at run time are not seen.") };
}
