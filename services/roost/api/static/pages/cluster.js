// One cluster: its status, and the panels that share a choice of node.

import { address } from "../lib/address.js";
import { h, redraw, replace } from "../lib/dom.js";
import { button, row, spacer } from "../lib/widgets.js";
import { chartPanel } from "../panels/chart.js";
import { moveButton } from "../panels/deciding.js";
import { explainBox } from "../panels/explain-box.js";
import { heldPanel } from "../panels/held.js";
import { mapPanel } from "../panels/map.js";
import { movesPanel } from "../panels/moves.js";
import { operationsPanel } from "../panels/operations.js";
import { proposalsPanel } from "../panels/proposals.js";
import { settingsPanel } from "../panels/settings.js";
import { statusPanel } from "../panels/status.js";

function panels(signal, name, node, caller) {
  const scope = { signal, name, node, caller };
  const chosen = h("div", { class: "row", role: "status" });
  const map = mapPanel(scope, choose);
  const lists = [
    operationsPanel(scope),
    movesPanel(scope, map.showMoves),
    heldPanel(scope, map.showProposals),
  ];

  function showChoice() {
    redraw(chosen,
      scope.node
        ? [h("span", {}, `Only operations, moves and held pods of ${scope.node}`), button("Show all", () => choose())]
        : chosen.hasChildNodes() && "Operations, moves and held pods of all nodes");
  }

  function choose(node) {
    scope.node = node;
    address.set({ node });
    showChoice();
    map.repaint();
    for (const list of lists) list.reload();
  }

  showChoice();
  return [
    h("div", { class: "columns" }, chartPanel(scope), map.element),
    chosen,
    lists.map((list) => list.element),
  ];
}

export function clusterPage({ signal, caller, parameters }, name) {
  const details = h("div", { class: "live stack" });
  const settings = settingsPanel();
  const move = row();
  let approval;
  const status = statusPanel({ signal, name, caller }, (cluster) => {
    approval = cluster.approval;
    if (!details.hasChildNodes()) {
      const proposals = proposalsPanel({ signal, name, caller }, () => approval === "manual");
      replace(move, approval && moveButton({ signal, caller }, name));
      replace(details, proposals.element, panels(signal, name, parameters.get("node"), caller), settings.element);
    }
    settings.show(cluster);
  });
  return [
    row(h("h1", {}, name), status.state, spacer(), explainBox(name), move, status.actions),
    status.element,
    details,
  ];
}
