// Nodes by zone, with the listed moves drawn between them.

import { address } from "../lib/address.js";
import { get } from "../lib/api.js";
import { drawing, h, replace, svg } from "../lib/dom.js";
import { clusterPath, count, counted } from "../lib/format.js";
import { matches, searchBox } from "../lib/list.js";
import { live } from "../lib/live.js";
import { STATE_TONES, evictedNothing } from "../lib/terms.js";
import { empty, form, legend, panel } from "../lib/widgets.js";
import { layOut } from "./map-layout.js";
import { everyName, someNames } from "./map-names.js";

const SEARCH = "nodes.search";
const NOT_EVICTED = ["refused", "expired", "superseded"];
const isGivenUp = (move) => NOT_EVICTED.includes(move.state) || evictedNothing(move);
const NODE_KEYS = {
  Node: "node",
  Empty: "node vacant",
  "Has held pods": "node held",
  Cordoned: "node cordoned",
  "Not Ready": "node unready",
};
const MARKS = { draining: "Draining", "making-room": "Making room", emptied: "Emptied or emptying" };
const MOVE_KEYS = {
  Moving: "line info",
  Landed: "line good",
  "Missed or stuck": "line bad",
  Proposed: "line info proposed",
};

function kindOf(node) {
  if (!node.ready) return "unready";
  if (node.cordoned && node.mark !== "draining") return "cordoned";
  if (node.mark in MARKS) return node.mark;
  if (node.held) return "held";
  return node.pods ? "" : "vacant";
}

const describe = (node) =>
  `${node.name}: ${counted(node.pods, "pod")}, ${count(node.held)} held` +
  `${node.cordoned ? ", cordoned" : ""}${node.ready ? "" : ", not Ready"}` +
  (node.mark in MARKS ? `, ${MARKS[node.mark].toLowerCase()}` : "");

/** Most clusters have no marked node, and so no need of these keys. */
const markKeys = (nodes) =>
  Object.fromEntries(Object.entries(MARKS)
    .filter(([mark]) => nodes.some((node) => node.mark === mark))
    .map(([mark, label]) => [label, `node ${mark}`]));

function arrow({ cells, size }, { from, to, kind }) {
  if (from === to || !cells.has(from) || !cells.has(to)) return null;
  const centre = ({ x, y }) => [x + size / 2, y + size / 2];
  const [[x1, y1], [x2, y2]] = [from, to].map((name) => centre(cells.get(name)));
  const bend = Math.min(0.25, 30 / Math.hypot(x2 - x1, y2 - y1));
  const [cx, cy] = [(x1 + x2) / 2 + (y2 - y1) * bend, (y1 + y2) / 2 - (x2 - x1) * bend];
  const degrees = (Math.atan2(y2 - cy, x2 - cx) * 180) / Math.PI;
  const transform = `translate(${x2},${y2}) rotate(${degrees})`;
  return [
    svg("path", { class: `flow ${kind}`, d: `M${x1},${y1}Q${cx},${cy} ${x2},${y2}` }),
    svg("path", { class: `flow tip ${kind}`, d: "M2,0l-9,-4v8z", transform }),
  ];
}

function zoneLabel({ zone, nodes, y }) {
  const sum = (field) => nodes.reduce((total, node) => total + node[field], 0);
  const parts = [zone, counted(nodes.length, "node"), counted(sum("pods"), "pod")];
  return svg("text", { x: 1, y }, `${parts.join(" · ")} · ${count(sum("held"))} held`);
}

function squares({ cells, size }, chosen) {
  const search = sought();
  return [...cells.values()].map(({ node, x, y }) => {
    const standing = node.name === chosen ? "chosen" : !isFound(node, search) && "unmatched";
    const kind = `node ${kindOf(node)} ${standing || ""}`;
    const place = { x, y, width: size, height: size, rx: size / 7 };
    return svg("rect", { class: kind, "data-node": node.name, ...place },
      svg("title", {}, describe(node)));
  });
}

const sought = () => address.get(SEARCH);

const isFound = (node, search) => matches(search, node.name, node.zone, node.mark);

/** Typing dims the other nodes. Enter, the keyboard's way to a node, takes the first that is found. */
function finder(nodes, choose, searched) {
  const input = Object.assign(searchBox("Find a node", SEARCH, searched), { placeholder: "Find a node" });
  input.addEventListener("input", () => input.setCustomValidity(""));
  return form({}, () => {
    const search = sought();
    const found = nodes().find(({ name }) => name === search) ??
      nodes().find(({ name }) => matches(search, name)) ?? nodes().find((node) => isFound(node, search));
    if (!search || found) return choose(search && found.name);
    input.setCustomValidity("No node has such a name.");
    input.reportValidity();
  }, input);
}

export function mapPanel(scope, choose) {
  const { signal, name } = scope;
  const flows = { moves: [], proposals: [] };
  const arrows = svg("g");
  const caption = h("p", { class: "muted caption" });
  let nodes = [];
  let layout;

  // The arrows change far more often than thousands of squares do.
  function drawArrows() {
    if (!layout) return;
    const all = [...flows.proposals, ...flows.moves];
    const ends = all.toReversed().flatMap(({ from, to }) => [to, from]);
    replace(arrows, all.map((flow) => arrow(layout, flow)),
      layout.named ? everyName(layout) : someNames(layout, [scope.node, ...ends]));
  }

  const nameAt = ({ target: { dataset } }) => dataset.node ?? dataset.name;
  const onclick = (event) => nameAt(event) && choose(nameAt(event) === scope.node ? null : nameAt(event));
  const onpointerover = (event) => tell(nameAt(event));

  /** The whole name, which a touch screen has no hover for. */
  function tell(pointedAt) {
    const node = layout?.cells.get(pointedAt ?? scope.node)?.node;
    caption.textContent = caption.title = node ? describe(node) : "Point at a node for its whole name and its counts.";
  }

  const map = drawing(signal, (width) => {
    layout = layOut(nodes, width);
    drawArrows();
    tell();
    const label = `${counted(nodes.length, "node")} in ${counted(layout.labels.length, "zone")}`;
    const box = { width, height: layout.height, role: "img", "aria-label": label };
    return svg("svg", { ...box, onclick, onpointerover },
      squares(layout, scope.node), arrows, layout.labels.map(zoneLabel));
  });

  const view = live(signal, () => get(clusterPath(name, "nodes"), signal), (loaded) => {
    ({ nodes } = loaded);
    if (!nodes.length) return empty("No nodes are known.");
    map.repaint();
    const keys = { ...NODE_KEYS, ...markKeys(nodes) };
    return [map.element, h("div", {}, caption, legend(keys), legend(MOVE_KEYS))];
  }, 15_000);

  return {
    element: panel("Nodes by zone", finder(() => nodes, choose, map.repaint), view.element),
    repaint: map.repaint,
    showMoves(moves) {
      flows.moves = moves
        .filter((move) => !isGivenUp(move))
        .map(({ from, to, landed_on, state }) =>
          ({ from, to: landed_on ?? to, kind: STATE_TONES[state] }))
        .reverse();
      drawArrows();
    },
    showProposals(held) {
      flows.proposals = held.map(({ node, to }) => ({ from: node, to, kind: "info proposed" }));
      drawArrows();
    },
  };
}
