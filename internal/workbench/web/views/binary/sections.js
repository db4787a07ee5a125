// The binary's sections, as a band that shows where the cursor is, and as a table.
import { h } from "../../lib/dom.js";
import { size, visible } from "../../lib/format.js";
import { table } from "../../lib/table.js";
import { button } from "../../lib/widgets.js";
import { hex, holds } from "./addresses.js";
import { link } from "./links.js";

/** @import { Desk } from "./desk.js" */
/** @import { Area, Segment } from "./results.js" */

const mostAreas = 200;

/**
 * Returns the sections, and the segments that have none. When they are too many to draw, it returns only segments.
 * @param {Segment[]} segments
 * @returns {Area[]}
 */
function areasOf(segments) {
  const fine = segments.flatMap((segment) => (segment.sections.length ? segment.sections : [segment]));
  return (fine.length > mostAreas ? segments.slice(0, mostAreas) : fine).filter((area) => area.length > 0);
}

/** @param {Area} area */
const colour = (area) => (area.executable ? "area-code" : area.writable ? "area-writable" : "area-constant");

/** @param {Desk} desk */
export function sectionMap(desk) {
  const areas = areasOf(desk.segments);
  const needle = h("span", { class: "needle" });
  const buttons = areas.map((area) => {
    const label = `${visible(area.name)}, ${area.start} to ${area.end}, ${area.permissions}, ${size(area.length)}`;
    /** @param {MouseEvent} event */
    const click = (event) => {
      const box = element.getBoundingClientRect();
      // In a narrow section the start is what is meant.
      const part = box.width > 60 && event.detail ? Math.min(0.999, Math.max(0, (event.x - box.x) / box.width)) : 0;
      desk.follow(hex(BigInt(area.start) + 16n * BigInt(Math.floor((area.length * part) / 16))));
    };
    // Widths go by the square root of the size, so that small sections can be seen beside large ones.
    /** @type {HTMLElement} */
    const element = button(h("span", { class: "clip" }, visible(area.name)), click, { class: colour(area), tabindex: -1, title: label, "aria-label": label, style: { "--share": Math.sqrt(area.length) } });
    return element;
  });
  const place = () => {
    const index = areas.findIndex((area) => holds(area, desk.address));
    if (index < 0) return needle.remove();
    needle.style.setProperty("--at", `${(100 * Number(BigInt(desk.address) - BigInt(areas[index].start))) / areas[index].length}%`);
    buttons[index].append(needle);
  };
  desk.addEventListener("move", place);
  return h("div", { class: "section-map", role: "group", "aria-label": "Map of the sections" }, buttons);
}

/** @param {Segment[]} segments */
export function sectionTable(segments) {
  const rows = areasOf(segments);
  const largest = Math.max(...rows.map((area) => area.length));
  return table({
    label: "Sections", rows,
    columns: [
      { title: "Name", class: "name", cell: (area) => link(area.start, area.name || "(no name)"), sort: (area) => area.name },
      { title: "Start", class: "mono number", cell: (area) => area.start, sort: (area) => BigInt(area.start) },
      { title: "Access", class: "mono muted", cell: (area) => area.permissions },
      { title: "Size", class: "number", cell: (area) => size(area.length), sort: (area) => area.length },
      { title: "", class: "bar", cell: (area) => h("span", { class: `share ${colour(area)}`, style: { "--share": `${(100 * area.length) / largest}%` } }) },
    ],
  });
}
