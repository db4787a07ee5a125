// Uses four real servers through the host with the official TypeScript client,
// while a local one and the one behind the bridge are killed and come back.
// Usage: node four.mjs MODULES REA ERA HOME BINARY
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const [modules, rea, era, home, binary] = process.argv.slice(2);
const require = createRequire(join(modules, "index.js"));
const { Client } = require("@modelcontextprotocol/client");
const { StdioClientTransport } = require("@modelcontextprotocol/client/stdio");

const mode = era === "2025-11-25" ? "legacy" : { pin: era };
const client = new Client({ name: "four", version: "1" }, { versionNegotiation: { mode }, capabilities: { elicitation: {}, sampling: {} } });
/** @type {string[]} */
const questions = [];
client.setRequestHandler("elicitation/create", ({ params }) => {
  questions.push(params.message);
  return { action: "accept", content: {} };
});
client.setRequestHandler("sampling/createMessage", () => ({ role: "assistant", model: "none", content: { type: "text", text: "a sampled verse" } }));
await client.connect(new StdioClientTransport({ command: rea, args: ["host"], env: process.env }));

/** @param {string} name @param {object} args @param {object} options */
async function call(name, args = {}, options = {}) {
  const reply = await client.callTool({ name, arguments: args }, options);
  assert.ok(!reply.isError, JSON.stringify(reply));
  return JSON.stringify(reply.content);
}

/** Repeats a check until it passes. @param {() => Promise<unknown>} check */
async function eventually(check) {
  for (const deadline = Date.now() + 90_000; ; await sleep(200)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/** @param {string} name */
const pid = (name) => Number(readFileSync(join(home, `${name}.pid`), "utf8"));
const uses = {
  everything: async () => assert.match(await call("everything__get-sum", { a: 2, b: 3 }), /5/),
  files: async () => assert.match(await call("files.read_text_file", { path: join(home, "files/note.txt") }), /a note/),
  memory: async () => assert.match(await call("memory__read_graph"), /Ada/),
  rea: async () => assert.match(await call("rea__binary_session"), /elf/),
};
async function listsAll() {
  const { tools } = await client.listTools();
  assert.deepEqual([...new Set(tools.map((tool) => tool.name.split(/__|(?<=^rea)_/)[0]))].sort(), Object.keys(uses));
  for (const { name } of tools) assert.match(name, /^[\w-]{1,64}$/);
}

await eventually(listsAll);
await call("rea__open_binary", { path: binary });
await call("memory__create_entities", { entities: [{ name: "Ada", entityType: "person", observations: [] }] });
for (const use of Object.values(uses)) await use();

await call("files__write_file", { path: join(home, "files/new.txt"), content: "agreed" });
assert.match(questions.join(), /files__write_file[^]*"content": "agreed"/);
await eventually(async () => assert.match(await call("everything__trigger-sampling-request", { prompt: "a poem" }), /a sampled verse/));
assert.match(JSON.stringify(await client.getPrompt({ name: "everything__args-prompt", arguments: { city: "Oslo" } })), /Oslo/);
assert.ok((await client.listResourceTemplates()).resourceTemplates.length > 0);
for (const { uri } of (await client.listResources()).resources) assert.ok((await client.readResource({ uri })).contents.length > 0);

for (const victim of ["everything", "memory"]) {
  const before = pid(victim);
  assert.ok(before > 1);
  if (victim === "everything") {
    const kill = () => pid(victim) === before && process.kill(before, "SIGKILL");
    await assert.rejects(call("everything__trigger-long-running-operation", { duration: 600, steps: 600 }, { onprogress: kill }), /may have run/);
  } else {
    process.kill(before, "SIGKILL");
  }
  for (const [name, use] of Object.entries(uses)) if (name !== victim) await use();
  await eventually(async () => assert.ok(pid(victim) > 1 && pid(victim) !== before));
  await uses[victim]();
  await listsAll();
}
await client.close();
console.log("finished");
