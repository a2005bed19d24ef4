// Shows the page that the address names, once the API has said who is looking.

import { address } from "./lib/address.js";
import { get, token } from "./lib/api.js";
import { h, replace } from "./lib/dom.js";
import { clusterHref } from "./lib/format.js";
import { live } from "./lib/live.js";
import { rememberDepartures, returnToDeparture } from "./lib/return.js";
import { button, link, notice } from "./lib/widgets.js";
import { clusterPage } from "./pages/cluster.js";
import { explanationPage } from "./pages/explanation.js";
import { findPage } from "./pages/find.js";
import { fleetPage } from "./pages/fleet.js";
import { operationPage } from "./pages/operation.js";
import { orderPage } from "./pages/order.js";
import { proposalPage } from "./pages/proposal.js";
import { reportPage } from "./pages/report.js";
import { resiliencePage } from "./pages/resilience.js";
import { signInPage } from "./pages/sign-in.js";
import { storyPage } from "./pages/story.js";

const ROUTES = [
  [/^\/?$/, fleetPage],
  [/^\/clusters\/([^/]+)\/?$/, clusterPage],
  [/^\/report$/, reportPage],
  [/^\/clusters\/([^/]+)\/report$/, reportPage],
  [/^\/clusters\/([^/]+)\/resilience$/, resiliencePage],
  [/^\/clusters\/([^/]+)\/moves\/([^/]+)$/, storyPage],
  [/^\/clusters\/([^/]+)\/operations\/([^/]+)$/, operationPage],
  [/^\/clusters\/([^/]+)\/proposals\/([^/]+)$/, proposalPage],
  [/^\/clusters\/([^/]+)\/orders\/([^/]+)$/, orderPage],
  [/^\/clusters\/([^/]+)\/pods\/([^/]+)\/([^/]+)$/, explanationPage],
  [/^\/clusters\/([^/]+)\/find$/, findPage],
];
const CALLER_EVERY_MS = 5000;
const main = document.querySelector("main");
let visit = new AbortController();

const missingPage = () => notice("bad", "There is no such page. ", link("#/", "See the fleet."));

function resolve(path) {
  try {
    const [pattern, page] = ROUTES.find(([pattern]) => pattern.test(path)) ?? [/^/, missingPage];
    return [page, path.match(pattern).slice(1).map(decodeURIComponent)];
  } catch {
    return [missingPage, []]; // A stray percent sign.
  }
}

function leave() {
  visit.abort();
  visit = new AbortController();
  return visit.signal;
}

function showTrail([cluster, ...rest]) {
  const leaf = rest.join("/");
  document.title = [leaf, cluster, "roost"].filter(Boolean).join(" · ");
  replace(document.querySelector("#trail"),
    link("#/", "Fleet"),
    cluster && link(clusterHref(cluster), cluster),
    leaf && h("span", {}, leaf));
}

function showViews([cluster]) {
  const view = (href, text) =>
    h("a", { href, "aria-current": href === `#${address.path()}` && "page" }, text);
  replace(document.querySelector("#views"),
    cluster && view(clusterHref(cluster, "resilience"), "Resilience"),
    view(cluster ? clusterHref(cluster, "report") : "#/report", "Report"));
}

function showCaller(caller) {
  const signOut = () => {
    token.clear();
    show();
  };
  const limit = caller?.namespaces && ` in ${caller.namespaces.join(", ") || "no namespace"}`;
  const who = caller && `${caller.name} · ${caller.role}${limit ?? ""}`;
  replace(document.querySelector("#caller"),
    who && [h("span", { title: who }, who), token.get() && button("Sign out", signOut)]);
}

/** A token's role, clusters and namespaces can change under an open page, which then starts anew. */
function followCaller(caller, signal) {
  async function look() {
    // The page itself says when roost does not answer.
    const now = document.hidden ? caller : await get("whoami", signal).catch(() => caller);
    if (signal.aborted) return;
    if (JSON.stringify(now) === JSON.stringify(caller)) setTimeout(look, CALLER_EVERY_MS);
    else show();
  }
  setTimeout(look, CALLER_EVERY_MS);
}

function show() {
  const signal = leave();
  const [page, names] = resolve(address.path());
  const render = (caller) => {
    showCaller(caller);
    followCaller(caller, signal);
    return page({ signal, caller, parameters: address.parameters() }, ...names);
  };
  showTrail(names);
  showViews(names);
  replace(main, live(signal, () => get("whoami", signal), render, 0).element);
}

function enter() {
  show();
  main.focus({ preventScroll: true });
}

addEventListener("unauthorized", () => {
  const refused = token.get() !== null;
  leave();
  token.clear();
  showCaller(null);
  replace(main, signInPage(refused, enter));
  main.querySelector("input").focus();
});
addEventListener("hashchange", () => {
  enter();
  returnToDeparture(main, visit.signal);
});
rememberDepartures(main);
show();
