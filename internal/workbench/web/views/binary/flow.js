// A function's control-flow graph.
import { fill, h, setAttribute, uniqueId } from "../../lib/dom.js";
import { plural, visible } from "../../lib/format.js";
import { Graph } from "../../lib/graph.js";
import { load } from "../../lib/states.js";
import { limitations } from "../../lib/widgets.js";
import { bare, indexAt } from "./addresses.js";
import { readInstructions } from "./listings.js";
import { clickWord, drawInstruction, gutter, handleWordKey } from "./words.js";

/** @import { Desk, Panel } from "./desk.js" */
/** @import { AddressContext, Block, Instruction } from "./results.js" */

/** @typedef {Instruction & {row: HTMLElement, within: Block}} Step */

/** @implements {Panel} */
export class FlowPanel {
  #desk;
  #signal;
  #graph = new Graph("Control-flow graph");
  #title = h("h2", { class: "grow clip mono" });
  #summary = h("span", { class: "count" });
  #veil = h("div", { class: "pane veil" });
  #notes = h("div");
  #entry = "";
  /** @type {Step[]} */
  #steps = [];
  /** @type {Step | undefined} */
  #current;

  /**
   * @param {Desk} desk
   * @param {AbortSignal} signal
   */
  constructor(desk, signal) {
    this.#desk = desk;
    this.#signal = signal;
    const legend = [["taken", "taken"], ["not-taken", "not taken"], ["jump", "jump"]].map(([kind, label]) => h("span", { class: `edge ${kind} key-line count` }, label));
    this.element = h("div", { class: "pane" },
      h("div", { class: "toolbar" }, this.#title, legend, this.#summary, this.#graph.controls),
      h("div", { class: "pane" }, this.#graph.element, this.#veil),
      this.#notes);
    const { element } = this.#graph;
    element.role = "listbox";
    element.addEventListener("click", (event) => this.#click(event));
    element.addEventListener("contextmenu", (event) => this.#click(event));
    element.addEventListener("keydown", (event) => this.#handleKey(event), { capture: true });
  }

  /** @param {AddressContext} place */
  async show(place) {
    if (place.procedure.value?.address !== this.#entry) return this.#load(place, false);
    const step = this.#locate();
    if (step) this.#graph.reveal(step.row);
  }

  /** @param {AddressContext} place */
  refresh(place) {
    return this.#load(place, this.#steps.length > 0);
  }

  focus() {
    this.#graph.element.focus();
  }

  /**
   * @param {AddressContext} place
   * @param {boolean} again The graph on show is this function's, and stays until the new one is ready.
   */
  async #load(place, again) {
    if (!place.procedure.value) return;
    const { address, name } = place.procedure.value;
    this.#entry = address;
    if (!again) this.#steps = [];
    fill(this.#title, visible(name));
    await load(this.#veil, async (signal) => {
      if (again) fill(this.#veil);
      const result = await readInstructions(address, { signal, retain: false });
      const { steps, boxes, edges } = this.#build(result.lines);
      fill(this.#summary, plural(boxes.length, "block"));
      fill(this.#notes, limitations(result.limitations));
      await this.#graph.draw({ boxes, edges }, signal);
      this.#steps = steps;
      const step = this.#locate();
      if (!again) this.#graph.frame(step?.row);
      else if (step) this.#graph.reveal(step.row);
      return null;
    }, { signal: this.#signal, message: "Laying out…" });
  }

  /** @param {Instruction[]} lines */
  #build(lines) {
    /** @type {{block: Block, box: HTMLElement}[]} */
    const blocks = [];
    /** @type {Step[]} */
    const steps = [];
    for (const line of lines) {
      if (line.block) blocks.push({ block: line.block, box: h("div", { class: "basic-block", role: "group", "aria-label": `Block ${line.address}` }) });
      const last = blocks.at(-1);
      if (!last) continue;
      const step = Object.assign(line, { within: last.block, row: h("div", { class: "row", role: "option", id: uniqueId() }) });
      fill(step.row, gutter(bare(line.address)), drawInstruction(step, this.#desk));
      last.box.append(step.row);
      steps.push(step);
    }
    blocks.sort((a, b) => Number(b.block.start === this.#entry) - Number(a.block.start === this.#entry));
    const indexes = new Map(blocks.map(({ block }, index) => [block.start, index]));
    const edges = blocks.flatMap(({ block }, from) =>
      block.successors.flatMap((start) => {
        const to = indexes.get(start);
        return to === undefined ? [] : [{ from, to, class: edgeKind(block, start) }];
      }));
    return { steps, edges, boxes: blocks.map(({ box }) => box) };
  }

  #locate() {
    return this.#select(this.#steps[indexAt(this.#steps, this.#desk.address)]);
  }

  /** @param {Step | undefined} step */
  #select(step) {
    for (const each of [this.#current, step]) {
      each?.row.setAttribute("aria-selected", String(each === step));
      each?.row.parentElement?.classList.toggle("current", each === step);
    }
    setAttribute(this.#graph.element, "aria-activedescendant", step?.row.id);
    return (this.#current = step);
  }

  /** @param {MouseEvent} event */
  #click(event) {
    const path = event.composedPath();
    const step = this.#steps.find(({ row }) => path.includes(row));
    if (!step) return;
    this.#select(step);
    this.#desk.move(step.address);
    clickWord(event, this.#desk);
  }

  /** @param {KeyboardEvent} event */
  #handleKey(event) {
    const step = this.#current;
    if (!step || event.shiftKey || event.altKey) return;
    handleWordKey(event, step, this.#desk);
    if (event.key !== "ArrowUp" && event.key !== "ArrowDown") return;
    event.preventDefault();
    const down = event.key === "ArrowDown";
    const beside = this.#steps[this.#steps.indexOf(step) + (down ? 1 : -1)];
    const { start, successors } = step.within;
    const along = down ? this.#steps.find(({ address }) => address === successors[0]) : this.#steps.findLast(({ within }) => within.successors.includes(start));
    const joined = beside && (beside.within === step.within || (!down && beside.within.successors.includes(start)));
    const next = joined ? beside : along;
    if (!next) return;
    this.#select(next);
    this.#desk.pick(null);
    this.#desk.move(next.address);
    this.#graph.reveal(next.row);
  }
}

/**
 * @param {Block} block
 * @param {string} successor
 */
function edgeKind(block, successor) {
  if (block.exit === "branch") return successor === block.end ? "not-taken" : "taken";
  return block.exit === "jump" || block.exit === "switch" ? "jump" : "";
}
