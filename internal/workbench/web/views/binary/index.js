// The views of a native binary. They share one frame, which stays as the person moves between them.
import { Frame } from "./frame.js";

/** @import { View } from "../../lib/view.js" */

/** @type {View["mount"]} */
const mount = (root, context) => new Frame(root, context);

/** @type {View[]} */
export const binaryViews = Object.entries({ overview: "Overview", code: "Code", graph: "Graph", calls: "Calls", hex: "Hex" }).map(([id, title]) => ({
  id, title, mount, group: "target", when: (target) => target.native,
}));
