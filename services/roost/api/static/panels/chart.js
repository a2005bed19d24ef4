// Misplaced pods over time, as steps: a sample stands until the next one.

import { get } from "../lib/api.js";
import { drawing, svg } from "../lib/dom.js";
import { clusterPath, count, moment, utc } from "../lib/format.js";
import { live } from "../lib/live.js";
import { choice, empty, legend, panel } from "../lib/widgets.js";

const RANGES = { "1h": "Last hour", "6h": "Last 6 hours", "24h": "Last day", "168h": "Last week" };
const HOUR_MS = 3_600_000;
const [HEIGHT, TOP, BOTTOM, LEFT] = [228, 8, 206, 46];
const COLUMN = 3;

/** The peak of each column, so that a week of samples draws quickly and loses no spike. */
function peaks(samples, start, end, columns) {
  const found = [];
  let next = 0;
  let standing;
  for (let column = 0; column < columns; column++) {
    const at = start + ((end - start) * column) / columns;
    const until = column === columns - 1 ? Infinity : at + (end - start) / columns;
    const within = standing ? [standing] : [];
    while (next < samples.length && Date.parse(samples[next].at) < until) {
      within.push((standing = samples[next++]));
    }
    const peak = (field) => Math.max(...within.map((sample) => sample[field]));
    const x = LEFT + column * COLUMN;
    if (standing) found.push({ x, at, misplaced: peak("misplaced"), moving: peak("moving") });
  }
  return found;
}

function roundUp(number) {
  const magnitude = 10 ** Math.floor(Math.log10(Math.max(number, 1)));
  const tops = [1.2, 1.6, 2, 3, 4, 6, 8, 10].map((step) => Math.round(step * magnitude));
  return tops.find((top) => top >= number && top % 2 === 0);
}

function plot({ samples, end, hours }, width) {
  const start = end - hours * HOUR_MS;
  const points = peaks(samples, start, end, Math.max(1, Math.floor((width - LEFT) / COLUMN)));
  const peak = Math.max(...points.map((point) => point.misplaced));
  const top = roundUp(peak);
  const y = (value) => BOTTOM - ((BOTTOM - TOP) * value) / top;
  const steps = (field) =>
    `M${points.map((point) => `${point.x},${y(point[field])}h${COLUMN}`).join("L")}`;
  const clock = (at) => moment(at).slice(hours > 6 ? 5 : 11, 16);
  const label = `Misplaced pods: ${samples.at(-1).misplaced} now, ${peak} at most`;
  return svg("svg", { width, height: HEIGHT, role: "img", "aria-label": label },
    [0, top / 2, top].map((value) => [
      svg("path", { class: "grid", d: `M${LEFT},${y(value)}H${width}` }),
      svg("text", { x: LEFT - 8, y: y(value) + 4, "text-anchor": "end" }, count(value)),
    ]),
    ["start", "middle", "end"].map((anchor, half) =>
      svg("text", { x: LEFT + ((width - LEFT) * half) / 2, y: HEIGHT - 4, "text-anchor": anchor },
        clock(start + ((end - start) * half) / 2), anchor === "end" && " UTC")),
    svg("path", { class: "area", d: `${steps("misplaced")}V${BOTTOM}H${points[0].x}Z` }),
    svg("path", { class: "series warn", d: steps("misplaced") }),
    svg("path", { class: "series info", d: steps("moving") }),
    points.map(({ x, at, misplaced, moving }) =>
      svg("rect", { class: "span", x, y: TOP, width: COLUMN, height: BOTTOM - TOP },
        svg("title", {}, `${utc(at)}: ${count(misplaced)} misplaced, ${count(moving)} moving`))));
}

export function chartPanel({ signal, name }) {
  let series;
  const range = choice("Time range", RANGES, () => view.reload());
  range.value = "6h";
  const chart = drawing(signal, (width) => plot(series, width));

  async function load() {
    const since = range.value;
    const { samples } = await get(`${clusterPath(name, "misplaced")}?since=${since}`, signal);
    return { samples, end: Date.now(), hours: parseInt(since, 10) };
  }

  const view = live(signal, load, (loaded) => {
    if (!loaded.samples.length) return empty("Nothing has been counted yet.");
    series = loaded;
    chart.repaint();
    return [chart.element, legend({ Misplaced: "line warn", "Of those, moving": "line info" })];
  }, 15_000);
  return panel("Misplaced pods over time", range, view.element);
}
