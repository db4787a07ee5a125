// A .NET assembly: what it is, its types and their members, and each method's IL.
import { call, invoke } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, plural, size, visible } from "../lib/format.js";
import { VirtualList } from "../lib/list.js";
import { PagedSource } from "../lib/paged.js";
import { go, href } from "../lib/router.js";
import { empty, load } from "../lib/states.js";
import { table } from "../lib/table.js";
import { badge, facts, limitations, section, split } from "../lib/widgets.js";
import { listing } from "./common/listing.js";
import { choice, clipped, evidenceLink, searchField } from "./common/parts.js";
import { highlight } from "./common/syntax.js";

/** @import { Evidence } from "../lib/api.js" */
/** @import { Params, Route } from "../lib/router.js" */
/** @import { Context } from "../lib/view.js" */

/** @typedef {{name: string, version: string}} Identity */
/** @typedef {{token: string, kind: string, name: string, declaring_type?: string, signature: string, attributes?: string[], value?: string, uses?: string[]}} Member */
/** @typedef {{token: string, name: string, assembly?: string, at?: string}} Use */
/** @template T @typedef {{items: T[], total: number}} Page */
/** @typedef {{name: string, locals: string[], exception_handlers: string[], il: Page<string>, callers: Page<Use>, callees: Page<Use>, state_machine?: Use}} Method */
/** @typedef {{kind: string, token: string, name: string, library?: string, entry_point?: string}} Boundary */
/**
 * @typedef {object} Assembly
 * @property {string} kind
 * @property {Identity | null} [identity]
 * @property {string | {name: string} | null} [target_framework]
 * @property {string} [runtime_version]
 * @property {string} [platform]
 * @property {Use | null} [entry_point]
 * @property {Record<string, number>} [counts]
 * @property {Identity[]} [references]
 * @property {{name: string, size?: number}[]} [resources]
 * @property {string[]} [attributes]
 * @property {string[]} [obfuscation_signs]
 */

const limit = 100_000;

/**
 * @param {HTMLElement} root
 * @param {Context} context
 */
export function mountManaged(root, { target, params, signal }) {
  const path = target?.path ?? "";
  const found = h("div", { class: "pane" });
  const detail = h("div", { class: "pane" });
  const search = searchField("Search", find);
  const by = choice("Search by", [["pattern", "Name"], ["uses", "String or call"]], "pattern", find);

  function find() {
    const text = search.value.trim();
    const query = text ? { [by.value]: text } : { kind: "type" };
    load(found, async (signal) => {
      /** @type {PagedSource<Member>} */
      const source = await PagedSource.open((offset, limit) => call("inspect_managed_members", { path, ...query, offset, limit }, { signal, retain: false }));
      if (!source.length) return empty("Nothing matches");
      const list = new VirtualList({
        label: "Types and members", source, onSelect: (member) => go("managed", routeTo(member)),
        render(member) {
          const cut = member.kind === "type" ? member.name.lastIndexOf(".", member.name.search(/[<\/]|$/)) : -1;
          const parameters = member.kind === "method" ? member.signature.slice(member.signature.indexOf("(")) : "";
          return [clipped(member.name.slice(cut + 1), "name"), clipped(`${member.declaring_type ?? member.name.slice(0, Math.max(0, cut))} ${parameters}`, "muted small grow"), text && badge(member.kind)];
        },
      });
      return [list.element, h("div", { class: "toolbar muted" }, plural(source.length, text ? "match" : "type", text ? "matches" : "types"))];
    }, { signal });
  }
  /** @param {Params} params */
  const show = ({ method, type }) =>
    load(detail, (signal) => (method ? methodPage(path, method, signal) : type ? typePage(path, type, signal) : assemblyPage(path, signal)), { signal });
  root.append(split("managed", 28, [h("div", { class: "toolbar" }, search, by), found], detail));
  find();
  show(params);
  return { update: (/** @type {Route} */ route) => void show(route.params) };
}

/** @param {Member} member */
const routeTo = (member) => (member.kind === "method" ? { method: member.token } : { type: member.declaring_type ?? member.name });

/** @param {Use} use */
const methodLink = ({ token, name }) => (token.startsWith("0x06") ? h("a", { href: href("managed", { method: token }) }, visible(name)) : visible(name));

/** @param {Member} method */
function signatureOf({ token, name, signature }) {
  const at = Math.max(signature.indexOf(` ${name}(`), signature.indexOf(` ${name}<`)) + 1;
  if (!at) return methodLink({ token, name: signature });
  return [h("span", { class: "muted" }, visible(signature.slice(0, at))), methodLink({ token, name }), visible(signature.slice(at + name.length))];
}

/**
 * @param {string} title
 * @param {import("../lib/dom.js").Child[] | undefined} items
 */
const plainList = (title, items) => !!items?.length && section(title, h("div", null, items.map((item) => h("div", { class: "mono wrap" }, item))));

/**
 * @param {string} path
 * @param {AbortSignal} signal
 */
