// One ordered move: why it waits or was refused, or how the move is going.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { clusterHref, clusterPath, duration } from "../lib/format.js";
import { live } from "../lib/live.js";
import { STATE_TONES, downtimeAdvice, podLink, stateBadge, wayBadge } from "../lib/terms.js";
import { badge, facts, link, notice, row, withCode } from "../lib/widgets.js";
import { signed } from "./proposal.js";

const EVERY_MS = 1000;

function progress({ cluster, state, detail, cure, move }) {
  if (move) {
    const story = link(clusterHref(cluster, "moves", move.id), "The move's story.");
    return notice(STATE_TONES[move.state] || "warn", `The move is ${move.state}: ${move.detail}. `, story);
  }
  if (state === "refused") return [notice("bad", `Refused: ${detail}.`), cure && notice("info", withCode(cure))];
  return notice("info", detail ? `It waits: ${detail}.` : "The order is stored, and waits for the rebalancer.");
}

function tell(order) {
  const { cluster, namespace, pod, move, state } = order;
  return [
    row(h("h1", {}, `Move ${namespace}/${pod}`),
      move ? [stateBadge(move.state), wayBadge(move)] : badge(state, state === "refused" ? "bad" : "info")),
    progress(order),
    facts({
      Pod: podLink(cluster, namespace, move?.replacement ?? pod),
      From: move?.from,
      To: move?.landed_on ?? move?.to ?? order.to ?? "Any other node",
      Downtime: move && downtimeAdvice(move),
      "Ordered by": signed({ ...order, at: order.ordered_at }),
      Stay: state !== "refused" && order.stay_s > 0 && `Strategies then leave its workload alone for ${duration(order.stay_s)}`,
    }),
  ];
}

export function orderPage({ signal }, name, id) {
  let order;
  async function load() {
    const over = order?.state === "refused" || order?.move?.ended_at;
    if (!over) order = await get(clusterPath(name, "orders", id), signal);
    return order;
  }
  return live(signal, load, tell, EVERY_MS).element;
}
