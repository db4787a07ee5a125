import { contextBridge, ipcRenderer as ipc } from "electron";
import { Channels, WindowCommand } from "../shared/channels.js";

const invoker = (channel) => (...args) => ipc.invoke(channel, ...args);
const { minimize } = { minimize: () => ipc.send(WindowCommand.Minimize) };

contextBridge.exposeInMainWorld("notes", {
  save: invoker(Channels.save),
  list: invoker(Channels.list),
  digest: (text) => ipc.invoke(Channels.digest, text),
  onChanged(listener) {
    ipc.on(Channels.changed, () => listener());
  },
  window: { minimize, close: () => ipc.send(WindowCommand.Close) },
  raw: (channel) => ipc.send(channel),
});
