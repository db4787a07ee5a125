// Arithmetic on addresses, which arrive as text.

/** @import { Address, Area } from "./results.js" */

/** @param {bigint} address */
export const hex = (address) => `0x${address.toString(16)}`;

/** @param {Address} address For a column of them. */
export const bare = (address) => address.slice(2);

/**
 * @param {Pick<Area, "start" | "end">} area
 * @param {Address} address
 */
export const holds = (area, address) => BigInt(area.start) <= BigInt(address) && BigInt(address) < BigInt(area.end);

/**
 * Returns the index of the item that address is in, or is nearest after. Items need not be in order.
 * @param {readonly {address: Address}[]} items
 * @param {Address} address
 */
export function indexAt(items, address) {
  const exact = items.findIndex((item) => item.address === address);
  if (exact >= 0) return exact;
  const wanted = BigInt(address);
  let [best, bestAt] = [-1, -1n];
  items.forEach((item, index) => {
    const at = BigInt(item.address);
    if (at <= wanted && at > bestAt) [best, bestAt] = [index, at];
  });
  return best;
}
