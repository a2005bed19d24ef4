// One operation on whole nodes, from what set it off to how it ended.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { clusterPath, utc } from "../lib/format.js";
import { live } from "../lib/live.js";
import { loadedList } from "../lib/loaded-list.js";
import { nodeLink, operationBadge, operationProgress, podLink } from "../lib/terms.js";
import { badge, facts, notice, panel, row } from "../lib/widgets.js";
import { movesPanel } from "../panels/moves.js";
import { signed } from "./proposal.js";
import { timeline, trigger } from "./story.js";

const inTheWay = (cluster, pods) =>
  loadedList("In the way", "way", [
    ["Pod", (each) => podLink(cluster, each.namespace, each.pod)],
    ["Node", (each) => each.node],
    ["Reason", (each) => badge(each.reason, "warn")],
    ["Detail", (each) => each.detail, "prose"],
  ], pods);

function tell(story) {
  const { operation, order, in_the_way: pods } = story;
  return [
    row(h("h1", {}, operation.goal), operationBadge(operation)),
    operation.detail && notice("warn", operation.detail),
    facts({
      Strategy: operation.strategy,
      Nodes: row(operation.nodes.map((node) => nodeLink(operation.cluster, node))),
      Order: order && `roost.dev/drain=${order}`,
      "Approved by": signed(story.approval),
      Progress: operationProgress(operation),
      Opened: utc(operation.opened_at),
      Ended: utc(operation.ended_at),
    }),
    inTheWay(operation.cluster, pods),
    panel("Trigger", null, trigger(story, false)),
    panel("Timeline", null, timeline(story)),
  ];
}

export function operationPage({ signal }, name, id) {
  const moves = h("div");
  let story;
  const load = async () => {
    // Telling it searches the journal. A move can outlive an operation that was given up.
    const over = story?.operation.ended_at && story.moves.every((move) => move.ended_at);
    if (!over) story = await get(clusterPath(name, "operations", id), signal);
    return story;
  };
  const view = live(signal, load, (told) => {
    if (told.moves.length && !moves.firstChild) {
      moves.append(movesPanel({ signal, name, operation: told.operation.id }, () => {}).element);
    }
    return tell(told);
  });
  return [view.element, moves];
}
