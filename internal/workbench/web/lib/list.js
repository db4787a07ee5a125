// A list of any length: only the rows in sight are elements.
import { fill, h, setAttribute, uniqueId } from "./dom.js";

/** @import { Child } from "./dom.js" */

/**
 * Rows by index. An array is one. A row that is still on its way is undefined, and onChange is called when it arrives.
 * @template T
 * @typedef {{readonly length: number, at(index: number): T | undefined, onChange?: () => void}} Source
 */

/**
 * @template T
 * @typedef {object} ListOptions
 * @property {string} label
 * @property {(item: T, row: HTMLElement, index: number) => Child} render Gives a row's cells.
 * @property {Source<T>} [source]
 * @property {(item: T, index: number) => unknown} [onSelect] The person moved to a row.
 * @property {(item: T, index: number) => unknown} [onOpen] The person clicked a row, or pressed Enter on it.
 * @property {number} [rowHeight]
 * @property {number} [whole] Up to this many rows are all drawn, so that the browser can find and copy them.
 * @property {"listbox" | "tree"} [role]
 * @property {string} [class]
 */

// Browsers cannot lay out much more than this. Beyond it, a pixel of the scroll bar stands for several.
const tallest = 8_000_000;
const spareRows = 8;

/** @template T */
export class VirtualList {
  selected = -1;
  /** @type {Source<T>} */
  source = [];
  #options;
  #height;
  #id = uniqueId();
  #rows = h("div", { class: "rows", role: "presentation" });
  #extent = h("div", { class: "extent", role: "presentation" }, this.#rows);
  /** @type {Map<number, HTMLElement>} */
  #drawn = new Map();
  /** How far down the whole list the view is, and the scroll position that stands for it. */
  #top = 0;
  #scrolled = 0;
  /** A row to bring into sight once the list has a size. */
  #wanted = -1;

