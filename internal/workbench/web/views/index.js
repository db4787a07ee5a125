// Every view, in the order of its tab.

/** @type {import("../lib/view.js").View[]} */
export const views = [];

/**
 * What runs for as long as the page, with no tab of its own. Each is called once, before the first event.
 * @type {(() => void)[]}
 */
export const services = [];
