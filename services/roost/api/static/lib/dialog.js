// A dialog that sends an operator's request, with a reason for the journal.

import { post } from "./api.js";
import { h, replace } from "./dom.js";
import { button, form, notice, row, spacer } from "./widgets.js";

const SENT = "was already sent, and closing does not take it back";

/** For a page that shows a stored request by itself: `element` tells only of trouble. */
export const troubleIn = (element, signal, refresh = () => {}) => ({
  signal,
  told(tone, text) {
    replace(element, tone !== "info" && notice(tone, text));
    refresh();
  },
});

/**
 * `chosen()` gives the rest of the request, or a sentence that says what is missing.
 * `told(tone, text)` hears how it went, and `answered(body)` gets the server's answer.
 * `heir` gets the focus if the button that opened the dialog has gone by the time it closes.
 */
export function ask({ signal, told, heir }, { verb, noun, title, path, shown, chosen = () => ({}), answered }) {
  const action = noun ?? verb.toLowerCase();
  const reason = h("input", { maxlength: 1000, autofocus: "" });
  const progress = h("div", { role: "alert" });
  const confirm = h("button", { class: "primary" }, verb);
  const cancel = button("Cancel", () => dialog.close());
  let unanswered = false;

  async function submit() {
    const rest = chosen();
    if (typeof rest === "string") return replace(progress, notice("warn", rest));
    [unanswered, confirm.disabled, cancel.textContent] = [true, true, "Close"];
    replace(progress, notice("info", `The ${action} ${SENT}.`));
    try {
      const body = await (await post(path, { reason: reason.value.trim(), ...rest })).json();
      unanswered = false;
      dialog.close();
      told("info", `The ${action} is stored.`);
      if (!signal.aborted) answered?.(body);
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
    const isLost = document.activeElement === document.body && !signal.aborted;
    if (isLost) (heir ?? document.querySelector("main")).focus({ preventScroll: true });
    if (unanswered && !signal.aborted) told("warn", `The ${action} ${SENT}. It is not confirmed.`);
  }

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
