// Investigates one binary through the official TypeScript client, as an agent
// would: from a string to its function, which it reads and renames, and then
// through a bundle to a second connection.
// Usage: node investigate.mjs MODULES REA ERA BINARY TEXT SCRATCH
import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { join } from "node:path";

const [modules, rea, era, binary, text, scratch] = process.argv.slice(2);
const require = createRequire(join(modules, "index.js"));
const { Client } = require("@modelcontextprotocol/client");
const { StdioClientTransport } = require("@modelcontextprotocol/client/stdio");

async function connect() {
  const mode = era === "2025-11-25" ? "legacy" : { pin: era };
  const client = new Client({ name: "investigate", version: "1" }, { versionNegotiation: { mode } });
  await client.connect(new StdioClientTransport({ command: rea, args: ["mcp"], env: { REA_HOME: scratch } }));
  await client.listTools(); // from here on, the client validates each result against its schema
  const call = async (name, args = {}) => {
    const reply = await client.callTool({ name, arguments: args });
    assert(!reply.isError, `${name}: ${reply.content[0].text}`);
    assert.deepEqual(JSON.parse(reply.content[0].text), reply.structuredContent);
    return reply.structuredContent;
  };
  const value = async (name, args) => {
    const reply = await call(name, args);
    return "normalized_result" in reply ? reply.normalized_result : reply.result;
  };
  return { client, call, value };
}

const first = await connect();
await first.value("open_binary", { path: binary });
assert.equal((await first.value("binary_session")).server_identity.negotiated_protocol_version, era);

const strings = await first.value("search_strings", { pattern: text, case_sensitive: true });
assert(strings.total > 0, "the string is found");
const uses = await first.value("xrefs", { address: strings.items[0].address });
const use = uses.items.find((item) => item.procedure);
assert(use, "a function refers to the string");

const assembly = await first.value("procedure_assembly", { procedure: use.procedure });
assert(assembly.includes(text), "the assembly shows the string");
assert.equal(await first.value("set_address_name", { address: use.procedure, name: "found_by_text" }), true);
const dossier = await first.call("analyze_function", { procedure: "found_by_text" });
assert.equal(dossier.normalized_result.procedure.address, use.procedure);

const path = join(scratch, "bundle.json");
const exported = await first.value("export_evidence_bundle", { path });
await first.client.close();

const second = await connect();
assert.equal((await second.value("import_evidence_bundle", { path })).imported, exported.records);
const source = { kind: "retained-evidence", evidence_id: dossier.evidence_id };
const view = await second.value("inspect_analysis_view", { source, view: { kind: "native", facet: "procedure" } });
assert.equal(view.item.name, "found_by_text");
await second.value("open_binary", { path: binary });
assert.equal(await second.value("address_name", { address: use.procedure }), "found_by_text");
await second.client.close();
console.log(`${exported.records} records`);
