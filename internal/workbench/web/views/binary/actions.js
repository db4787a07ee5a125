// What the person can do at the cursor: go, list references, rename, retype, comment and mark.
import { ApiError, call } from "../../lib/api.js";
import { ask, dialog } from "../../lib/dialog.js";
import { fill, h } from "../../lib/dom.js";
import { visible } from "../../lib/format.js";
import { VirtualList } from "../../lib/list.js";
import { empty, explain, load } from "../../lib/states.js";
import { toast } from "../../lib/widgets.js";
import { bare } from "./addresses.js";
import { inspect, ownerOf } from "./desk.js";
import { referencesTo } from "./references.js";
import { isVariable } from "./words.js";

/** @import { Desk } from "./desk.js" */
/** @import { Address, Page, Prototype } from "./results.js" */

/**
 * What the picked word names, or else what the cursor is in.
 * @param {Desk} desk
 */
async function subjectOf(desk) {
  await desk.arrived;
  const target = desk.word?.target;
  const place = await inspect(target ?? desk.address);
  return target ? { address: target, name: place.name.value ?? target } : ownerOf(place);
}

/**
 * A dialog that lasts no longer than the binary's views, and stops its own calls when it closes.
 * @param {Desk} desk
 * @param {HTMLDialogElement} element
 */
function own(desk, element) {
  const open = new AbortController();
  desk.signal.addEventListener("abort", () => element.close(), { signal: open.signal });
  element.addEventListener("close", () => open.abort());
  return open.signal;
}

/** @param {Desk} desk */
export function goTo(desk) {
  const input = h("input", { class: "mono", "aria-label": "Address or name", placeholder: "An address or a name", spellcheck: "false", autocomplete: "off" });
  const problem = h("p", { class: "problem", role: "alert" });
  const results = h("div", { class: "pane results" });
  /** @type {VirtualList<{address: Address, value: string}>} */
  const list = new VirtualList({
    label: "Functions that match", onOpen: ({ address }) => leave(address),
    render: ({ address, value }) => [h("span", { class: "mono muted" }, bare(address)), h("span", { class: "mono clip" }, visible(value))],
  });
  const element = dialog({ title: "Go to", body: [input, problem, results] });
  const signal = own(desk, element);
  let suggested = Promise.resolve(false);

  /** @param {Address} address */
  function leave(address) {
    element.close();
    desk.follow(address);
  }
  function suggest() {
    const pattern = input.value.trim();
    fill(problem);
    list.select(-1);
    suggested = load(results, async (signal) => {
      /** @type {Page<{address: Address, value: string}>} */
      const { items } = pattern ? await call("search_procedures", { pattern, limit: 200 }, { signal, retain: false }) : { items: [], total: 0 };
      list.setSource(items);
      return items.length ? list.element : empty(pattern ? "No function's name matches" : "", "Enter goes to an address, or to the name of a function, an import or a variable.");
    }, { signal, quiet: true });
  }
  async function enter() {
    const text = input.value.trim();
    try {
      leave(list.item?.address ?? (await resolve(text, signal)));
    } catch (error) {
      const first = error instanceof ApiError && (await suggested) && list.source.at(0);
      if (first) leave(first.address);
      else fill(problem, explain(error));
    }
  }
  input.addEventListener("input", suggest);
  input.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && !event.isComposing && input.value.trim()) enter();
    else if (/^(Arrow|Page)(Up|Down)$/.test(event.key)) list.handleKey(event);
  });
  suggest();
}

/**
 * A name comes first. Failing that, digits are hexadecimal, with or without 0x, as other tools print addresses.
 * @param {string} text
 * @param {AbortSignal} signal
 */
async function resolve(text, signal) {
  const digits = /^([0-9a-f`]+)h?$/i.exec(text)?.[1].replaceAll("`", "");
  const numeric = digits && /^\d/.test(text);
  const place = await inspect(numeric ? `0x${digits}` : text, signal).catch((error) => (digits && !numeric ? inspect(`0x${digits}`, signal) : Promise.reject(error)));
  return place.address;
}

/** @param {Desk} desk */
export async function showReferences(desk) {
  const { address, name } = await subjectOf(desk);
  const results = h("div", { class: "pane results" });
  const element = dialog({ title: `References to ${visible(name)}`, body: results });
  await load(results, async (signal) => {
    const { list, element: content } = await referencesTo(address, (ref) => (element.close(), desk.follow(ref.address)), { signal, retain: true });
    if (list.source.length) list.select(0);
    return content;
  }, { signal: own(desk, element), message: "Analysing…" });
  results.querySelector("div")?.focus();
}

/** @param {Desk} desk */
export async function rename(desk) {
  await desk.arrived;
  const { word, address: procedure } = desk;
  const hint = "An empty name restores the original.";
  if (word && isVariable(word)) {
    const submit = (/** @type {string} */ text) => call("annotate_native_function", { procedure, variables: [{ name: word.text, new_name: text.trim() }] });
    return own(desk, ask({ title: `Rename ${visible(word.text)}`, label: "Name", value: word.text, action: "Rename", hint, submit }));
  }
  const { address, name } = await subjectOf(desk);
  const submit = async (/** @type {string} */ text) => text !== name && call("set_address_name", { address, name: text.trim() });
  return own(desk, ask({ title: `Rename ${visible(name)}`, label: `Name of ${address}`, value: name === address ? "" : name, action: "Rename", hint, submit }));
}

/** @param {Desk} desk */
export async function retype(desk) {
  await desk.arrived;
  const { word } = desk;
  const procedure = (word?.kind === "function" && word.target) || desk.address;
  /** @type {Prototype & {name: string}} */
  const info = await call("procedure_info", { procedure }, { retain: false });
  const variable = isVariable(word) && [...info.parameters, ...info.locals].find(({ name }) => name === word?.text);
  own(desk, ask({
    title: `${variable ? "Type" : "Prototype"} of ${visible((variable || info).name)}`, label: "In C", hint: "An empty one restores the decompiler's choice.",
    value: variable ? variable.type : (info.signature ?? ""),
    submit: (text) => call("annotate_native_function", variable ? { procedure, variables: [{ name: variable.name, type: text }] } : { procedure, prototype: text }),
  }));
}

/** @param {Desk} desk */
export async function comment(desk) {
  await desk.arrived;
  const { address, comment: { value: above }, inline_comment: { value: beside } } = await inspect(desk.address);
  own(desk, ask({
    title: `Comment at ${address}`, label: "Comment", value: above ?? beside ?? "", multiline: true, hint: "Shift+Enter starts a new line.",
    submit: (text) => call(beside && !above ? "set_inline_comment" : "set_comment", { address, comment: text.trim() }),
  }));
}

/** @param {Desk} desk */
export async function bookmark(desk) {
  await desk.arrived;
  const place = await inspect(desk.address);
  const { address } = place;
  const marked = place.bookmarks.value.length > 0;
  await (marked ? call("unset_bookmark", { address }) : call("set_bookmark", { address, name: ownerOf(place).name }));
  toast(marked ? `Removed the mark at ${address}` : `Marked ${address}`);
}
