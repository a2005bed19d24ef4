// The stream of moves. EventSource cannot send a token, so this reads it with fetch.

import { request } from "./api.js";
import { clusterPath } from "./format.js";

const RECONNECT_MS = 2000;
// The server speaks every 15 seconds, so after this long it hangs.
const SILENCE_MS = 20_000;

/** Calls `changed` on each connection and whenever moves change, and `connected(boolean)`. */
export async function followMoves(cluster, signal, changed, connected) {
  while (!signal.aborted) {
    // A browser allows six connections to a host, so hidden tabs give theirs up.
    if (!document.hidden) await listen(cluster, signal, changed, connected);
    connected(false);
    await new Promise((resolve) => setTimeout(resolve, RECONNECT_MS));
  }
}

async function listen(cluster, pageSignal, changed, connected) {
  const ended = new AbortController();
  const signal = AbortSignal.any([pageSignal, ended.signal]);
  document.addEventListener("visibilitychange", () => ended.abort(), { signal });
  let watchdog;
  try {
    const response = await request(clusterPath(cluster, "moves", "stream"), { signal });
    const reader = response.body.getReader();
    connected(true);
    for (;;) {
      clearTimeout(watchdog);
      watchdog = setTimeout(() => ended.abort(), SILENCE_MS);
      if ((await reader.read()).done) return;
      changed();
    }
  } catch {
    // The caller shows that the stream is down, and tries again.
  } finally {
    clearTimeout(watchdog);
    ended.abort();
  }
}
