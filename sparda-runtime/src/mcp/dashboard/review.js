// The dialog in which a person decides. It belongs to one write, and never moves on to another.

import { byId, code, fill, isolated, make } from "./elements.js";
import { ask, reason } from "./server.js";
import { showSteps } from "./steps.js";
import { askedAt, hasEnded, isPlan, stateOf } from "./stories.js";
import { known, refresh } from "./sync.js";
import { callerOf, expiryOf, riskBadge, STATES, stateBadge, statusOf, titleOf } from "./telling.js";
import { time } from "./words.js";

/** @import { Content } from "./elements.js" */
/** @import { Moment, Story } from "./stories.js" */

/** Longer than a double click, so that the click that brings a button up cannot also press it. */
const SETTLE_MS = 800;

/**
 * One look at one write. Only a person's click starts one.
 * @typedef {object} Look
 * @property {Story} story
 * @property {() => void} onClose
 * @property {State} [state] The one that the buttons were last set for.
 * @property {number} [settling] The timer that holds the buttons back, while it does.
 * @property {boolean} [isSending]
 * @property {string} [problem] What went wrong with the person's last request.
 */

const dialog = /** @type {HTMLDialogElement} */ (byId("review"));

let look = /** @type {Look?} */ (null);

byId("approve").onclick = () => decide(true);
byId("refuse").onclick = () => decide(false);
byId("close").onclick = closeReview;
dialog.onclose = () => {
  // The event comes late, by when the next review may be open.
  if (dialog.open) return;
  look?.onClose();
  look = null;
};

/** @param {Story} story @param {() => void} onClose */
export async function openReview(story, onClose) {
  /** @type {Look} */
  const opened = { story, onClose };
  look = opened;
  showSteps(story.review);
  drawReview();
  dialog.showModal();
  byId("review-body").scrollTop = 0;
  if (story.review || !story.live) return;

  try {
    story.review = await ask(`ui/reviews/${encodeURIComponent(story.label.id)}`);
  } catch (error) {
    opened.problem = `Its steps cannot be shown. ${reason(error)}`;
  }
  if (look !== opened) return;
  showSteps(story.review);
  settle(opened);
  drawReview();
}

export function closeReview() {
  dialog.close();
}

/** All but the steps, which never change. */
export function drawReview() {
  if (!look) return;
  const { story } = look;
  if (look.state !== stateOf(story)) settle(look);
  fill(byId("review-title"), ...titleOf(story));
  fill(byId("review-facts"), ...factsOf(story));
  fill(byId("story"), ...story.moments.map(drawMoment));

  const status = look.isSending ? ["Sending…"] : [stateBadge(story), " ", statusOf(story)];
  // The dialog covers the board's own notice of an outage.
  const problem = look.problem || known.outage;
  fill(byId("review-status"), ...status, make("span", "problem bad", problem));
  drawButtons(look);
}

/**
 * Holds the buttons back for a moment, since what they would do has just changed.
 * @param {Look} current
 */
function settle(current) {
  current.state = stateOf(current.story);
  clearTimeout(current.settling);
  current.settling = setTimeout(() => {
    current.settling = undefined;
    drawReview();
  }, SETTLE_MS);
}

/** @param {Look} current */
function drawButtons({ story, state, settling, isSending }) {
  const isReady = !settling && !isSending && story.live !== null;
  const canRefuse = state === "running" ? isPlan(story) : state !== "refused";
  const canApprove = state === "waiting" && story.review !== null;
  const approval = isPlan(story) ? `Approve ${story.label.steps} steps` : "Approve";
  setButton("refuse", nameOfRefusal(stateOf(story)), isReady && canRefuse);
  setButton("approve", approval, isReady && canApprove);
  byId("refuse").hidden = hasEnded(story);
  byId("approve").hidden = hasEnded(story);
}

/** @param {State} state */
function nameOfRefusal(state) {
  if (state === "approved") return "Take back";
  return state === "running" ? "Stop" : "Refuse";
}

/** @param {string} id @param {string} label @param {boolean} isEnabled */
function setButton(id, label, isEnabled) {
  const button = byId(id);
  // A disabled button would drop the focus.
  if (!isEnabled && document.activeElement === button) byId("close").focus();
  button.toggleAttribute("disabled", !isEnabled);
  fill(button, label);
}

/** @param {Story} story */
function factsOf(story) {
  const { label, review } = story;
  const site = review ? ` at ${review.caller.site}` : "";
  const facts = fact("For", isolated(callerOf(story)), " (", isolated(label.principal), ")", site);
  if (review) {
    facts.push(...fact("Risk", riskBadge(review.risk), " ", review.reasons.join(" ")));
  } else {
    const name = isPlan(story) ? "Starts with" : "Request";
    facts.push(...fact(name, code(label.request), " by ", code(label.tool)));
  }
  const expiry = expiryOf(story);
  facts.push(...fact("Asked", time(askedAt(story)), expiry && `, ${expiry}`));
  return facts;
}

/** @param {string} name @param {Content[]} contents */
function fact(name, ...contents) {
  return [make("dt", "", name), make("dd", "", ...contents)];
}

/** @param {Moment} moment */
function drawMoment({ ts, state, message, request }) {
  const words = make("span", "", message);
  if (request) words.append(make("small", "", code(request)));
  return make("li", STATES[state].tone, make("small", "", time(ts)), words);
}

/** @param {boolean} approve */
async function decide(approve) {
  const current = look;
  if (!current) return;
  current.isSending = true;
  current.problem = "";
  drawReview();
  try {
    await ask(`pending/${encodeURIComponent(current.story.label.id)}`, { approve });
  } catch (error) {
    current.problem = reason(error);
  }
  // Also after a failure, since the answer may have been lost once the decision was recorded.
  await refresh();
  current.isSending = false;
  drawReview();
}
