// Fetches a function's pseudocode and its instructions, whole.
import { invoke } from "../../lib/api.js";

/** @import { CallOptions, Evidence } from "../../lib/api.js" */
/** @import { Address, Instruction, Page, SourceLine } from "./results.js" */

const everyLine = 10_000_000;

/**
 * @param {Address} procedure
 * @param {CallOptions} options
 */
export async function readPseudocode(procedure, options) {
  /** @type {Evidence<Page<SourceLine> & {structures?: string}>} */
  const { normalized_result: result, limitations } = await invoke("read_function_pseudocode", { procedure, tokens: true, limit: everyLine }, options);
  linkLabels(result.items);
  return { lines: result.items, structures: result.structures, limitations };
}

/**
 * Makes the label of each goto lead to the first statement after that label.
 * @param {SourceLine[]} lines
 */
function linkLabels(lines) {
  /** @type {Map<string, Address | undefined>} */
  const labels = new Map();
  /** @type {Address | undefined} */
  let next;
  for (const { text, addresses } of lines.toReversed()) {
    next = addresses?.[0] ?? next;
    const label = /^\s*(\w+):/.exec(text)?.[1];
    if (label) labels.set(label, next);
  }
  for (const { text, tokens = [] } of lines) {
    for (const token of tokens) if (token.kind === "label") token.target ??= labels.get(/\bgoto (\w+);/.exec(text)?.[1] ?? "");
  }
}

/**
 * @param {Address} procedure
 * @param {CallOptions} options
 */
export async function readInstructions(procedure, options) {
  /** @type {Evidence<{lines?: Instruction[]}>} */
  const { normalized_result: result, limitations } = await invoke("read_function_instructions", { procedure, tokens: true, limit: everyLine }, options);
  return { lines: result.lines ?? [], limitations };
}
