// Held pods, counted by reason and listed a page at a time.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { clusterPath, count, query } from "../lib/format.js";
import { live } from "../lib/live.js";
import { podLink, wayBadge } from "../lib/terms.js";
import { badge, button, empty, pager, panel, row, table } from "../lib/widgets.js";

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
  const pages = pager(() => view.reload());
  let reason = "";

  function reload() {
    pages.rewind();
    view.reload();
  }

  function reasonButton([value, number]) {
    const choose = () => {
      reason = value;
      reload();
    };
    const attributes = { "aria-pressed": String(value === reason), "data-key": `reason ${value}` };
    return button([value || "All", " ", h("b", {}, count(number))], choose, attributes);
  }

  function load() {
    const wanted = { node: scope.node, reason, limit: PAGE, cursor: pages.cursor() };
    return get(clusterPath(name, "held") + query(wanted), signal);
  }

  const view = live(signal, load, ({ held, next, by_reason }) => {
    listed(held);
    const counts = Object.entries({ ...(reason && { [reason]: 0 }), ...by_reason });
    counts.sort(([, a], [, b]) => b - a);
    const total = counts.reduce((sum, [, number]) => sum + number, 0);
    return [
      counts.length > 0 && row([["", total], ...counts].map(reasonButton)),
      held.length ? table(COLUMNS, held) : empty(total ? "No pod matches." : "No pod is held."),
      pages.controls(next),
    ];
  });
  return { element: panel("Held pods", null, view.element), reload };
}
