// Shows the view that the URL names, and the tabs that lead to the others.
import { fill, h } from "../lib/dom.js";
import { identityOf, state } from "../lib/events.js";
import { go, href, route } from "../lib/router.js";
import { failed } from "../lib/states.js";
import { withoutTarget } from "./open.js";

/** @import { Mounted, View } from "../lib/view.js" */

export class Stage {
  element = h("main");
  tabs = h("nav", { "aria-label": "Views" });
  #views;
  #target = identityOf(state.target);
  /** @type {{view: View, mounted: Mounted | void, life: AbortController} | null} */
  #shown = null;

  /** @param {View[]} views */
  constructor(views) {
    this.#views = views;
  }

  get #offered() {
    return this.#views.filter((view) => !view.when || (state.target && view.when(state.target)));
  }

  show() {
    const now = route();
    const view = this.#offered.find(({ id }) => id === now.view);
    const first = this.#offered.find(({ when }) => when);
    if (!view && first) return go(first.id, {}, { replace: true });
    if (view && this.#shown?.mounted && this.#shown.view.mount === view.mount) {
      this.#shown.view = view;
      this.#shown.mounted.update(now);
    } else {
      this.#leave();
      if (view) this.#mount(view);
      else fill(this.element, withoutTarget());
    }
    this.#drawTabs();
    document.title = [state.target?.name, view?.title, "rea"].filter(Boolean).join(" · ");
  }

  /** Starts afresh if another target has been opened. A view that is not of the target stays as it is. */
  followTarget() {
    const changed = this.#target !== identityOf(state.target);
    this.#target = identityOf(state.target);
    if (changed && this.#shown?.view.when) {
      this.#leave();
      go("");
    } else if (this.#shown) this.#drawTabs();
    else this.show();
  }

  /** @param {number} by */
  step(by) {
    const offered = this.#offered;
    const next = offered.at((offered.findIndex((view) => view === this.#shown?.view) + by) % offered.length);
    if (next) go(next.id);
    // A field that took the focus would take the next step's key for text.
    if (document.activeElement?.matches("input, textarea")) this.tabs.querySelectorAll("a").forEach((tab) => tab.ariaCurrent && tab.focus());
  }

  #leave() {
    this.#shown?.life.abort();
    this.#shown = null;
  }

  /** @param {View} view */
  #mount(view) {
    const root = h("div", { class: "pane", "data-view": view.id });
    fill(this.element, root);
    const shown = (this.#shown = { view, life: new AbortController(), mounted: /** @type {Mounted | void} */ (undefined) });
    try {
      shown.mounted = view.mount(root, { ...route(), target: state.target, signal: shown.life.signal });
    } catch (error) {
      fill(root, failed(error));
      reportError(error);
    }
  }

  #drawTabs() {
    const focused = this.tabs.contains(document.activeElement) && document.activeElement?.getAttribute("href");
    /** @param {View} view */
    const tab = (view) => h("a", { href: href(view.id), "aria-current": view === this.#shown?.view ? "page" : null }, view.title);
    const groups = ["target", "work", "host"].map((group) => this.#offered.filter((view) => view.group === group));
    fill(this.tabs, groups.map((views) => views.length > 0 && h("div", null, views.map(tab))));
    for (const link of this.tabs.querySelectorAll("a")) if (link.getAttribute("href") === focused) link.focus();
  }
}
