// Held pods, counted by reason and listed a page at a time.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { clusterHref, clusterPath, count, counted, query, utc } from "../lib/format.js";
import { listPanel } from "../lib/list.js";
import { podLink, wayBadge } from "../lib/terms.js";
import { badge, button, link, muted, notice, row, table } from "../lib/widgets.js";

const PAGE = 20;

export const reasonBadge = (hold) => badge(hold.reason, hold.would_move ? "info" : "warn");

export const proposalLink = (cluster, { blocker }) =>
  blocker?.kind === "Proposal" && link(clusterHref(cluster, "proposals", blocker.name), "See the proposal");

const COLUMNS = [
  ["Pod", (hold) => podLink(hold.cluster, hold.namespace, hold.pod)],
  ["Reason", (hold) => [reasonBadge(hold), " ", wayBadge(hold)]],
  ["Node", (hold) => [hold.node, hold.to && ` → ${hold.to}`]],
  ["Strategy", (hold) => hold.strategy],
  ["Detail", (hold) => [hold.detail, " ", proposalLink(hold.cluster, hold)], "prose"],
];

const sum = (counts) => Object.values(counts).reduce((total, number) => total + number, 0);

const tally = (counts) =>
  Object.entries(counts)
    .filter(([, number]) => number)
    .sort(([, a], [, b]) => b - a)
    .map(([reason, number]) => `${count(number)} ${reason}`)
    .join(", ");

/** How many would move, and why the rest would not. */
function outlook({ by_reason: all, would_move: moving, spared, complete, current, as_of: at, stale }) {
  if (!complete) {
    const least = sum(moving) > 0 && ` At least ${counted(sum(moving), "pod")} would move.`;
    return sum(all) > 0 && notice("warn",
      "The count is not complete yet. This is what roost's rounds have noted, ",
      "and a pod that they did not get to reads waiting.", least);
  }
  const { waiting, ...rest } = Object.fromEntries(Object.entries(all).map(([r, number]) => [r, number - (moving[r] ?? 0)]));
  const age = stale ? `As of ${utc(at)}, and stale.` : !current && `As of ${utc(at)}. The next count follows.`;
  return sum(all) + spared > 0 && h("p", { class: "outlook" },
    sum(moving) > 0 &&
      [h("b", {}, `${counted(sum(moving), "pod")} would move`), `, held for now by: ${tally(moving)}. `],
    sum(rest) > 0 && [h("b", {}, `${counted(sum(rest), "pod")} would not move`), `: ${tally(rest)}. `],
    waiting > 0 && `${count(waiting)} will be weighed once what they wait for is over. `,
    spared > 0 && `${count(spared)} more need no move once the others are made. `,
    age && muted(age));
}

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

  function render(page) {
    const { held, by_reason } = page;
    listed(held);
    const reason = list.get("reason");
    const counts = Object.entries({ ...(reason && { [reason]: 0 }), ...by_reason });
    counts.sort(([, a], [, b]) => b - a);
    return [
      outlook(page),
      counts.length > 0 && row([["", sum(by_reason)], ...counts].map(reasonButton)),
      held.length ? table(COLUMNS, held) : list.nothing("No pod is held."),
    ];
  }

  const list = listPanel(signal, { title: "Held pods", key: "held", filters: ["reason"], load, render });
  return list;
}
