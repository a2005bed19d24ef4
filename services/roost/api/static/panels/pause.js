// The dialog in which an operator pauses or resumes a cluster.

import { post } from "../lib/api.js";
import { h, replace } from "../lib/dom.js";
import { clusterPath } from "../lib/format.js";
import { button, form, muted, notice, row, spacer } from "../lib/widgets.js";

const WORDS = {
  pause: ["Pause", "No new moves are opened until someone resumes."],
  resume: ["Resume", "This lifts the pause and closes the breaker. The in-cluster switch stays."],
};

export function askOperator(signal, cluster, action, stored) {
  const [verb, effect] = WORDS[action];
  const reason = h("input", { maxlength: 1000 });
  const problem = h("div", { role: "alert" });
  const confirm = h("button", { class: "primary" }, verb);

  async function submit() {
    confirm.disabled = true;
    try {
      await post(clusterPath(cluster, action), { reason: reason.value.trim() });
      dialog.close();
      stored();
    } catch (error) {
      replace(problem, notice("bad", `The ${action} is not confirmed: ${error.message}.`));
      confirm.disabled = false;
    }
  }

  const title = `${verb} ${cluster}`;
  const dialog = h("dialog", { "aria-label": title, onclose: () => dialog.remove() },
    form({ class: "stack" }, submit,
      h("h1", {}, title),
      muted(effect),
      h("label", {}, "Reason, for the journal", reason),
      problem,
      row(spacer(), button("Cancel", () => dialog.close()), confirm)));
  signal.addEventListener("abort", () => dialog.close());
  document.body.append(dialog);
  dialog.showModal();
}
