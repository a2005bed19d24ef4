// What losing each zone would do, or any other loss that the reader asks about.

import { address } from "../lib/address.js";
import { request } from "../lib/api.js";
import { h, redraw } from "../lib/dom.js";
import { clusterHref, clusterPath, count, counted, query, utc } from "../lib/format.js";
import { matches, searchBox } from "../lib/list.js";
import { live } from "../lib/live.js";
import { badge, button, empty, form, muted, notice, panel, row, table } from "../lib/widgets.js";
import { missingNodes, scenarioPanels } from "../panels/scenario.js";

const ZONE = "topology.kubernetes.io/zone";
const LABELS = [ZONE, "kubernetes.io/hostname", "node.kubernetes.io/instance-type"];
const ROWS = 1000;
const SCENARIOS_UNASKED = 20;
const USUAL_MS = 60_000;
const PATIENCE_MS = 400_000; // One may take two minutes, and wait as long for its turn.

function askedFor() {
  const asked = Object.fromEntries(["without", "with", "each"].map((key) => [key, address.get(key)]));
  return Object.values(asked).some(Boolean) ? asked : { ...asked, each: ZONE };
}

function questionForm(asked, ask) {
  const field = (key, placeholder, list) =>
    h("input", { value: asked[key], placeholder, list, spellcheck: "false", autocapitalize: "off" });
  const inputs = {
    each: field("each", "a label's key", "node-labels"),
    without: field("without", "worker-1 pool=spot"),
    with: field("with", "3:worker-2"),
  };
  // Whoever names a loss seldom wants it on top of every zone's.
  inputs.without.addEventListener("input", () => {
    if (!address.get("each") && inputs.each.value === ZONE) inputs.each.value = "";
  });
  const typed = () => Object.entries(inputs).map(([key, input]) => [key, input.value.trim()]);
  return form({ class: "panel question" }, () => ask(Object.fromEntries(typed())),
    h("label", {}, "Lose in turn each value of", inputs.each),
    h("datalist", { id: "node-labels" }, LABELS.map((value) => h("option", { value }))),
    h("label", {}, "Lose these nodes or labels", inputs.without),
    h("label", {}, "Add nodes like these", inputs.with),
    h("button", { class: "primary" }, "Work it out"),
    h("p", { class: "muted" }, "Nothing is changed. A zone of a very large cluster takes about half a minute."));
}

function verdict({ all_clear: clear, counts }) {
  if (clear) return badge("all clear", "good");
  if (counts.stranded || counts.gone) return badge("does not recover", "bad");
  return counts.outages || counts.budgets || counts.preempted
    ? badge("disrupted", "warn")
    : badge("unsure", "warn");
}

function overview(scenarios, chosen, choose) {
  const pick = (scenario) =>
    h("a", {
      href: `#${address.path()}${query({ ...Object.fromEntries(address.parameters()), value: scenario.value })}`,
      "data-key": `value ${scenario.value}`,
      "aria-current": scenario === chosen && "true",
      onclick: (event) => {
        event.preventDefault();
        choose(scenario.value);
      },
    }, scenario.value || "(empty)");
  const counts = (heading, key) => [heading, (each) => count(each.counts[key]), "number"];
  return table([
    ["Without", pick],
    ["Verdict", verdict],
    counts("Nodes", "lost_nodes"),
    counts("Down", "outages"),
    counts("Budgets broken", "budgets"),
    counts("Stranded", "stranded"),
    counts("At risk", "at_risk"),
    counts("Unpredictable", "unpredictable"),
    scenarios[0].missing_nodes && ["Nodes missing", (each) => count(missingNodes(each)), "number"],
  ].filter(Boolean), scenarios);
}

/** A page of scenarios. A question without `each` has one. */
async function load(name, asked, cursor, signal) {
  const terms = ["without", "with"].flatMap((key) =>
    asked[key].split(/\s+/).filter(Boolean).map((term) => [key, term]));
  const rest = Object.entries({ each: asked.each, cursor, limit: ROWS }).filter(([, value]) => value);
  const path = clusterPath(name, asked.each ? "resilience" : "what-if");
  const patient = AbortSignal.any([signal, AbortSignal.timeout(PATIENCE_MS)]);
  const response = await request(`${path}?${new URLSearchParams([...terms, ...rest])}`, { signal: patient });
  const answer = await response.json();
  return asked.each ? answer : { scenarios: [answer] };
}

function answers(signal, name, asked) {
  const scenarios = [];
  const [list, details] = [h("div", { class: "stack" }), h("div", { class: "stack" })];
  const search = searchBox("Search the values", "values.search", show);
  const values = asked.each && panel(`Each value of ${asked.each}`, search, list);
  const element = h("div", { class: "stack", hidden: true }, values, details);
  let [last, wanted, shown] = [{}, SCENARIOS_UNASKED, null];

  function choose(value) {
    address.set({ value });
    show();
  }

  function goOn() {
    wanted = scenarios.length + 5 * SCENARIOS_UNASKED;
    view.refresh();
    show();
  }

  function show() {
    const worstFirst = scenarios.toSorted((a, b) => a.all_clear - b.all_clear);
    const chosen = scenarios.find((each) => each.value === address.get("value")) ?? worstFirst[0];
    const found = worstFirst.filter((each) => matches(search.value, each.value));
    redraw(list,
      values && (found.length ? overview(found, chosen, choose) : empty("Nothing matches.")),
      last.next && row(muted(`${count(scenarios.length)} of ${count(last.values)} worked out so far`),
        scenarios.length >= wanted && button("Go on", goOn)),
      last.unlabelled > 0 && muted(`Never lost, for lack of the label: ${counted(last.unlabelled, "node")}.`));
    if (chosen !== shown) redraw(details, scenarioPanels(name, chosen));
    shown = chosen;
    element.hidden = false;
  }

  // It plays a whole loss, so it is not asked for again unprompted.
  const view = live(signal, () => load(name, asked, last.next, signal), (page) => {
    scenarios.push(...page.scenarios);
    last = page;
    if (page.next && scenarios.length < wanted) view.refresh();
    show();
    const { stale, as_of: asOf } = scenarios[0];
    return stale
      ? notice("bad", `Stale: ${stale}. This is the cluster as of ${utc(asOf)}.`)
      : muted(`As of ${utc(asOf)}.`);
  }, 0, undefined, USUAL_MS);
  return [view.element, element];
}

export function resiliencePage({ signal }, name) {
  const body = h("div", { class: "stack" });
  let turn;

  function start() {
    turn?.abort();
    turn = new AbortController();
    redraw(body, answers(AbortSignal.any([signal, turn.signal]), name, askedFor()));
  }

  function ask(asked) {
    history.pushState(null, "", clusterHref(name, "resilience") + query(asked));
    start();
  }

  start();
  return [h("h1", {}, `Resilience of ${name}`), questionForm(askedFor(), ask), body];
}
