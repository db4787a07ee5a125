// The helpers that run in a page, in an isolated world that the page's own scripts cannot see or change.

/**
 * Every tree that a selector can reach: a document, its open shadow roots, and its frames of the same origin.
 * @param {Document | ShadowRoot} root
 * @returns {Generator<Document | ShadowRoot>}
 */
function* trees(root) {
  yield root;
  for (const element of root.querySelectorAll("*")) {
    const inner = element.shadowRoot ?? /** @type {HTMLIFrameElement} */ (element).contentDocument;
    if (inner) yield* trees(inner);
  }
}

/** @param {Element} element */
function isVisible(element) {
  const box = element.getBoundingClientRect();
  return box.width > 0 && box.height > 0 && getComputedStyle(element).visibility === "visible";
}

/** @param {string | null} text */
const squeeze = (text) => (text ?? "").replace(/\s+/g, " ").trim();

/**
 * @param {Document | ShadowRoot} root
 * @param {string} kind
 * @param {string} value
 * @returns {Element[]}
 */
function matches(root, kind, value) {
  if (kind === "css") return [...root.querySelectorAll(value)];
  if (kind === "test_id") return [...root.querySelectorAll("[data-testid]")].filter((e) => e.getAttribute("data-testid") === value);
  const says = (/** @type {Element} */ e) => squeeze(e.textContent) === value;
  return [...root.querySelectorAll(":not(script,style,title,head,html)")].filter((e) => says(e) && ![...e.children].some(says));
}

/** @param {number} ms */
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

const helpers = {
  /**
   * The first visible match, or else the first match.
   * @param {string} kind
   * @param {string} value
   */
  find(kind, value) {
    const found = [...trees(document)].flatMap((root) => matches(root, kind, value));
    return found.find(isVisible) ?? found[0] ?? null;
  },

  root: () => document,

  /** @this {Element} */
  visible() {
    return isVisible(this);
  },

  /**
   * Brings the element into view, and says why a user could not act on it, or "".
   * @this {Element}
   * @param {boolean} byPointer
   */
  obstacle(byPointer) {
    if (!isVisible(this)) return "is not visible";
    if (this.matches(":disabled")) return "is disabled";
    /** @type {Element & {scrollIntoViewIfNeeded(centre: boolean): void}} */ (this).scrollIntoViewIfNeeded(true);
    if (!byPointer) return "";
    const box = [...this.getClientRects()][0];
    const top = /** @type {Document} */ (this.getRootNode()).elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
    return top && (this.contains(top) || top.closest("label")?.control === this) ? "" : "is covered by another element";
  },

  /** @this {HTMLElement} */
  focus() {
    this.focus();
    return "";
  },

  /**
   * Selects the text to replace, and returns "type". A control that takes no typing is set here.
   * @this {HTMLInputElement}
   * @param {string} value
   */
  beginFill(value) {
    this.focus();
    if (this.isContentEditable) {
      this.ownerDocument.getSelection()?.selectAllChildren(this);
      return "type";
    }
    if (this.matches("input") && /^(date|time|month|week|color|range)/.test(this.type) && !this.readOnly) {
      this.value = value;
      helpers.announce.call(this);
      return this.value === value.toLowerCase() || this.value === value ? "" : "does not take this value";
    }
    if (!this.matches(":read-write")) return "is not editable";
    this.select();
    return "type";
  },

  /** @this {Element} */
  announce() {
    for (const name of ["input", "change"]) this.dispatchEvent(new Event(name, { bubbles: true, composed: true }));
  },

  /**
   * @this {HTMLSelectElement}
   * @param {string} value an option's value or label
   */
  choose(value) {
    const options = [...(this.options ?? [])];
    const option = options.find((o) => o.value === value) ?? options.find((o) => squeeze(o.label) === value);
    if (!option) return "has no such option";
    this.selectedIndex = option.index;
    helpers.announce.call(this);
    return "";
  },

  /** @this {HTMLInputElement} */
  checked() {
    const control = /** @type {HTMLInputElement} */ (/** @type {HTMLLabelElement} */ (/** @type {Element} */ (this)).control ?? this);
    return control.checked ?? this.getAttribute("aria-checked") === "true";
  },

  state: () => document.readyState,

  hasWebMCP: () => "modelContext" in navigator || "modelContext" in document,

  /**
   * Watches for ms, and says what is still going on, or "". The timer runs in the page's own
   * queue, so on a slow machine the page's shorter timers still come first.
   * @param {number} ms
   */
  async unrest(ms) {
    let changed = false;
    const observer = new MutationObserver(() => (changed = true));
    const roots = [...trees(document)];
    for (const root of roots) observer.observe(root, { subtree: true, childList: true, attributes: true, characterData: true });
    await pause(ms);
    observer.disconnect();
    if (changed) return "the DOM keeps changing";
    if (document.readyState !== "complete" || document.fonts.status !== "loaded") return "the page is still loading";
    const moving = (/** @type {Animation} */ a) => a.playState === "running" && a.effect?.getComputedTiming().endTime !== Infinity;
    return roots.some((root) => root.getAnimations().some(moving)) ? "an animation is running" : "";
  },

  /**
   * Hides the blinking caret and holds endless animations at their start, so that two screenshots can be equal.
   * @returns {() => void} what undoes it
   */
  freeze() {
    const held = [...trees(document)].flatMap((root) => root.getAnimations())
      .filter((a) => a.playState === "running" && a.effect?.getComputedTiming().endTime === Infinity);
    for (const animation of held) {
      animation.pause();
      animation.currentTime = 0;
    }
    const carets = [...trees(document)].map((root) => root.activeElement?.animate({ caretColor: ["transparent", "transparent"] }, { fill: "forwards" }));
    return () => {
      for (const animation of held) animation.play();
      for (const caret of carets) caret?.cancel();
    };
  },

  /** @this {() => void} */
  thaw() {
    this();
  },

  /** @param {number} budget the most characters to return */
  async storage(budget) {
    let cut = false;
    const read = (/** @type {Storage} */ store) =>
      Array.from({ length: store.length }, (_, i) => store.key(i) ?? "").sort().flatMap((name) => {
        const value = store.getItem(name) ?? "";
        const fits = name.length + value.length <= budget;
        if (fits) budget -= name.length + value.length + 32;
        cut ||= !fits;
        return fits ? [{ name, value }] : [];
      });
    if (origin === "null" && location.protocol !== "file:") return { storage: {}, cut };
    const storage = {
      local_storage: read(localStorage),
      session_storage: read(sessionStorage),
      indexeddb_names: (await indexedDB.databases()).map((d) => d.name).sort(),
      cache_names: (await globalThis.caches?.keys().catch(() => []))?.sort() ?? [],
    };
    return { storage, cut };
  },

  /**
   * @param {"localStorage" | "sessionStorage"} area
   * @param {string} name
   * @param {string} value
   */
  store(area, name, value) {
    globalThis[area].setItem(name, value);
  },

  /**
   * Reads a URL as the page may. A redirect is refused, since it could lead to any origin.
   * @param {string} url
   * @param {number} limit the most bytes
   */
  async download(url, limit) {
    const response = await fetch(url, { redirect: "error", signal: AbortSignal.timeout(15000) });
    if (!response.ok || !response.body) throw new Error(`status ${response.status}`);
    let text = "";
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let part = await reader.read(); !part.done; part = await reader.read()) {
      text += part.value;
      if (text.length > limit) {
        await reader.cancel();
        throw new Error(`over ${limit} bytes`);
      }
    }
    return text;
  },
};
