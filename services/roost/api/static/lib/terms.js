// How roost's own terms look wherever they appear.

import { h } from "./dom.js";
import { clusterHref, count } from "./format.js";
import { badge, link } from "./widgets.js";

export const STATE_TONES = {
  planned: "info",
  released: "info",
  evicted: "info",
  landed: "good",
  missed: "bad",
  stuck: "bad",
  refused: "warn",
  expired: "warn",
  superseded: "",
};
const OPERATION_TONES = { running: "info", waiting: "warn", undoing: "warn", done: "good", undone: "bad" };

export const stateBadge = (state) => badge(state, STATE_TONES[state]);

/** One that only says why a drain cannot begin has done nothing good. */
export const operationBadge = ({ purpose, state }) =>
  purpose === "answer" && state === "done"
    ? badge("blocked", "warn")
    : badge(state, OPERATION_TONES[state]);

export const operationLink = (cluster, { id, goal }) =>
  link(clusterHref(cluster, "operations", id), goal);

/** Pods that come later, and moves that are tried again, can add to those that were planned. */
export function operationProgress({ planned_moves: planned, evicted, landed }) {
  const max = Math.max(planned, evicted);
  return max > 0 && [
    h("progress", { max, value: evicted, "aria-label": "Pods evicted" }),
    ` ${count(evicted)} of ${count(max)} evicted, ${count(landed)} landed`,
  ];
}

export const evictedNothing = (move) => Boolean(move.ended_at) && !move.evicted_at;

/** How a move, a proposal or an explained pod goes. A plain move beside Ready replicas has none. */
export const wayBadge = (move) =>
  (hasDowntime(move) && badge("downtime", "bad")) || (move.surge && badge("surge", "good"));

const hasDowntime = (move) => move.downtime && !evictedNothing(move);

export const downtimeAdvice = (move) =>
  hasDowntime(move) && `Leaves no Ready replica for a while: ${move.downtime_advice}.`;

export const podLink = (cluster, namespace, pod, text = `${namespace}/${pod}`) =>
  link(clusterHref(cluster, "pods", namespace, pod), text);

export const nodeLink = (cluster, node) =>
  node && link(`${clusterHref(cluster)}?${new URLSearchParams({ node })}`, node);

/** A column for each scheduler plugin that scored any of the nodes. */
export function scoreColumns(nodes) {
  const plugins = new Set(nodes.flatMap((node) => Object.keys(node.scores)));
  const cell = (plugin) => (node) => plugin in node.scores && count(node.scores[plugin]);
  return [...plugins].map((plugin) => [plugin, cell(plugin), "number"]);
}
