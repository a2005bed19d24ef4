// The dialogs in which an operator pauses or resumes a cluster.

import { noteNotice } from "../lib/condition.js";
import { ask } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { clusterPath, utc } from "../lib/format.js";
import { muted } from "../lib/widgets.js";

const asking = (verb, { name }) => ({ verb, title: `${verb} ${name}`, path: clusterPath(name, verb.toLowerCase()) });

/** The hub's pauses that no stored resume is for. One that has lapsed counts for nothing. */
function liftable({ pauses, stored_resumes: resumes }) {
  const meant = resumes.filter((resume) => !resume.lapsed).flatMap((resume) => resume.pauses);
  return pauses.filter((pause) => pause.where === "hub" && !meant.includes(pause.id));
}

export const canResume = (cluster) =>
  liftable(cluster).length > 0 ||
  (cluster.breaker_open && cluster.stored_resumes.every((resume) => resume.lapsed));

export function askToPause(page, cluster) {
  const others = cluster.pauses.length > 0 && " Other pauses keep their own reasons.";
  const stored = cluster.stored_resumes.length > 0 && " The stored resume will not lift this one.";
  const shown = muted("No new moves are opened until someone resumes.", others, stored);
  ask(page, { ...asking("Pause", cluster), shown });
}

/** It lifts only what it shows, so a pause that is set while it is open stays. */
export function askToResume(page, cluster) {
  const boxes = liftable(cluster).map(({ id, by, why, at }) => {
    const box = h("input", { type: "checkbox", checked: "", value: id });
    const words = h("span", {}, `Lift the pause by ${by}`, why && `: ${why}`, at && muted(` (${utc(at)})`));
    return [box, h("label", { class: "tick" }, box, words)];
  });
  const effects = cluster.notes.filter(({ code }) => ["after-resume", "switch"].includes(code));
  const shown = [
    boxes.map(([, label]) => label),
    cluster.breaker_open && muted("This closes the breaker."),
    effects.map(noteNotice),
  ];
  const chosen = () => {
    const pauses = boxes.filter(([box]) => box.checked).map(([box]) => box.value);
    return pauses.length > 0 || cluster.breaker_open ? { pauses } : "Choose a pause to lift.";
  };
  ask(page, { ...asking("Resume", cluster), shown, chosen });
}
