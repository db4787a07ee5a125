// The place on the page is the URL's fragment, #/view?name=value, so the browser's history and links work.

/** @typedef {Record<string, string | undefined>} Params */
/** @typedef {{view: string, params: Params}} Route */

/** @returns {Route} */
export function route() {
  const [, view = "", query = ""] = /^#\/([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  return { view, params: Object.fromEntries(new URLSearchParams(query)) };
}

/**
 * @param {string} view
 * @param {Params} [params]
 */
export function href(view, params = {}) {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(params)) if (value) query.set(name, value);
  return `#/${view}${query.size ? `?${query}` : ""}`;
}

/** @type {() => void} */
let changed = () => {};

/**
 * Goes to a place.
 * @param {string} view
 * @param {Params} [params]
 * @param {{replace?: boolean}} [options] With replace, Back skips the place that is left.
 */
export function go(view, params, { replace } = {}) {
  const to = href(view, params);
  if (replace || to === location.hash) history.replaceState(history.state, "", to);
  else history.pushState(null, "", to);
  changed();
}

/**
 * Records where the view has moved by itself, so that Back and Reload return there. The view is not told.
 * @param {Params} params
 */
export function note(params) {
  const now = route();
  history.replaceState(history.state, "", href(now.view, { ...now.params, ...params }));
}

/** Goes back, but never out of the page. */
export function back() {
  if (history.state !== "first") history.back();
}

/** @param {() => void} listener Called whenever the place changes. */
export function startRouter(listener) {
  const [arrival] = performance.getEntriesByType("navigation");
  if (arrival instanceof PerformanceNavigationTiming && arrival.type === "navigate") history.replaceState("first", "");
  changed = listener;
  addEventListener("popstate", listener);
}
