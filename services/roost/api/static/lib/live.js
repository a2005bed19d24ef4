// A part of a page that loads itself, keeps itself current, and says when it could not.

import { h, redraw, replace } from "./dom.js";
import { utc } from "./format.js";
import { empty, notice } from "./widgets.js";

const EVERY_MS = 5000;
const LEAST_GAP_MS = 500;
const PATIENCE_MS = 4000;

/**
 * `render(data)` runs when `load()` gives something new. With `everyMs` 0, only failures repeat.
 * While the server fails or hangs, `aged(data, seconds)` says what is left of its last answer.
 */
export function live(signal, load, render, everyMs = EVERY_MS, aged = (data) => data, patienceMs = PATIENCE_MS) {
  const problem = h("div", { role: "alert" });
  const body = h("div", { class: "stack" }, empty("Loading…"));
  const element = h("div", { class: "live stack", "aria-busy": "true" }, problem, body);
  let answer, shown, loadedAt, timer, watchdog;
  let turn = 0;
  let loading = false;
  let outdated = false;

  function show(data) {
    const text = JSON.stringify(data);
    if (text !== shown) redraw(body, render(data));
    shown = text;
  }

  function succeed(data) {
    [answer, loadedAt] = [data, Date.now()];
    show(data);
    replace(problem);
    return everyMs;
  }

  function warn(tone, text) {
    if (problem.textContent !== text) replace(problem, notice(tone, text));
  }

  function admitAge(cause) {
    warn("warn", `Not updated since ${utc(loadedAt)}: ${cause}.`);
    show(aged(answer, (Date.now() - loadedAt) / 1000));
  }

  function fail(error) {
    if (loadedAt) {
      admitAge(error.message);
    } else {
      warn("bad", `Could not load this: ${error.message}.`);
      replace(body);
    }
    return [400, 404].includes(error.status) ? everyMs : EVERY_MS;
  }

  /** A server that hangs gives no error for a minute. */
  function overdue() {
    if (signal.aborted) return;
    if (loadedAt) admitAge("roost has not answered");
    else if (!problem.textContent) warn("warn", "roost has not answered yet.");
    watchdog = setTimeout(overdue, PATIENCE_MS);
  }

  async function run() {
    const mine = ++turn;
    clearTimeout(timer);
    if (signal.aborted) return;
    [loading, outdated] = [true, false];
    clearTimeout(watchdog);
    watchdog = setTimeout(overdue, patienceMs);
    const finish = await load().then(
      (data) => () => succeed(data),
      (error) => () => fail(error),
    );
    if (mine !== turn || signal.aborted) return;
    loading = false;
    clearTimeout(watchdog);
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
