// The settings in force for a cluster, where each comes from, and whose limit binds.

import { h, redraw } from "../lib/dom.js";
import { badge, empty, muted, panel, table } from "../lib/widgets.js";

const COLUMNS = [
  ["Setting", (setting) => setting.name],
  ["In force", (setting) => setting.effective],
  ["Binds", ({ binds }) => (binds === "hub" ? muted(binds) : badge(binds, "warn"))],
  ["Hub", (setting) => setting.hub],
  ["Executor", (setting) => setting.executor],
  ["The hub's is from", (setting) => setting.source, "prose"],
];

export function settingsPanel() {
  const body = h("div");
  let shown;

  function show({ settings }) {
    const text = JSON.stringify(settings);
    if (text === shown) return;
    shown = text;
    redraw(body, settings.length ? table(COLUMNS, settings) : empty("No rebalancer has said."));
  }

  return { element: panel("Settings", null, body), show };
}
