// What the binary's views share: the map, the lists, the keys, and keeping up with what others do.
import { call } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { identityOf, on, state } from "../../lib/events.js";
import { plural, visible } from "../../lib/format.js";
import { bindKeys } from "../../lib/keys.js";
import { menu } from "../../lib/menu.js";
import { back } from "../../lib/router.js";
import { failed, load, loading, report } from "../../lib/states.js";
import { split, toast } from "../../lib/widgets.js";
import { bookmark, comment, goTo, rename, retype, showReferences } from "./actions.js";
import { CallsPanel } from "./calls.js";
import { CodePanel } from "./code.js";
import { Desk, inspect, ownerOf } from "./desk.js";
import { FlowPanel } from "./flow.js";
import { HexPanel } from "./hex.js";
import { OverviewPanel } from "./overview.js";
import { sectionMap } from "./sections.js";
import { Sidebar } from "./sidebar.js";
import { markWords } from "./words.js";

/** @import { Change } from "../../lib/events.js" */
/** @import { Binding } from "../../lib/keys.js" */
/** @import { Route } from "../../lib/router.js" */
/** @import { Context } from "../../lib/view.js" */
/** @import { Panel } from "./desk.js" */
/** @import { Overview, Page, Segment } from "./results.js" */

/** The target whose cursor the page has already put on main. */
let begun = "";
on("target", ({ target }) => begun === identityOf(target) || (begun = ""));

/** Past this wait, what is on show gives way to a sign of loading. */
const slow = 200;

export class Frame {
  #desk;
  #sidebar;
  #stage = h("div", { class: "pane" });
  #map = h("div");
  /** @type {Overview | undefined} */
  #overview;
  /** @type {Route} */
  #route;
  /** @type {{kind: string, panel: Panel, life: AbortController} | null} */
  #shown = null;
  #travel = new AbortController();
  /** @type {Promise<unknown>} */
  #going = Promise.resolve();
  #refreshing = false;
  #stale = false;

