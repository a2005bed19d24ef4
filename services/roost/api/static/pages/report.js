// What roost did and gained, in one cluster or in all.

import { address } from "../lib/address.js";
import { get, request } from "../lib/api.js";
import { drawing, h, replace, svg } from "../lib/dom.js";
import { clusterHref, count, duration, moment, query, utc } from "../lib/format.js";
import { keptChoice } from "../lib/list.js";
import { live } from "../lib/live.js";
import { loadedList } from "../lib/loaded-list.js";
import { badge, button, figures, form, legend, link, muted, notice, panel, row, withCode } from "../lib/widgets.js";

const SPANS = { "1h": "Last hour", "24h": "Last day", "7d": "Last 7 days", "30d": "Last 30 days" };
const [HEIGHT, LEFT, TOP, BOTTOM] = [180, 44, 8, 158];
const ENDS = { landed: "good", failed: "bad", other: "" };

const number = (heading, key) => [heading, (each) => count(each[key]), "number"];

const atLeast = (seconds, unsure) =>
  `${unsure ? "at least " : ""}${seconds < 10 ? `${Number(seconds.toFixed(1))}s` : duration(seconds)}`;

function downtime(each) {
  if (!each.downtime_moves) return each.downtime_unknown ? "not recorded" : "none";
  return atLeast(each.downtime_s, each.downtime_unended + each.downtime_unknown);
}

const CLUSTER = ["Cluster", (each) => link(clusterHref(each.cluster), each.cluster)];
const COUNTS = [
  number("Moves", "moves"),
  number("Landed", "landed"),
  number("Missed", "missed"),
  number("Stuck", "stuck"),
  ["Downtime", downtime, "number"],
  number("Held", "held"),
];
const HOLDS = [
  ["Reason", (each) => badge(each.reason, "warn")],
  number("Pods", "pods"),
  number("Now", "now"),
  ["Cure", (each) => withCode(each.cure), "prose"],
  ["As in", (each) => each.example, "prose"],
];
const DOWNTIME = [
  ["Workload", (each) => each.workload],
  number("Moves", "moves"),
  ["Down for", (each) => atLeast(each.seconds, each.unended), "number"],
  ["To avoid it", (each) => each.advice, "prose"],
];
const STRATEGIES = [["Strategy", (each) => each.strategy], number("Moves", "moves"), number("Landed", "landed")];

function plot({ steps }, width) {
  const top = Math.max(...steps.map((step) => step.landed + step.failed + step.other));
  const each = (width - LEFT) / steps.length;
  const y = (value) => BOTTOM - ((BOTTOM - TOP) * value) / top;

  function column(step, place) {
    let below = 0;
    return Object.entries(ENDS).filter(([end]) => step[end]).map(([end, tone]) => {
      below += step[end];
      const size = { width: Math.min(0.8 * each, 60), height: Math.max(BOTTOM - y(step[end]), 1) };
      return svg("rect", { class: `column ${tone}`, x: LEFT + place * each, y: y(below), ...size },
        svg("title", {}, `${utc(step.at)}: ${count(step[end])} ${end}`));
    });
  }

  const time = (step, x, anchor) =>
    svg("text", { x, y: HEIGHT - 4, "text-anchor": anchor }, moment(step.at).slice(5, 16), " UTC");
  return svg("svg", { width, height: HEIGHT, role: "img", "aria-label": `Moves: ${top} at most in a column` },
    [0, top].map((value) => [
      svg("path", { class: "grid", d: `M${LEFT},${y(value)}H${width}` }),
      svg("text", { x: LEFT - 8, y: y(value) + 4, "text-anchor": "end" }, count(value)),
    ]),
    time(steps[0], LEFT, "start"),
    steps.length > 1 && time(steps.at(-1), width, "end"),
    steps.map(column));
}

function sections(signal, report) {
  const { totals, nodes } = report;
  const failed = totals.missed + totals.stuck;
  const cluster = report.clusters.length > 1 ? [CLUSTER] : [];
  const freed = nodes ? [["Nodes freed", (each) => count(each.nodes.freed), "number"]] : [];
  return [
    muted(`${moment(report.since)} to ${utc(report.until)}`,
      report.namespaces_shown && `. Only the pods of ${report.namespaces_shown.join(", ")}`),
    notice("info", report.summary),
    report.notes.map((note) => notice("warn", note)),
    figures(
      ["Moves", count(totals.moves)],
      ["Landed", count(totals.landed)],
      ["Missed or stuck", count(failed), failed && "bad"],
      ["Downtime", downtime(totals), totals.downtime_moves && "bad"],
      ...(nodes ? [["Nodes freed", count(nodes.freed)]] : []),
      ["Pods held", count(totals.held)],
    ),
    totals.moves > 0 && panel("Moves over time", muted(`Each column is ${duration(report.step_s)}`),
      drawing(signal, (width) => plot(report, width)).element,
      legend({ Landed: "column good", "Missed or stuck": "column bad", "Called off or open": "column" })),
    loadedList("Commonest holds", "holds", HOLDS, report.holds),
    loadedList("Downtime", "downtime", [...cluster, ...DOWNTIME], report.downtime),
    cluster.length > 0 && loadedList("By cluster", "clusters", [CLUSTER, ...COUNTS, ...freed], report.clusters),
    loadedList("By namespace", "namespaces", [
      ...cluster,
      ["Namespace", (each) => each.namespace],
      ...COUNTS,
      ["Mostly held for", (each) => each.commonest_hold],
    ], report.namespaces),
    loadedList("By strategy", "strategies", STRATEGIES, report.strategies),
  ];
}

/** A plain link could not carry the token. */
async function save(path, signal) {
  const response = await request(path, { signal });
  const [, download] = response.headers.get("Content-Disposition").match(/filename="(.*)"/);
  const href = URL.createObjectURL(await response.blob());
  h("a", { href, download }).click();
  signal.addEventListener("abort", () => URL.revokeObjectURL(href));
}

export function reportPage({ signal }, cluster) {
  const span = keptChoice("Span", "since", SPANS, () => view.reload(), "7d");
  const namespace = h("input", { placeholder: "All namespaces", "aria-label": "Namespace", value: address.get("namespace") });
  const problem = h("div", { role: "alert" });
  const asked = () => query({ cluster, since: span.value, namespace: address.get("namespace") });

  function narrow() {
    address.set({ namespace: namespace.value.trim() });
    view.reload();
  }

  const download = () =>
    save(`report.html${asked()}`, signal).then(
      () => replace(problem),
      (error) => replace(problem, notice("bad", `Could not save it: ${error.message}.`)),
    );
  const view = live(signal, () => get(`report${asked()}`, signal), (report) => sections(signal, report), 0);
  return [
    row(h("h1", { class: "grow" }, cluster ? `Report on ${cluster}` : "Report on the fleet"),
      form({ class: "row" }, narrow, span, namespace, h("button", {}, "Show")),
      button("Save as HTML", download)),
    h("div", { class: "live stack" }, problem, view.element),
  ];
}
