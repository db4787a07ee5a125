// Starts the page.
import { request } from "./lib/api.js";
import { fill, h } from "./lib/dom.js";
import { connect, on, state } from "./lib/events.js";
import { bindKeys, handleKey, showKeys } from "./lib/keys.js";
import { startRouter } from "./lib/router.js";
import { failed } from "./lib/states.js";
import { toasts } from "./lib/widgets.js";
import { statusBar, topBar } from "./shell/bars.js";
import { askForTarget } from "./shell/open.js";
import { Stage } from "./shell/stage.js";
import { applyTheme, switchTheme } from "./shell/theme.js";
import { services, views } from "./views/index.js";

async function start() {
  Object.assign(state, await request("GET", "/api/state"));
  const stage = new Stage(views);
  fill(document.body, topBar(stage.tabs), stage.element, statusBar(), toasts);
  bindKeys("Everywhere", [
    ["o", "Open a file", askForTarget],
    ["[", "Previous view", () => stage.step(-1)],
    ["]", "Next view", () => stage.step(1)],
    ["t", "Light or dark", switchTheme],
    ["?", "This sheet", showKeys],
  ]);
  addEventListener("keydown", handleKey);
  startRouter(() => stage.show());
  on("state", () => stage.followTarget());
  on("target", () => stage.followTarget());
  for (const service of services) service();
  stage.show();
  connect();
}

applyTheme();
start().catch((error) => fill(document.body, h("main", null, failed(error, () => location.reload()))));
