// The latest moves, listed again whenever the stream tells of a change.

import { get } from "../lib/api.js";
import { h, replace } from "../lib/dom.js";
import { clusterHref, clusterPath, moment, query } from "../lib/format.js";
import { live } from "../lib/live.js";
import { followMoves } from "../lib/stream.js";
import { STATE_TONES, downtimeAdvice, stateBadge, wayBadge } from "../lib/terms.js";
import { badge, choice, empty, link, pager, panel, table } from "../lib/widgets.js";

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
  const pages = pager(() => view.reload());
  const state = choice("State", { "": "All states", ...STATES }, reload);
  const connection = h("span");

  function reload() {
    pages.rewind();
    view.reload();
  }

  function load() {
    const { node, operation } = scope;
    const wanted = { node, operation, state: state.value, limit: PAGE, cursor: pages.cursor() };
    return get(clusterPath(name, "moves") + query(wanted), signal);
  }

  const view = live(signal, load, ({ moves, next }) => {
    listed(moves);
    const none = scope.node || state.value ? "No move matches." : "No pod has been moved yet.";
    return [moves.length ? table(COLUMNS, moves) : empty(none), pages.controls(next)];
  }, 30_000);

  followMoves(name, signal, view.refresh, (up) =>
    replace(connection, up ? badge("live", "good") : badge("reconnecting", "warn")));
  return { element: panel("Recent moves", [connection, state], view.element), reload };
}
