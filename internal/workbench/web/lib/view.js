// What a view is to the shell. views/index.js lists them.

/** @import { Target } from "./events.js" */
/** @import { Params, Route } from "./router.js" */

/**
 * @typedef {object} View
 * @property {string} id Its name in the URL.
 * @property {string} title
 * @property {"target" | "work" | "host"} group Which run of tabs it is in.
 * @property {(target: Target) => boolean} [when] Makes it a view of the open target. A target opens on the first that suits it.
 * @property {(root: HTMLElement, context: Context) => Mounted | void} mount Draws it into root, which is an empty pane.
 */

/**
 * @typedef {object} Context
 * @property {string} view
 * @property {Params} params
 * @property {Target | null} target
 * @property {AbortSignal} signal Aborts when the view is left.
 */

/**
 * A view that returns this is told of a new route, and is not mounted again. So are views that share one mount function.
 * @typedef {{update(route: Route): void}} Mounted
 */

export {};
