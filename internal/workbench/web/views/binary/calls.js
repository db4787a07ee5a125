// The call graph around a function: its callers on the left, and what it calls on the right.
import { call } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { count, plural, visible } from "../../lib/format.js";
import { Graph } from "../../lib/graph.js";
import { href } from "../../lib/router.js";
import { remember, setting } from "../../lib/settings.js";
import { load } from "../../lib/states.js";
import { limitations } from "../../lib/widgets.js";

/** @import { Edge } from "../../lib/graph.js" */
/** @import { Desk, Panel } from "./desk.js" */
/** @import { Address, AddressContext, CallGraph, Named } from "./results.js" */

/** On each side. More cannot be read. */
const mostFunctions = 150;
const mostEdges = 600;

/** @implements {Panel} */
export class CallsPanel {
  #signal;
  #graph = new Graph("Call graph");
  #title = h("h2", { class: "grow clip mono" });
  #summary = h("span", { class: "count" });
  #veil = h("div", { class: "pane veil" });
  #notes = h("div");
  #depths = { backward: this.#depth("callers"), forward: this.#depth("callees") };
  /** @type {Named | null | undefined} */
  #root;

  /**
   * @param {Desk} _desk
   * @param {AbortSignal} signal
   */
  constructor(_desk, signal) {
    this.#signal = signal;
    this.element = h("div", { class: "pane" },
      h("div", { class: "toolbar" },
        this.#title,
        h("label", { class: "count" }, "Levels of callers ", this.#depths.backward),
        h("label", { class: "count" }, "of callees ", this.#depths.forward),
        this.#summary,
        this.#graph.controls),
      h("div", { class: "pane" }, this.#graph.element, this.#veil),
      this.#notes);
  }

  /** @param {AddressContext} place */
  show(place) {
    this.#root = place.procedure.value;
    return this.#load(false);
  }

  /** @param {AddressContext} place */
  refresh(place) {
    this.#root = place.procedure.value;
    return this.#load(!this.#veil.firstChild);
  }

  focus() {
    this.#graph.element.focus();
  }

  /** @param {string} side */
  #depth(side) {
    /** @type {HTMLSelectElement} */
    const select = h("select", { "aria-label": `Levels of ${side}` }, [0, 1, 2, 3, 4].map((depth) => h("option", null, depth)));
    select.value = setting(`depth.${side}`) ?? "1";
    select.addEventListener("change", () => {
      remember(`depth.${side}`, select.value);
      this.#load(false);
    });
    return select;
  }

  /** @param {boolean} again */
  async #load(again) {
    const root = this.#root;
    if (!root) return;
    fill(this.#title, visible(root.name));
    await load(this.#veil, async (signal) => {
      if (again) fill(this.#veil);
      const picture = new Picture(root);
      for (const [direction, select] of Object.entries(this.#depths)) {
        const args = { address: root.address, direction, depth: Number(select.value), limit: mostFunctions };
        if (args.depth) picture.add(await call("get_call_graph", args, { signal, retain: false }), direction === "backward");
      }
      const boxes = picture.functions.map(({ address, name }, index) =>
        h("a", { class: `mono clip ${index ? "" : "current"}`, href: href(index ? "calls" : "code", { at: address }), title: `${visible(name)}\n${address}`, draggable: "false" }, visible(name)));
      await this.#graph.draw({ boxes, edges: [...picture.edges.values()], sideways: true }, signal);
      fill(this.#summary, plural(boxes.length, "function"));
      fill(this.#notes, limitations(picture.notes));
      if (!again) this.#graph.frame(boxes[0], 0.5);
      return null;
    }, { signal: this.#signal, message: "Following calls…" });
  }
}

/** The two directions of the graph joined into one, nearest functions first. */
class Picture {
  /** @type {Map<string, Edge>} */
  edges = new Map();
  /** @type {string[]} */
  notes = [];

  /** @param {Named} root */
  constructor(root) {
    this.functions = [root];
    this.indexes = new Map([[root.address, 0]]);
  }

  /**
   * @param {CallGraph} result
   * @param {boolean} backward
   */
  add({ graph, names }, backward) {
    const [functionRoom, edgeRoom] = [this.functions.length + mostFunctions, this.edges.size + mostEdges];
    let leftOut = 0;
    for (const node of Object.values(graph).flat()) {
      const near = this.indexes.get(node.address);
      if (near !== undefined) this.notes.push(...(node.limitations ?? []).map((note) => `${visible(names[node.address])}: ${note}`));
      for (const address of node.calls) {
        if (near === undefined || this.edges.size >= edgeRoom || (!this.indexes.has(address) && this.functions.length >= functionRoom)) {
          leftOut++;
          continue;
        }
        const far = this.#index(address, names[address]);
        const [from, to] = backward ? [far, near] : [near, far];
        this.edges.set(`${from} ${to}`, { from, to });
      }
    }
    if (leftOut) this.notes.unshift(`At least ${count(leftOut)} more ${backward ? "calls towards" : "calls from"} this function are not drawn.`);
  }

  /**
   * @param {Address} address
   * @param {string} name
   */
  #index(address, name) {
    const index = this.indexes.get(address) ?? this.functions.push({ address, name }) - 1;
    this.indexes.set(address, index);
    return index;
  }
}
