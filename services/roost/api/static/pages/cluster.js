// One cluster: its status, and the panels that share a choice of node.

import { get } from "../lib/api.js";
import { h, replace } from "../lib/dom.js";
import { clusterHref, clusterPath, count, query } from "../lib/format.js";
import { live } from "../lib/live.js";
import { heartbeat, isStale, modeBadge, overdueMarksNote, overdueNote } from "../lib/terms.js";
import { button, figures, form, muted, notice, row, spacer } from "../lib/widgets.js";
import { chartPanel } from "../panels/chart.js";
import { heldPanel } from "../panels/held.js";
import { mapPanel } from "../panels/map.js";
import { movesPanel } from "../panels/moves.js";
import { operationsPanel } from "../panels/operations.js";
import { askOperator } from "../panels/pause.js";

const warnings = (cluster) => [
  isStale(cluster) &&
    notice("bad", `Stale: ${cluster.waiting}. Nothing moves, and these figures may be old.`),
  cluster.breaker_open &&
    notice("bad", "The breaker is open. Look at the recent moves before you resume."),
  cluster.steering_down &&
    notice("warn", "Steering is down: replacements ignored nominations that still fit."),
  cluster.overdue > 0 && notice("bad", `${overdueNote(cluster)}. No rollout replaces a released pod.`),
  cluster.overdue_marks > 0 &&
    notice("warn", `${overdueMarksNote(cluster)}. If that lasts, run roost ungate.`),
  cluster.no_surge && notice("warn", `Nothing surges: ${cluster.no_surge}.`),
  cluster.paused && notice("warn", `No moves are opened: ${cluster.paused}`),
  cluster.refused_uid &&
    notice("warn", `Another cluster (${cluster.refused_uid}) sends under this name and is ignored.`),
];

const counts = (cluster) =>
  figures(
    ["Misplaced pods", count(cluster.misplaced)],
    ["Open moves", count(cluster.moving)],
    ["Nodes", count(cluster.nodes)],
    ["Pods", count(cluster.pods)],
    ["Heartbeat", heartbeat(cluster), isStale(cluster) && "bad"],
    cluster.breaker_open ? ["Breaker", "open", "bad"] : ["Breaker", "closed"],
  );

function explainForm(name) {
  const input = h("input", {
    placeholder: "namespace/pod",
    "aria-label": "Pod or workload to explain",
    title: "namespace/pod or namespace/workload",
    pattern: "\\s*([^\\/\\s]+\\/)?[^\\/\\s]+\\s*",
    required: true,
  });
  const go = () => {
    const target = ["default", ...input.value.trim().split("/")].slice(-2);
    location.hash = clusterHref(name, "pods", ...target);
  };
  return form({ class: "row" }, go, input, h("button", {}, "Explain"));
}

function panels(signal, name, node) {
  const scope = { signal, name, node };
  const chosen = h("div", { class: "row", role: "status" });
  const map = mapPanel(scope, choose);
  const lists = [
    operationsPanel(scope),
    movesPanel(scope, map.showMoves),
    heldPanel(scope, map.showProposals),
  ];

  function showChoice() {
    replace(chosen,
      scope.node && [`Only operations, moves and held pods of ${scope.node}`, button("Show all", () => choose())]);
  }

  function choose(node) {
    scope.node = node;
    history.replaceState(null, "", clusterHref(name) + query({ node }));
    showChoice();
    map.repaint();
    for (const list of lists) list.reload();
  }

  showChoice();
  return [
    h("div", { class: "columns" }, chartPanel(scope), map.element),
    chosen,
    lists.map((list) => list.element),
  ];
}

export function clusterPage({ signal, caller, parameters }, name) {
  const requested = h("div", { role: "status" });
  const details = h("div", { class: "live stack" });
  const explain = explainForm(name);
  const state = row();
  const actions = row();
  let standing;

  const act = (action) => () =>
    askOperator(signal, name, action, () => {
      replace(requested, notice("info", `The ${action} is stored. The rebalancer takes it up next.`));
      status.refresh();
    });

  function showStanding(cluster) {
    const halted = cluster.paused || cluster.breaker_open;
    replace(requested);
    replace(state, modeBadge(cluster.mode), muted(cluster.server_version));
    replace(actions,
      caller.role === "operator" && cluster.mode !== "retired" && [
        !cluster.paused && button("Pause", act("pause")),
        halted && button("Resume", act("resume")),
      ]);
  }

  const status = live(signal, () => get(clusterPath(name), signal), (cluster) => {
    const now = [cluster.mode, cluster.paused, cluster.breaker_open, cluster.server_version].join();
    if (!standing) replace(details, panels(signal, name, parameters.get("node")));
    if (standing !== now) showStanding(cluster);
    standing = now;
    return [warnings(cluster), counts(cluster)];
  });
  return [
    row(h("h1", {}, name), state, spacer(), explain, actions),
    h("div", { class: "live stack" }, requested, status.element),
    details,
  ];
}
