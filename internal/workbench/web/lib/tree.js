// A tree of any size, drawn as a list of its open branches.
import { h, setAttribute } from "./dom.js";
import { VirtualList } from "./list.js";

/** @import { Child } from "./dom.js" */

/**
 * @template T
 * @typedef {object} TreeOptions
 * @property {string} label
 * @property {readonly T[]} roots
 * @property {(node: T) => readonly T[] | null | undefined} children
 * @property {(node: T) => Child} render
 * @property {(node: T, depth: number) => boolean} [expanded] Whether a branch starts open.
 * @property {(node: T) => unknown} [onSelect] The person moved to a node.
 * @property {(node: T) => unknown} [onOpen] The person clicked a leaf, or pressed Enter on it.
 */

/**
 * @template T
 * @typedef {{node: T, depth: number, branch: boolean, open: boolean}} Line
 */

/** @template T */
export class Tree {
  #options;
  /** @type {Map<T, boolean>} */
  #open = new Map();
  /** @type {Line<T>[]} */
  #lines = [];
  /** @type {VirtualList<Line<T>>} */
  #list;

  /** @param {TreeOptions<T>} options */
  constructor(options) {
    this.#options = options;
    this.#list = new VirtualList({
      label: options.label,
      role: "tree",
      render(line, row) {
        setAttribute(row, "aria-level", line.depth + 1);
        setAttribute(row, "aria-expanded", line.branch ? line.open : null);
        return [h("span", { class: "twisty", style: { "--depth": line.depth } }), options.render(line.node)];
      },
      onSelect: (line) => options.onSelect?.(line.node),
      onOpen: (line) => (line.branch ? this.#toggle(line) : options.onOpen?.(line.node)),
    });
    this.element = this.#list.element;
    this.element.addEventListener("keydown", (event) => this.#handleKey(event));
    this.#flatten();
  }

  /** @param {readonly T[]} roots */
  setRoots(roots) {
    this.#options.roots = roots;
    this.#list.select(-1);
    this.#flatten();
  }

  /**
   * Opens the branches on a path from a root, and selects its last node.
   * @param {readonly T[]} path
   */
  reveal(path) {
    for (const node of path.slice(0, -1)) this.#open.set(node, true);
    this.#flatten();
    this.#list.select(this.#lines.findIndex((line) => line.node === path.at(-1)), { centre: true });
  }

  /** @param {Line<T>} line */
  #toggle(line) {
    this.#open.set(line.node, !line.open);
    this.#flatten();
  }

  #flatten() {
    this.#lines = [];
    const waiting = this.#options.roots.map((node) => ({ node, depth: 0 })).reverse();
    for (let next; (next = waiting.pop()); ) {
      const { node, depth } = next;
      const children = this.#options.children(node) ?? [];
      const open = children.length > 0 && (this.#open.get(node) ?? this.#options.expanded?.(node, depth) ?? false);
      this.#lines.push({ node, depth, branch: children.length > 0, open });
      if (open) for (const child of children.toReversed()) waiting.push({ node: child, depth: depth + 1 });
    }
    this.#list.setSource(this.#lines, { keep: true });
  }

  /** @param {KeyboardEvent} event */
  #handleKey(event) {
    const { item: line, selected } = this.#list;
    const right = event.key === "ArrowRight";
    if (!line || event.altKey || (!right && event.key !== "ArrowLeft")) return;
    event.preventDefault();
    if (line.branch && line.open !== right) return this.#toggle(line);
    const to = right ? (line.open ? selected + 1 : -1) : this.#lines.findLastIndex((above, i) => i < selected && above.depth < line.depth);
    if (to < 0) return;
    this.#list.select(to);
    this.#options.onSelect?.(this.#lines[to].node);
  }
}
