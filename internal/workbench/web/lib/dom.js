// Builds elements. A string always becomes a text node: nothing on this page parses markup.

/** @typedef {Node | string | number | false | null | undefined | Children} Child */
/** @typedef {{readonly [index: number]: Child, readonly length: number, flat: unknown}} Children An array, in a form that may refer to itself. */
/** @typedef {{[K in keyof HTMLElementEventMap]?: (event: HTMLElementEventMap[K]) => unknown}} Listeners */
/**
 * Attributes, with listeners under `on` and CSS properties under `style`. One that is false or null is left out, except
 * that an ARIA attribute keeps its "false".
 * @typedef {{on?: Listeners, style?: Record<string, string | number>, [attribute: string]: unknown}} Props
 */

/**
 * Makes an HTML element.
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Props | null} [props]
 * @param {...Child} children
 */
export function h(tag, props, ...children) {
  return build(document.createElement(tag), props, children);
}

/**
 * Makes an SVG element.
 * @template {keyof SVGElementTagNameMap} K
 * @param {K} tag
 * @param {Props | null} [props]
 * @param {...Child} children
 */
export function svg(tag, props, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), props, children);
}

/**
 * @template {HTMLElement | SVGElement} E
 * @param {E} element
 * @param {Props | null | undefined} props
 * @param {Child[]} children
 */
function build(element, props, children) {
  const { on, style, ...attributes } = props ?? {};
  for (const [name, value] of Object.entries(attributes)) setAttribute(element, name, value);
  for (const [name, value] of Object.entries(style ?? {})) element.style.setProperty(name, String(value));
  for (const [type, listener] of Object.entries(on ?? {})) element.addEventListener(type, /** @type {EventListener} */ (listener));
  for (const node of nodesOf(children)) element.append(node);
  return element;
}

/**
 * Sets or removes an attribute, by the rules of Props.
 * @param {Element} element
 * @param {string} name
 * @param {unknown} value
 */
export function setAttribute(element, name, value) {
  const aria = name.startsWith("aria-");
  if (value === null || value === undefined || (value === false && !aria)) element.removeAttribute(name);
  else element.setAttribute(name, value === true && !aria ? "" : String(value));
}

/**
 * @param {Child} child
 * @param {Node[]} [nodes]
 */
function nodesOf(child, nodes = []) {
  if (Array.isArray(child)) for (const each of child) nodesOf(each, nodes);
  else if (child instanceof Node) nodes.push(child);
  else if (child || child === 0) nodes.push(new Text(String(child)));
  return nodes;
}

/**
 * Replaces an element's children. One that is already in its place is left there, with its focus and scroll position.
 * @param {Element} parent
 * @param {...Child} children
 */
export function fill(parent, ...children) {
  const nodes = new Set(nodesOf(children));
  for (const old of [...parent.childNodes]) if (!nodes.has(old)) old.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

let lastId = 0;

/** Returns an id that no other element has. */
export const uniqueId = () => `e${++lastId}`;