  /** @param {ListOptions<T>} options */
  constructor(options) {
    this.#options = options;
    this.#height = options.rowHeight ?? 22;
    this.element = h("div", {
      class: `list ${options.class ?? ""}`, role: options.role ?? "listbox", "aria-label": options.label, tabindex: 0,
      style: { "--row": `${this.#height}px` },
      on: {
        scroll: () => this.#draw(),
        keydown: (event) => this.handleKey(event),
        click: (event) => this.#click(event),
        contextmenu: (event) => this.#click(event),
      },
    }, this.#extent);
    new ResizeObserver(() => (this.#wanted < 0 ? this.#draw() : this.reveal(this.#wanted, true))).observe(this.element);
    this.element.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    this.setSource(options.source ?? []);
  }

  /**
   * @param {Source<T>} source
   * @param {{keep?: boolean}} [options] With keep, the scroll position and the selection stay.
   */
  setSource(source, { keep } = {}) {
    this.source = source;
    if (!Array.isArray(source)) source.onChange = () => this.source === source && this.refresh();
    this.selected = keep ? Math.min(this.selected, source.length - 1) : -1;
    if (!keep) this.element.scrollTop = this.#scrolled = this.#top = 0;
    this.refresh();
  }

  /** Draws the rows again. Their elements stay, so that a click in progress is not lost. */
  refresh() {
    this.#extent.style.height = `${Math.min(tallest, this.source.length * this.#height)}px`;
    for (const [index, row] of this.#drawn) if (index < this.source.length) this.#paint(row, index);
    this.#draw();
  }

  /** The rows that are elements now, by index. */
  get drawn() {
    return /** @type {ReadonlyMap<number, HTMLElement>} */ (this.#drawn);
  }

  /** The selected row's item. */
  get item() {
    return this.selected < 0 ? undefined : this.source.at(this.selected);
  }

  /**
   * Selects a row, or none for -1, without calling onSelect.
   * @param {number} index
   * @param {{centre?: boolean, stay?: boolean}} [options] With stay, the list does not scroll to it.
   */
  select(index, { centre, stay } = {}) {
    this.#drawn.get(this.selected)?.setAttribute("aria-selected", "false");
    this.selected = index;
    this.#drawn.get(index)?.setAttribute("aria-selected", "true");
    if (index >= 0 && !stay) this.reveal(index, centre);
    else this.#draw();
  }

  /**
   * Scrolls to a row, unless it is in sight.
   * @param {number} index
   * @param {boolean} [centre]
   */
  reveal(index, centre) {
    const view = this.element.clientHeight;
    this.#wanted = view ? -1 : index;
    if (!view) return;
    this.#followScrollBar();
    const y = index * this.#height;
    if (y >= this.#top && y + this.#height <= this.#top + view) this.#draw();
    else if (centre) this.#scrollTo((index - Math.floor(view / 3 / this.#height)) * this.#height);
    else this.#scrollTo(y < this.#top ? y : y + this.#height - view);
  }

  /**
   * Moves the selection as the key says. A search field may pass its keys on.
   * @param {KeyboardEvent} event
   */
  handleKey(event) {
    if (event.altKey || event.defaultPrevented) return;
    const page = Math.max(1, Math.floor(this.element.clientHeight / this.#height) - 1);
    const step = { ArrowUp: -1, ArrowDown: 1, PageUp: -page, PageDown: page, Home: -Infinity, End: Infinity }[event.key];
    if (step && this.source.length) {
      event.preventDefault();
      this.#choose(Math.max(0, Math.min(this.source.length - 1, this.selected + step)));
    } else if (event.key === "Enter" && this.item !== undefined && this.#options.onOpen) {
      event.preventDefault();
      this.#options.onOpen(this.item, this.selected);
    }
  }

  /** @param {number} index */
  #choose(index) {
    this.select(index);
    if (this.item !== undefined) this.#options.onSelect?.(this.item, index);
  }

  /** @param {MouseEvent} event */
  #click(event) {
    const path = event.composedPath();
    const [index] = [...this.#drawn].find(([, row]) => path.includes(row)) ?? [];
    if (index === undefined || event.defaultPrevented) return;
    this.#choose(index);
    if (this.item !== undefined && event.type === "click") this.#options.onOpen?.(this.item, index);
  }

  /** How many pixels of the list one pixel of scrolling stands for. */
  get #scale() {
    const view = this.element.clientHeight;
    return Math.max(1, (this.source.length * this.#height - view) / (tallest - view));
  }

  /** @param {WheelEvent} event */
  #wheel(event) {
    if (this.#scale === 1 || event.ctrlKey || event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) return;
    event.preventDefault();
    this.#scrollTo(this.#top + event.deltaY * (event.deltaMode ? this.#height : 1));
  }

  /** @param {number} top */
  #scrollTo(top) {
    this.#top = Math.max(0, Math.min(top, this.source.length * this.#height - this.element.clientHeight));
    this.element.scrollTop = this.#top / this.#scale;
    this.#scrolled = this.element.scrollTop;
    this.#draw();
  }

  #followScrollBar() {
    if (this.element.scrollTop === this.#scrolled) return;
    this.#scrolled = this.element.scrollTop;
    this.#top = this.#scrolled * this.#scale;
  }

  #draw() {
    this.#followScrollBar();
    const total = this.source.length;
    const whole = total <= (this.#options.whole ?? 0);
    const first = whole ? 0 : Math.max(0, Math.floor(this.#top / this.#height) - spareRows);
    const end = whole ? total : Math.min(total, Math.ceil((this.#top + this.element.clientHeight) / this.#height) + spareRows);
    for (const [index, row] of this.#drawn) {
      if (index >= first && index < end) continue;
      row.remove();
      this.#drawn.delete(index);
    }
    /** @type {HTMLElement | null} */
    let next = null;
    for (let index = end - 1; index >= first; index--) {
      let row = this.#drawn.get(index);
      if (!row) {
        row = h("div", { id: `${this.#id}-${index}`, role: this.#options.role === "tree" ? "treeitem" : "option" });
        this.#paint(row, index);
        this.#drawn.set(index, row);
        this.#rows.insertBefore(row, next);
      }
      next = row;
    }
    this.#rows.style.top = `${this.#scrolled - this.#top + first * this.#height}px`;
    setAttribute(this.element, "aria-activedescendant", this.#drawn.get(this.selected)?.id);
  }

  /**
   * @param {HTMLElement} row
   * @param {number} index
   */
  #paint(row, index) {
    const item = this.source.at(index);
    row.className = item === undefined ? "row pending" : "row";
    setAttribute(row, "aria-selected", index === this.selected);
    setAttribute(row, "aria-posinset", index + 1);
    setAttribute(row, "aria-setsize", this.source.length);
    fill(row, item !== undefined && this.#options.render(item, row, index));
  }
}
