// What a file or a member is, and how it begins.
import { request } from "../../lib/api.js";

/** @typedef {"native" | "managed" | "javascript" | "container" | "other"} Sort */
/** @typedef {{path: string, sort: Sort, format: string, size: number, bytes: Uint8Array, text: string | null}} Preview */

/**
 * @param {string} path
 * @param {AbortSignal} signal
 * @returns {Promise<Preview>} Its text is null unless it is UTF-8, or UTF-16 with a mark.
 */
export async function preview(path, signal) {
  /** @type {{path: string, sort: Sort, format: string, size: number, head: string}} */
  const file = await request("GET", `/api/file?${new URLSearchParams({ path })}`, undefined, { signal });
  const bytes = Uint8Array.from(atob(file.head), (c) => c.charCodeAt(0));
  const encoding = { "255,254": "utf-16le", "254,255": "utf-16be" }[bytes.subarray(0, 2).join()] ?? "utf-8";
  try {
    const text = new TextDecoder(encoding, { fatal: true }).decode(bytes, { stream: bytes.length < file.size });
    return { ...file, bytes, text: text.includes("\0") ? null : text };
  } catch {
    return { ...file, bytes, text: null };
  }
}

/**
 * Names an entry of a folder or an archive as the tools take it.
 * @param {string} container
 * @param {boolean} isFolder
 * @param {string} entry
 */
export const memberPath = (container, isFolder, entry) => `${container}${isFolder ? "/" : "!/"}${entry}`;
