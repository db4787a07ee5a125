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
  return { lines: result.items, structures: result.structures, limitations };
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
