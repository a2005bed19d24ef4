// Misplaced pods over time, as steps: a minute shows its peak, and its last count stands after it.

import { get } from "../lib/api.js";
import { drawing, svg } from "../lib/dom.js";
import { clusterPath, count, counted, moment, utc } from "../lib/format.js";
import { keptChoice } from "../lib/list.js";
import { live } from "../lib/live.js";
import { empty, legend, panel } from "../lib/widgets.js";

const RANGES = { "1h": "Last hour", "6h": "Last 6 hours", "24h": "Last day", "168h": "Last week" };
const [MINUTE_MS, HOUR_MS] = [60_000, 3_600_000];
const [HEIGHT, TOP, BOTTOM, LEFT, RIGHT] = [228, 8, 206, 46, 4];
const COLUMN = 3;
const KEYS = { "Misplaced, at most": "line warn", "Of those, moving": "line info", "Moves opened a minute": "opened" };
const TEAM_KEYS = { "Moving, at most": "line info", "Moves opened a minute": "opened" };

/** The peak of each column, so that a week of samples draws quickly and loses no spike. */
function peaks(samples, start, end, columns) {
  const found = [];
  const minutes = samples.map((sample) => ({ ...sample, at: Date.parse(sample.at) }));
  let past = 0;
  for (let column = 0; column < columns; column++) {
    const [at, until] = [column, column + 1].map((n) => start + ((end - start) * n) / columns);
    while (past < minutes.length && minutes[past].at + MINUTE_MS <= at) past++;
    const within = [];
    for (let next = past; minutes[next]?.at < until; next++) within.push(minutes[next]);
    const standing = within[0]?.at <= at ? undefined : minutes[past - 1];
    const peak = (field, last) => Math.max(last ?? 0, ...within.map((minute) => minute[field]));
    found.push({
      x: LEFT + column * COLUMN,
      at,
      misplaced: peak("peak_misplaced", standing?.misplaced),
      moving: peak("peak_moving", standing?.moving),
      opened: peak("opened"),
    });
  }
  return found;
}

/** A cluster that is younger than the range fills the chart, and its clock may be ahead of ours. */
function span({ samples, now, hours }) {
  const [first, last] = [samples[0], samples.at(-1)].map((sample) => Date.parse(sample.at));
  const end = Math.max(now, last + MINUTE_MS);
  return [Math.max(end - hours * HOUR_MS, first), end];
}

function roundUp(number) {
  const magnitude = 10 ** Math.floor(Math.log10(Math.max(number, 1)));
  const tops = [1.2, 1.6, 2, 3, 4, 6, 8, 10].map((step) => Math.round(step * magnitude));
  return tops.find((top) => top >= number && top % 2 === 0);
}

function plot(series, width) {
  const [start, end] = span(series);
  const latest = series.samples.at(-1);
  const points = peaks(series.samples, start, end, Math.max(1, Math.floor((width - LEFT - RIGHT) / COLUMN)));
  const most = (field) => Math.max(...points.map((point) => point[field]));
  const top = roundUp(Math.max(most("misplaced"), most("moving"), most("opened")));
  const y = (value) => BOTTOM - ((BOTTOM - TOP) * value) / top;
  const steps = (field) =>
    `M${points.map((point) => `${point.x},${y(point[field])}h${COLUMN}`).join("L")}`;
  const [from, to] = end - start > 6 * HOUR_MS ? [5, 16] : [11, end - start > 5 * MINUTE_MS ? 16 : 19];
  const clock = (at) => moment(at).slice(from, to);
  const whole = latest.misplaced !== null; // A token with namespaces is told only of its moves.
  const [noun, main] = whole ? ["Misplaced pods", "misplaced"] : ["Open moves", "moving"];
  const label = `${noun}: ${latest[main]} now, ${most(main)} at most; ` +
    `up to ${counted(most("opened"), "move")} opened in a minute`;
  return svg("svg", { width, height: HEIGHT, role: "img", "aria-label": label },
    [0, top / 2, top].map((value) => [
      svg("path", { class: "grid", d: `M${LEFT},${y(value)}H${width}` }),
      svg("text", { x: LEFT - 8, y: y(value) + 4, "text-anchor": "end" }, count(value)),
    ]),
    ["start", "middle", "end"].map((anchor, half) =>
      svg("text", { x: LEFT + ((width - LEFT) * half) / 2, y: HEIGHT - 4, "text-anchor": anchor },
        clock(start + ((end - start) * half) / 2), anchor === "end" && " UTC")),
    whole && svg("path", { class: "area", d: `${steps("misplaced")}V${BOTTOM}H${points[0].x}Z` }),
    svg("path", { class: "opened", d: `${steps("opened")}V${BOTTOM}H${points[0].x}Z` }),
    whole && svg("path", { class: "series warn", d: `${steps("misplaced")}V${y(latest.misplaced)}` }),
    svg("path", { class: "series info", d: `${steps("moving")}V${y(latest.moving)}` }),
    whole && svg("circle", { class: "series warn", cx: points.at(-1).x + COLUMN, cy: y(latest.misplaced), r: 3 }),
    points.map(({ x, at, misplaced, moving, opened }) =>
      svg("rect", { class: "span", x, y: TOP, width: COLUMN, height: BOTTOM - TOP },
        svg("title", {}, `${utc(at)}: up to `, whole && `${count(misplaced)} misplaced and `, `${count(moving)} moving`,
          opened > 0 && `, ${counted(opened, "move")} opened in a minute`))));
}

export function chartPanel({ signal, name, caller }) {
  const team = Boolean(caller.namespaces);
  let series;
  const range = keptChoice("Time range", "range", RANGES, () => view.reload(), "6h");
  const chart = drawing(signal, (width) => plot(series, width));

  async function load() {
    const since = range.value;
    const { samples } = await get(`${clusterPath(name, "misplaced")}?since=${since}`, signal);
    return { samples, now: Date.now(), hours: parseInt(since, 10) };
  }

  const view = live(signal, load, (loaded) => {
    if (!loaded.samples.length) return empty(team ? "None of your pods has moved in this time." : "Nothing has been counted yet.");
    series = loaded;
    chart.repaint();
    return [chart.element, legend(team ? TEAM_KEYS : KEYS)];
  }, 15_000);
  return panel(team ? "Your moves over time" : "Misplaced pods over time", range, view.element);
}
