// What a page shows is kept in its address, so that Back, a reload and a link all restore it.

import { query } from "./format.js";

function read() {
  const [, path, search] = location.hash.match(/^#?([^?]*)\??(.*)$/s);
  return [path, new URLSearchParams(search)];
}

export const address = {
  path: () => read()[0],
  parameters: () => read()[1],
  get: (key) => read()[1].get(key) ?? "",

  /** An empty value drops its key. This adds no step to the history. */
  set(values) {
    const [path, parameters] = read();
    const kept = query({ ...Object.fromEntries(parameters), ...values });
    history.replaceState(history.state, "", `#${path || "/"}${kept}`);
  },
};
