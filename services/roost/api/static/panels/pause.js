// The dialogs in which an operator pauses or resumes a cluster.

import { post } from "../lib/api.js";
import { noteNotice } from "../lib/condition.js";
import { h, replace } from "../lib/dom.js";
import { clusterPath, utc } from "../lib/format.js";
import { button, form, muted, notice, row, spacer } from "../lib/widgets.js";

const SENT = "was already sent, and closing does not take it back";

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
  ask(page, cluster.name, "Pause", muted("No new moves are opened until someone resumes.", others, stored));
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
  ask(page, cluster.name, "Resume", shown, () => {
    const pauses = boxes.filter(([box]) => box.checked).map(([box]) => box.value);
    return (pauses.length > 0 || cluster.breaker_open) && { pauses };
  });
}

/** `chosen()` gives the rest of the request, or nothing while there is nothing to ask for. */
function ask({ signal, told }, cluster, verb, shown, chosen = () => ({})) {
  const action = verb.toLowerCase();
  const reason = h("input", { maxlength: 1000, autofocus: "" });
  const progress = h("div", { role: "alert" });
  const confirm = h("button", { class: "primary" }, verb);
  const cancel = button("Cancel", () => dialog.close());
  let unanswered = false;

  async function submit() {
    const rest = chosen();
    if (!rest) return replace(progress, notice("warn", "Choose a pause to lift."));
    [unanswered, confirm.disabled, cancel.textContent] = [true, true, "Close"];
    replace(progress, notice("info", `The ${action} ${SENT}.`));
    try {
      await post(clusterPath(cluster, action), { reason: reason.value.trim(), ...rest });
      unanswered = false;
      dialog.close();
      told("info", `The ${action} is stored.`);
    } catch (error) {
      // A proxy or a database may fail after the request has been stored.
      const refused = error.status < 500;
      const text = refused
        ? `The ${action} was refused: ${error.message}.`
        : `The ${action} was sent and may be stored, but is not confirmed: ${error.message}.`;
      [unanswered, confirm.disabled] = [!refused, false];
      if (dialog.open) replace(progress, notice("bad", text));
      else told("bad", text);
    }
  }

  function closed() {
    dialog.remove();
    if (unanswered && !signal.aborted) told("warn", `The ${action} ${SENT}. It is not confirmed.`);
  }

  const title = `${verb} ${cluster}`;
  const dialog = h("dialog", { "aria-label": title, onclose: closed },
    form({ class: "stack" }, submit,
      h("h1", {}, title),
      shown,
      h("label", {}, "Reason, for the journal", reason),
      progress,
      row(spacer(), cancel, confirm)));
  signal.addEventListener("abort", () => dialog.close());
  document.body.append(dialog);
  dialog.showModal();
}
