// Every cluster in one table, those that need attention first.

import { address } from "../lib/address.js";
import { get } from "../lib/api.js";
import {
  conditionBadge, heartbeat, isRetired, isStale, isUnknown, modeBadge, noteText, unconfirmed,
} from "../lib/condition.js";
import { h, redraw } from "../lib/dom.js";
import { clusterHref, count } from "../lib/format.js";
import { keptChoice, matches, searchBox } from "../lib/list.js";
import { live } from "../lib/live.js";
import { empty, figures, link, muted, row, table } from "../lib/widgets.js";

const LEVELS = ["bad", "warn", "info"];
const NOTES_SHOWN = 3;

const urgency = (cluster) => (isRetired(cluster) ? LEVELS.length : LEVELS.indexOf(cluster.level));

const ORDERS = {
  attention: (a, b) => urgency(a) - urgency(b) || b.misplaced - a.misplaced,
  misplaced: (a, b) => isRetired(a) - isRetired(b) || b.misplaced - a.misplaced,
  name: (a, b) => a.name.localeCompare(b.name, "en", { numeric: true }),
};
const ORDER_LABELS = { attention: "Trouble first", misplaced: "Most misplaced", name: "By name" };

const notes = (cluster) => [
  cluster.notes.slice(0, NOTES_SHOWN).map((note) =>
    h("div", { class: "clamped", title: note.text }, h("p", { class: "sentence" }, noteText(note)))),
  cluster.notes.length > NOTES_SHOWN && muted(`and ${cluster.notes.length - NOTES_SHOWN} more`),
];
const served = (cell) => (cluster) => !isRetired(cluster) && cell(cluster);

const COLUMNS = [
  ["Cluster", (c) => link(clusterHref(c.name), c.name)],
  ["Mode", modeBadge],
  ["Condition", served(conditionBadge)],
  ["Heartbeat", heartbeat, "number"],
  ["Nodes", served((c) => count(c.nodes)), "number"],
  ["Pods", served((c) => count(c.pods)), "number"],
  ["Misplaced", served((c) => count(c.misplaced)), "number"],
  ["Open moves", served((c) => count(c.moving)), "number"],
  ["Notes", served(notes), "prose"],
];

function totals(all) {
  const clusters = all.filter((cluster) => !isRetired(cluster));
  const sum = (part) => clusters.reduce((total, cluster) => total + part(cluster), 0);
  const alarm = (label, number, tone) =>
    clusters.some(isUnknown) ? [label, "unknown", "bad"] : [label, count(number), number && tone];
  return figures(
    ["Clusters", count(clusters.length)],
    ["Misplaced pods", count(sum((c) => c.misplaced))],
    ["Open moves", count(sum((c) => c.moving))],
    alarm("In trouble", sum((c) => c.level === "bad"), "bad"),
    alarm("Paused", sum((c) => c.mode === "paused"), "warn"),
    alarm("Stale", sum(isStale), "bad"),
    alarm("Breakers open", sum((c) => c.breaker_open), "bad"),
  );
}

export function fleetPage({ signal }) {
  let clusters = [];
  const list = h("section", { class: "panel fleet", "aria-label": "Clusters" });
  const order = keptChoice("Order", "order", ORDER_LABELS, showList);
  const search = searchBox("Search clusters", "search", showList);

  function showList() {
    const found = clusters.filter((c) =>
      matches(address.get("search"), c.name, c.mode, c.condition, ...c.notes.map((note) => note.text)));
    const none = clusters.length
      ? "Nothing matches."
      : "No cluster has reported yet. Start roost run, or a watcher and a rebalancer.";
    redraw(list, found.length ? table(COLUMNS, found.sort(ORDERS[order.value])) : empty(none));
  }

  function render(fleet) {
    ({ clusters } = fleet);
    showList();
    return totals(clusters);
  }

  const aged = (fleet, seconds) => ({ clusters: fleet.clusters.map((c) => unconfirmed(c, seconds)) });
  const summary = live(signal, () => get("clusters", signal), render, undefined, aged);
  return [row(h("h1", { class: "grow" }, "Fleet"), search, order), summary.element, list];
}
