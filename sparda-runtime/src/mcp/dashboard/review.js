// The dialog in which a person decides. It belongs to one write, and never moves on to another.

/** Longer than a double click, so that the click that brings a button up cannot also press it. */
const SETTLE_MS = 800;

/**
 * One look at one write. Only a person's click starts one.
 * @typedef {object} Look
 * @property {Story} story
 * @property {boolean} wasWaiting
 * @property {Review?} review
 * @property {boolean} asRequests
 * @property {State?} state The one that the buttons were last set for.
 * @property {boolean} isSettled
 * @property {boolean} isSending
 * @property {string} problem
 */

const dialog = /** @type {HTMLDialogElement} */ (byId("review"));

let look = /** @type {Look?} */ (null);
let settling = 0;

byId("approve").onclick = () => decide(true);
byId("refuse").onclick = () => decide(false);
byId("close").onclick = () => dialog.close();
byId("show-changes").onclick = () => showSteps(false);
byId("show-requests").onclick = () => showSteps(true);
byId("steps-filter").oninput = () => showSteps(look?.asRequests ?? false);
dialog.onclose = () => {
  if (!look || dialog.open) return;
  focusAfterReview(look.story, look.wasWaiting);
  look = null;
};

/** @param {Story} story */
async function openReview(story) {
  /** @type {Look} */
  const opened = {
    story,
    wasWaiting: isWaiting(story),
    review: null,
    asRequests: false,
    state: null,
    isSettled: false,
    isSending: false,
    problem: "",
  };
  look = opened;
  inputById("steps-filter").value = "";
  drawReview();
  dialog.showModal();
  byId("review-body").scrollTop = 0;
  if (!story.live) return;

  try {
    opened.review = await ask(`ui/reviews/${encodeURIComponent(story.label.id)}`);
  } catch (error) {
    opened.problem = `Its steps cannot be shown. ${reason(error)}`;
  }
  if (look !== opened) return;
  showSteps(false);
  settle(opened);
  drawReview();
}

/** @param {boolean} asRequests */
function showSteps(asRequests) {
  if (!look?.review) return;
  look.asRequests = asRequests;
  drawSteps(look.review, asRequests);
}

/** All but the steps, which never change. */
function drawReview() {
  if (!look) return;
  const { story, review, problem } = look;
  if (look.state !== stateOf(story)) settle(look);
  fill(byId("review-title"), ...titleOf(story));
  fill(byId("review-facts"), ...factsOf(story, review));
  fill(byId("story"), ...story.moments.map(drawMoment));
  byId("plan").hidden = !review;
  const status = look.isSending ? ["Sending…"] : [stateBadge(story), " ", statusOf(story)];
  fill(byId("review-status"), ...status, make("span", "bad", problem && ` ${problem}`));
  drawButtons(look);
}

/** Holds the buttons back for a moment, since what they would do has just changed. @param {Look} current */
function settle(current) {
  current.state = stateOf(current.story);
  current.isSettled = false;
  clearTimeout(settling);
  settling = setTimeout(() => {
    current.isSettled = true;
    drawReview();
  }, SETTLE_MS);
}

/** @param {Look} current */
function drawButtons({ story, review, state, isSettled, isSending }) {
  const steps = story.label.steps ?? 1;
  const isReady = isSettled && !isSending && story.live !== null;
  const canStop = state !== "refused" && (state !== "running" || steps > 1);
  let refusal = "Refuse";
  if (state === "approved") refusal = "Take back";
  if (state === "running") refusal = "Stop";
  setButton("refuse", refusal, isReady && canStop);
  const approval = steps > 1 ? `Approve ${steps} steps` : "Approve";
  setButton("approve", approval, isReady && state === "waiting" && review !== null);
}

/** @param {string} id @param {string} label @param {boolean} isEnabled */
function setButton(id, label, isEnabled) {
  const button = byId(id);
  // A disabled button would drop the focus.
  if (!isEnabled && document.activeElement === button) byId("close").focus();
  button.toggleAttribute("disabled", !isEnabled);
  fill(button, label);
}

/** @param {Story} story @param {Review?} review */
function factsOf(story, review) {
  const { label, live } = story;
  const site = review ? ` at ${review.caller.site}` : "";
  /** @type {[string, Content[]][]} */
  const facts = [["For", [isolated(callerOf(story)), " (", isolated(label.principal), `)${site}`]]];
  if (review) {
    facts.push(["Risk", [riskBadge(review.risk), ` ${review.reasons.join(" ")}`]]);
  } else {
    facts.push(["Tool", [make("code", "", label.tool)]]);
    facts.push(["Request", [make("code", "", label.request)]]);
  }
  const expiry =
    live && live.state !== "running" ? `, expires in ${timeLeft(live.expiresInMs)}` : "";
  facts.push(["Asked", [time(askedAt(story)) + expiry]]);
  return facts.flatMap(([name, fact]) => [make("dt", "", name), make("dd", "", ...fact)]);
}

/** @param {Moment} moment */
function drawMoment({ ts, state, message, request }) {
  const words = make("span", "", message);
  if (request) words.append(" ", make("code", "", request));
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
    // The answer may have been lost after the decision was recorded, so the state is read again.
    current.problem = reason(error);
  }
  await refresh();
  current.isSending = false;
  drawReview();
}
