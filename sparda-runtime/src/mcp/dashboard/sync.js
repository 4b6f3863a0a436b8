// Keeps what the page knows up to date, and notices when another process answers.

import { addEvent } from "./events.js";
import { ask, KeyRefused, reason } from "./server.js";
import { addMoment, loseAllInRestart, setLive } from "./stories.js";
import { time } from "./words.js";

const POLL_MS = 1500;

export const known = {
  /** The last that arrived, and when. */
  board: /** @type {Board?} */ (null),
  heardAt: 0,
  /** Why it is out of date, if it is. */
  outage: "",
  /** Whether that is because of the key. */
  isShutOut: false,
  /** Words on a restart, which stay until they are dismissed. */
  announcement: "",
};

/**
 * For each process that has answered, the last of its events. Replicas on Redis count as one.
 * @type {Map<number, number>}
 */
const positions = new Map();
let refreshing = Promise.resolve();
let nextPoll = 0;
let onRefresh = () => {};

/**
 * Refreshes until the key is refused, and calls `listener` each time.
 * @param {() => void} listener
 */
export function keepRefreshing(listener) {
  onRefresh = listener;
  refresh();
}

/** One at a time, so that no event is taken twice and no older board replaces a newer. */
export function refresh() {
  refreshing = refreshing.then(poll);
  return refreshing;
}

async function poll() {
  clearTimeout(nextPoll);
  const started = performance.now();
  let wait = POLL_MS;
  try {
    take(await fetchBoard());
    // An app that is slow to answer is asked less often.
    wait = Math.max(wait, 3 * (performance.now() - started));
  } catch (error) {
    known.outage = reason(error);
    known.isShutOut = error instanceof KeyRefused || !known.board;
  }
  if (!known.isShutOut) nextPoll = setTimeout(refresh, wait);
  // Apart from this promise, so that a fault in drawing does not end every later refresh.
  queueMicrotask(onRefresh);
}

/** @returns {Promise<Board>} */
async function fetchBoard() {
  const last = known.board;
  /** @type {Board} */
  const next = await ask(`ui/board?since=${last?.seq ?? 0}`);
  // Another process numbers its events in its own way, so they are asked for from the first.
  if (last?.seq && sourceOfEvents(next) !== sourceOfEvents(last)) return ask("ui/board");
  return next;
}

/** @param {Board} board */
function sourceOfEvents({ replicas, startedAt }) {
  return replicas ? 0 : startedAt;
}

/** @param {Board} next */
function take(next) {
  if (known.board && next.startedAt !== known.board.startedAt) noticeOtherProcess(next);
  const position = positions.get(sourceOfEvents(next)) ?? 0;
  for (const event of next.events) {
    if (event.seq <= position) continue;
    if (event.write) addMoment(event, event.write);
    else addEvent(event);
  }
  positions.set(sourceOfEvents(next), next.seq);
  if (next.writes) setLive(next.writes);
  Object.assign(known, { board: next, heardAt: Date.now(), outage: "", isShutOut: false });
}

/** @param {Board} next */
function noticeOtherProcess({ startedAt, replicas }) {
  const at = time(startedAt);
  if (replicas) {
    const isNew = startedAt > known.heardAt - POLL_MS;
    if (isNew) known.announcement = `A replica started at ${at}. Waiting writes are kept in Redis.`;
  } else if (positions.has(startedAt)) {
    known.announcement =
      "Several processes answer at this address, and each knows only its own writes. " +
      "Join them with SPARDA_REDIS_URL.";
  } else {
    known.announcement =
      `The app restarted at ${at}. Its figures start again, ` +
      "and any writes that were waiting are lost: agents must ask again.";
    loseAllInRestart();
  }
}
