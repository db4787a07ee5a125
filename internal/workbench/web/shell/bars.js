// The bars above and below every view.
import { fill, h, svg } from "../lib/dom.js";
import { on, state } from "../lib/events.js";
import { plural, visible } from "../lib/format.js";
import { showKeys } from "../lib/keys.js";
import { button } from "../lib/widgets.js";
import { askForTarget } from "./open.js";
import { switchTheme } from "./theme.js";

/** @param {() => void} draw Runs now, and whenever the target may have changed. */
function withState(draw) {
  on("state", draw);
  on("target", draw);
  draw();
}

/** @param {HTMLElement} tabs */
export function topBar(tabs) {
  const target = button("", askForTarget, { class: "quiet target clip" });
  withState(() => {
    fill(target, visible(state.target?.name ?? "Open…"));
    target.title = "Open a file (o)";
  });
  const halfMoon = svg("svg", { width: 14, height: 14, viewBox: "0 0 14 14", "aria-hidden": true, display: "block" },
    svg("circle", { cx: 7, cy: 7, r: 6, fill: "none", stroke: "currentColor" }),
    svg("path", { d: "M7 1a6 6 0 0 1 0 12z", fill: "currentColor" }));
  return h("header", { class: "topbar" },
    h("span", { class: "brand", title: state.version }, "rea"),
    target,
    tabs,
    button(halfMoon, switchTheme, { class: "quiet muted", "aria-label": "Light or dark", title: "Light or dark (t)" }),
    button("Keys", showKeys, { class: "quiet muted", title: "Keys (?)" }));
}

// Work that is over at once is not mentioned.
const progressShowsAfter = 200;
const progressLasts = 1000;

export function statusBar() {
  const [target, cursor, progress, evidence] = ["clip", "mono", "grow clip", ""].map((name) => h("span", { class: name }));
  const connection = h("span", { class: "connection", role: "status" }, "Connected");
  const draw = () => {
    const open = state.target;
    fill(target, open && [visible(open.path), open.format, open.architecture].filter(Boolean).join("  ·  "));
    fill(cursor, open?.native && state.cursor);
    fill(evidence, plural(state.evidence, "Evidence record"));
  };
  withState(draw);
  on("cursor", draw);
  on("evidence", draw);
  let [fading, began] = [0, 0];
  on("progress", ({ message }) => {
    began ||= performance.now();
    if (performance.now() - began > progressShowsAfter) fill(progress, message);
    clearTimeout(fading);
    fading = setTimeout(() => {
      began = 0;
      fill(progress);
    }, progressLasts);
  });
  on("connection", ({ live }) => {
    connection.classList.toggle("lost", !live);
    fill(connection, live ? "Connected" : "Disconnected: is rea ui still running?");
  });
  return h("footer", { class: "statusbar" }, target, cursor, progress, evidence, connection);
}
