// A part of a page that loads itself, keeps itself current, and says when it could not.

import { h, redraw, replace } from "./dom.js";
import { utc } from "./format.js";
import { empty, notice } from "./widgets.js";

const EVERY_MS = 5000;
const LEAST_GAP_MS = 500;

/** `render(data)` runs when `load()` gives something new. With `everyMs` 0, only failures repeat. */
export function live(signal, load, render, everyMs = EVERY_MS) {
  const problem = h("div", { role: "alert" });
  const body = h("div", { class: "stack" }, empty("Loading…"));
  const element = h("div", { class: "live stack", "aria-busy": "true" }, problem, body);
  let shown, loadedAt, timer;
  let turn = 0;
  let loading = false;
  let outdated = false;

  function succeed(data) {
    const text = JSON.stringify(data);
    if (text !== shown) redraw(body, render(data));
    [shown, loadedAt] = [text, Date.now()];
    replace(problem);
    return everyMs;
  }

  function fail(error) {
    const text = loadedAt
      ? `Not updated since ${utc(loadedAt)}: ${error.message}.`
      : `Could not load this: ${error.message}.`;
    if (problem.textContent !== text) replace(problem, notice(loadedAt ? "warn" : "bad", text));
    if (!loadedAt) replace(body);
    return [400, 404].includes(error.status) ? everyMs : EVERY_MS;
  }

  async function run() {
    const mine = ++turn;
    clearTimeout(timer);
    if (signal.aborted) return;
    [loading, outdated] = [true, false];
    const finish = await load().then(
      (data) => () => succeed(data),
      (error) => () => fail(error),
    );
    if (mine !== turn || signal.aborted) return;
    loading = false;
    element.removeAttribute("aria-busy");
    const waitMs = finish();
    if (outdated || waitMs) runIn(outdated ? LEAST_GAP_MS : waitMs);
  }

  function runIn(ms) {
    clearTimeout(timer);
    timer = setTimeout(() => (document.hidden && !signal.aborted ? runIn(1000) : run()), ms);
  }

  /** The answer has changed. Many calls in a row cost one load. */
  function refresh() {
    if (!loading && !outdated) runIn(LEAST_GAP_MS);
    outdated = true;
  }

  /** The question has changed, so the old answer must not outlive a failure. */
  function reload() {
    shown = loadedAt = undefined;
    element.setAttribute("aria-busy", "true");
    run();
  }

  run();
  return { element, refresh, reload };
}
