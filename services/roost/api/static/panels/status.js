// The head of a cluster's page: its mode, condition, notes and counts, and Pause and Resume.

import { get } from "../lib/api.js";
import {
  conditionBadge, heartbeat, isRetired, isStale, isUnknown, modeBadge, noteNotice, unconfirmed,
} from "../lib/condition.js";
import { h, redraw, replace } from "../lib/dom.js";
import { clusterPath, count } from "../lib/format.js";
import { live } from "../lib/live.js";
import { button, figures, muted, notice, row } from "../lib/widgets.js";
import { mayDecide } from "./deciding.js";
import { askToPause, askToResume, canResume } from "./pause.js";

function breaker(cluster) {
  if (isUnknown(cluster)) return ["Breaker", "unknown"];
  return cluster.breaker_open ? ["Breaker", "open", "bad"] : ["Breaker", "closed"];
}

const counts = (cluster) =>
  figures(
    ["Misplaced pods", count(cluster.misplaced)],
    ["Open moves", count(cluster.moving)],
    ["Nodes", count(cluster.nodes)],
    ["Pods", count(cluster.pods)],
    ["Heartbeat", heartbeat(cluster), isStale(cluster) && "bad"],
    breaker(cluster),
  );

/** `shown(cluster)` is called with each new answer. The caller places the three parts. */
export function statusPanel({ signal, name, caller }, shown) {
  const [state, actions, requested] = [row(), row(), h("div", { role: "status" })];
  const mayAct = mayDecide(caller) && !caller.namespaces;
  let latest, isStored;

  const dialog = {
    signal,
    get heir() {
      return pause;
    },
    told(tone, text) {
      isStored = tone === "info";
      replace(requested, notice(tone, text));
      view.refresh();
    },
  };
  const pause = button("Pause", () => askToPause(dialog, latest));
  const resume = button("Resume", () => askToResume(dialog, latest));

  function showActions(cluster) {
    const wanted = mayAct && !isRetired(cluster) ? [pause, canResume(cluster) && resume] : [];
    if (wanted.filter(Boolean).length === actions.children.length) return;
    if (document.activeElement === resume) pause.focus({ preventScroll: true });
    redraw(actions, wanted);
  }

  function render(cluster) {
    latest = cluster;
    replace(state,
      modeBadge(cluster),
      cluster.condition !== cluster.mode && conditionBadge(cluster),
      muted(cluster.server_version));
    showActions(cluster);
    shown(cluster);
    return [cluster.notes.map(noteNotice), counts(cluster)];
  }

  async function load() {
    const wasStored = isStored;
    const cluster = await get(clusterPath(name), signal);
    const waits = cluster.stored_resumes.length || cluster.pauses.some(({ kept }) => kept === "stored");
    if (wasStored && isStored && !waits) replace(requested);
    return cluster;
  }

  const view = live(signal, load, render, undefined, unconfirmed);
  return { state, actions, element: h("div", { class: "live stack" }, requested, view.element) };
}
