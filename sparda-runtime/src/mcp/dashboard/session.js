// Signs in, and keeps the page up to date.

/**
 * @typedef {object} Board
 * @property {string} app
 * @property {number} startedAt It tells one process from another.
 * @property {number} [replicas] Only with Redis.
 * @property {Tool[]} tools
 * @property {Record<string, Figures>} stats
 * @property {Record<string, {class: string}>} purity
 * @property {Record<string, Quarantine>} quarantine
 * @property {Interval[]} timeline
 * @property {Recycling} recycling
 * @property {Figures & {offered: boolean}} scripts
 * @property {{name: string, steps: string[]}[]} circuits
 * @property {Live[]} [writes]
 * @property {string} [writesProblem]
 * @property {Happening[]} events
 * @property {number} seq
 * @property {boolean} writesOn
 * @property {string[]} warnings
 * @property {Record<string, {error: string?}>} [upstreams]
 */

const POLL_MS = 1500;

/** The last that arrived. */
let board = /** @type {Board?} */ (null);
/** Why it is out of date, if it is. */
let outage = "";
let heardAt = 0;
/** For each process that has answered, the last of its events. Replicas on Redis count as one. @type {Map<number, number>} */
const positions = new Map();
let refreshing = Promise.resolve();

byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  if (!operator.key) signIn(inputById("key").value.trim());
};
byId("sign-out").onclick = () => location.reload();
byId("dismiss").onclick = () => {
  byId("restart").hidden = true;
  byId("waiting-title").focus();
};

/** Keeps the board up to date for as long as `given` is accepted. @param {string} given */
async function signIn(given) {
  operator.key = given;
  inputById("key").value = "";
  while (operator.key) {
    const started = performance.now();
    await refresh();
    if (!operator.key) return;
    // An app that is slow to answer is asked less often.
    const took = outage ? 0 : performance.now() - started;
    await new Promise((resume) => setTimeout(resume, Math.max(POLL_MS, 3 * took)));
  }
}

/** @param {string} problem */
function signOut(problem) {
  operator.key = "";
  dialog.close();
  showBoard(false);
  fill(byId("sign-in-problem"), problem);
  byId("key").focus();
}

/** @param {boolean} isShown */
function showBoard(isShown) {
  const wasShown = !byId("board").hidden;
  byId("board").hidden = !isShown;
  byId("entrance").hidden = isShown;
  if (isShown && !wasShown) byId("waiting-title").focus({ preventScroll: true });
}

/** One at a time, so that no event is taken twice and no older board replaces a newer. */
function refresh() {
  refreshing = refreshing.then(async () => {
    try {
      take(await fetchBoard());
      showBoard(true);
    } catch (error) {
      if (error instanceof KeyRefused || byId("board").hidden) return signOut(reason(error));
      outage = reason(error);
    }
    redraw();
  });
  return refreshing;
}

/** @returns {Promise<Board>} */
async function fetchBoard() {
  const since = board?.seq ?? 0;
  /** @type {Board} */
  const next = await ask(`ui/board?since=${since}`);
  // Another process numbers its events in its own way, so they are asked for from the first.
  const isAnother = since > 0 && sourceOfEvents(next) !== sourceOfEvents(board ?? next);
  return isAnother ? ask("ui/board") : next;
}

/** @param {Board} some */
function sourceOfEvents({ replicas, startedAt }) {
  return replicas ? 0 : startedAt;
}

/** @param {Board} next */
function take(next) {
  if (board && next.startedAt !== board.startedAt) noticeOtherProcess(next);
  const position = positions.get(sourceOfEvents(next)) ?? 0;
  for (const event of next.events) {
    if (event.seq > position) addEvent(event);
  }
  positions.set(sourceOfEvents(next), next.seq);
  if (next.writes) setLive(next.writes);
  board = next;
  outage = "";
  heardAt = Date.now();
}

/** @param {Board} next */
function noticeOtherProcess(next) {
  const at = time(next.startedAt);
  if (next.replicas) {
    if (next.startedAt > heardAt - POLL_MS) {
      announce(`A replica started at ${at}. Waiting writes are kept in Redis.`);
    }
  } else if (positions.has(next.startedAt)) {
    announce(
      "Several processes answer at this address, and each knows only its own writes. Join them with SPARDA_REDIS_URL.",
    );
  } else {
    announce(
      `The app restarted at ${at}. Its figures start again, and the writes that were waiting are lost: agents must ask again.`,
    );
    loseAllInRestart();
  }
}

/** It stays until it is dismissed. @param {string} words */
function announce(words) {
  byId("restart").hidden = false;
  fill(byId("restart-words"), words);
}

function redraw() {
  if (!board) return;
  const waiting = drawWrites(board.writesProblem);
  document.title = `${waiting ? `(${waiting}) ` : ""}${board.app} · SPARDA`;
  fill(byId("app"), board.app);
  fill(byId("connection"), outage ? badge("Out of date", "bad") : badge("Live", "good"));
  fill(byId("notices"), ...noticesOf(board).map((words) => make("p", "card notice bad", words)));
  drawFigures(board);
  drawTools(board);
  drawEvents(board);
  drawReview();
}

/** @param {Board} board */
function noticesOf({ warnings, writesProblem, writesOn, upstreams = {} }) {
  if (outage)
    return [`${outage} This page shows what was true at ${time(heardAt)}, and keeps trying.`];
  const notices = [...warnings];
  if (writesProblem) notices.push(`The waiting writes cannot be listed. ${writesProblem}`);
  if (!writesOn) notices.push("Every write is turned off by SPARDA_WRITES.");
  for (const [name, { error }] of Object.entries(upstreams)) {
    if (error) notices.push(`The external server ${name} is not working: ${error}`);
  }
  return notices;
}
