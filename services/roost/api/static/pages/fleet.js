// Every cluster in one table, those that need attention first.

import { get } from "../lib/api.js";
import { h, redraw } from "../lib/dom.js";
import { clusterHref, count } from "../lib/format.js";
import { live } from "../lib/live.js";
import { heartbeat, isStale, modeBadge, overdueMarksNote, overdueNote } from "../lib/terms.js";
import { badge, choice, empty, figures, link, muted, row, table } from "../lib/widgets.js";

const urgency = (cluster) =>
  [cluster.overdue, cluster.breaker_open, isStale(cluster), cluster.refused_uid, cluster.paused, true]
    .findIndex(Boolean);

const ORDERS = {
  attention: (a, b) => urgency(a) - urgency(b) || b.misplaced - a.misplaced,
  misplaced: (a, b) => b.misplaced - a.misplaced,
  name: (a, b) => a.name.localeCompare(b.name, "en", { numeric: true }),
};
const ORDER_LABELS = { attention: "Trouble first", misplaced: "Most misplaced", name: "By name" };

const note = (c) =>
  [overdueNote(c), overdueMarksNote(c), c.waiting, c.paused,
    c.refused_uid && "another cluster uses this name", c.no_surge]
    .filter(Boolean).join("; ");

const COLUMNS = [
  ["Cluster", (c) => link(clusterHref(c.name), c.name)],
  ["Mode", (c) => modeBadge(c.mode)],
  ["Picture", (c) => (isStale(c) ? badge("stale", "bad") : c.fresh && muted("fresh"))],
  ["Breaker", (c) => (c.breaker_open ? badge("open", "bad") : muted("closed"))],
  ["Heartbeat", heartbeat, "number"],
  ["Nodes", (c) => count(c.nodes), "number"],
  ["Pods", (c) => count(c.pods), "number"],
  ["Misplaced", (c) => count(c.misplaced), "number"],
  ["Open moves", (c) => count(c.moving), "number"],
  ["Note", note, "prose"],
];

function totals(clusters) {
  const sum = (part) => clusters.reduce((total, cluster) => total + part(cluster), 0);
  const alarm = (label, number, tone) => [label, count(number), number && tone];
  return figures(
    ["Clusters", count(clusters.length)],
    ["Misplaced pods", count(sum((c) => c.misplaced))],
    ["Open moves", count(sum((c) => c.moving))],
    alarm("Paused", sum((c) => c.mode === "paused"), "warn"),
    alarm("Stale", sum(isStale), "bad"),
    alarm("Breakers open", sum((c) => c.breaker_open), "bad"),
  );
}

export function fleetPage({ signal }) {
  let clusters = [];
  const list = h("section", { class: "panel fleet", "aria-label": "Clusters" });
  const order = choice("Order", ORDER_LABELS, showList);
  const search = h("input", {
    type: "search",
    placeholder: "Filter by name",
    "aria-label": "Filter by name",
    oninput: showList,
  });

  function showList() {
    const wanted = search.value.trim().toLowerCase();
    const found = clusters.filter((c) => c.name.includes(wanted)).sort(ORDERS[order.value]);
    const none = clusters.length
      ? "No cluster has such a name."
      : "No cluster has reported yet. Start roost run, or a watcher and a rebalancer.";
    redraw(list, found.length ? table(COLUMNS, found) : empty(none));
  }

  const summary = live(signal, () => get("clusters", signal), (fleet) => {
    ({ clusters } = fleet);
    showList();
    return totals(clusters);
  });
  return [row(h("h1", { class: "grow" }, "Fleet"), search, order), summary.element, list];
}
