// Asks the person about a call that needs consent, over whatever view is open. Anything but Allow is a refusal.
import { ApiError, request } from "../lib/api.js";
import { dialog } from "../lib/dialog.js";
import { fill, h } from "../lib/dom.js";
import { on } from "../lib/events.js";
import { report } from "../lib/states.js";
import { button, facts, toast } from "../lib/widgets.js";
import { choice } from "./common/parts.js";

/** @import { Consent as Question } from "../lib/events.js" */

/** @type {{id: string, element: HTMLDialogElement, others: HTMLElement, settled: boolean} | null} */
let shown = null;

export function watchConsents() {
  on("state", ({ consents }) => follow(consents));
  on("consent", ({ consents }) => follow(consents));
}

/** @param {Question[]} waiting */
function follow(waiting) {
  if (shown && !waiting.some(({ id }) => id === shown?.id)) {
    if (!shown.settled) toast("The question was withdrawn, or answered in another window.");
    shown.settled = true;
    shown.element.close();
    shown = null;
  }
  if (waiting.length) shown ??= show(waiting[0]);
  if (shown) fill(shown.others, waiting.length > 1 && `${waiting.length - 1} more waiting`);
}

/** @param {Question} question */
function show(question) {
  const lasting = choice("How long the answer holds", question.reason
    ? [["once", "This call only"], ["always", "This path, for the rest of the run"]]
    : [["once", "This call only"], ["now", "This tool, until rea ui ends"], ["always", "This tool, always"]]);
  const countdown = h("span");
  const others = h("span", { class: "muted" });
  const tick = () => {
    const left = Math.max(0, Math.round((Date.parse(question.expires) - Date.now()) / 1000));
    fill(countdown, `Denied in ${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")}`);
  };
  const timer = setInterval(tick, 1000);
  tick();
  const element = dialog({
    title: `Allow ${question.tool}?`, wide: true,
    body: [
      question.reason && h("p", { class: "notice" }, `The path ${question.reason}.`),
      facts([["Asked by", question.for ?? (question.by === "agent" ? "The agent in Chat" : "The workbench")], ["Server", question.server], ["Its server says", question.description]]),
      h("pre", { class: "block", "aria-label": "Arguments" }, question.arguments.replace(/^ {2}/gm, "")),
    ],
    actions: [
      h("span", { class: "grow muted inline" }, countdown, others), lasting,
      button("Deny", () => element.close("deny"), { class: "primary", autofocus: true }),
      // The second click of a double one must not answer the next question.
      button("Allow", (event) => event.detail < 2 && element.close("allow")),
    ],
  });
  element.classList.add("consent");
  const own = { id: question.id, element, others, settled: false };
  element.addEventListener("close", () => {
    clearInterval(timer);
    if (own.settled) return;
    own.settled = true;
    const lasts = element.returnValue ? lasting.value : "once";
    request("POST", `/api/consents/${question.id}`, { allow: element.returnValue === "allow", remember: lasts === "always", for_now: lasts === "now" }).catch((error) => {
      if (!(error instanceof ApiError && error.code === "invalid_request") && shown === own) shown = null; // it is shown again when the stream is back
      report(error);
    });
  });
  return own;
}
