// The lists of writes. They move as writes come and go, so nothing is decided in them: a row only
// opens the review.

const waitingPanel = new Panel("waiting", 5);
const recentPanel = new Panel("recent", 5);

/** @param {string} [problem] Why the writes could not be listed. @returns {number} How many wait. */
function drawWrites(problem) {
  const all = [...stories.values()];
  const waiting = all.filter(isWaiting).sort((a, b) => askedAt(a) - askedAt(b));
  const recent = all.filter((story) => !isWaiting(story)).sort(byUrgency);
  const none = problem ? "The waiting writes cannot be listed." : "No write is waiting.";
  drawRows(byId("waiting"), waitingPanel.choose(waiting, none, wordsOfStory));
  drawRows(byId("recent"), recentPanel.choose(recent, "There are none yet.", wordsOfStory));
  fill(byId("waiting-count"), waiting.length ? badge(count(waiting.length, "write"), "warn") : "");
  byId("waiting-card").classList.toggle("calling", waiting.length > 0);
  return waiting.length;
}

/** @param {Story} story */
function isWaiting(story) {
  return story.live?.state === "waiting";
}

/** Those that can still be stopped come first, then the newest. @param {Story} a @param {Story} b */
function byUrgency(a, b) {
  return Number(hasEnded(a)) - Number(hasEnded(b)) || (latest(b)?.ts ?? 0) - (latest(a)?.ts ?? 0);
}

/** @param {Story} story */
function wordsOfStory(story) {
  const { tool, request, record } = story.label;
  const { risk, sets } = story.live ?? {};
  return [STATES[stateOf(story)].word, callerOf(story), tool, request, record, risk, sets].join(
    " ",
  );
}

/** A row and its button are kept, so that they keep the focus. @param {HTMLElement} list @param {Story[]} shown */
function drawRows(list, shown) {
  const focused = document.activeElement;
  const hadFocus = list.contains(focused);
  const wanted = new Set(shown.map(rowId));
  for (const row of [...list.children]) {
    if (!wanted.has(row.id)) row.remove();
  }
  for (const [index, story] of shown.entries()) {
    const row = document.getElementById(rowId(story)) ?? newRow(story);
    if (list.children[index] !== row) list.insertBefore(row, list.children[index] ?? null);
    const [about, button] = row.children;
    if (about) fill(about, ...describeRow(story));
    if (!button) continue;
    fill(button, isWaiting(story) ? "Review" : "Open");
    button.classList.toggle("primary", isWaiting(story));
  }
  if (hadFocus && document.activeElement !== focused) {
    const isStillHere = focused instanceof HTMLElement && focused.isConnected;
    (isStillHere ? focused : byId("waiting-title")).focus();
  }
}

/** @param {Story} story */
function rowId(story) {
  return `write-${story.label.id}`;
}

/** @param {Story} story */
function newRow(story) {
  const about = make("div", "");
  about.id = `about-${story.label.id}`;
  const button = make("button", "");
  button.setAttribute("aria-describedby", about.id);
  button.onclick = () => openReview(story);
  const row = make("li", "", about, button);
  row.id = rowId(story);
  return row;
}

/** @param {Story} story */
function describeRow(story) {
  const { label, live } = story;
  const isPlan = (label.steps ?? 1) > 1;
  const tag = live && isWaiting(story) ? riskBadge(live.risk) : stateBadge(story);
  const lines = [make("p", "title", tag, " ", ...titleOf(story))];
  if (isPlan || label.record) {
    lines.push(make("small", "", isPlan ? "Starts with " : "", make("code", "", label.request)));
  }
  if (live && isWaiting(story)) {
    const sets = live.sets.map(([field, value]) =>
      make("li", "", make("span", "quiet", isolated(field)), " ", isolated(value)),
    );
    lines.push(make("ul", "members", ...sets));
    lines.push(...live.notes.map((note) => make("p", "warn", note)));
  } else {
    lines.push(make("p", "", statusOf(story)));
  }
  const who = make("small", "", isolated(callerOf(story)), ` · ${time(askedAt(story))}`);
  if (live && live.state !== "running") who.append(` · expires in ${timeLeft(live.expiresInMs)}`);
  return [...lines, who];
}

/** After a review, the keyboard goes on from its row, or else from the next write that waits. @param {Story} story @param {boolean} wasWaiting */
function focusAfterReview(story, wasWaiting) {
  const own = document.getElementById(rowId(story));
  const row = wasWaiting && !isWaiting(story) ? byId("waiting").firstElementChild : own;
  (row?.querySelector("button") ?? byId("waiting-title")).focus();
}
