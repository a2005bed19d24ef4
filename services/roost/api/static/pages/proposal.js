// One proposal: what it would do, what became of it, and the buttons that decide it.

import { get } from "../lib/api.js";
import { troubleIn } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { clusterHref, clusterPath, count, utc } from "../lib/format.js";
import { live } from "../lib/live.js";
import { loadedList } from "../lib/loaded-list.js";
import { downtimeAdvice, nodeLink, podLink, wayBadge } from "../lib/terms.js";
import { facts, link, muted, notice, row, spacer } from "../lib/widgets.js";
import { decisionButtons, isOpen, mayDecide } from "../panels/deciding.js";
import { proposalBadges, proposalLink } from "../panels/proposals.js";

const EVERY_MS = 2000;
const ENDS = { changed: "It has changed", expired: "It has expired", withdrawn: "It was withdrawn" };

export const signed = (word) => word && `${word.by}, ${utc(word.at)}${word.reason && `: ${word.reason}`}`;

function movesList({ cluster, moves }) {
  const landing = ({ to, others, unnamed }) => [
    to ?? "wherever the scheduler puts it",
    others.length > 0 && muted(` or ${others.join(", ")}`, unnamed > 0 && ` or ${count(unnamed)} more`),
  ];
  return loadedList("Moves", "moves", [
    ["Pod", (move) => podLink(cluster, move.namespace, move.pod)],
    ["From", (move) => move.from],
    ["To", landing],
    ["Way", (move) => wayBadge(move) || "evicted first"],
    ["Why", (move) => [move.why, downtimeAdvice(move)].map((text) => text && h("p", {}, text)), "prose"],
  ], moves);
}

function outcome({ cluster, id, state, detail, nodes, pending, replaced_by: heir }, mode) {
  const story = link(clusterHref(cluster, nodes.length ? "operations" : "moves", id), "Follow it.");
  return [
    state === "started" && notice("good", "It has started. ", story),
    state in ENDS && notice("warn", `${ENDS[state]}: ${detail}. It can no longer be approved.`),
    heir && notice("info", "Proposal ", proposalLink(cluster, heir), " has taken its place."),
    pending && notice("info", "The decision is stored, and no rebalancer has taken it yet."),
    isOpen({ state }) && mode && notice("warn", `Nothing starts for now: ${mode}.`),
    isOpen({ state }) && detail && !mode && notice("info", `It waits: ${detail}.`),
  ];
}

export function proposalPage({ signal, caller }, name, id) {
  const requested = h("div", { role: "status" });
  const page = troubleIn(requested, signal, () => view.refresh());

  async function load() {
    const [proposal, cluster] = await Promise.all([
      get(clusterPath(name, "proposals", id), signal),
      get(clusterPath(name), signal),
    ]);
    const mayRun = proposal.state === "started" && proposal.nodes.length > 0;
    const open = mayRun ? await get(`${clusterPath(name, "operations")}?open=true`, signal) : { operations: [] };
    return {
      proposal,
      running: open.operations.some((operation) => operation.id === proposal.id),
      mode: cluster.waiting ?? (cluster.mode !== "apply" && `the cluster's mode is ${cluster.mode}`),
    };
  }

  function render({ proposal, running, mode }) {
    const { veto, nodes, moves } = proposal;
    return [
      row(h("h1", {}, proposal.goal), proposalBadges(proposal), spacer(),
        mayDecide(caller) && decisionButtons(page, proposal, running)),
      outcome(proposal, mode),
      facts({
        Strategy: proposal.strategy,
        Gain: nodes.length ? proposal.benefit : `${proposal.benefit} (${count(proposal.gain)})`,
        Downtime: proposal.downtime ? "Yes: see the moves" : "None",
        Marks: nodes.length > 0 && row(nodes.map((node) => nodeLink(name, node))),
        Proposed: utc(proposal.proposed_at),
        Expires: isOpen(proposal) && utc(proposal.expires_at),
        "Approved by": signed(proposal.approval),
        "Vetoed by": signed(veto),
        "Veto ends": veto && `${utc(veto.until)}${veto.lifted_by ? `, lifted by ${veto.lifted_by}` : ""}`,
      }),
      movesList(proposal),
    ];
  }

  const view = live(signal, load, render, EVERY_MS);
  return h("div", { class: "live stack" }, requested, view.element);
}
