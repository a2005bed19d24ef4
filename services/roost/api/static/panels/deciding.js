// The dialogs in which an operator approves, vetoes or orders a move.

import { ask, troubleIn } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { clusterHref, clusterPath, count, counted } from "../lib/format.js";
import { button, muted, notice } from "../lib/widgets.js";

const LASTING = { "1h": "1 hour", "4h": "4 hours", "24h": "1 day", "7d": "7 days", "30d": "30 days" };
const GOALS_SHOWN = 5;

export const mayDecide = (caller) => caller.role === "operator";

export const isOpen = ({ state }) => state === "waiting" || state === "approved";

function lasting(label, options, usual) {
  const select = h("select", {}, Object.entries(options).map(([value, text]) => h("option", { value }, text)));
  select.value = usual;
  return [select, h("label", {}, label, select)];
}

/** It approves the proposals that it shows, whatever has been proposed since. */
export function askToApprove(page, proposals) {
  const moves = proposals.flatMap((proposal) => proposal.moves);
  const down = new Set(moves.filter((move) => move.downtime).map((move) => move.workload));
  const more = proposals.length - GOALS_SHOWN;
  ask(page, {
    verb: "Approve",
    noun: "approval",
    title: `Approve ${counted(proposals.length, "proposal")}, ${counted(moves.length, "move")}`,
    path: clusterPath(proposals[0].cluster, "approvals"),
    shown: [
      h("ul", {},
        proposals.slice(0, GOALS_SHOWN).map(({ goal }) => h("li", {}, goal)),
        more > 0 && h("li", {}, `and ${count(more)} more`)),
      down.size > 0 && notice("bad", `${counted(down.size, "workload")} will have no Ready replica for a while.`),
      muted("Each is checked again before it starts. One that has changed comes back as a new proposal."),
    ],
    chosen: () => ({ proposals: proposals.map(({ id }) => id) }),
  });
}

function askToVeto(page, proposal) {
  const [select, label] = lasting("For", LASTING, "24h");
  ask(page, {
    verb: "Veto",
    title: "Veto this proposal",
    path: clusterPath(proposal.cluster, "proposals", proposal.id, "veto"),
    shown: [
      h("p", {}, proposal.goal),
      muted(proposal.strategy === "Consolidate" ? "No strategy frees its nodes meanwhile." : "No strategy moves its pods meanwhile."),
      label,
    ],
    chosen: () => ({ for: select.value }),
  });
}

function askToLift(page, proposal) {
  ask(page, {
    verb: "Lift the veto",
    noun: "lifting",
    title: `Lift the veto by ${proposal.veto.by}`,
    path: clusterPath(proposal.cluster, "proposals", proposal.id, "lift-veto"),
    shown: [h("p", {}, proposal.goal), muted("If it still holds, it comes back as a new proposal.")],
  });
}

/** An operation on whole nodes can be vetoed between its moves: say so with `running`. */
export function decisionButtons(page, proposal, running = false) {
  const keyed = (text, action, more) => button(text, action, { "data-key": `${text} ${proposal.id}`, ...more });
  return [
    proposal.state === "waiting" && keyed("Approve", () => askToApprove(page, [proposal]), { class: "primary" }),
    (isOpen(proposal) || (running && !proposal.veto)) && keyed("Veto", () => askToVeto(page, proposal)),
    proposal.veto?.in_force && keyed("Lift the veto", () => askToLift(page, proposal)),
  ];
}

/** `pod` is `namespace/name`, or empty to ask for it. The order's own page tells the rest. */
export function moveButton({ signal, caller }, cluster, pod = "") {
  const doubt = h("span", { role: "status" });
  const open = () => askToMove(troubleIn(doubt, signal), cluster, pod);
  return mayDecide(caller) && [button(pod ? "Move it" : "Move a pod", open), doubt];
}

function askToMove(page, cluster, pod) {
  const plain = { spellcheck: "false", autocapitalize: "off" };
  const which = h("input", {
    ...plain, value: pod, placeholder: "namespace/pod", pattern: "\\s*[^\\/\\s]+\\/[^\\/\\s]+\\s*", required: "",
    title: "namespace/pod", autofocus: !pod && "",
  });
  const to = h("input", { ...plain, placeholder: "Any other node", maxlength: 253, autofocus: pod ? "" : null });
  const [stay, label] = lasting("Strategies then leave its workload alone for", { 0: "no time", ...LASTING }, "1h");
  const downtime = h("input", { type: "checkbox" });
  ask(page, {
    verb: "Move",
    noun: "order",
    title: `Move a pod in ${cluster}`,
    path: clusterPath(cluster, "orders"),
    shown: [
      h("label", {}, "Pod", which),
      h("label", {}, "To node", to),
      label,
      h("label", { class: "tick" }, downtime, h("span", {}, "Allow downtime where roost would surge and cannot")),
      muted("It goes through the same checks as any move. Without surge, a last replica is down while it moves."),
    ],
    chosen() {
      const [namespace, name] = which.value.trim().split("/");
      return { namespace, pod: name, to: to.value.trim() || null, stay: stay.value, allow_downtime: downtime.checked };
    },
    answered: (order) => (location.hash = clusterHref(cluster, "orders", order.id)),
  });
}
