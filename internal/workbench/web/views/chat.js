// The agent's chat, about the open target. Its calls run on the same session as the page's.
import { ApiError, request } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { on, state } from "../lib/events.js";
import { baseName, visible } from "../lib/format.js";
import { VirtualList } from "../lib/list.js";
import { go } from "../lib/router.js";
import { empty, load, report } from "../lib/states.js";
import { badge, button, split } from "../lib/widgets.js";
import { action, citation, clipped, download, form, lines, when } from "./common/parts.js";
import { prose } from "./common/prose.js";

/** @import { ChatActivity } from "../lib/events.js" */
/** @import { Context } from "../lib/view.js" */

/** @typedef {{kind: string, text: string, call?: {tool: string, arguments: object}, failed?: boolean, evidence_id?: string, incomplete?: string}} Step */
/** @typedef {{id: string, origin: string, title: string, model: string, updated: string, answered: boolean, target: {path: string, sha256: string} | null}} Summary */
/** @typedef {Summary & {steps: Step[]}} Conversation */

/** What was typed and not sent outlives a visit to another view. */
let typed = "";

/**
 * @param {HTMLElement} root
 * @param {Context} context
 */
export function mountChat(root, { params, signal }) {
  const id = params.new ? "" : (params.id ?? state.chat.conversation);
  const history = h("div", { class: "pane" });
  const steps = h("div", { class: "stack" });
  const live = h("div", { class: "stack", "aria-live": "polite" });
  const retry = action("Try again", () => put(state.chat.question ?? ""));
  const resume = action("Carry on", () => put(""));
  const scroller = h("div", { class: "scroll" }, h("div", { class: "transcript" }, steps, live, h("div", null, retry, resume)));
  const bar = h("div", { class: "toolbar" });
  /** @type {Conversation | null} */
  let conversation = null;
  let revision = -1;

  /** @param {string} question */
  async function put(question) {
    /** @type {ChatActivity} */
    const begun = await request("POST", "/api/chat", { conversation: id, question });
    if (question === input.value) input.value = typed = "";
    if (state.chat.conversation !== begun.conversation) state.chat = begun;
    if (begun.conversation !== id) go("chat", { id: begun.conversation });
  }
  const submit = () => input.value.trim() && !state.chat.running && put(input.value).catch(report);
  /** @type {HTMLTextAreaElement} */
  const input = h("textarea", {
    class: "grow", rows: 2, "aria-label": "Question",
    on: {
      input: () => (typed = input.value),
      keydown: (event) => event.key === "Enter" && !event.shiftKey && !event.isComposing && (event.preventDefault(), submit()),
    },
  }, typed);
  const send = h("button", { class: "primary" }, "Ask");
  const stop = action("Stop", () => request("POST", "/api/chat/stop"));
  const composer = form({ class: "composer" }, submit, input, send, stop);

  /** @param {() => unknown} change Runs with the end kept in sight, unless the person has scrolled away from it. */
  function following(change) {
    const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 60;
    change();
    if (atEnd) scroller.scrollTop = scroller.scrollHeight;
  }
  function drawLive() {
    const own = state.chat.conversation === id ? state.chat : null;
    const { running } = state.chat;
    [send.hidden, stop.hidden] = [running, !running];
    input.placeholder = state.target ? `Ask about ${state.target.name}` : "Open a file first, or ask anything";
    const resumable = !running && conversation && !conversation.answered && conversation.origin !== "pod";
    retry.hidden = running || !own?.question;
    resume.hidden = !resumable || !retry.hidden;
    following(() => fill(live,
      own?.question && h("div", { class: "question wrap" }, lines(own.question)),
      own?.draft && prose(own.draft),
      own?.running ? h("div", { class: "inline muted" }, h("span", { class: "spinner" }), visible(own.doing ?? "")) : own?.error && failure(new ApiError(own.error))));
  }
  async function drawSteps() {
    if (!id) return fill(steps, empty("Ask the agent", ["It uses the same tools as this page, and cites the Evidence for what it says. Its model is a local one under Ollama or llama-server, or the one that ", h("code", null, "REA_MODEL_URL"), " names."]));
    const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 60;
    await load(steps, async (signal) => {
      conversation = /** @type {Conversation} */ (await request("GET", `/api/chat/${encodeURIComponent(id)}`, undefined, { signal }));
      fill(bar, clipped(conversation.title || "New conversation", "grow"), conversation.origin === "pod" && badge("an agent of a pod"),
        clipped(conversation.model, "muted"), conversation.steps.length > 0 && action("Export", () => exportReport(id), { class: "quiet" }));
      composer.hidden = conversation.origin === "pod";
      const origin = { conversation: id, sha256: conversation.target?.sha256 };
      return [h("span", { hidden: true }), conversation.steps.map((step) => stepOf(step, origin))];
    }, { signal, quiet: true });
    drawLive();
    if (atEnd) scroller.scrollTop = scroller.scrollHeight;
  }
  function follow() {
    drawLive();
    if (revision === (revision = state.chat.revision)) return;
    drawSteps();
    load(history, (signal) => listOf(id, signal), { signal, quiet: true });
  }
  fill(bar, "New conversation");
  root.append(split("chat", 22, [h("div", { class: "toolbar" }, h("h2", { class: "grow" }, "Conversations"), button("New", () => go("chat", { new: "1" }))), history], [bar, scroller, composer]));
  for (const type of /** @type {const} */ (["chat", "state", "target"])) on(type, follow, signal);
  follow();
  // A pod's agent sends no events.
  const timer = setInterval(() => conversation?.origin === "pod" && !conversation.answered && drawSteps(), 1500);
  signal.addEventListener("abort", () => clearInterval(timer));
  input.focus();
}

