// The lists of writes. They move as writes come and go, so nothing is decided in them: a row only
// opens the review.

import { badge, byId, code, fill, isolated, make } from "./elements.js";
import { Panel } from "./lists.js";
import { openReview } from "./review.js";
import { askedAt, hasEnded, isPlan, isWaiting, latest, stateOf, stories } from "./stories.js";
import { callerOf, expiryOf, riskBadge, STATES, stateBadge, statusOf, titleOf } from "./telling.js";
import { count, time } from "./words.js";

/** @import { Story } from "./stories.js" */

const waitingPanel = new Panel("waiting", 5, drawRows, wordsOfStory);
const recentPanel = new Panel("recent", 5, drawRows, wordsOfStory);

/** @param {Board} board @returns {number} How many wait. */
export function drawWrites({ writesProblem }) {
  const all = [...stories.values()];
  const waiting = all.filter(isWaiting).sort(byLongestWait);
  const recent = all.filter((story) => !isWaiting(story)).sort(byNewest);
  waitingPanel.show(waiting, writesProblem ? "They cannot be listed." : "No write is waiting.");
  recentPanel.show(recent, "There are none yet.");
  fill(byId("waiting-count"), waiting.length ? badge(count(waiting.length, "write"), "warn") : "");
  byId("waiting-card").classList.toggle("calling", waiting.length > 0);
  return waiting.length;
}

/**
 * Those that an agent has only previewed come last, since it may never want them.
 * @param {Story} a @param {Story} b
 */
function byLongestWait(a, b) {
  return Number(b.live?.isAsked) - Number(a.live?.isAsked) || askedAt(a) - askedAt(b);
}

/**
 * Those that can still be stopped come first.
 * @param {Story} a @param {Story} b
 */
function byNewest(a, b) {
  return Number(hasEnded(a)) - Number(hasEnded(b)) || movedAt(b) - movedAt(a);
}

/** @param {Story} story */
function movedAt(story) {
  return latest(story)?.ts ?? askedAt(story);
}

/** @param {Story} story */
function wordsOfStory(story) {
  const { tool, request, record } = story.label;
  const { risk, sets } = story.live ?? {};
  const state = STATES[stateOf(story)].word;
  return [state, callerOf(story), tool, request, record, risk, sets].join(" ");
}

/**
 * A row and its button are kept from one refresh to the next, so that they keep the focus.
 * @param {HTMLElement} list @param {Story[]} shown
 */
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
    updateRow(row, story);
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
  button.onclick = () => {
    const wasWaiting = isWaiting(story);
    openReview(story, () => focusAfterReview(story, wasWaiting));
  };
  const row = make("li", "", about, button);
  row.id = rowId(story);
  return row;
}

/** @param {HTMLElement} row @param {Story} story */
function updateRow(row, story) {
  const [about, button] = row.children;
  if (!about || !button) return;
  fill(about, ...describeRow(story));
  fill(button, isWaiting(story) ? "Review" : "Open");
  button.classList.toggle("primary", isWaiting(story));
}

/** @param {Story} story */
function describeRow(story) {
  const waiting = isWaiting(story) ? story.live : null;
  const tag = waiting ? riskBadge(waiting.risk) : stateBadge(story);
  const lines = [make("p", "title", tag, " ", ...titleOf(story))];
  const request = code(story.label.request);
  if (isPlan(story)) lines.push(make("small", "", "Starts with ", request));
  else if (story.label.record) lines.push(make("small", "", request));

  if (waiting) {
    lines.push(make("ul", "members", ...waiting.sets.map(drawSetting)));
    lines.push(...waiting.notes.map((note) => make("p", "warn", note)));
  } else {
    lines.push(make("p", "", statusOf(story)));
  }

  const when = time(waiting ? askedAt(story) : movedAt(story));
  const footnote = make("small", "", isolated(callerOf(story)));
  for (const fact of [when, expiryOf(story)]) {
    if (fact) footnote.append(" · ", make("span", "whole", fact));
  }
  return [...lines, footnote];
}

/** @param {[string, string]} setting */
function drawSetting([field, value]) {
  return make("li", "", make("span", "quiet", isolated(field), ":"), " ", isolated(value));
}

/**
 * The keyboard goes on from the write's row or, once that is decided, from the next that waits.
 * @param {Story} story @param {boolean} wasWaiting
 */
function focusAfterReview(story, wasWaiting) {
  const own = document.getElementById(rowId(story));
  const row = wasWaiting && !isWaiting(story) ? byId("waiting").firstElementChild : own;
  (row?.querySelector("button") ?? byId("waiting-title")).focus();
}
