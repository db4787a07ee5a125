// Lets the conformance suite load on a Node before 22. It imports fs.globSync,
// which none of its server scenarios calls.
import { register } from "node:module";

const fs = `export * from "node:fs";
export function globSync() { throw new Error("fs.globSync needs Node 22"); }`;

const hooks = `export function resolve(specifier, context, next) {
  return specifier === "fs" && context.parentURL?.includes("/conformance/dist/")
    ? { url: ${JSON.stringify("data:text/javascript," + encodeURIComponent(fs))}, shortCircuit: true }
    : next(specifier, context);
}`;

if (Number.parseInt(process.versions.node) < 22) {
  register("data:text/javascript," + encodeURIComponent(hooks));
}
