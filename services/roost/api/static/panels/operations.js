// Operations on whole nodes. The panel is left out where there has been none.

import { get } from "../lib/api.js";
import { clusterPath, moment, query } from "../lib/format.js";
import { live } from "../lib/live.js";
import { operationBadge, operationLink, operationProgress } from "../lib/terms.js";
import { pager, panel, table } from "../lib/widgets.js";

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
  const pages = pager(() => view.reload());
  const list = (wanted) =>
    get(clusterPath(name, "operations") + query({ node: scope.node, ...wanted }), signal);

  function reload() {
    pages.rewind();
    view.reload();
  }

  // A long drain must not be pushed off the page by those that came and went since.
  async function load() {
    const [open, page] = await Promise.all([
      list({ open: true }),
      list({ limit: PAGE, cursor: pages.cursor() }),
    ]);
    const others = page.operations.filter(({ id }) => !open.operations.some((o) => o.id === id));
    return { operations: [...open.operations, ...others], next: page.next };
  }

  const view = live(signal, load, ({ operations, next }) =>
    (operations.length > 0 || pages.cursor()) &&
    panel("Operations on nodes", null, table(COLUMNS, operations), pages.controls(next)));
  return { element: view.element, reload };
}
