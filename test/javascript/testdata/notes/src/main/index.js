import { app, BrowserWindow, ipcMain, Menu } from "electron";
import * as path from "path";
import { Channels, WindowCommand } from "../shared/channels.js";
import { Client } from "./client.js";
import { digest } from "./digest.cjs";

const client = new Client("v1");
let window;

function handle(channel, action) {
  ipcMain.handle(channel, async (_event, ...args) => action(...args));
}

function announce() {
  if (!window) return;
  window.webContents.send(Channels.changed);
}

handle(Channels.save, async (note) => {
  await client.saveNote(note);
  announce();
});
handle(Channels.list, () => client.listNotes());
handle(Channels.digest, (text) => digest(text));

const commands = {
  [WindowCommand.Minimize]: () => window.minimize(),
  [WindowCommand.Close]: () => window.close(),
};
for (const [channel, command] of Object.entries(commands)) {
  ipcMain.on(channel, command);
}

app.whenReady().then(() => {
  window = new BrowserWindow({
    title: "Notes",
    webPreferences: {
      preload: path.join(__dirname, "..", "preload", "index.js"),
      contextIsolation: true,
      nodeIntegration: false,
      sandbox: false,
    },
  });
  window.loadFile(path.join(__dirname, "../renderer/index.html"));
  Menu.setApplicationMenu(Menu.buildFromTemplate([{ label: "Refresh", click: () => client.listNotes() }]));
});
