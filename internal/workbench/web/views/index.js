// Every view, in the order of its tab.
import { mountActivity } from "./activity.js";
import { mountFindings } from "./application/findings.js";
import { mountIPC } from "./application/ipc.js";
import { mountModules } from "./application/modules.js";
import { binaryViews } from "./binary/index.js";
import { mountChat } from "./chat.js";
import { mountCompare } from "./compare/compare.js";
import { watchConsents } from "./consent.js";
import { mountLedger } from "./evidence/ledger.js";
import { containerOf, mountFiles } from "./files.js";
import { mountManaged } from "./managed.js";
import { mountPods } from "./pods.js";
import { mountServers } from "./servers.js";
import { mountWorkflows } from "./workflows.js";

/** @import { Target } from "../lib/events.js" */

/** @param {Target} target */
const isApplication = (target) => target.sort === "javascript";

/** @type {import("../lib/view.js").View[]} */
export const views = [
  { id: "managed", title: ".NET", group: "target", when: (target) => target.sort === "managed", mount: mountManaged },
  ...binaryViews,
  { id: "application", title: "Application", group: "target", when: isApplication, mount: mountFindings },
  { id: "modules", title: "Modules", group: "target", when: isApplication, mount: mountModules },
  { id: "ipc", title: "IPC", group: "target", when: isApplication, mount: mountIPC },
  { id: "files", title: "Files", group: "target", when: (target) => containerOf(target) !== null, mount: mountFiles },

  { id: "compare", title: "Compare", group: "work", mount: mountCompare },
  { id: "evidence", title: "Evidence", group: "work", mount: mountLedger },
  { id: "chat", title: "Chat", group: "work", mount: mountChat },

  { id: "pods", title: "Pods", group: "host", mount: mountPods },
  { id: "workflows", title: "Workflows", group: "host", mount: mountWorkflows },
  { id: "activity", title: "Command Room", group: "host", mount: mountActivity },
  { id: "servers", title: "Servers", group: "host", mount: mountServers },
];

/**
 * What runs for as long as the page, with no tab of its own. Each is called once, before the first event.
 * @type {(() => void)[]}
 */
export const services = [watchConsents];
