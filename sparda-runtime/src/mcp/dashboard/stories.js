// The story of each write. Its past comes from the events, which retell the audit log, and its
// present from the server's list of the writes that have not ended.

/**
 * @typedef {"asked" | "waiting" | "approved" | "running" | "done" | "failed" | "stale" | "refused" | "stopped" | "expired" | "unknown" | "lost"} State
 * @typedef {"low" | "medium" | "high" | "critical"} Risk
 * @typedef {"delete" | "run" | "edit" | "create"} Action
 * @typedef {{id: string, state: State, request: string, principal: string, steps: number?, name?: string, record?: string, actions?: Partial<Record<Action, number>>}} Label
 * @typedef {Label & {tool: string, caller: string, risk: Risk, isAsked: boolean, clientDeclined: boolean, requestedAt: number, expiresInMs: number, succeeded: number?, sets: [string, string][], notes: string[]}} Live
 * @typedef {{ts: number, state: State, message: string, request?: string}} Moment
 * @typedef {object} Story
 * @property {Label & {tool: string, caller: string}} label
 * @property {Moment[]} moments
 * @property {Live?} live Until it has ended.
 * @property {boolean} wasListed A write that needs no token never is.
 * @property {number?} missingSince When it left the server's list with no word of its end.
 */

/** @type {Record<State, {word: string, tone: string, isEnd?: true}>} */
const STATES = {
  asked: { word: "Asked", tone: "quiet" },
  waiting: { word: "Waiting", tone: "warn" },
  approved: { word: "Approved", tone: "accent" },
  running: { word: "Running", tone: "accent" },
  done: { word: "Done", tone: "good", isEnd: true },
  failed: { word: "Failed", tone: "bad", isEnd: true },
  stale: { word: "Stale", tone: "warn", isEnd: true },
  refused: { word: "Refused", tone: "quiet", isEnd: true },
  stopped: { word: "Stopped", tone: "bad", isEnd: true },
  expired: { word: "Expired", tone: "warn", isEnd: true },
  unknown: { word: "Outcome unknown", tone: "bad", isEnd: true },
  lost: { word: "Lost", tone: "warn", isEnd: true },
};

const MOST_ENDED = 500;
/** How long a write's last event may take to arrive, from another replica or from the watch on expiry. */
const LONGEST_SILENCE_MS = 10_000;
const LONGEST_RUN_MS = 15 * 60_000;

/** By id, in the order in which they were first heard of. @type {Map<string, Story>} */
const stories = new Map();

/** @param {Story["label"]} label */
function storyOf(label) {
  const story = stories.get(label.id) ?? {
    label,
    moments: [],
    live: null,
    wasListed: false,
    missingSince: null,
  };
  // A later event names the step that it is about, and knows less of the whole.
  story.label = { ...label, ...story.label };
  stories.set(label.id, story);
  return story;
}

/** @param {Happening} event @param {Label & {step: number?}} write */
function addMoment({ ts, tool, caller = "", message }, write) {
  const request = write.step && STATES[write.state].isEnd && write.state !== "done";
  const moment = { ts, state: write.state, message, request: request ? write.request : undefined };
  const story = storyOf({ ...write, tool, caller });
  story.moments = [...story.moments.filter(({ state }) => state !== "lost"), moment];
}

/** @param {Live[]} writes */
function setLive(writes) {
  for (const story of stories.values()) story.live = null;
  for (const write of writes) {
    const story = storyOf(write);
    story.live = write;
    story.wasListed = true;
    story.missingSince = null;
  }
  for (const story of stories.values()) {
    if (story.live || hasEnded(story)) continue;
    story.missingSince ??= Date.now();
    const mayBeRunning = !story.wasListed && stateOf(story) === "running";
    const patience = mayBeRunning ? LONGEST_RUN_MS : LONGEST_SILENCE_MS;
    if (Date.now() - story.missingSince > patience) lose(story, "The app no longer knows of it.");
  }
  const ended = [...stories.values()].filter(hasEnded);
  for (const story of ended.slice(0, -MOST_ENDED)) stories.delete(story.label.id);
}

/** A process that keeps its writes in memory has taken them with it. */
function loseAllInRestart() {
  for (const story of stories.values()) {
    if (!hasEnded(story)) lose(story, "The app restarted.");
  }
}

/** @param {Story} story @param {string} cause */
function lose(story, cause) {
  const wasRunning = stateOf(story) === "running";
  const fate = wasRunning ? "The audit log says how far it came." : "It cannot run now.";
  story.live = null;
  story.moments.push({ ts: Date.now(), state: "lost", message: `${cause} ${fate}` });
}

/** The moment that says where it stands. A refusal that came too late changes nothing. @param {Story} story */
function latest({ moments }) {
  const outcome = moments.findLast(({ state }) => ["done", "failed", "unknown"].includes(state));
  return outcome ?? moments.at(-1);
}

/** @param {Story} story @returns {State} */
function stateOf(story) {
  return story.live?.state ?? latest(story)?.state ?? story.label.state;
}

/** @param {Story} story */
function hasEnded(story) {
  return !story.live && STATES[stateOf(story)].isEnd === true;
}

/** @param {Story} story */
function stateBadge(story) {
  const { word, tone } = STATES[stateOf(story)];
  return badge(word, tone);
}

/** Why it is where it is, and what comes next. @param {Story} story */
function statusOf(story) {
  const { live } = story;
  switch (live?.state) {
    case "waiting":
      if (live.clientDeclined) return "The client turned the form down, perhaps unasked.";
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

/** @type {Record<Action, {noun: string, verb: string, withRecord: string}>} */
const ACTIONS = {
  delete: { noun: "delete", verb: "Delete", withRecord: "Delete" },
  run: { noun: "action", verb: "Run", withRecord: "Act on" },
  edit: { noun: "edit", verb: "Edit", withRecord: "Edit" },
  create: { noun: "create", verb: "Create", withRecord: "Create in" },
};

/** @param {Story} story @returns {Content[]} */
function titleOf({ label: { steps, actions = {}, record, request } }) {
  const kinds = /** @type {Action[]} */ (Object.keys(ACTIONS)).filter((kind) => actions[kind]);
  if (steps && steps > 1) {
    const counts = kinds.map((kind) => count(actions[kind] ?? 0, ACTIONS[kind].noun));
    return [`A plan of ${counts.join(", ") || count(steps, "step")}`];
  }
  if (record && kinds[0]) return [`${ACTIONS[kinds[0]].withRecord} “`, isolated(record), "”"];
  return [make("code", "", request)];
}

/** @param {Story} story */
function callerOf({ label: { name, principal, caller } }) {
  if (name) return name;
  return principal.startsWith("oauth:") ? principal : `Caller ${caller.slice(0, 8)}`;
}

/** @param {Story} story */
function askedAt(story) {
  return story.live?.requestedAt ?? story.moments[0]?.ts ?? Date.now();
}
