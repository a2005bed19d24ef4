// A cluster's condition and notes. The API words them; only their age is known here.

import { duration } from "./format.js";
import { badge, notice, withCode } from "./widgets.js";

const MODE_TONES = { apply: "good", "dry-run": "info", paused: "warn" };
const CONDITION_TONES = { healthy: "good", retired: "" };

/** The last answer, once the server has failed to confirm it for some seconds. */
export const unconfirmed = (cluster, seconds) =>
  isRetired(cluster) ? cluster : {
    ...cluster,
    condition: "unknown",
    level: "bad",
    fresh: false,
    heartbeat_age_s: cluster.heartbeat_age_s === null ? null : cluster.heartbeat_age_s + seconds,
  };

export const isRetired = (cluster) => cluster.mode === "retired";

export const isStale = (cluster) => !cluster.fresh && !isRetired(cluster);

export const isUnknown = (cluster) => cluster.condition === "unknown";

export const modeBadge = (cluster) =>
  isUnknown(cluster) ? badge(`was ${cluster.mode}`) : badge(cluster.mode, MODE_TONES[cluster.mode]);

export const conditionBadge = ({ condition, level }) =>
  badge(condition, CONDITION_TONES[condition] ?? level);

export function heartbeat(cluster) {
  if (cluster.heartbeat_age_s === null) return "never";
  return `${duration(cluster.heartbeat_age_s)} ago${isUnknown(cluster) ? "?" : ""}`;
}

/** Commands stand between backticks. */
export const noteText = ({ text }) => withCode(text);

export const noteNotice = (note) => notice(`${note.level} sentence`, noteText(note));
