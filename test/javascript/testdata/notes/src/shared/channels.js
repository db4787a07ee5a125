export const Channels = Object.freeze({
  save: "notes:save",
  list: "notes:list",
  digest: "notes:digest",
  changed: "notes:changed",
});

// What TypeScript makes of an enum.
export var WindowCommand;
(function (WindowCommand) {
  WindowCommand["Minimize"] = "window:minimize";
  WindowCommand["Close"] = "window:close";
})(WindowCommand || (WindowCommand = {}));
