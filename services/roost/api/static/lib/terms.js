// How roost's own terms look wherever they appear.

import { clusterHref, count, counted, duration } from "./format.js";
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
const MODE_TONES = { apply: "good", "dry-run": "info", paused: "warn" };

export const stateBadge = (state) => badge(state, STATE_TONES[state]);

export const evictedNothing = (move) => Boolean(move.ended_at) && !move.evicted_at;

/** How a move, a proposal or an explained pod goes. A plain move beside Ready replicas has none. */
export const wayBadge = (move) =>
  (hasDowntime(move) && badge("downtime", "bad")) || (move.surge && badge("surge", "good"));

const hasDowntime = (move) => move.downtime && !evictedNothing(move);

export const downtimeAdvice = (move) =>
  hasDowntime(move) && `Leaves no Ready replica for a while: ${move.downtime_advice}.`;

export const overdueNote = ({ overdue }) =>
  overdue > 0 && `${counted(overdue, "release")} overdue: run roost ungate`;

export const modeBadge = (mode) => badge(mode, MODE_TONES[mode]);

export const isStale = (cluster) => !cluster.fresh && cluster.mode !== "retired";

export const heartbeat = ({ heartbeat_age_s: age }) =>
  age === null ? "never" : `${duration(age)} ago`;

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
