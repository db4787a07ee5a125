// Calls the server: its tools, and its other routes.

/**
 * A tool's answer as Evidence.
 * @template T
 * @typedef {{evidence_id: string, operation: string, normalized_result: T, limitations: string[]}} Evidence
 */

/**
 * @typedef {object} CallOptions
 * @property {AbortSignal} [signal]
 * @property {boolean} [retain] False keeps the answer out of the ledger: for pages of a list, and the like.
 */

/** The secret in the address that `rea ui` printed. */
export const token = new URLSearchParams(location.search).get("token") ?? "";

/** A failure as the server reports it: the cause and the remedy. */
export class ApiError extends Error {
  /** @param {Failure} failure */
  constructor({ code, message, remediation, details }) {
    super(message);
    this.code = code;
    this.remedy = remediation?.action ?? "";
    this.details = details;
  }
}

/** @typedef {{code: string, message: string, remediation?: {action: string}, details?: unknown}} Failure */

/**
 * Sends a request, and returns its response if it succeeded.
 * @param {string} method
 * @param {string} path
 * @param {unknown} [body] Sent as JSON.
 * @param {AbortSignal} [signal]
 */
export async function send(method, path, body, signal) {
  const headers = new Headers({ Authorization: `Bearer ${token}` });
  if (body !== undefined) headers.set("Content-Type", "application/json");
  const response = await fetch(path, { method, headers, signal, body: JSON.stringify(body) }).catch(() => {
    signal?.throwIfAborted();
    throw new ApiError({ code: "unreachable", message: "rea does not answer", remediation: { action: "Start rea ui again, and open the address that it prints." } });
  });
  if (response.ok) return response;
  if (response.status === 401) {
    throw new ApiError({ code: "unauthorized", message: "This address lacks the token of the running rea", remediation: { action: "Open the whole address that rea ui printed. The token is new at each start." } });
  }
  const text = await response.text();
  const reply = response.headers.get("Content-Type")?.includes("json") ? JSON.parse(text) : null;
  throw new ApiError(reply?.error?.message ? reply.error : { code: `http_${response.status}`, message: text.trim() || response.statusText });
}

/**
 * Sends a request, and returns its JSON.
 * @template T
 * @param {string} method
 * @param {string} path
 * @param {unknown} [body]
 * @param {{signal?: AbortSignal}} [options]
 * @returns {Promise<T>}
 */
export async function request(method, path, body, { signal } = {}) {
  const text = await (await send(method, path, body, signal)).text();
  return JSON.parse(text || "null");
}

/**
 * Calls a tool, and returns its reply as it is.
 * @template T
 * @param {string} tool
 * @param {object} [args]
 * @param {CallOptions} [options]
 * @returns {Promise<T>}
 */
export const invoke = (tool, args = {}, { signal, retain = true } = {}) =>
  request("POST", `/api/tools/${encodeURIComponent(tool)}${retain ? "" : "?retain=false"}`, args, { signal });

/**
 * Calls a tool, and returns the result out of its envelope.
 * @template T
 * @param {string} tool
 * @param {object} [args]
 * @param {CallOptions} [options]
 * @returns {Promise<T>}
 */
export async function call(tool, args, options) {
  /** @type {Evidence<T> | {result: T}} */
  const reply = await invoke(tool, args, options);
  return "normalized_result" in reply ? reply.normalized_result : "result" in reply ? reply.result : reply;
}
