// One move, from what set it off to where its replacement landed.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { clusterPath, count, duration, moment, utc } from "../lib/format.js";
import { live } from "../lib/live.js";
import {
  downtimeAdvice, nodeLink, operationLink, podLink, scoreColumns, stateBadge, wayBadge,
} from "../lib/terms.js";
import { badge, facts, muted, notice, row, table } from "../lib/widgets.js";
import { signed } from "./proposal.js";

const EVENT_COLUMNS = [
  ["Time (UTC)", (event) => moment(event.at)],
  ["Entry", (event) => event.seq, "number"],
  ["About", (event) => event.about],
  ["What happened", (event) => event.what, "prose"],
];

const STEP_COLUMNS = [
  ["Time (UTC)", (step) => moment(step.at)],
  ["Step", (step) => step.step],
  ["Detail", (step) => step.detail, "prose"],
];
const UNDOS = {
  "under-way": () => [badge("under way", "warn"), " The old pod is being taken back"],
  "taken-back": () => [badge("done", "good"), " The old pod was taken back"],
  "not-released": () => [badge("done", "good"), " The old pod is not released"],
};

export const trigger = ({ trigger: { summary, held_before: held, events, recorded } }, infers = true) => [
  h("p", {}, summary),
  held && facts({ "Held before": [badge(held.reason, "warn"), ` ${held.detail}`] }),
  events.length > 0 && table(EVENT_COLUMNS, events),
  infers && !recorded && muted("Inferred from the journal's entries before the decision."),
];

export const timeline = ({ steps }) => table(STEP_COLUMNS, steps);

function policy({ policy, decision }) {
  if (!policy) return muted("None was recorded, so the default one applied.");
  return [
    facts({
      Strategy: decision.strategy,
      Profile: decision.profile,
      "In force since": policy.since && `${utc(policy.since)} (entry ${policy.seq})`,
      Enabled: policy.strategies.join(", "),
    }),
    Object.keys(policy.configuration).length > 0 && h("details", {},
      h("summary", {}, "The whole configuration"),
      h("pre", {}, JSON.stringify(policy.configuration, null, 2))),
  ];
}

function candidates({ move, decision }) {
  const total = ({ scores }) => Object.values(scores).reduce((sum, score) => sum + score, 0);
  const role = ({ node, good }) => {
    if (node === move.to) return badge("predicted", "good");
    return node === move.from ? badge("current") : good && badge("better", "info");
  };
  const columns = [
    ["Node", ({ node }) => nodeLink(move.cluster, node)],
    ["Role", role],
    ["Total", (candidate) => h("b", {}, count(total(candidate))), "number"],
    ...scoreColumns(decision.candidates),
  ];
  const chance = `${Math.floor(decision.confidence * 1000) / 10}% chance of a good landing`;
  return [
    facts({
      Decided: `${utc(move.opened_at)} (entry ${decision.round})`,
      Confidence: move.to && chance,
    }),
    decision.candidates.length ? table(columns, decision.candidates) : muted("No node was scored."),
  ];
}

const command = ({ move, command }) =>
  facts({
    [move.surge ? "Release" : "Evict"]: `${move.namespace}/${move.pod} (UID ${command.pod_uid})`,
    "Valid until": utc(command.expires_at),
    Then: command.surge_until &&
      `Evict it once its replacement is available, or take it back by ${utc(command.surge_until)}`,
    Steering: command.steer ? `The replacement is steered to ${move.to}` : "The scheduler chooses",
    "Grace period": command.grace_s !== null && duration(command.grace_s),
  });

function outcome({ move, outcome }) {
  if (!outcome) return muted(move.ended_at ? "No answer is recorded." : "No answer yet.");
  return facts({
    Result: [outcome.result, outcome.reason, outcome.detail].filter(Boolean).join(": "),
    Answered: `${utc(outcome.at)} (entry ${outcome.seq})`,
  });
}

function landing({ move, landing, undo, meanwhile }) {
  if (!landing && !move.ended_at) return muted("The move is still open.");
  const tookS = (Date.parse(move.ended_at) - Date.parse(move.opened_at)) / 1000;
  const verdict = landing?.as_predicted
    ? badge("as predicted", "good")
    : move.to && badge("not as predicted", "warn");
  const ending = facts({
    Node: landing && [nodeLink(move.cluster, landing.node), " ", verdict],
    Replacement: move.replacement && podLink(move.cluster, move.namespace, move.replacement),
    End: move.ended_at && [stateBadge(move.state), ` ${move.detail}`],
    Ended: move.ended_at && `${utc(move.ended_at)}, ${duration(tookS)} after the decision`,
    Undo: UNDOS[undo]?.(),
  });
  return [ending, move.state === "missed" && changes(move, meanwhile)];
}

const changes = (move, events) => [
  h("h3", {}, `What changed on ${move.to} and ${move.landed_on} meanwhile`),
  events.length ? table(EVENT_COLUMNS, events) : muted("The journal shows no change to them, or to a pod on them that you may see."),
];

const STEPS = {
  Trigger: trigger,
  Policy: policy,
  Candidates: candidates,
  Command: command,
  Outcome: outcome,
  Landing: landing,
  Timeline: timeline,
};

function tell(story) {
  const { move, decision, operation } = story;
  return [
    row(h("h1", {}, `${move.namespace}/${move.pod}`), stateBadge(move.state), wayBadge(move)),
    downtimeAdvice(move) && notice("warn", downtimeAdvice(move)),
    facts({
      Planned: [move.from ?? "no node", " → ", move.to ?? "no node in particular"],
      Why: decision.why,
      "Part of": operation.whole_nodes && operationLink(move.cluster, operation),
      "Approved by": signed(story.approval),
      "Ordered by": !story.approval && move.decided_by,
      Workload: move.workload,
    }),
    Object.entries(STEPS).map(([title, step], index) =>
      h("section", { class: "panel step", "aria-label": title },
        h("h2", {}, muted(`${index + 1}. `), title),
        h("div", { class: "stack" }, step(story)))),
  ];
}

export function storyPage({ signal }, cluster, id) {
  let story;
  const load = async () => {
    // A move that is over has nothing more to tell, and telling it searches the journal.
    const over = story?.move.ended_at && story.undo !== "under-way";
    if (!over) story = await get(clusterPath(cluster, "moves", id), signal);
    return story;
  };
  return live(signal, load, tell).element;
}
