// The session as the server tells it, kept current by its one stream of events.
import { token } from "./api.js";

/** @import { Failure } from "./api.js" */

/** @typedef {{name: string, path: string, kind: string, format: string, architecture: string, sha256: string, native: boolean, sort: string}} Target */
/** @typedef {{id: string, by: string, tool: string, server: string, description: string, arguments: string, reason?: string, for?: string, expires: string}} Consent */
/** @typedef {{conversation: string, running: boolean, revision: number, question?: string, draft?: string, doing?: string, error?: Failure}} ChatActivity */

/**
 * @typedef {object} State
 * @property {string} version
 * @property {string} cwd
 * @property {Target | null} target
 * @property {string} opening The path that is being opened, or "".
 * @property {Failure | null} open_error
 * @property {string} cursor
 * @property {number} evidence
 * @property {Consent[]} consents
 * @property {ChatActivity} chat
 */

/** @typedef {{kind: string, address: string, key: string, value: string, removed: boolean}} Change */

/**
 * The data of each type of event. The page makes "connection" itself.
 * @typedef {object} Events
 * @property {State} state
 * @property {State} target
 * @property {{address: string}} cursor
 * @property {{tool: string, changes: Change[]}} annotation
 * @property {{count: number}} evidence
 * @property {{tool: string, message: string}} progress
 * @property {{consents: Consent[]}} consent
 * @property {ChatActivity} chat
 * @property {{live: boolean, resumed?: boolean}} connection Resumed means that events may have been missed.
 */

/** @type {State} */
export const state = { version: "", cwd: "", target: null, opening: "", open_error: null, cursor: "", evidence: 0, consents: [], chat: { conversation: "", running: false, revision: 0 } };

/** @param {Target | null} target What tells it from any other. */
export const identityOf = (target) => `${target?.path}\n${target?.sha256}\n${target?.architecture}`;

const bus = new EventTarget();

/**
 * Listens to one type of event until signal aborts. The listener is also told who caused it: page, mcp, agent or outside.
 * @template {keyof Events} K
 * @param {K} type
 * @param {(data: Events[K], by: string) => unknown} listener
 * @param {AbortSignal} [signal]
 */
export function on(type, listener, signal) {
  bus.addEventListener(type, (event) => event instanceof CustomEvent && listener(event.detail.data, event.detail.by), { signal });
}

/** @param {{type: string, by?: string, data: unknown}} detail */
const emit = (detail) => bus.dispatchEvent(new CustomEvent(detail.type, { detail }));

on("state", (data) => Object.assign(state, data));
on("target", (data) => Object.assign(state, data));
on("cursor", ({ address }) => (state.cursor = address));
on("chat", (activity) => (state.chat = activity));
on("evidence", ({ count }) => (state.evidence = count));

/**
 * Starts to listen. After a break the browser connects again by itself. It allows six connections to a server, over all
 * its tabs, so a hidden tab gives up its stream when another opens one.
 */
export function connect() {
  const tabs = new BroadcastChannel("rea-events");
  /** @type {EventSource | null} */
  let stream = null;
  let resumed = false;
  function open() {
    tabs.postMessage("listening");
    if (stream) return;
    stream = new EventSource(`/api/events?${new URLSearchParams({ token })}`);
    stream.onmessage = (message) => emit(JSON.parse(message.data));
    stream.onerror = () => emit({ type: "connection", data: { live: false } });
    stream.onopen = () => {
      emit({ type: "connection", data: { live: true, resumed } });
      resumed = true;
    };
  }
  tabs.onmessage = () => {
    if (!document.hidden) return;
    stream?.close();
    stream = null;
    resumed = true;
  };
  document.addEventListener("visibilitychange", () => document.hidden || open());
  open();
}
