// A table for up to some hundreds of rows. For more, there is VirtualList.
import { fill, h, setAttribute } from "./dom.js";
import { button } from "./widgets.js";

/** @import { Child } from "./dom.js" */

/**
 * @template T
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: T) => Child} cell
 * @property {string} [class] Such as mono, number, muted or wrap.
 * @property {(row: T) => string | number | bigint} [sort] What to order by, when its title is clicked.
 */

/**
 * @template T
 * @param {{label: string, columns: Column<T>[], rows: readonly T[], onOpen?: (row: T) => unknown, current?: (row: T) => boolean}} options
 */
export function table({ label, columns, rows, onOpen, current }) {
  const lines = rows.map((row, index) => ({ row, element: line(row, index) }));
  const body = h("tbody", null, lines.map(({ element }) => element));
  const headers = columns.map((column, i) =>
    h("th", { scope: "col", class: column.class?.includes("number") && "number" }, column.sort ? button(column.title, () => order(i)) : column.title));

  /**
   * @param {T} row
   * @param {number} index
   */
  function line(row, index) {
    const element = h("tr", { "aria-current": current?.(row) || null }, columns.map((column) => h("td", { class: column.class }, column.cell(row))));
    if (!onOpen) return element;
    element.tabIndex = index ? -1 : 0;
    const open = () => {
      for (const other of body.children) setAttribute(other, "aria-current", other === element || null);
      onOpen(row);
    };
    element.addEventListener("click", (event) => event.target instanceof Element && !event.target.closest("a, button, input, select") && open());
    element.addEventListener("keydown", (event) => {
      if (event.target !== element) return;
      const next = { ArrowUp: element.previousElementSibling, ArrowDown: element.nextElementSibling }[event.key];
      if (next instanceof HTMLElement) next.focus();
      else if (event.key === "Enter") open();
      else return;
      event.preventDefault();
    });
    return element;
  }

  /** @param {number} by */
  function order(by) {
    const key = columns[by].sort;
    if (!key) return;
    const sign = headers[by].ariaSort === "ascending" ? -1 : 1;
    headers.forEach((header, i) => setAttribute(header, "aria-sort", i !== by ? null : sign > 0 ? "ascending" : "descending"));
    lines.sort((a, b) => sign * (Number(key(a.row) > key(b.row)) - Number(key(a.row) < key(b.row))));
    fill(body, lines.map(({ element }) => element));
  }

  return h("table", { "aria-label": label }, h("thead", null, h("tr", null, headers)), body);
}
