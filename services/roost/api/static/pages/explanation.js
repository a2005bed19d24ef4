// Why one pod stays or moves, node by node.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { clusterHref, clusterPath, count, query, utc } from "../lib/format.js";
import { live } from "../lib/live.js";
import { nodeLink, scoreColumns, wayBadge } from "../lib/terms.js";
import { badge, button, link, muted, notice, panel, row, spacer, table, withCode } from "../lib/widgets.js";
import { moveButton } from "../panels/deciding.js";
import { explainBox } from "../panels/explain-box.js";
import { proposalLink, reasonBadge } from "../panels/held.js";
import { podMoves } from "../panels/pod-moves.js";

const BEST_NODES = 25;
const ACTION_TONES = { move: "info", moving: "info", hold: "warn", stay: "good" };

const list = (title, lines) =>
  lines.length > 0 && panel(title, null, h("ul", {}, lines.map((line) => h("li", {}, withCode(line)))));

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

function explained(cluster, answer, tools) {
  const tone = answer.would_move ? "info" : ACTION_TONES[answer.action];
  return [
    row(h("h1", {}, `${answer.namespace}/${answer.pod}`),
      badge(answer.action, tone),
      answer.reason && reasonBadge(answer),
      wayBadge(answer),
      spacer(),
      muted(`As of the journal's last entry, ${utc(answer.as_of)}`),
      tools),
    answer.stale && notice("bad",
      `Stale: ${answer.stale}. Nothing moves, and this is the cluster as of ${utc(answer.as_of)}.`),
    notice(tone ?? "info", answer.verdict, " ",
      answer.move && link(clusterHref(cluster, "moves", answer.move), "Follow the move"),
      proposalLink(cluster, answer)),
    list("What would have to change", answer.advice),
  ];
}

function gone(cluster, move) {
  const story = link(clusterHref(cluster, "moves", move.id), "See its move");
  return [
    row(h("h1", {}, `${move.namespace}/${move.pod}`), badge("gone")),
    notice("info", `roost evicted this pod from ${move.from} at ${utc(move.evicted_at)}. `, story),
  ];
}

export function explanationPage({ signal, caller, parameters }, cluster, namespace, pod) {
  const asked = query({ kind: parameters.get("kind"), limit: BEST_NODES });
  const movesOf = async (name) =>
    (await get(clusterPath(cluster, "pods", namespace, name, "moves"), signal)).moves;

  async function load() {
    try {
      const answer = await get(clusterPath(cluster, "explanations", namespace, pod) + asked, signal);
      return { answer, moves: await movesOf(answer.pod) };
    } catch (error) {
      const moves = error.status === 404 ? await movesOf(pod) : [];
      const last = moves.find((move) => move.pod === pod && move.evicted_at);
      if (!last) throw error;
      return { last, moves };
    }
  }

  const tools = (answer) => [
    button("Refresh", () => view.reload()),
    answer.action !== "moving" && moveButton({ signal, caller }, cluster, `${answer.namespace}/${answer.pod}`),
  ];
  const render = ({ answer, last, moves }) => [
    answer ? explained(cluster, answer, tools(answer)) : gone(cluster, last),
    podMoves("Moves of this pod", moves),
    answer && [nodePanels(cluster, answer.nodes), list("Not checked", answer.unchecked)],
  ];
  // An explanation plans the whole cluster, so it is not asked for again unprompted.
  const view = live(signal, load, render, 0);
  return [view.element, explainBox(cluster)];
}
