// What waits for approval, what is vetoed, and what has closed.

import { get } from "../lib/api.js";
import { troubleIn } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { clusterHref, clusterPath, count, counted, query, utc } from "../lib/format.js";
import { listPanel } from "../lib/list.js";
import { badge, button, link, muted, row, table } from "../lib/widgets.js";
import { askToApprove, decisionButtons, isOpen, mayDecide } from "./deciding.js";

const PAGE = 20;
const TONES = { waiting: "warn", approved: "info", started: "good", vetoed: "bad" };
const SHELVES = { "": "Open", vetoed: "Under a veto", closed: "Closed" };

export const proposalLink = (cluster, id, text = id) => link(clusterHref(cluster, "proposals", id), text);

export const proposalBadges = ({ state, pending, downtime, moves }) => [
  badge(state, TONES[state]),
  pending && [" ", badge("stored")],
  downtime && [" ", badge("downtime", "bad")],
  !downtime && moves.length > 0 && moves.every((move) => move.surge) && [" ", badge("surge", "good")],
];

function standing(proposal) {
  const { approval, veto, detail } = proposal;
  if (veto) return `Vetoed by ${veto.by} until ${utc(veto.until)}`;
  return [approval && `Approved by ${approval.by}`, detail].filter(Boolean).join(". ");
}

function detail(proposal) {
  const more = standing(proposal);
  return [!more.includes(proposal.benefit) && h("p", {}, proposal.benefit), more && h("p", {}, muted(more))];
}

function route({ moves, nodes }) {
  if (nodes.length > 0) return counted(moves.length, "move");
  const [{ from, to, others, unnamed }] = moves;
  return [from ?? "no node", to && ` → ${to}`, others.length > 0 && muted(` or ${count(others.length + unnamed)} more`)];
}

/** It is hidden where approval is not manual and nothing is open or vetoed. */
export function proposalsPanel({ signal, name, caller }, isManual) {
  const [requested, all] = [h("div", { role: "status" }), row()];
  const page = troubleIn(requested, signal, () => list.refresh());
  const columns = [
    ["Proposal", (each) => proposalLink(name, each.id, each.goal), "prose"],
    ["State", proposalBadges],
    ["Moves", route],
    ["Gain", detail, "prose"],
    mayDecide(caller) && ["Decide", (each) => row(decisionButtons(page, each))],
  ].filter(Boolean);
  let waiting = [];
  const approveAll = button("Approve all", () => askToApprove(page, waiting), { hidden: "" });
  if (mayDecide(caller)) all.append(approveAll);

  async function load(wanted) {
    const path = (more) => clusterPath(name, "proposals") + query(more);
    const answer = await get(path({ ...wanted, limit: PAGE }), signal);
    const bare = !isManual() && answer.proposals.length === 0;
    const vacant = bare && (await get(path({ show: "vetoed", limit: 1 }), signal)).proposals.length === 0;
    return { ...answer, vacant };
  }

  function render({ proposals }) {
    waiting = proposals.filter(({ state }) => state === "waiting");
    approveAll.textContent = `Approve these ${count(waiting.length)}`;
    approveAll.hidden = waiting.length < 2;
    const shown = proposals.some((each) => isOpen(each) || each.veto?.in_force) ? columns : columns.slice(0, 4);
    return proposals.length ? table(shown, proposals) : list.nothing("Nothing waits for approval.");
  }

  const list = listPanel(signal, {
    title: "Proposals",
    key: "proposals",
    tools: [requested, all],
    choices: { show: ["Which proposals", SHELVES] },
    isVacant: ({ vacant }) => vacant,
    load,
    render,
  });
  return list;
}
