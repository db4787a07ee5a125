// Draws boxes and the edges between them, on a sheet that pans and zooms. The server lays them out.
import { request } from "./api.js";
import { fill, h, setAttribute, svg } from "./dom.js";
import { button } from "./widgets.js";

/** @typedef {{from: number, to: number, class?: string}} Edge */
/** @typedef {[number, number]} Point */
/** @typedef {{width: number, height: number, boxes: Point[], routes: {points: Point[], direct?: boolean}[]}} Drawing */

const margin = 28;
const dragStarts = 4;
const zoomStep = 1.25;
const mostZoom = 2;

export class Graph {
  #sheet = h("div", { class: "sheet" });
  #window = svg("rect", { class: "window" });
  #map = svg("svg", { class: "minimap", "aria-hidden": true });
  #percent = button("100%", () => this.#zoomTo(1), { class: "quiet number", title: "Actual size (1)" });
  #size = { width: 1, height: 1 };
  /** @type {{asked: string, drawing: Drawing} | null} */
  #last = null;
  #x = 0;
  #y = 0;
  #scale = 1;

  /** @param {string} label */
  constructor(label) {
    this.element = h("div", { class: "graph", role: "group", "aria-label": label, tabindex: 0 }, this.#sheet, this.#map);
    /** The buttons that zoom, for a toolbar. */
    this.controls = h("span", { class: "zoom" },
      button("−", () => this.#zoomTo(this.#scale / zoomStep), { class: "quiet", "aria-label": "Zoom out", title: "Zoom out (-)" }),
      this.#percent,
      button("+", () => this.#zoomTo(this.#scale * zoomStep), { class: "quiet", "aria-label": "Zoom in", title: "Zoom in (+)" }),
      button("Fit", () => this.fit(), { class: "quiet", title: "Show it all (0)" }));
    this.element.addEventListener("pointerdown", (event) => this.#drag(event));
    this.element.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    this.element.addEventListener("keydown", (event) => this.#handleKey(event));
    this.#sheet.addEventListener("focusin", ({ target }) => target instanceof Element && target.matches(":focus-visible") && this.reveal(target));
    new ResizeObserver(() => this.#apply()).observe(this.element);
  }

  /**
   * Replaces the drawing, once the new one is ready. The graph must be in the page, where its boxes can be measured.
   * @param {{boxes: HTMLElement[], edges: Edge[], sideways?: boolean}} graph Its first box is where it starts.
   * @param {AbortSignal} signal
   */
  async draw({ boxes, edges, sideways }, signal) {
    for (const box of boxes) box.classList.add("box");
    const bench = h("div", { class: "sheet measuring" }, boxes);
    this.element.append(bench);
    const sizes = boxes.map((box) => ({ width: box.offsetWidth + 1, height: Math.max(1, box.offsetHeight) }));
    bench.remove();
    const body = { boxes: sizes, edges: edges.map(({ from, to }) => ({ from, to })), sideways };
    const asked = JSON.stringify(body);
    /** @type {Drawing} */
    const drawing = asked === this.#last?.asked ? this.#last.drawing : await request("POST", "/api/layout", body, { signal });
    signal.throwIfAborted();
    this.#last = { asked, drawing };
    this.#size = drawing;
    const places = drawing.boxes.map(([x, y], i) => ({ x, y, ...sizes[i] }));
    places.forEach(({ x, y, width, height }, i) => Object.assign(boxes[i].style, { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` }));
    const lines = drawing.routes.map(({ points, direct }, i) => {
      const curved = sideways && !direct && edges[i].from !== edges[i].to;
      return svg("g", { class: `edge ${edges[i].class ?? ""} ${direct ? "direct" : ""}` }, svg("path", { d: curved ? curve(points) : `M${points.join("L")}` }), arrowhead(points));
    });
    fill(this.#sheet, svg("svg", { width: 1, height: 1, "aria-hidden": true }, lines), boxes);
    setAttribute(this.#map, "viewBox", `0 0 ${drawing.width} ${drawing.height}`);
    fill(this.#map, places.map((place) => svg("rect", place)), this.#window);
    this.#apply();
  }

  /**
   * Shows the whole graph if it can be read at that size, and otherwise the part around one element.
   * @param {Element | undefined} focus
   * @param {number} [down] How far down the view to put it, from 0 to 1.
   */
  frame(focus, down = 0.3) {
    if (this.#fitting >= 0.75 || !focus) return this.fit();
    this.#scale = 1;
    this.#apply();
    this.#centre(focus, down);
    const { clientWidth, clientHeight } = this.element;
    const within = (/** @type {number} */ at, /** @type {number} */ spare) => (spare > 0 ? spare / 2 : Math.min(margin, Math.max(spare - margin, at)));
    this.#x = within(this.#x, clientWidth - this.#size.width);
    this.#y = within(this.#y, clientHeight - this.#size.height);
    this.#apply();
  }

  fit() {
    this.#scale = this.#fitting;
    this.#x = (this.element.clientWidth - this.#size.width * this.#scale) / 2;
    this.#y = (this.element.clientHeight - this.#size.height * this.#scale) / 2;
    this.#apply();
  }

  /** @param {Element} target Pans to it, unless it is in sight. */
  reveal(target) {
    const [box, view] = [target.getBoundingClientRect(), this.element.getBoundingClientRect()];
    if (box.top < view.top || box.bottom > view.bottom || box.left < view.left || box.left + Math.min(box.width, 200) > view.right) this.#centre(target, 0.4);
  }

  get #fitting() {
    const { clientWidth, clientHeight } = this.element;
    return Math.max(0.001, Math.min(1, (clientWidth - 2 * margin) / this.#size.width, (clientHeight - 2 * margin) / this.#size.height));
  }

  /**
   * @param {Element} target
   * @param {number} down
   */
  #centre(target, down) {
    const [box, view] = [target.getBoundingClientRect(), this.element.getBoundingClientRect()];
    this.#pan(view.x + Math.max(margin, (view.width - box.width) / 2) - box.x, view.y + view.height * down - box.y);
  }

  /**
   * @param {number} dx
   * @param {number} dy
   */
  #pan(dx, dy) {
    this.#x += dx;
    this.#y += dy;
    this.#apply();
  }

  /**
   * Zooms about a point of the view, which is its middle unless given.
   * @param {number} scale
   */
  #zoomTo(scale, x = this.element.clientWidth / 2, y = this.element.clientHeight / 2) {
    const by = Math.min(mostZoom, Math.max(Math.min(0.25, this.#fitting), scale)) / this.#scale;
    this.#scale *= by;
    this.#pan((x - this.#x) * (1 - by), (y - this.#y) * (1 - by));
  }

  #apply() {
    const { clientWidth, clientHeight } = this.element;
    const [width, height] = [this.#size.width * this.#scale, this.#size.height * this.#scale];
    // Some of the sheet always stays in sight.
    this.#x = Math.min(clientWidth - margin, Math.max(margin - width, this.#x));
    this.#y = Math.min(clientHeight - margin, Math.max(margin - height, this.#y));
    this.#sheet.style.transform = `translate(${Math.round(this.#x)}px, ${Math.round(this.#y)}px) scale(${this.#scale})`;
    this.#sheet.classList.toggle("distant", this.#scale < 0.25);
    this.#percent.textContent = `${Math.round(this.#scale * 100)}%`;
    setAttribute(this.#map, "hidden", width <= clientWidth && height <= clientHeight);
    const seen = { x: -this.#x, y: -this.#y, width: clientWidth, height: clientHeight };
    for (const [name, value] of Object.entries(seen)) setAttribute(this.#window, name, value / this.#scale);
  }

  /** @param {PointerEvent} down */
  #drag(down) {
    if (down.button > 1) return;
    const onMap = down.composedPath().includes(this.#map);
    const held = new AbortController();
    let last = down;
    /** @param {PointerEvent} event */
    const move = (event) => {
      if (!onMap && last === down && Math.hypot(event.x - down.x, event.y - down.y) < dragStarts) return;
      this.element.setPointerCapture(event.pointerId); // which also keeps the click from what was under it
      if (onMap) {
        const at = new DOMPoint(event.x, event.y).matrixTransform(this.#map.getScreenCTM()?.inverse());
        this.#pan(this.element.clientWidth / 2 - at.x * this.#scale - this.#x, this.element.clientHeight / 2 - at.y * this.#scale - this.#y);
      } else this.#pan(event.x - last.x, event.y - last.y);
      last = event;
    };
    addEventListener("pointermove", move, { signal: held.signal });
    for (const type of ["pointerup", "pointercancel", "contextmenu"]) addEventListener(type, () => held.abort(), { signal: held.signal, capture: true });
    if (onMap) move(down);
  }

  /** @param {WheelEvent} event */
  #wheel(event) {
    event.preventDefault();
    const [dx, dy] = [event.deltaX, event.deltaY].map((delta) => delta * (event.deltaMode ? 18 : 1));
    const view = this.element.getBoundingClientRect();
    if (event.ctrlKey || event.metaKey) this.#zoomTo(this.#scale * Math.exp(Math.max(-0.25, Math.min(0.25, -dy / 100))), event.x - view.x, event.y - view.y);
    else if (event.shiftKey) this.#pan(-dx - dy, 0);
    else this.#pan(-dx, -dy);
  }

  /** @param {KeyboardEvent} event */
  #handleKey(event) {
    const page = this.element.clientHeight * 0.8;
    /** @type {Record<string, () => void>} */
    const actions = {
      "+": () => this.#zoomTo(this.#scale * zoomStep),
      "=": () => this.#zoomTo(this.#scale * zoomStep),
      "-": () => this.#zoomTo(this.#scale / zoomStep),
      0: () => this.fit(),
      1: () => this.#zoomTo(1),
      ArrowLeft: () => this.#pan(80, 0),
      ArrowRight: () => this.#pan(-80, 0),
      ArrowUp: () => this.#pan(0, 80),
      ArrowDown: () => this.#pan(0, -80),
      PageUp: () => this.#pan(0, page),
      PageDown: () => this.#pan(0, -page),
    };
    if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey || !actions[event.key]) return;
    event.preventDefault();
    actions[event.key]();
  }
}

/** @param {Point[]} points A start, four points for each gap between layers, and an end. */
function curve(points) {
  let path = `M${points[0]}`;
  for (let i = 1; i + 4 < points.length; i += 4) path += `L${points[i]}C${points.slice(i + 1, i + 4).join(" ")}`;
  return `${path}L${points.at(-1)}`;
}

/** @param {Point[]} points */
function arrowhead(points) {
  const [x, y] = points[points.length - 1];
  const [fromX, fromY] = points.findLast((point) => point[0] !== x || point[1] !== y) ?? [x, y - 1];
  const degrees = (Math.atan2(y - fromY, x - fromX) * 180) / Math.PI;
  return svg("polygon", { points: "0,0 -7,-3.5 -7,3.5", transform: `translate(${x} ${y}) rotate(${degrees})` });
}
