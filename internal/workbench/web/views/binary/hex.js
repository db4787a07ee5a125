// The bytes of a segment, beside what is known of the one at the cursor.
import { ApiError, call } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { plural, size, visible } from "../../lib/format.js";
import { VirtualList } from "../../lib/list.js";
import { PagedSource } from "../../lib/paged.js";
import { empty, load } from "../../lib/states.js";
import { facts, section, split } from "../../lib/widgets.js";
import { bare, hex, holds } from "./addresses.js";
import { inspect, ownerOf } from "./desk.js";
import { link } from "./links.js";
import { gutter } from "./words.js";

/** @import { Desk, Panel } from "./desk.js" */
/** @import { Address, AddressContext, FoundString, Page, Segment } from "./results.js" */

/** @typedef {{start: bigint, bytes: (number | undefined)[]}} Row A byte outside the segment is undefined. */

const perRow = 16;

/** @param {string} digits */
const bytesOf = (digits) => (digits.match(/../g) ?? []).map((pair) => parseInt(pair, 16));

/**
 * @param {Address} address
 * @param {number} length
 * @param {AbortSignal} signal
 */
async function read(address, length, signal) {
  /** @type {{bytes_hex: string}} */
  const { bytes_hex } = await call("read_bytes", { address, length }, { signal, retain: false });
  return bytesOf(bytes_hex);
}

/**
 * Gives null for a byte that only starts as zero when the file is loaded.
 * @param {Address} address
 * @param {AbortSignal} signal
 */
async function fileOffset(address, signal) {
  try {
    /** @type {{file_offset: number}} */
    const { file_offset } = await call("address_to_file_offset", { address }, { signal, retain: false });
    return file_offset;
  } catch (error) {
    if (error instanceof ApiError && error.code === "invalid_request") return null;
    throw error;
  }
}

/** @param {Segment} segment */
const firstRow = (segment) => BigInt(segment.start) - (BigInt(segment.start) % BigInt(perRow));

/**
 * @param {Segment} segment
 * @param {AbortSignal} signal
 * @returns {PagedSource<Row>}
 */
function rowsOf(segment, signal) {
  const [base, start, end] = [firstRow(segment), BigInt(segment.start), BigInt(segment.end)];
  const total = Math.ceil(Number(end - base) / perRow);
  const source = new PagedSource(async (offset, limit) => {
    const top = base + BigInt(offset * perRow);
    const before = Math.max(0, Number(start - top));
    const bytes = await read(hex(top + BigInt(before)), Math.min(limit * perRow, Number(end - top)) - before, signal);
    const items = Array.from({ length: limit }, (_, row) => ({
      start: top + BigInt(row * perRow),
      bytes: Array.from({ length: perRow }, (_, column) => /** @type {number | undefined} */ (bytes[row * perRow + column - before])),
    }));
    return { items, total };
  });
  source.length = total;
  return source;
}

/** @implements {Panel} */
export class HexPanel {
  #desk;
  #signal;
  #title = h("h2", { class: "grow clip mono" });
  #summary = h("span", { class: "count" });
  #body = h("div", { class: "pane" });
  #about = h("div", { class: "page" });
  /** @type {VirtualList<Row>} */
  #list = new VirtualList({ label: "Bytes", class: "code hex", rowHeight: 18, render: (row) => this.#draw(row) });
  /** @type {Segment | undefined} */
  #segment;
  /** The string that the cursor is in. */
  #within = { start: 0n, end: 0n };

