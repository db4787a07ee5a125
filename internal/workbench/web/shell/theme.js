// Light or dark: the system's choice, until the person makes one.
import { remember, setting } from "../lib/settings.js";

const root = document.documentElement;

export function applyTheme() {
  const chosen = setting("theme");
  if (chosen) root.dataset.theme = chosen;
}

export function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  if (next === system) delete root.dataset.theme;
  else root.dataset.theme = next;
  remember("theme", root.dataset.theme ?? "");
}
