// Moves that lead from a pod's name to their stories.

import { clusterHref, moment } from "../lib/format.js";
import { podLink, stateBadge } from "../lib/terms.js";
import { link, panel, table } from "../lib/widgets.js";

const COLUMNS = [
  ["Opened (UTC)", (move) => moment(move.opened_at)],
  ["Move", (m) => link(clusterHref(m.cluster, "moves", m.id), `${m.namespace}/${m.pod}`)],
  ["State", (move) => stateBadge(move.state)],
  ["From", (move) => move.from],
  ["To", (move) => move.landed_on ?? move.to],
  ["Replacement", (m) => m.replacement && podLink(m.cluster, m.namespace, m.replacement, m.replacement)],
  ["Detail", (move) => move.detail, "prose"],
];

export const podMoves = (title, moves) => moves.length > 0 && panel(title, null, table(COLUMNS, moves));
