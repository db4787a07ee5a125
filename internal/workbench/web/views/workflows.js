// The workflows of an n8n instance, and their executions.
import { invoke } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { visible } from "../lib/format.js";
import { VirtualList } from "../lib/list.js";
import { note } from "../lib/router.js";
import { empty, load } from "../lib/states.js";
import { table } from "../lib/table.js";
import { badge, button, facts, field, section, split } from "../lib/widgets.js";
import { jsonBlock } from "./common/listing.js";
import { choice, clipped, form, lines, parseObject, resource, searchField, status, when } from "./common/parts.js";

/** @import { Context } from "../lib/view.js" */

/** @typedef {{workflowId: string, name: string, active: boolean, tags?: string[], updatedAt?: string, webhooks?: {node: string, method: string, path: string}[], triggerable: boolean, reason?: string}} Workflow */
/** @typedef {{executionId: string, status: string, done: boolean, mode?: string, startedAt?: string, stoppedAt?: string, lastNode?: string, output?: unknown[], error?: unknown}} Execution */
/** @typedef {{requestId?: string, response?: {status: number, body: unknown} | null, execution: Execution | null, limitations?: string[]}} Outcome */

/**
 * @param {HTMLElement} root
 * @param {Context} context
 */
export function mountWorkflows(root, { params, signal }) {
  load(root, async (signal) => {
    /** @type {{workflows: Workflow[], unavailable?: {remediation: {action: string}}}} */
    const { workflows, unavailable } = await resource("rea://workflows", signal);
    if (unavailable) return empty("No n8n instance is configured", `${unavailable.remediation.action} Then start rea ui again.`);
    if (!workflows.length) return empty("n8n has no workflows", "Make one there that starts with a Webhook node, and activate it.");
    const detail = h("div", { class: "pane" });
    /** @param {Workflow} workflow */
    function show({ workflowId }) {
      note({ id: workflowId });
      load(detail, (signal) => workflowPage(workflowId, signal), { signal });
    }
    const list = new VirtualList({
      label: "Workflows", source: workflows, onSelect: show,
      render: (workflow) => [clipped(workflow.name, "grow"), status(workflow.active ? "active" : "inactive")],
    });
    const first = Math.max(0, workflows.findIndex((workflow) => workflow.workflowId === params.id));
    list.select(first);
    show(workflows[first]);
    const search = searchField("Filter workflows", (text) => list.setSource(workflows.filter(({ name, tags }) => `${name} ${tags}`.toLowerCase().includes(text.toLowerCase()))));
    return split("workflows", 26, [h("div", { class: "toolbar" }, search), list.element], detail);
  }, { signal, message: "Asking n8n…" });
}

/**
 * @param {string} workflowId
 * @param {AbortSignal} signal
 */
async function workflowPage(workflowId, signal) {
  /** @returns {Promise<Workflow & {nodes?: {name: string}[], executions?: Execution[]}>} */
  const read = () => resource(`rea://workflows/${encodeURIComponent(workflowId)}`, signal);
  const workflow = await read();
  const hooks = workflow.webhooks ?? [];
  const result = h("div", { class: "stack" });
  const history = h("div");
  /**
   * @param {string} tool
   * @param {() => object} args
   * @returns {Promise<boolean>}
   */
  const show = (tool, args) => load(result, async (signal) => {
    /** @type {Outcome} */
    const outcome = await invoke(tool, args(), { signal });
    const { execution } = outcome;
    return outcomeOf(outcome, execution && !execution.done && button("Check again", () => showExecution(execution)));
  }, { signal, message: "Waiting for n8n…" });
  /** @param {Execution} execution */
  const showExecution = ({ executionId }) => show("rea_get_workflow_status", () => ({ executionId }));
  /** @param {Execution[]} [executions] */
  const executionsOf = (executions = []) => (executions.length === 0 ? h("p", { class: "muted" }, "n8n has kept none.") : table({
    label: "Executions", rows: executions, onOpen: showExecution,
    columns: [
      { title: "Id", class: "mono narrow", cell: (e) => visible(e.executionId) },
      { title: "Status", class: "narrow", cell: (e) => status(visible(e.status)) },
      { title: "Begun", class: "narrow", cell: (e) => when(e.startedAt) },
      { title: "Mode", class: "muted", cell: (e) => visible(e.mode ?? "") },
    ],
  }));
  history.append(executionsOf(workflow.executions));
  const parameters = h("textarea", { class: "mono", rows: 3, spellcheck: "false", placeholder: "{}" });
  const hook = choice("Webhook", hooks.map(({ node }) => [node, visible(node)]));
  async function trigger() {
    await show("rea_trigger_workflow", () => ({ workflowId, parameters: parseObject(parameters.value), webhook: hooks.length > 1 ? hook.value : undefined }));
    load(history, async () => executionsOf((await read()).executions), { signal, quiet: true });
  }
  return h("div", { class: "page measure" },
    h("h1", null, visible(workflow.name)),
    facts([
      ["Id", h("code", null, visible(workflowId))], ["Changed", when(workflow.updatedAt)],
      ["Tags", workflow.tags?.map((tag) => [badge(visible(tag)), " "])],
      ["Webhooks", hooks.map(({ method, path }) => h("div", { class: "mono" }, visible(`${method} ${path}`)))],
      ["Nodes", visible(workflow.nodes?.map((node) => node.name).join(", ") ?? "")],
    ]),
    workflow.triggerable
      ? form({ class: "card stack" }, trigger, field("Parameters, as JSON", parameters), h("div", { class: "inline" }, hooks.length > 1 && hook, h("button", { class: "primary" }, "Trigger")))
      : h("p", { class: "notice" }, lines(workflow.reason ?? "It cannot be triggered from here.")),
    result, section("Executions", history));
}

/**
 * @param {Outcome} outcome
 * @param {import("../lib/dom.js").Child} again
 */
const outcomeOf = ({ response, execution, limitations }, again) => [
  limitations?.map((text) => h("p", { class: "notice" }, lines(text))),
  response && section(`The webhook answered ${response.status}`, jsonBlock(response.body)),
  execution && section(`Execution ${visible(execution.executionId)}`,
    h("div", { class: "inline" }, status(visible(execution.status)), execution.lastNode && h("span", { class: "muted" }, `at ${visible(execution.lastNode)}`), again),
    !!execution.error && h("p", { class: "problem wrap" }, lines(typeof execution.error === "string" ? execution.error : JSON.stringify(execution.error))),
    !!execution.output?.length && jsonBlock(execution.output)),
];
