// What a typed name may mean. If that is one pod or workload, its explanation opens at once.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { clusterHref, clusterPath, count, query } from "../lib/format.js";
import { live } from "../lib/live.js";
import { empty, link, muted, panel, row, spacer, table } from "../lib/widgets.js";
import { explainBox } from "../panels/explain-box.js";
import { podMoves } from "../panels/pod-moves.js";

const MOST = 50;

export function findPage({ signal, parameters }, cluster) {
  const text = parameters.get("name") ?? "";
  const parts = text.split("/");
  const name = parts.at(-1);
  const href = (match) =>
    clusterHref(cluster, "pods", match.namespace, match.name) +
    query({ kind: match.kind !== "Pod" && match.kind });

  async function load() {
    const search = parts.length > 2 ? `${parts[0]}/${name}` : text;
    const [found, { moves }] = await Promise.all([
      get(clusterPath(cluster, "matches") + query({ search: text || "/", limit: MOST }), signal),
      get(clusterPath(cluster, "moves") + query({ search, limit: 10 }), signal),
    ]);
    return { ...found, moves };
  }

  function render({ matches, total, moves }) {
    // The whole name of a pod that has gone counts for more than part of another's.
    const gone = !matches.some((match) => match.name === name) &&
      moves.find((move) => move.pod === name);
    const only = gone ? { namespace: gone.namespace, name, kind: "Pod" } : total === 1 && matches[0];
    if (only) {
      location.replace(href(only));
      return empty("Loading…");
    }
    const columns = [
      ["Name", (match) => link(href(match), `${match.namespace}/${match.name}`)],
      ["Kind", (match) => match.kind],
    ];
    const cut = total > MOST && muted(`The first ${MOST} of ${count(total)}: type more of the name`);
    return [
      panel("Pods and workloads", cut,
        total ? table(columns, matches) : empty("No pod or workload has such a name.")),
      podMoves("Moves that match", moves),
    ];
  }

  return [
    row(h("h1", {}, "Explain"), spacer(), explainBox(cluster, text)),
    live(signal, load, render, 0).element,
  ];
}
