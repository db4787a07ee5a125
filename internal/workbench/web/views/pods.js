// Consulting Pods, and their runs.
import { call, invoke } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { state } from "../lib/events.js";
import { visible } from "../lib/format.js";
import { VirtualList } from "../lib/list.js";
import { go, href } from "../lib/router.js";
import { empty, explain, load } from "../lib/states.js";
import { table } from "../lib/table.js";
import { badge, facts, field, section, split } from "../lib/widgets.js";
import { action, clipped, form, lines, poll, resource, status, when } from "./common/parts.js";
import { prose } from "./common/prose.js";

/** @import { Params, Route } from "../lib/router.js" */
/** @import { Context } from "../lib/view.js" */

/** @typedef {{name: string, description?: string, type?: string, required?: boolean, default?: string}} Input */
/** @typedef {{podId: string, name: string, description: string, category?: string, builtIn?: boolean, inputs?: Input[]}} Brief */
/** @typedef {Brief & {source: string, agents: {name: string, instructions: string, tools?: string[], needs?: string[]}[]}} Pod */
/** @typedef {{name: string, needs?: string[], status: string, output?: string, error?: string, incomplete?: string, conversationId?: string}} AgentRun */
/** @typedef {{runId: string, podId: string, status: string, inputs?: Record<string, string>, createdAt: string, updatedAt: string, error?: string, agents: AgentRun[]}} Run */

/**
 * @param {HTMLElement} root
 * @param {Context} context
 */
export function mountPods(root, { params, signal }) {
  const side = h("div", { class: "pane" });
  const detail = h("div", { class: "pane" });
  let life = new AbortController();
  /** @type {VirtualList<Brief>} */
  const list = new VirtualList({
    label: "Pods", rowHeight: 44, class: "two-lines", onSelect: (pod) => go("pods", { pod: pod.podId }),
    render: (pod) => [h("div", { class: "line" }, clipped(pod.name, "grow"), pod.builtIn && badge("built in")), clipped(pod.description, "muted small")],
  });
  /** @param {Params} params */
  function show({ pod = list.source.at(0)?.podId, run }) {
    life.abort();
    life = new AbortController();
    const own = AbortSignal.any([signal, life.signal]);
    list.select(/** @type {Brief[]} */ (list.source).findIndex((other) => other.podId === pod));
    if (run) return followRun(detail, run, own);
    return pod ? load(detail, (signal) => podPage(pod, signal), { signal: own }) : fill(detail, empty("There are no pods"));
  }
  load(root, async (signal) => {
    /** @type {{pods: Brief[]}} */
    const { pods } = await call("rea_list_pods", {}, { signal });
    list.setSource(pods);
    fill(side, list.element, h("div", { class: "toolbar muted" }, h("span", { class: "clip" }, "Add your own with ", h("code", null, "rea pods create"))));
    show(params);
    return split("pods", 26, side, detail);
  }, { signal });
  return { update: (/** @type {Route} */ route) => void show((params = route.params)) };
}

/**
 * @param {string} podId
 * @param {AbortSignal} signal
 */
async function podPage(podId, signal) {
  /** @type {[Pod, {items: Run[], total: number}]} */
  const [pod, runs] = await Promise.all([resource(`rea://pods/${encodeURIComponent(podId)}`, signal), call("rea_list_pod_runs", { podId, limit: 50 }, { signal })]);
  return h("div", { class: "page measure" },
    h("div", { class: "stack" }, h("h1", null, visible(pod.name)), h("p", { class: "wrap" }, lines(pod.description))),
    runForm(pod),
    section(runs.total > runs.items.length ? `Runs: the latest ${runs.items.length} of ${runs.total}` : "Runs", runs.items.length === 0 ? h("p", { class: "muted" }, "It has not been run yet.") : table({
      label: "Runs", rows: runs.items, onOpen: (run) => go("pods", { pod: podId, run: run.runId }),
      columns: [
        { title: "Begun", class: "narrow", cell: (run) => when(run.createdAt) },
        { title: "Status", class: "narrow", cell: (run) => status(run.status) },
        { title: "Inputs", class: "mono muted wrap", cell: (run) => visible(Object.values(run.inputs ?? {}).join(", ").slice(0, 300)) },
      ],
    })),
    section("Agents", pod.agents.map((agent) => h("div", { class: "card stack" },
      h("div", { class: "inline" }, h("h3", null, visible(agent.name)), after(agent.needs)),
      h("details", null, h("summary", { class: "muted" }, "Instructions"), h("p", { class: "wrap" }, lines(agent.instructions.trim()))),
      !!agent.tools?.length && h("div", { class: "inline" }, agent.tools.map((tool) => badge(visible(tool))))))),
    h("details", null, h("summary", { class: "muted" }, "Its file"), h("pre", { class: "block" }, lines(pod.source))));
}