  /**
   * @param {HTMLElement} root
   * @param {Context} context
   */
  constructor(root, { view, params, target, signal }) {
    const identity = identityOf(target);
    const desk = (this.#desk = new Desk(signal));
    this.#route = { view, params };
    this.#sidebar = new Sidebar(desk, identity);
    fill(root, this.#map, split("sidebar", 21, this.#sidebar.element, this.#stage));
    desk.addEventListener("pick", () => markWords(this.#stage, desk.word));
    desk.addEventListener("subject", (event) => event instanceof CustomEvent && this.#sidebar.follow(event.detail));
    on("annotation", ({ changes }, by) => {
      if (by === "page") desk.pick(null);
      else toast(announcement(changes, by));
      this.#refresh();
    }, signal);
    on("connection", ({ resumed }) => resumed && (desk.tellServer(), this.#refresh()), signal);
    on("cursor", ({ address }, by) => by !== "page" && address !== desk.address && desk.follow(address), signal);
    on("target", () => state.target?.sha256 === target?.sha256 && desk.tellServer(), signal);
    // Of several windows, the one that the person is in has the cursor.
    addEventListener("focus", () => desk.arrived.then(() => (state.cursor === desk.address ? undefined : desk.tellServer())), { signal });
    this.#bindKeys();
    desk.arrived = load(this.#stage, async (signal) => {
      /** @type {[Overview, Page<Segment>]} */
      const [overview, segments] = await Promise.all([
        call("binary_overview", { quick: true }, { signal, retain: false }),
        call("list_segments", { limit: 10_000 }, { signal, retain: false }),
      ]);
      this.#overview = overview;
      desk.segments = segments.items;
      fill(this.#map, sectionMap(desk));
      // An agent may have moved the cursor before the page was opened.
      if (begun !== identity && (desk.address === overview.entry_point || !overview.entry_point)) {
        desk.address = overview.main?.address ?? overview.first_exports?.[0].address ?? overview.entry_point ?? desk.segments[0]?.start ?? desk.address;
      }
      begun = identity;
      this.update(this.#route);
      return loading();
    }, { signal }).then(() => this.#going);
  }

  /** @param {Route} route */
  update(route) {
    this.#route = route;
    this.#desk.leave();
    if (this.#overview) this.#desk.arrived = this.#going = this.#arrive(this.#overview);
  }

  /** @param {Overview} overview */
  async #arrive(overview) {
    const desk = this.#desk;
    this.#travel.abort();
    this.#travel = new AbortController();
    const signal = AbortSignal.any([this.#travel.signal, desk.signal]);
    const waiting = setTimeout(() => signal.aborted || this.#cover(loading()), slow);
    try {
      const place = await inspect(this.#route.params.at ?? desk.address, signal).finally(() => clearTimeout(waiting));
      signal.throwIfAborted();
      desk.pick(null);
      desk.move(place.address);
      desk.settle();
      // What is not in a function has only bytes to show.
      const { view } = this.#route;
      const panel = this.#panel(view === "overview" || place.procedure.value ? view : "hex", overview);
      this.#sidebar.follow(ownerOf(place));
      await panel.show(place);
      if (!signal.aborted && !document.activeElement?.closest("input, select, dialog, [role=tab]")) panel.focus();
    } catch (error) {
      if (signal.aborted) return;
      const failure = failed(error, () => this.update(this.#route));
      // A damaged file may have nothing at its entry point, and still has an overview.
      const panel = this.#route.view === "overview" && this.#panel("overview", overview);
      if (panel instanceof OverviewPanel) panel.showBeside(failure);
      else this.#cover(failure);
    }
  }

  /** @param {HTMLElement} state Takes the place of the panel. */
  #cover(state) {
    fill(this.#stage, this.#shown?.panel.element, h("div", { class: "pane veil" }, state));
  }

  /**
   * Puts a kind of panel on show, unless it is there.
   * @param {string} kind
   * @param {Overview} overview
   */
  #panel(kind, overview) {
    if (this.#shown?.kind !== kind) {
      const Kind = { code: CodePanel, graph: FlowPanel, calls: CallsPanel }[kind] ?? HexPanel;
      this.#shown?.life.abort();
      const life = new AbortController();
      const signal = AbortSignal.any([life.signal, this.#desk.signal]);
      this.#shown = { kind, life, panel: kind === "overview" ? new OverviewPanel(this.#desk, signal, overview) : new Kind(this.#desk, signal) };
    }
    fill(this.#stage, this.#shown.panel.element);
    return this.#shown.panel;
  }

  /** An agent may make many changes in a burst. One refresh runs at a time, and another follows if it is needed. */
  async #refresh() {
    this.#stale = true;
    if (this.#refreshing) return;
    this.#refreshing = true;
    const desk = this.#desk;
    while (this.#stale && !desk.signal.aborted) {
      this.#stale = false;
      await desk.arrived;
      const travel = this.#travel;
      try {
        const place = await inspect(desk.address, desk.signal);
        this.#sidebar.refresh();
        if (travel !== this.#travel) {
          this.#stale = true;
          continue;
        }
        this.#sidebar.follow(ownerOf(place));
        await this.#shown?.panel.refresh(place);
      } catch (error) {
        report(error);
      }
    }
    this.#refreshing = false;
  }

  #bindKeys() {
    const desk = this.#desk;
    /** @param {string} view */
    const switchTo = (view) => desk.arrived.then(() => desk.follow(desk.address, view));
    /** @type {Binding[]} */
    const atCursor = [
      ["x", "List references", () => showReferences(desk)],
      ["n", "Rename", () => rename(desk)],
      ["y", "Set the type or prototype", () => retype(desk)],
      [";", "Comment", () => comment(desk)],
      ["m", "Mark, or remove the mark", () => bookmark(desk)],
    ];
    this.#stage.addEventListener("contextmenu", (event) => {
      if (event.target instanceof Element && event.target.closest(".row") && getSelection()?.isCollapsed !== false) menu(event, atCursor);
    });
    bindKeys("In a graph", [["+ -", "Zoom; so does Ctrl with the wheel"], ["0", "Show it all"], ["1", "Actual size"], ["Shift ←", "Pan; so do dragging and the wheel"]], desk.signal);
    bindKeys("At the cursor", [["← →", "Pick a name in the line"], ["Enter", "Follow it"], ...atCursor], desk.signal);
    bindKeys("Moving", [
      ["g", "Go to an address or a name", () => goTo(desk)],
      ["Escape", "Back", back],
      ["Space", "Graph or code", () => switchTo(this.#route.view === "graph" || this.#route.view === "calls" ? "code" : "graph")],
      ["a", "Assembly or pseudocode", () => (this.#shown?.panel instanceof CodePanel ? this.#shown.panel.switchSides() : switchTo("code"))],
      ["c", "Call graph", () => switchTo("calls")],
      ["h", "Hex", () => switchTo("hex")],
      ["/", "Search the list", () => this.#sidebar.find()],
      ["f", "Search functions", () => this.#sidebar.find("functions")],
      ["s", "Search strings", () => this.#sidebar.find("strings")],
      ["i", "Search imports", () => this.#sidebar.find("imports")],
    ], desk.signal);
  }
}

/**
 * @param {Change[]} changes
 * @param {string} by
 */
function announcement(changes, by) {
  const who = by === "outside" ? "Another process" : "An agent";
  if (changes.length !== 1) return `${who} changed ${changes.length < 200 ? plural(changes.length, "annotation") : "many annotations"}`;
  const [{ kind, address, value, removed }] = changes;
  const what = `the ${kind.replace("_", " ")}${kind === "declaration" ? "" : ` at ${address}`}`;
  return removed ? `${who} removed ${what}` : [`${who} set ${what}: `, h("code", null, visible(value.length > 120 ? `${value.slice(0, 120)}…` : value))];
}
