// Why one pod stays or moves, node by node.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { clusterPath, count } from "../lib/format.js";
import { live } from "../lib/live.js";
import { nodeLink, scoreColumns, wayBadge } from "../lib/terms.js";
import { badge, button, muted, notice, panel, row, spacer, table } from "../lib/widgets.js";

const BEST_NODES = 25;
const ACTION_TONES = { move: "info", moving: "info", hold: "warn", stay: "good" };

const list = (title, lines) =>
  lines.length > 0 && panel(title, null, h("ul", {}, lines.map((line) => h("li", {}, line))));

function nodePanels(cluster, nodes) {
  const name = (node) => [
    nodeLink(cluster, node.name),
    node.current && [" ", badge("current")],
    node.winner && [" ", badge("best", "good")],
  ];
  const refusals = (node) =>
    Object.entries(node.refusals).map(([plugin, why]) => h("p", {}, `${plugin}: ${why}`));
  const total = ["Total", (node) => h("b", {}, count(node.total)), "number"];
  const fitting = nodes.filter((node) => node.fits);
  const refusing = nodes.filter((node) => !node.fits);
  const cut = nodes.length >= BEST_NODES && muted(`Of the best ${BEST_NODES} and the pod's own`);
  return [
    fitting.length > 0 &&
      panel("Nodes that fit", cut, table([["Node", name], total, ...scoreColumns(fitting)], fitting)),
    refusing.length > 0 &&
      panel("Nodes that refuse", cut, table([["Node", name], ["Why", refusals, "prose"]], refusing)),
  ];
}

export function explanationPage({ signal }, cluster, namespace, pod) {
  const path = `${clusterPath(cluster, "explanations", namespace, pod)}?limit=${BEST_NODES}`;
  const render = (answer) => [
    row(h("h1", {}, `${answer.namespace}/${answer.pod}`),
      badge(answer.action, ACTION_TONES[answer.action]),
      wayBadge(answer),
      spacer(),
      muted("As of the journal's last entry"),
      button("Refresh", () => view.reload())),
    notice(ACTION_TONES[answer.action] ?? "info", answer.verdict),
    list("What would have to change", answer.advice),
    nodePanels(cluster, answer.nodes),
    list("Not checked", answer.unchecked),
  ];
  // An explanation plans the whole cluster, so it is not asked for again unprompted.
  const view = live(signal, () => get(path, signal), render, 0);
  return view.element;
}