/** @param {ApiError} error */
const failure = (error) => (error.code === "cancelled" ? h("p", { class: "muted" }, "Stopped.")
  : h("div", { class: "card stack", role: "alert" }, h("strong", { class: "problem" }, lines(error.message)), h("p", { class: "wrap" }, lines(error.remedy))));

/** @param {string} id */
async function exportReport(id) {
  /** @type {{markdown: string}} */
  const { markdown } = await request("GET", `/api/chat/${encodeURIComponent(id)}/report`);
  download(`conversation-${id}.md`, new Blob([markdown], { type: "text/markdown" }));
}

/**
 * @param {Step} step
 * @param {import("./common/prose.js").Origin} origin
 */
function stepOf(step, origin) {
  switch (step.kind) {
    case "question":
      return h("div", { class: "question wrap" }, lines(step.text));
    case "answer":
      return h("div", { class: "answer stack" }, prose(step.text, origin), step.incomplete && h("p", { class: "notice" }, lines(step.incomplete)));
    case "result":
      return h("div", { class: "step small" },
        h("span", { class: `mono ${step.failed ? "problem" : ""}` }, visible(step.call?.tool ?? "")),
        clipped(JSON.stringify(step.call?.arguments ?? {}).replace(/^\{\}$/, ""), "mono muted grow"),
        step.evidence_id && citation(step.evidence_id, origin.conversation),
        (step.failed || !step.evidence_id) && clipped(step.text, "muted outcome"));
    case "correction":
      return h("div", { class: "step small caveat" }, clipped(step.text));
    default:
      return step.text && h("div", { class: "muted" }, prose(step.text, origin));
  }
}

/**
 * @param {string} id
 * @param {AbortSignal} signal
 */
async function listOf(id, signal) {
  /** @type {{conversations: Summary[]}} */
  const { conversations } = await request("GET", "/api/chat", undefined, { signal });
  if (!conversations.length) return empty("None yet", "Conversations are stored, with those of rea ask and rea chat.");
  const list = new VirtualList({
    label: "Conversations", source: conversations, rowHeight: 44, class: "two-lines", onOpen: (chosen) => go("chat", { id: chosen.id }),
    render: ({ title, target, updated }) => [clipped(title), h("div", { class: "line muted small" }, clipped(target ? baseName(target.path) : "", "grow"), when(updated))],
  });
  list.select(conversations.findIndex((conversation) => conversation.id === id));
  return list.element;
}
