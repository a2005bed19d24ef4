// Operations on whole nodes. The panel is left out where there has been none.

import { get } from "../lib/api.js";
import { clusterPath, moment, query } from "../lib/format.js";
import { listPanel } from "../lib/list.js";
import { operationBadge, operationLink, operationProgress } from "../lib/terms.js";
import { table } from "../lib/widgets.js";

const PAGE = 5;
const COLUMNS = [
  ["Opened (UTC)", (operation) => moment(operation.opened_at)],
  ["Goal", (operation) => operationLink(operation.cluster, operation)],
  ["State", operationBadge],
  ["Progress", operationProgress],
  ["Strategy", (operation) => operation.strategy],
  ["Detail", (operation) => operation.detail, "prose"],
];

export function operationsPanel(scope) {
  const { signal, name } = scope;
  const read = (wanted) =>
    get(clusterPath(name, "operations") + query({ node: scope.node, ...wanted }), signal);

  // A long drain must not be pushed off the page by those that came and went since.
  async function load({ search, cursor }) {
    const [open, page] = await Promise.all([
      read({ search, open: true }),
      read({ search, cursor, limit: PAGE }),
    ]);
    const others = page.operations.filter(({ id }) => !open.operations.some((o) => o.id === id));
    return { operations: [...open.operations, ...others], next: page.next };
  }

  const list = listPanel(signal, {
    title: "Operations on nodes",
    key: "operations",
    load,
    isVacant: ({ operations }) => !operations.length,
    render: ({ operations }) =>
      operations.length ? table(COLUMNS, operations) : list.nothing("There has been none."),
  });
  return list;
}
