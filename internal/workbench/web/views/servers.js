// The host's servers, their health and their tools.
import { invoke, request, token } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { plural, visible } from "../lib/format.js";
import { VirtualList } from "../lib/list.js";
import { note } from "../lib/router.js";
import { empty, load } from "../lib/states.js";
import { table } from "../lib/table.js";
import { facts, field, section, split, toast } from "../lib/widgets.js";
import { listing } from "./common/listing.js";
import { action, clipped, form, lines, parseObject, poll, searchField, status } from "./common/parts.js";

/** @import { Context } from "../lib/view.js" */

/** @typedef {{name: string, transport: string, state: string, error?: string, protocol?: string, failures: number, tools: number, prompts: number, resources: number}} Health */
/** @typedef {{name: string, server: string, description: string, inputSchema?: {required?: string[], properties?: Record<string, {type?: unknown, description?: string}>}}} Tool */

/**
 * @param {HTMLElement} root
 * @param {Context} context
 */
export function mountServers(root, { params, signal }) {
  const health = h("div");
  const catalogue = h("div", { class: "pane" });
  const detail = h("div", { class: "pane" }, empty("Choose a tool", "You can read its arguments, and call it. One that needs consent asks first."));
  const address = `${location.origin}/mcp?token=${token}`;
  const copy = () => navigator.clipboard.writeText(address).then(() => toast("Copied. Whoever has it can use this workbench."));
  root.append(
    h("div", { class: "heading servers" }, health,
      h("div", { class: "inline muted" },
        h("span", { class: "grow" }, "Add one with ", h("code", null, "rea servers add"), " or ", h("code", null, "rea servers import"), ", then start rea ui again."),
        "An agent joins this session at ", h("code", null, `${location.origin}/mcp`), action("Copy with token", copy))),
    split("tools", 32, catalogue, detail));

  let last = "";
  let offered = "";
  poll(1500, signal, async () => {
    try {
      /** @type {{servers: Health[]}} */
      const { servers } = await request("GET", "/api/servers", undefined, { signal });
      if (last !== (last = JSON.stringify(servers))) fill(health, healthTable(servers));
      // A slow server's tools come late.
      const now = servers.map((server) => server.tools).join();
      if (offered !== (offered = now)) await listTools();
    } catch (error) {
      last = "";
      load(health, () => Promise.reject(error), { signal, quiet: true });
    }
  });

  const search = searchField("Filter tools", () => narrow());
  /** @type {Tool[]} */
  let all = [];
  /** @type {VirtualList<Tool>} */
  const list = new VirtualList({
    label: "Tools", render: (tool) => [clipped(tool.name, "mono grow"), clipped(tool.server, "muted small")],
    onSelect(tool) {
      note({ tool: tool.name });
      fill(detail, toolPage(tool, signal));
    },
  });
  const narrow = () => list.setSource(all.filter((tool) => `${tool.name} ${tool.server}`.toLowerCase().includes(search.value.trim().toLowerCase())));
  const frame = [h("div", { class: "toolbar" }, search), list.element];
  async function fetchTools() {
    /** @type {{tools: Tool[]}} */
    const { tools } = await request("GET", "/api/tools", undefined, { signal });
    if (tools.length === all.length) return;
    all = tools.toSorted((a, b) => Number(a.server === "rea") - Number(b.server === "rea"));
    search.placeholder = `Filter ${plural(all.length, "tool")}`;
    narrow();
    const index = all.findIndex((tool) => tool.name === params.tool);
    if (index < 0 || search.value) return;
    list.select(index, { centre: true });
    fill(detail, toolPage(all[index], signal));
    params = {};
  }
  const listTools = () => (search.isConnected ? fetchTools() : load(catalogue, () => fetchTools().then(() => frame), { signal, message: "Starting the servers…" }));
}

/** @param {Health[]} servers */
const healthTable = (servers) => table({
  label: "Servers", rows: servers,
  columns: [
    { title: "Server", class: "narrow", cell: (s) => visible(s.name) },
    { title: "State", class: "narrow", cell: (s) => status(s.state) },
    { title: "Transport", class: "muted narrow", cell: (s) => (s.name === "rea" ? "in process" : s.transport) },
    { title: "Protocol", class: "muted narrow", cell: (s) => visible(s.protocol ?? "") },
    { title: "Tools", class: "number narrow", cell: (s) => s.tools },
    { title: "Resources", class: "number narrow", cell: (s) => s.resources },
    { title: "Prompts", class: "number narrow", cell: (s) => s.prompts },
    { title: "Failures", class: "number narrow", cell: (s) => s.failures },
    { title: "Last error", class: "wrap", cell: (s) => h("span", { class: "problem" }, lines(s.error ?? "")) },
  ],
});

/**
 * @param {Tool} tool
 * @param {AbortSignal} signal
 */
function toolPage({ name, description, inputSchema }, signal) {
  const required = inputSchema?.required ?? [];
  const properties = Object.entries(inputSchema?.properties ?? {});
  const input = h("textarea", { class: "mono", rows: 3, spellcheck: "false" }, JSON.stringify(Object.fromEntries(required.map((name) => [name, ""]))));
  const result = h("div", { class: "pane" });
  const run = () => load(result, async (signal) => {
    const reply = await invoke(name, parseObject(input.value), { signal });
    return listing("Result", JSON.stringify(reply, null, 2).split("\n"), "json").element;
  }, { signal, message: `Calling ${name}…` });
  return [
    h("div", { class: "heading" },
      h("h1", null, visible(name)), h("p", { class: "wrap" }, lines(description)),
      properties.length > 0 && section("Arguments", facts(properties.map(([name, schema]) =>
        [h("code", null, visible(name), required.includes(name) && "*"), [h("span", { class: "muted" }, `${visible(String(schema?.type ?? "any"))} `), visible(String(schema?.description ?? ""))]]))),
      form({ class: "stack" }, run, field("Arguments, as JSON", input), h("div", null, h("button", { class: "primary" }, "Call")))),
    result,
  ];
}
