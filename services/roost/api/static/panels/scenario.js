// One what-if's answer: its verdict, and a panel for each list that is not empty.

import { h } from "../lib/dom.js";
import { count, counted } from "../lib/format.js";
import { loadedList } from "../lib/loaded-list.js";
import { podLink } from "../lib/terms.js";
import { badge, muted, notice, panel, table } from "../lib/widgets.js";

const PROSPECTS = {
  "stays-down": ["stays down", "bad"],
  unsure: ["may not return", "warn"],
  returns: ["returns", "good"],
};
const NAMES_SHOWN = 3;

export const missingNodes = ({ missing_nodes: missing }) =>
  missing.reduce((sum, each) => sum + each.count, 0);

const OUTAGES = [
  ["Workload", (each) => each.workload],
  ["Then", (each) => [badge(...PROSPECTS[each.prospect]), each.preempted && [" ", badge("preempted")]]],
  ["Pods", (each) => count(each.pods), "number"],
];
const BUDGETS = [
  ["Budget", (each) => `${each.namespace}/${each.name}`],
  ["Then", (each) => (each.recovers ? badge("recovers", "good") : badge("may stay broken", "bad"))],
  ["Needs", (each) => count(each.needs), "number"],
  ["Had", (each) => count(each.had), "number"],
  ["Left", (each) => count(each.left), "number"],
];
const CURE = ["Cure", (pod) => (pod.curable ? badge("needs a node", "warn") : badge("no node helps", "bad"))];

function lists(cluster) {
  const pod = ["Pod", (each) => podLink(cluster, each.namespace, each.pod)];
  const doubt = (each) => each.in_every_order === false && ". In another order of arrival it fits";
  const why = [["Node", (each) => each.node], ["Why", (each) => [each.why, doubt(each)], "prose"]];
  const way = [pod, ["From", (each) => each.from], ["To", (each) => each.to]];
  return {
    outages: ["Workloads down", OUTAGES],
    stranded: ["Stranded pods", [pod, CURE, ...why]],
    budgets: ["Budgets broken", BUDGETS],
    at_risk: ["Pods at risk", [pod, ...why]],
    unpredictable: ["Pods that cannot be predicted", [pod, ...why]],
    gone: ["Pods gone for good", [pod, ...why]],
    preempted: ["Pods preempted", [pod, ...why]],
    until_removed: ["Back only once the nodes are deleted", [pod, ...why]],
    interrupted: ["Jobs interrupted", [pod, ...why]],
    pending: ["Pods that are Pending already", [pod, ...why]],
    seated: ["Pending pods seated", way],
    moves: ["Pods replaced", way],
  };
}

function title(scenario) {
  const some = (word, key, noun) => {
    const [names, all] = [scenario[key].slice(0, NAMES_SHOWN), scenario.counts[key]];
    return all > 0 && `${word} ${counted(all, noun)} (${names.join(", ")}${all > NAMES_SHOWN ? ", …" : ""})`;
  };
  const parts = [
    scenario.value ? `without ${scenario.value}` : some("without", "lost_nodes", "node"),
    some("without", "absent_nodes", "absent node"),
    some("with", "added_nodes", "new node"),
  ];
  return `W${parts.filter(Boolean).join(" and ").slice(1)}`;
}

function missingPanel({ missing_nodes: missing, standby_nodes: standby }) {
  const terms = (nodes) => nodes.map((each) => `${each.count}:${each.like}`).join(" ");
  return missing?.length > 0 && panel("Missing nodes", null,
    table([
      ["Add", (each) => counted(each.count, "node")],
      ["Like", (each) => each.like],
      ["Which has", (each) => each.description, "prose"],
    ], missing),
    standby && terms(standby) !== terms(missing) &&
      muted(`That is if they come after the loss. To stand ready before it: ${terms(standby)}`));
}

export const scenarioPanels = (cluster, scenario) => [
  h("h2", { class: "section" }, title(scenario)),
  notice(scenario.all_clear ? "good" : "bad", scenario.summary),
  !scenario.missing_nodes && muted("Only your namespaces are shown and judged."),
  scenario.notes.map((note) => notice("warn", note)),
  missingPanel(scenario),
  Object.entries(lists(cluster)).map(([key, [heading, columns]]) =>
    loadedList(heading, key, columns, scenario[key], scenario.counts[key])),
];
