// Puts amounts and times into words.

const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium" });
const CALENDAR = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** @param {number} amount @param {string} noun */
export function count(amount, noun) {
  return `${amount.toLocaleString()} ${noun}${amount === 1 ? "" : "s"}`;
}

/** @param {number} ms */
export function duration(ms) {
  if (ms >= 1000) return `${(ms / 1000).toFixed(1)} s`;
  return `${ms.toFixed(ms < 10 ? 1 : 0)} ms`;
}

/**
 * Coarse, so that it seldom changes under a reader.
 * @param {number} ms
 */
export function timeLeft(ms) {
  return ms < 60_000 ? "under a minute" : `${Math.round(ms / 60_000)} min`;
}

/**
 * With its date, unless that is today's.
 * @param {number} unixMs
 */
export function time(unixMs) {
  const isToday = new Date(unixMs).toDateString() === new Date().toDateString();
  return (isToday ? CLOCK : CALENDAR).format(unixMs);
}
