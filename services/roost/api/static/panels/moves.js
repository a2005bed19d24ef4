// The latest moves, listed again whenever the stream tells of a change.

import { get } from "../lib/api.js";
import { h, replace } from "../lib/dom.js";
import { clusterHref, clusterPath, moment, query } from "../lib/format.js";
import { listPanel } from "../lib/list.js";
import { followMoves } from "../lib/stream.js";
import { STATE_TONES, downtimeAdvice, stateBadge, wayBadge } from "../lib/terms.js";
import { badge, link, table } from "../lib/widgets.js";

const PAGE = 10;
const STATES = Object.fromEntries(Object.keys(STATE_TONES).map((state) => [state, state]));
const detail = (move) => [move.detail, downtimeAdvice(move)].map((text) => text && h("p", {}, text));
const COLUMNS = [
  ["Opened (UTC)", (move) => moment(move.opened_at)],
  ["Pod", (m) => link(clusterHref(m.cluster, "moves", m.id), `${m.namespace}/${m.pod}`)],
  ["State", (move) => [stateBadge(move.state), " ", wayBadge(move)]],
  ["From", (move) => move.from],
  ["To", (move) => move.landed_on ?? move.to],
  ["Strategy", (move) => move.strategy],
  ["Detail", detail, "prose"],
];

export function movesPanel(scope, listed) {
  const { signal, name } = scope;
  const connection = h("span");
  const list = listPanel(signal, {
    title: "Recent moves",
    key: "moves",
    tools: connection,
    choices: { state: ["State", { "": "All states", ...STATES }] },
    everyMs: 30_000,
    load(wanted) {
      const { node, operation } = scope;
      const parameters = { ...wanted, node, operation, limit: PAGE };
      return get(clusterPath(name, "moves") + query(parameters), signal);
    },
    render({ moves }) {
      listed(moves);
      if (moves.length) return table(COLUMNS, moves);
      return list.nothing(scope.node ? "No move concerns this node." : "No pod has been moved yet.");
    },
  });
  followMoves(name, signal, list.refresh, (up) =>
    replace(connection, up ? badge("live", "good") : badge("reconnecting", "warn")));
  return list;
}
