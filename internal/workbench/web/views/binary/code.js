// A function as pseudocode and as assembly. Choosing a line of either shows the lines of the other that go with it.
import { dialog } from "../../lib/dialog.js";
import { fill, h } from "../../lib/dom.js";
import { plural, visible } from "../../lib/format.js";
import { VirtualList } from "../../lib/list.js";
import { load } from "../../lib/states.js";
import { button, limitations, split } from "../../lib/widgets.js";
import { bare, indexAt } from "./addresses.js";
import { readInstructions, readPseudocode } from "./listings.js";
import { clickWord, drawInstruction, drawWords, gutter, handleWordKey } from "./words.js";

/** @import { Child } from "../../lib/dom.js" */
/** @import { Desk, Panel } from "./desk.js" */
/** @import { Address, AddressContext, Instruction, SourceLine } from "./results.js" */

const drawnWhole = 1200;
const opcodeDigits = 16;

/**
 * One of the two listings.
 * @template {SourceLine} T
 */
class Side {
  /** @type {T[]} */
  lines = [];
  summary = h("span", { class: "count" });
  body = h("div", { class: "pane" });
  /** @type {Set<number>} */
  #linked = new Set();
  #notes = h("div");

  /**
   * @param {string} label
   * @param {Desk} desk
   * @param {(line: T, row: HTMLElement, index: number) => Child} render
   * @param {(line: T) => void} choose
   */
  constructor(label, desk, render, choose) {
    /** @type {VirtualList<T>} */
    this.list = new VirtualList({
      label, class: `code ${label.toLowerCase()}`, rowHeight: 18, whole: drawnWhole,
      render: (line, row, index) => {
        row.classList.toggle("linked", this.#linked.has(index));
        return render(line, row, index);
      },
      onSelect(line) {
        desk.pick(null);
        choose(line);
      },
    });
    const { element } = this.list;
    element.addEventListener("click", (event) => clickWord(event, desk));
    element.addEventListener("contextmenu", (event) => clickWord(event, desk));
    element.addEventListener("keydown", (event) => handleWordKey(event, this.list.item, desk));
    this.title = h("h2", { class: "grow clip" }, label);
    this.element = h("section", { class: "pane", "aria-label": label }, h("div", { class: "toolbar" }, this.title, this.summary), this.body);
  }

  /**
   * @param {(signal: AbortSignal) => Promise<{lines: T[], limitations: string[]}>} read
   * @param {{signal: AbortSignal, message: string, quiet: boolean}} options
   */
  load(read, options) {
    if (!options.quiet) this.#set([], false);
    return load(this.body, async (signal) => {
      const result = await read(signal);
      signal.throwIfAborted();
      fill(this.#notes, limitations(result.limitations));
      this.#set(result.lines, options.quiet);
      return [this.list.element, this.#notes];
    }, options);
  }

  /**
   * @param {T[]} lines
   * @param {boolean} keep
   */
  #set(lines, keep) {
    this.lines = lines;
    this.#linked.clear();
    this.list.setSource(lines, { keep });
    if (!lines.length) fill(this.summary);
  }

  /** @param {(line: T) => unknown} linked */
  link(linked) {
    this.#linked = new Set(this.lines.flatMap((line, index) => (linked(line) ? [index] : [])));
    for (const [index, row] of this.list.drawn) row.classList.toggle("linked", this.#linked.has(index));
  }
}

/** @implements {Panel} */
export class CodePanel {
  #desk;
  #signal;
  /** @type {Side<SourceLine>} */
  #source;
  /** @type {Side<Instruction> | null} */
  #assembly = null;
  /** @type {Side<SourceLine> | Side<Instruction>} */
  #active;
  #entry = "";
  /** @type {Promise<unknown>} */
  #loaded = Promise.resolve();

  /**
   * @param {Desk} desk
   * @param {AbortSignal} signal
   * @param {{alone?: boolean}} [options] Alone, it is the pseudocode only.
   */
  constructor(desk, signal, { alone } = {}) {
    this.#desk = desk;
    this.#signal = signal;
    this.#active = this.#source = new Side("Pseudocode", desk, (line, _, index) => [gutter(String(index + 1)), drawWords(line, desk)], (line) => this.#chooseSource(line));
    this.element = this.#source.element;
    if (alone) return;
    const assembly = (this.#assembly = new Side("Assembly", desk, (line, row, index) => this.#drawInstruction(line, row, index), (line) => this.#chooseInstruction(line)));
    for (const side of [this.#source, assembly]) side.element.addEventListener("focusin", () => (this.#active = side));
    this.element = split("code", 54, this.#source.element, assembly.element);
  }

  /** @param {AddressContext} place */
  async show(place) {
    if (place.procedure.value?.address !== this.#entry) this.#loaded = this.#load(place, false);
    else this.#locate(true);
    await this.#loaded;
  }

  /** @param {AddressContext} place */
  refresh(place) {
    return (this.#loaded = this.#load(place, true));
  }

  focus() {
    (this.#active.lines.length ? this.#active : this.#assembly)?.list.element.focus();
  }

  /** Moves the keyboard to the other listing. */
  switchSides() {
    this.#active = this.#active === this.#source && this.#assembly ? this.#assembly : this.#source;
    this.#desk.pick(null);
    this.focus();
  }

  /**
   * @param {AddressContext} place
   * @param {boolean} quiet
   */
  async #load(place, quiet) {
    if (!place.procedure.value) return;
    const { address, name } = place.procedure.value;
    this.#entry = address;
    fill(this.#source.title, h("span", { class: "mono" }, visible(name)));
    const signal = this.#signal;
    const source = this.#source.load(async (signal) => {
      const result = await readPseudocode(address, { signal, retain: !quiet });
      const showStructures = () => dialog({ title: `Structures of ${visible(name)}`, wide: true, body: h("pre", { class: "wrap" }, result.structures) });
      fill(this.#source.summary, result.structures && button("Structures", showStructures, { class: "quiet" }), " ", plural(result.lines.length, "line"));
      measure(this.#source.list.element, result.lines, String(result.lines.length).length);
      return result;
    }, { signal, quiet, message: "Decompiling…" });
    const side = this.#assembly;
    const assembly = side?.load(async (signal) => {
      const result = await readInstructions(address, { signal, retain: false });
      fill(side.summary, `${plural(result.lines.length, "instruction")}, ${plural(result.lines.filter((line) => line.block).length, "block")}`);
      measure(side.list.element, result.lines, bare(address).length);
      return result;
    }, { signal, quiet, message: "Reading…" });
    await Promise.all([source, assembly].map(async (loading) => (await loading) && this.#locate(!quiet)));
  }

  /**
   * Selects the lines at the cursor.
   * @param {boolean} afresh Otherwise a line that holds the cursor stays selected, and nothing scrolls.
   */
  #locate(afresh) {
    const [source, assembly] = [this.#source, this.#assembly];
    const instruction = assembly?.lines[indexAt(assembly.lines, this.#desk.address)];
    const address = instruction?.address ?? this.#desk.address;
    const scroll = afresh ? { centre: true } : { stay: true };
    const kept = source.list.item;
    const stays = kept && (kept.addresses ? kept.addresses.includes(address) : !afresh);
    source.list.select(stays ? source.list.selected : nearestLine(source.lines, address), scroll);
    if (instruction) assembly?.list.select(assembly.lines.indexOf(instruction), scroll);
    this.#link(address);
  }

  /** @param {Address} address */
  #link(address) {
    const chosen = new Set(this.#source.list.item?.addresses);
    this.#source.link((line) => line.addresses?.includes(address));
    this.#assembly?.link((line) => chosen.has(line.address));
  }

  /** @param {SourceLine} line */
  #chooseSource({ addresses = [] }) {
    const instructions = this.#assembly?.lines ?? [];
    // The line's comment, if it has one, is the one that the person would edit.
    const address = instructions.find((line) => (line.comment || line.inline_comment) && addresses.includes(line.address))?.address ?? addresses.at(-1);
    if (address) {
      this.#desk.move(address);
      this.#assembly?.list.select(indexAt(instructions, address), { centre: true });
    }
    this.#link(address ?? "");
  }

  /** @param {Instruction} line */
  #chooseInstruction({ address }) {
    this.#desk.move(address);
    this.#source.list.select(nearestLine(this.#source.lines, address), { centre: true });
    this.#link(address);
  }

  /**
   * @param {Instruction} line
   * @param {HTMLElement} row
   * @param {number} index
   */
  #drawInstruction(line, row, index) {
    row.classList.toggle("starts-block", Boolean(line.block) && index > 0);
    const opcodes = line.bytes_hex.length > opcodeDigits ? `${line.bytes_hex.slice(0, opcodeDigits)}…` : line.bytes_hex;
    return [gutter(bare(line.address)), h("span", { class: "opcodes", "data-text": opcodes }), drawInstruction(line, this.#desk)];
  }
}

/**
 * Makes a listing as wide as its longest line, whichever lines are drawn.
 * @param {HTMLElement} element
 * @param {(SourceLine & Partial<Instruction>)[]} lines
 * @param {number} gutterWidth
 */
function measure(element, lines, gutterWidth) {
  const longest = lines.reduce((most, line) => Math.max(most, [line.text, line.comment, line.inline_comment].filter(Boolean).join("  ; ").length), 0);
  element.style.setProperty("--gutter", String(gutterWidth));
  element.style.setProperty("--width", `${longest + gutterWidth + 5}ch`);
}

/**
 * Returns the line that an instruction is part of. One that left no trace goes with the next that did.
 * @param {SourceLine[]} lines
 * @param {Address} address
 */
function nearestLine(lines, address) {
  const exact = lines.findIndex((line) => line.addresses?.includes(address));
  if (exact >= 0) return exact;
  const wanted = BigInt(address);
  let [best, distance] = [-1, 1n << 64n];
  lines.forEach(({ addresses = [] }, index) => {
    for (const ahead of addresses.map((at) => BigInt(at) - wanted)) if (ahead > 0 && ahead < distance) [best, distance] = [index, ahead];
  });
  return best;
}
