// The words for a write, which its row and its review share.

import { badge, code, isolated } from "./elements.js";
import { isPlan, latest, stateOf } from "./stories.js";
import { count, timeLeft } from "./words.js";

/** @import { Content, Tone } from "./elements.js" */
/** @import { Story } from "./stories.js" */

/** @type {Record<State, {word: string, tone: Tone}>} */
export const STATES = {
  asked: { word: "Asked", tone: "quiet" },
  waiting: { word: "Waiting", tone: "warn" },
  approved: { word: "Approved", tone: "accent" },
  running: { word: "Running", tone: "accent" },
  done: { word: "Done", tone: "good" },
  failed: { word: "Failed", tone: "bad" },
  stale: { word: "Stale", tone: "warn" },
  refused: { word: "Refused", tone: "quiet" },
  stopped: { word: "Stopped", tone: "bad" },
  expired: { word: "Expired", tone: "warn" },
  unknown: { word: "Outcome unknown", tone: "bad" },
  lost: { word: "Lost", tone: "warn" },
};

/** @type {Record<Action, {noun: string, verb: string, withRecord: string}>} */
export const ACTIONS = {
  delete: { noun: "delete", verb: "Delete", withRecord: "Delete" },
  run: { noun: "action", verb: "Run", withRecord: "Act on" },
  edit: { noun: "edit", verb: "Edit", withRecord: "Edit" },
  create: { noun: "create", verb: "Create", withRecord: "Create in" },
};

/** @type {Record<Risk, Tone>} */
const RISK_TONES = { low: "quiet", medium: "warn", high: "bad", critical: "bad" };

/** @param {Risk} risk */
export function riskBadge(risk) {
  return badge(`${risk} risk`, RISK_TONES[risk]);
}

/** @param {Story} story */
export function stateBadge(story) {
  const { word, tone } = STATES[stateOf(story)];
  return badge(word, tone);
}

/** @param {Story} story @returns {Content[]} */
export function titleOf(story) {
  const { steps, actions = {}, record, request } = story.label;
  const kinds = /** @type {Action[]} */ (Object.keys(ACTIONS)).filter((kind) => actions[kind]);
  if (isPlan(story)) {
    const counts = kinds.map((kind) => count(actions[kind] ?? 0, ACTIONS[kind].noun));
    return [`A plan of ${counts.join(", ") || `${steps} steps`}`];
  }
  if (record && kinds[0]) return [`${ACTIONS[kinds[0]].withRecord} “`, isolated(record), "”"];
  return [code(request)];
}

/**
 * Why it is where it is, and what comes next.
 * @param {Story} story
 */
export function statusOf(story) {
  const { live } = story;
  switch (live?.state) {
    case "waiting":
      if (live.clientDeclined) return "The client declined the form, perhaps without showing it.";
      return live.isAsked ? "The agent is waiting." : "The agent has not confirmed it yet.";
    case "asked":
      return "It needs no approval, and runs when the agent confirms it.";
    case "approved":
      return "It runs when the agent confirms it.";
    case "running":
      if (live.succeeded === null) return "It is being checked and sent.";
      return `${live.succeeded} of ${live.steps} steps have succeeded.`;
    default:
      return latest(story)?.message ?? "";
  }
}

/** @param {Story} story */
export function callerOf({ label: { name, principal, caller } }) {
  if (name) return name;
  return principal.startsWith("oauth:") ? principal : `Caller ${caller.slice(0, 8)}`;
}

/**
 * Empty unless it can still expire.
 * @param {Story} story
 */
export function expiryOf({ live }) {
  return live && live.state !== "running" ? `expires in ${timeLeft(live.expiresInMs)}` : "";
}
