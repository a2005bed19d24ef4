// Calls to /api/v1, with the token that this tab holds.

const TOKEN = "roost-token";
const TIMEOUT_MS = 60_000;
const PROXY_FAILURES = [502, 503, 504];

export const token = {
  get: () => sessionStorage.getItem(TOKEN),
  set: (value) => sessionStorage.setItem(TOKEN, value),
  clear: () => sessionStorage.removeItem(TOKEN),
};

/** Raises an error whose message is fit to show. A 401 also fires `unauthorized` on the window. */
export async function request(path, options) {
  const headers = token.get() ? { Authorization: `Bearer ${token.get()}` } : {};
  const response = await fetch(`api/v1/${path}`, { ...options, headers }).catch(() => {
    throw new Error("roost does not answer");
  });
  if (response.ok) return response;
  if (response.status === 401) dispatchEvent(new Event("unauthorized"));
  const problem = await response.json().catch(() => ({}));
  const cause = PROXY_FAILURES.includes(response.status)
    ? `roost does not answer (${response.status} from a proxy)`
    : `the server answered ${response.status}`;
  const error = new Error(problem.detail ?? cause);
  throw Object.assign(error, { status: response.status });
}

export async function get(path, signal) {
  const limited = AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]);
  return (await request(path, { signal: limited })).json();
}

export const post = (path, body) =>
  request(path, {
    method: "POST",
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