/** @param {string[]} [needs] */
const after = (needs) => !!needs?.length && h("span", { class: "muted" }, `after ${visible(needs.join(", "))}`);

/** @param {Pod} pod */
function runForm({ podId, inputs = [] }) {
  const target = inputs.findLast((input) => input.type === "path");
  const fields = inputs.map((input) => h("input", {
    name: input.name, class: input.type === "path" && "mono", required: input.required, spellcheck: "false",
    value: input.default || (input === target ? state.target?.path : ""),
  }));
  const problem = h("p", { class: "problem", role: "alert" });
  const start = h("button", { class: "primary" }, "Run");
  async function submit() {
    start.disabled = true;
    fill(problem);
    try {
      /** @type {Run} */
      const run = await invoke("rea_run_pod", { podId, async: true, inputs: Object.fromEntries(fields.filter((f) => f.value.trim()).map((f) => [f.name, f.value.trim()])) });
      if (start.isConnected) go("pods", { pod: podId, run: run.runId });
    } catch (error) {
      fill(problem, explain(error));
    }
    start.disabled = false;
  }
  return form({ class: "card stack", "aria-label": "Run this pod" }, submit,
    inputs.map((input, i) => field(visible(input.description ? `${input.name}: ${input.description}` : input.name), fields[i])), problem, h("div", null, start));
}

/**
 * @param {HTMLElement} detail
 * @param {string} runId
 * @param {AbortSignal} signal
 */
function followRun(detail, runId, signal) {
  const page = h("div", { class: "page measure" });
  fill(detail, page);
  const follow = () => {
    let last = "";
    return poll(700, signal, async () => {
      /** @type {Promise<Run>} */
      const reading = invoke("rea_get_pod_run", { runId }, { signal });
      const run = await reading.catch(() => null);
      if (!run) return load(page, () => invoke("rea_get_pod_run", { runId }, { signal }).then(() => void follow()), { signal, quiet: true }).then(() => false);
      if (last !== (last = JSON.stringify(run))) fill(page, runPage(run, follow));
      return run.status === "running";
    });
  };
  follow();
}

/**
 * @param {Run} run
 * @param {() => unknown} follow
 */
function runPage({ runId, podId, agents, ...run }, follow) {
  const resume = () => invoke("rea_resume_pod_run", { runId, async: true }).then(() => void follow());
  // What no other agent needs is the pod's report, and leads once it is there.
  const isReport = (/** @type {AgentRun} */ { name }) => run.status === "completed" && !agents.some((other) => other.needs?.includes(name));
  return [
    h("div", { class: "inline run" }, h("h1", null, h("a", { href: href("pods", { pod: podId }) }, visible(podId))), status(run.status), h("span", { class: "grow" }),
      run.status === "running" ? action("Cancel", () => invoke("rea_cancel_pod_run", { runId })) : run.status !== "completed" && action("Resume", resume, { class: "primary" })),
    facts([
      ["Run", h("code", null, runId)], ["Begun", when(run.createdAt)], ["Ended", run.status !== "running" && when(run.updatedAt)],
      ...Object.entries(run.inputs ?? {}).map(([name, value]) => /** @type {[string, string]} */ ([visible(name), visible(value)])),
    ]),
    run.error && h("p", { class: "problem wrap", role: "alert" }, lines(run.error)),
    section("Agents", agents.toSorted((a, b) => Number(isReport(b)) - Number(isReport(a))).map((agent) => h("div", { class: "card stack agent" },
      h("div", { class: "inline" }, h("h3", null, visible(agent.name)), status(agent.status), agent.status === "running" && h("span", { class: "spinner" }), after(agent.needs), h("span", { class: "grow" }),
        agent.conversationId && agent.status !== "waiting" && h("a", { href: href("chat", { id: agent.conversationId }) }, "Steps")),
      agent.error && h("p", { class: "problem wrap" }, lines(agent.error)),
      agent.incomplete && h("p", { class: "notice" }, lines(agent.incomplete)),
      agent.output && prose(agent.output, { conversation: agent.conversationId })))),
  ];
}
