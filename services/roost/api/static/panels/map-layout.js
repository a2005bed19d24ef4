// Where each node's square goes: a band for each zone, in squares that shrink until all fit.

const LABEL = 20;
const GAP = 8;
const WANTED_HEIGHT = 260;
const PITCHES = [40, 34, 28, 22, 16, 12, 9, 7];

function arrange(zones, width, pitch) {
  const perRow = Math.max(1, Math.floor(width / pitch));
  const size = pitch - Math.max(1, Math.round(pitch / 7));
  const labels = [];
  const cells = new Map();
  let top = 0;
  for (const [zone, nodes] of zones) {
    labels.push({ zone, nodes, y: top + LABEL - 7 });
    nodes.forEach((node, index) => {
      const x = 1 + (index % perRow) * pitch;
      cells.set(node.name, { node, x, y: top + LABEL + Math.floor(index / perRow) * pitch });
    });
    top += LABEL + Math.ceil(nodes.length / perRow) * pitch + GAP;
  }
  return { labels, cells, size, height: top };
}

export function layOut(nodes, width) {
  const zones = [...Map.groupBy(nodes, (node) => node.zone || "no zone")];
  zones.sort(([a], [b]) => a.localeCompare(b));
  let layout;
  for (const pitch of PITCHES) {
    layout = arrange(zones, width, pitch);
    if (layout.height <= Math.max(WANTED_HEIGHT, zones.length * (LABEL + GAP + pitch))) break;
  }
  return layout;
}