  /**
   * @param {Desk} desk
   * @param {AbortSignal} signal
   */
  constructor(desk, signal) {
    this.#desk = desk;
    this.#signal = signal;
    this.element = split("hex", 64,
      [h("div", { class: "toolbar" }, this.#title, this.#summary), this.#body],
      [h("div", { class: "toolbar" }, h("h2", null, "At the cursor")), this.#about]);
    const { element } = this.#list;
    element.addEventListener("keydown", (event) => this.#handleKey(event), { capture: true });
    for (const type of ["click", "contextmenu"]) {
      element.addEventListener(type, (event) => {
        const at = event.target instanceof HTMLElement && event.target.dataset.at;
        if (type === "click") event.preventDefault();
        if (at) this.#move(BigInt(at));
      }, { capture: true });
    }
  }

  /** @param {AddressContext} place */
  async show({ address }) {
    const segment = this.#desk.segments.find((each) => holds(each, address));
    if (segment !== this.#segment || !segment) {
      this.#segment = segment;
      fill(this.#body, segment ? this.#list.element : empty("No segment holds this address"));
      if (!segment) return;
      fill(this.#summary, `${segment.start} to ${segment.end}, ${segment.permissions}, ${size(segment.length)}`);
      this.#list.element.style.setProperty("--gutter", String(bare(segment.end).length));
      this.#list.setSource(rowsOf(segment, this.#signal));
    }
    this.#showCursor(true);
  }

  refresh() {
    return this.#describe();
  }

  focus() {
    this.#list.element.focus();
  }

  /** @param {boolean} centre */
  #showCursor(centre) {
    if (!this.#segment) return;
    const at = BigInt(this.#desk.address);
    if (at < this.#within.start || at >= this.#within.end) this.#within = { start: 0n, end: 0n };
    this.#list.select(Number((at - firstRow(this.#segment)) / BigInt(perRow)), { centre });
    this.#list.refresh();
    this.#describe();
  }

  /** @param {bigint} to */
  #move(to) {
    if (!this.#segment) return;
    const [first, last] = [BigInt(this.#segment.start), BigInt(this.#segment.end) - 1n];
    this.#desk.pick(null);
    this.#desk.move(hex(to < first ? first : to > last ? last : to));
    this.#showCursor(false);
  }

  /** @param {KeyboardEvent} event */
  #handleKey(event) {
    const page = perRow * Math.max(1, Math.floor(this.#list.element.clientHeight / 18) - 1);
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -perRow, ArrowDown: perRow, PageUp: -page, PageDown: page, Home: -(2 ** 64), End: 2 ** 64 }[event.key];
    if (!step || event.altKey || event.metaKey) return;
    event.preventDefault();
    this.#move(BigInt(this.#desk.address) + BigInt(step));
  }

  /** @param {Row} row */
  #draw({ start, bytes }) {
    const cursor = BigInt(this.#desk.address);
    /** @type {(column: number, kind: string, text: string) => HTMLElement} */
    const cell = (column, kind, text) => {
      const at = start + BigInt(column);
      const state = at === cursor ? "here" : at >= this.#within.start && at < this.#within.end ? "within" : "";
      return h("span", { class: `${kind} ${state}`, "data-at": bytes[column] !== undefined && hex(at) }, text);
    };
    const printable = (/** @type {number} */ byte) => byte >= 0x20 && byte < 0x7f;
    return [
      gutter(bare(hex(start))),
      h("span", null, bytes.map((byte, i) => cell(i, byte ? "byte" : "byte faint", byte?.toString(16).padStart(2, "0") ?? "  "))),
      h("span", { class: "characters" }, bytes.map((byte, i) => (byte === undefined ? " " : printable(byte) ? cell(i, "", String.fromCharCode(byte)) : cell(i, "faint", "·")))),
    ];
  }

  #describe() {
    const { address, segments } = this.#desk;
    return load(this.#about, async (signal) => {
      const [place, bytes, offset] = await Promise.all([inspect(address, signal), read(address, 8, signal), fileOffset(address, signal)]);
      fill(this.#title, visible(place.section ?? this.#segment?.name ?? ""));
      const text = h("div");
      // Strings are known only once the analysis has ended, and the rest does not wait for that.
      load(text, (signal) => this.#describeString(place, signal), { signal, message: "Looking for a string…" });
      const [owner, comment] = [place.procedure.value, place.comment.value ?? place.inline_comment.value];
      return [
        facts([
          ["Address", h("code", null, address)],
          ["In the file", offset === null ? "no" : h("code", null, hex(BigInt(offset)))],
          ["Name", place.name.value && h("code", null, visible(place.name.value))],
          ["Function", owner && link(address, owner.name)],
          ["Comment", comment && h("span", { class: "wrap" }, comment)],
        ]),
        section("Little-endian", facts(numbers(bytes, segments))),
        text,
      ];
    }, { signal: this.#signal, quiet: true });
  }

  /**
   * @param {AddressContext} place
   * @param {AbortSignal} signal
   */
  async #describeString(place, signal) {
    const { address } = place;
    /** @type {Page<FoundString>} */
    const { items: [found] } = await call("list_strings", { address }, { signal, retain: false });
    signal.throwIfAborted();
    this.#desk.about(found && found.address !== address ? { address: found.address, name: found.address } : ownerOf(place));
    if (!found) return null;
    const { encoding, byte_length } = found.string;
    this.#within = { start: BigInt(found.address), end: BigInt(found.address) + BigInt(byte_length) };
    this.#list.refresh();
    return section(`String, ${encoding}, ${plural(byte_length, "byte")}`, h("code", { class: "wrap syntax-string" }, visible(found.value)));
  }
}

/**
 * Reads bytes as each size of number. One that could be an address is a link.
 * @param {number[]} bytes
 * @param {Segment[]} segments
 * @returns {[string, HTMLElement][]}
 */
function numbers(bytes, segments) {
  return [1, 2, 4, 8].filter((width) => width <= bytes.length).map((width) => {
    const value = bytes.slice(0, width).reduceRight((sum, byte) => (sum << 8n) | BigInt(byte), 0n);
    const points = width >= 4 && value > 0n && segments.some((segment) => holds(segment, hex(value)));
    return [`${width * 8} bits`, h("code", null, points ? link(hex(value)) : hex(value), h("span", { class: "muted" }, ` ${BigInt.asIntN(width * 8, value)}`))];
  });
}
