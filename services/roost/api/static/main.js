// Shows the page that the address names, once the API has said who is looking.

import { get, token } from "./lib/api.js";
import { h, replace } from "./lib/dom.js";
import { clusterHref } from "./lib/format.js";
import { live } from "./lib/live.js";
import { button, link, notice } from "./lib/widgets.js";
import { clusterPage } from "./pages/cluster.js";
import { explanationPage } from "./pages/explanation.js";
import { fleetPage } from "./pages/fleet.js";
import { operationPage } from "./pages/operation.js";
import { signInPage } from "./pages/sign-in.js";
import { storyPage } from "./pages/story.js";

const ROUTES = [
  [/^\/?$/, fleetPage],
  [/^\/clusters\/([^/]+)\/?$/, clusterPage],
  [/^\/clusters\/([^/]+)\/moves\/([^/]+)$/, storyPage],
  [/^\/clusters\/([^/]+)\/operations\/([^/]+)$/, operationPage],
  [/^\/clusters\/([^/]+)\/pods\/([^/]+)\/([^/]+)$/, explanationPage],
];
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

function showCaller(caller) {
  const signOut = () => {
    token.clear();
    show();
  };
  replace(document.querySelector("#caller"),
    caller && [`${caller.name} · ${caller.role}`, token.get() && button("Sign out", signOut)]);
}

function show() {
  const signal = leave();
  const [path, search] = location.hash.slice(1).split("?");
  const [page, names] = resolve(path);
  const render = (caller) => {
    showCaller(caller);
    return page({ signal, caller, parameters: new URLSearchParams(search) }, ...names);
  };
  showTrail(names);
  replace(main, live(signal, () => get("whoami", signal), render, 0).element);
}

addEventListener("unauthorized", () => {
  const refused = token.get() !== null;
  leave();
  token.clear();
  showCaller(null);
  replace(main, signInPage(refused, show));
  main.querySelector("input").focus();
});
addEventListener("hashchange", () => {
  show();
  main.focus({ preventScroll: true });
});
show();
