// The story of each write. Its past comes from the events, which retell the audit log, and its
// present from the app's list of the writes that have not ended.

/**
 * @typedef {object} Story
 * @property {WriteLabel & {tool: string, caller: string}} label
 * @property {Moment[]} moments
 * @property {LiveWrite?} live Until it has ended.
 * @property {Review?} review Once a person has opened it. The app forgets it when the write ends.
 * @property {State?} listedAs When it was last live. A write that needs no token never is.
 * @property {number?} missingSince When it left the app's list with no word of its end.
 */

/**
 * @typedef {object} Moment
 * @property {number} ts
 * @property {State} state
 * @property {string} message
 * @property {boolean} [isOutcome] It tells what came of sending something.
 * @property {string} [request] That of the step at which a plan ended early.
 */

const OPEN_STATES = ["asked", "waiting", "approved", "running"];
const MOST_ENDED = 500;
/** How long a write's last event may take, from another replica or from the watch on expiry. */
const LONGEST_SILENCE_MS = 10_000;
const LONGEST_RUN_MS = 15 * 60_000;

/**
 * By id, in the order in which they were first heard of.
 * @type {Map<string, Story>}
 */
export const stories = new Map();

/** @param {Happening} event @param {NonNullable<Happening["write"]>} write */
export function addMoment({ ts, tool, caller = "", message }, write) {
  const { state, step } = write;
  const wasSent = ["done", "failed", "unknown"].includes(state);
  const isMidway = (step ?? 1) > 1;
  /** @type {Moment} */
  const moment = { ts, state, message, isOutcome: wasSent || isMidway };
  if (step && moment.isOutcome && state !== "done") moment.request = write.request;

  const story = storyOf({ ...write, tool, caller });
  story.moments = story.moments.filter((earlier) => earlier.state !== "lost");
  story.moments.push(moment);
}

/** @param {LiveWrite[]} writes */
export function setLive(writes) {
  for (const story of stories.values()) story.live = null;
  for (const write of writes) {
    const story = storyOf(write);
    story.live = write;
    story.listedAs = write.state;
    story.missingSince = null;
  }
  for (const story of stories.values()) {
    if (!story.live && !hasEnded(story)) noteMissing(story);
  }
  const ended = [...stories.values()].filter(hasEnded);
  for (const story of ended.slice(0, -MOST_ENDED)) stories.delete(story.label.id);
}

/** A process that keeps its writes in memory has taken them with it. */
export function loseAllInRestart() {
  for (const story of stories.values()) {
    if (!hasEnded(story)) lose(story, "The app restarted.");
  }
}

/** @param {Story["label"]} label */
function storyOf(label) {
  const story = stories.get(label.id) ?? {
    label,
    moments: [],
    live: null,
    review: null,
    listedAs: null,
    missingSince: null,
  };
  // A later event names the step that it is about, and knows less of the whole.
  story.label = { ...label, ...story.label };
  stories.set(label.id, story);
  return story;
}

/** @param {Story} story */
function noteMissing(story) {
  story.missingSince ??= Date.now();
  const mayBeRunning = !story.listedAs && stateOf(story) === "running";
  const patience = mayBeRunning ? LONGEST_RUN_MS : LONGEST_SILENCE_MS;
  if (Date.now() - story.missingSince > patience) lose(story, "The app no longer knows of it.");
}

/** @param {Story} story @param {string} cause */
function lose(story, cause) {
  // An approved write may have started, and even finished, since the page last heard of it.
  const wasApproved = story.moments.some((moment) => moment.state === "approved");
  const mayHaveRun = wasApproved || story.listedAs !== "waiting";
  const fate = mayHaveRun ? "The audit log says whether it ran." : "It cannot run now.";
  story.live = null;
  story.moments.push({ ts: Date.now(), state: "lost", message: `${cause} ${fate}` });
}

/**
 * The moment that says where it stands. A refusal that came too late changes nothing.
 * @param {Story} story
 */
export function latest({ moments }) {
  return moments.findLast((moment) => moment.isOutcome) ?? moments.at(-1);
}

/** @param {Story} story @returns {State} */
export function stateOf(story) {
  return story.live?.state ?? latest(story)?.state ?? story.label.state;
}

/** @param {Story} story */
export function isWaiting(story) {
  return story.live?.state === "waiting";
}

/** @param {Story} story */
export function hasEnded(story) {
  return !story.live && !OPEN_STATES.includes(stateOf(story));
}

/** @param {Story} story */
export function isPlan({ label }) {
  return (label.steps ?? 1) > 1;
}

/** @param {Story} story */
export function askedAt(story) {
  return story.live?.requestedAt ?? story.moments[0]?.ts ?? Date.now();
}
