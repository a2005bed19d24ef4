// Numbers, times and addresses as the pages write them. Times are in UTC, as in the journal.

export const count = (number) => number.toLocaleString("en-US");

export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

export const moment = (at) => new Date(at).toISOString().slice(0, 19).replace("T", " ");

export const utc = (at) => at && `${moment(at)} UTC`;

export function duration(seconds) {
  const units = [[86400, "d"], [3600, "h"], [60, "m"]];
  const [size, unit] = units.find(([length]) => seconds >= 2 * length) ?? [1, "s"];
  return `${Math.round(seconds / size)}${unit}`;
}

const path = (parts) => parts.map(encodeURIComponent).join("/");

export const clusterPath = (...parts) => `clusters/${path(parts)}`;

export const clusterHref = (...parts) => `#/${clusterPath(...parts)}`;

export function query(parameters) {
  const given = Object.entries(parameters).filter(([, value]) => value);
  return given.length ? `?${new URLSearchParams(given)}` : "";
}
