// Where each node's square goes: a band for each zone, in squares that shrink until all fit.

import { LETTER, shortNames } from "./map-names.js";

const LABEL = 20;
const GAP = 8;
const WANTED_HEIGHT = 260;
const NAMED_HEIGHT = 420;
const ALWAYS_NAMED = 30;
const NAMED_PITCH = 20;
const PITCHES = [40, 34, 28, 22, 16, 12, 9, 7];

/** `across` is the distance between columns, which leaves room for a name if it is larger. */
function arrange(zones, width, pitch, across = pitch) {
  const perRow = Math.max(1, Math.floor(width / across));
  const size = pitch - Math.max(1, Math.round(pitch / 7));
  const labels = [];
  const cells = new Map();
  let top = 0;
  for (const [zone, nodes] of zones) {
    labels.push({ zone, nodes, y: top + LABEL - 7 });
    nodes.forEach((node, index) => {
      const x = 1 + (index % perRow) * across;
      cells.set(node.name, { node, x, y: top + LABEL + Math.floor(index / perRow) * pitch });
    });
    top += LABEL + Math.ceil(nodes.length / perRow) * pitch + GAP;
  }
  return { labels, cells, size, height: top };
}

export function layOut(nodes, width) {
  const zones = [...Map.groupBy(nodes, (node) => node.zone || "no zone")];
  zones.sort(([a], [b]) => a.localeCompare(b));
  const short = shortNames(nodes.map((node) => node.name));
  const letters = nodes.reduce((most, node) => Math.max(most, short(node.name).length), 0);
  let layout = arrange(zones, width, NAMED_PITCH, Math.ceil(NAMED_PITCH + letters * LETTER + 12));
  if (layout.height <= NAMED_HEIGHT || nodes.length <= ALWAYS_NAMED) {
    return { ...layout, short, width, named: true };
  }
  for (const pitch of PITCHES) {
    layout = arrange(zones, width, pitch);
    if (layout.height <= Math.max(WANTED_HEIGHT, zones.length * (LABEL + GAP + pitch))) break;
  }
  return { ...layout, short, width, named: false };
}