async function assemblyPage(path, signal) {
  /** @type {Evidence<Assembly>} */
  const reply = await invoke("inspect_managed_artifact", { path, limit: 500 }, { signal });
  /** @type {Page<Boundary>} */
  const boundaries = await call("inspect_managed_native_boundaries", { path, limit: 300 }, { signal, retain: false });
  const a = reply.normalized_result;
  return [limitations(reply.limitations), h("div", { class: "page" },
    h("h1", null, visible(a.identity?.name ?? "Assembly")),
    facts([
      ["Version", a.identity?.version],
      ["Kind", [a.kind, a.platform && `, for ${a.platform} CPU`]],
      ["Framework", visible((typeof a.target_framework === "string" ? a.target_framework : a.target_framework?.name) ?? a.runtime_version ?? "")],
      ["Entry point", a.entry_point && methodLink(a.entry_point)],
      ["Holds", a.counts && [plural(a.counts.types, "type"), plural(a.counts.methods, "method"), plural(a.counts.fields, "field")].join(", ")],
      ["Evidence", evidenceLink(reply.evidence_id)],
    ]),
    plainList("Signs of obfuscation", a.obfuscation_signs?.map(visible)),
    plainList("References", a.references?.map(({ name, version }) => [visible(name), h("span", { class: "muted" }, ` ${version}`)])),
    boundaries.total > 0 && section(`Native boundaries${boundaries.total > boundaries.items.length ? `: ${boundaries.items.length} of ${count(boundaries.total)}` : ""}`, table({
      label: "Native boundaries", rows: boundaries.items,
      columns: [
        { title: "Method", class: "mono wrap", cell: methodLink },
        { title: "Kind", class: "muted", cell: (row) => row.kind },
        { title: "Native", class: "mono wrap", cell: (row) => visible([row.library, row.entry_point].filter(Boolean).join("!")) },
      ],
    })),
    plainList("Resources", a.resources?.map((resource) => [visible(resource.name), h("span", { class: "muted" }, resource.size !== undefined && ` ${size(resource.size)}`)])),
    plainList("Attributes", a.attributes?.map(visible)))];
}

/**
 * @param {string} path
 * @param {string} name
 * @param {AbortSignal} signal
 */
async function typePage(path, name, signal) {
  /** @type {Evidence<Page<Member>>} */
  const reply = await invoke("inspect_managed_members", { path, pattern: name, case_sensitive: true, limit }, { signal, retain: false });
  const { items } = reply.normalized_result;
  const type = items.find((member) => member.kind === "type" && member.name === name);
  if (!type) return empty(`The assembly has no type ${visible(name)}`, "Choose one from the list.");
  /** @param {Member} member */
  const line = (member) => [
    member.attributes?.map((attribute) => h("div", { class: "muted" }, `[${visible(attribute)}]`)),
    member.kind === "method" ? signatureOf(member) : visible(member.signature),
    member.value !== undefined && h("span", { class: "syntax-string" }, ` = ${visible(member.value)}`),
  ];
  const kinds = { field: "Fields", property: "Properties", event: "Events", method: "Methods" };
  return [limitations(reply.limitations), h("div", { class: "page" },
    h("div", { class: "stack" }, h("h1", null, visible(name)), h("div", { class: "mono wrap" }, line(type))),
    Object.entries(kinds).map(([kind, title]) => plainList(title, items.filter((member) => member.kind === kind && member.declaring_type === name).map(line))))];
}

/**
 * @param {string} path
 * @param {string} token
 * @param {AbortSignal} signal
 */
async function methodPage(path, token, signal) {
  /** @type {Evidence<Page<Member> & {method: Method}>} */
  const reply = await invoke("inspect_managed_members", { path, method: token, limit }, { signal });
  const { items: [member], method } = reply.normalized_result;
  const code = [...method.locals.map((local) => `// local ${local}`), ...method.il.items, ...method.exception_handlers.map((handler) => `// ${handler}`)];
  /**
   * @param {string} title
   * @param {Page<Use>} uses
   */
  const uses = (title, { items, total }) => plainList(`${title} · ${count(total)}`, items.length ? items.map(methodLink) : [h("span", { class: "muted" }, "None were found")]);
  const own = method.callees.items.filter((use) => use.token.startsWith("0x06"));
  /** @param {string} line */
  function linked(line) {
    const callee = own.find(({ name }) => line.endsWith(` ${name}`));
    return callee ? [...highlight(line.slice(0, -callee.name.length), "il"), methodLink(callee)] : highlight(line, "il");
  }
  return [
    h("div", { class: "heading" },
      h("div", { class: "inline" }, h("a", { class: "grow wrap", href: href("managed", { type: member.declaring_type }) }, visible(member.declaring_type ?? "")), evidenceLink(reply.evidence_id)),
      h("div", { class: "mono wrap" }, visible(member.signature))),
    limitations(reply.limitations),
    split("il", 66, method.il.total ? listing("IL", code, linked, () => "").element : empty("This method has no IL", "It is abstract, or native code implements it."),
      h("div", { class: "page" }, plainList("State machine", method.state_machine && [methodLink(method.state_machine)]), uses("Called by", method.callers), uses("Calls", method.callees))),
  ];
}
