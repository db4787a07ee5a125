// Opens another target.
import { ApiError, call } from "../lib/api.js";
import { ask } from "../lib/dialog.js";
import { state } from "../lib/events.js";
import { baseName } from "../lib/format.js";
import { empty, failed, loading } from "../lib/states.js";
import { button } from "../lib/widgets.js";

export function askForTarget() {
  ask({
    title: "Open", action: "Open", value: state.target?.path,
    label: "The path of a binary, a folder, an archive, or a member such as app.zip!/lib/core.so",
    hint: `A relative path starts from ${state.cwd}`,
    // A path that was copied from a file manager comes in quotes.
    submit: (path) => call("open_binary", { path: path.trim().replace(/^(["'])(.*)\1$/, "$2") }),
  });
}

/** What the page shows in place of a target's views. */
export function withoutTarget() {
  if (state.opening) return loading(`Opening ${baseName(state.opening)}…`);
  const open = button("Open a file…", askForTarget, { class: "primary" });
  if (state.target) return empty(`No view shows ${state.target.name}`, "Its tools still answer over MCP and on the command line.", open);
  if (!state.open_error) return empty("Nothing is open", "Open a binary, an archive or an application's folder. It is only read, never run.", open);
  const failure = failed(new ApiError(state.open_error));
  failure.append(open);
  return failure;
}
