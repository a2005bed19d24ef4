// Held pods, counted by reason and listed a page at a time.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { clusterPath, count, query } from "../lib/format.js";
import { listPanel } from "../lib/list.js";
import { podLink, wayBadge } from "../lib/terms.js";
import { badge, button, row, table } from "../lib/widgets.js";

const PAGE = 20;
const COLUMNS = [
  ["Pod", (hold) => podLink(hold.cluster, hold.namespace, hold.pod)],
  ["Reason", (hold) => [badge(hold.reason, hold.to ? "info" : "warn"), " ", wayBadge(hold)]],
  ["Node", (hold) => [hold.node, hold.to && ` → ${hold.to}`]],
  ["Strategy", (hold) => hold.strategy],
  ["Detail", (hold) => hold.detail, "prose"],
];

export function heldPanel(scope, listed) {
  const { signal, name } = scope;

  function reasonButton([value, number]) {
    const chosen = value === list.get("reason");
    const attributes = { "aria-pressed": String(chosen), "data-key": `reason ${value}` };
    const text = [value || "All", " ", h("b", {}, count(number))];
    return button(text, () => list.set("reason", value), attributes);
  }

  function load(wanted) {
    const parameters = { ...wanted, node: scope.node, limit: PAGE };
    return get(clusterPath(name, "held") + query(parameters), signal);
  }

  function render({ held, by_reason }) {
    listed(held);
    const reason = list.get("reason");
    const counts = Object.entries({ ...(reason && { [reason]: 0 }), ...by_reason });
    counts.sort(([, a], [, b]) => b - a);
    const total = counts.reduce((sum, [, number]) => sum + number, 0);
    return [
      counts.length > 0 && row([["", total], ...counts].map(reasonButton)),
      held.length ? table(COLUMNS, held) : list.nothing("No pod is held."),
    ];
  }

  const list = listPanel(signal, { title: "Held pods", key: "held", filters: ["reason"], load, render });
  return list;
}
