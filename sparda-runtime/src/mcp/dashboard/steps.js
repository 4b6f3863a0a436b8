// The steps of a review: in groups, as a table of old and new values or as the exact requests.

import { byId, cell, code, fill, inputById, isolated, make } from "./elements.js";
import { paged, search } from "./lists.js";
import { drawSummary } from "./summary.js";
import { ACTIONS } from "./telling.js";
import { exactRequest, jsonValue, mark } from "./values.js";
import { count } from "./words.js";

/** @import { Content } from "./elements.js" */
/** @import { NumberedStep } from "./summary.js" */
/** @typedef {"Old" | "New"} Column */

const RISKS = ["low", "medium", "high", "critical"];
/** A longer plan can be searched, and a longer group begins with a summary. */
const SHORT_PLAN = 5;
const FIRST_STEPS = 20;
const FIRST_FIELDS = 50;

/**
 * Fills the dialog's part for the steps, or hides it if there is no review.
 * @param {Review?} review
 */
export function showSteps(review) {
  byId("plan").hidden = !review;
  if (!review) return;
  const filter = inputById("steps-filter");
  filter.value = "";
  filter.hidden = review.steps.length <= SHORT_PLAN;
  filter.oninput = () => drawSteps(review, byId("show-requests").ariaPressed === "true");
  byId("show-changes").onclick = () => drawSteps(review, false);
  byId("show-requests").onclick = () => drawSteps(review, true);
  drawSteps(review, false);
}

/** @param {Review} review @param {boolean} asRequests */
function drawSteps(review, asRequests) {
  byId("show-changes").ariaPressed = `${!asRequests}`;
  byId("show-requests").ariaPressed = `${asRequests}`;
  const query = inputById("steps-filter").value;
  const all = review.steps.map((step, index) => ({ ...step, number: index + 1 }));
  const found = search(all, query, wordsOfStep);
  const note = `${found.length} of ${all.length} steps match. An approval covers all ${all.length}.`;
  fill(byId("steps-found"), query ? note : "");

  if (asRequests) {
    byId("groups").replaceChildren(drawRequests(found, all.length));
  } else {
    byId("groups").replaceChildren(...inGroups(found).map((group) => drawGroup(group, review)));
  }
}

/** @param {NumberedStep} step */
function wordsOfStep({ number, tool, action, record, changes, notes, request }) {
  const values = changes.flatMap(Object.values);
  const words = [`#${number}`, tool, action, record, request.path, request.body, values, notes];
  return words.join(" ");
}

/**
 * In the order in which they would be sent.
 * @param {NumberedStep[]} steps @param {number} total
 */
function drawRequests(steps, total) {
  const list = make("div", "");
  const more = paged(list, steps, FIRST_STEPS, ({ number, request }) => {
    const heading = total > 1 ? [make("h3", "", `Step ${number} of ${total}`)] : [];
    return [...heading, exactRequest(request)];
  });
  return make("div", "", list, more);
}

/**
 * Steps of one tool and one kind, with the riskiest and the rarest first.
 * @param {NumberedStep[]} steps
 */
function inGroups(steps) {
  const groups = [...Map.groupBy(steps, (step) => `${step.tool} ${step.action}`).values()];
  return groups.sort((a, b) => highestRisk(b) - highestRisk(a) || a.length - b.length);
}

/** @param {Step[]} steps */
function highestRisk(steps) {
  return Math.max(...steps.map((step) => RISKS.indexOf(step.risk)));
}

/** @param {NumberedStep[]} steps @param {Review} review */
function drawGroup(steps, review) {
  const { tool, action } = /** @type {NumberedStep} */ (steps[0]);
  const isOfPlan = review.steps.length > 1;
  const what = isOfPlan ? count(steps.length, ACTIONS[action].noun) : ACTIONS[action].verb;
  const group = make("div", "group", make("h3", action, `${what} with `, code(tool)));
  const about = review.tools[tool];
  if (about) group.append(make("p", "quiet", `The app says: ${about}`));
  if (steps.length > SHORT_PLAN) group.append(drawSummary(steps));

  const columns = columnsOf(steps);
  const table = make("table", "folds changes");
  if (columns.length) {
    const names = ["Field", ...columns].map((name) => make("th", "", name));
    table.append(make("thead", "", make("tr", "", ...names)));
  }
  const more = paged(table, steps, FIRST_STEPS, (step) => [drawStep(step, columns, isOfPlan)]);
  group.append(table, more);
  return group;
}

/**
 * A create has no old values, and a delete no new ones.
 * @param {Step[]} steps
 */
function columnsOf(steps) {
  const changes = steps.flatMap((step) => step.changes);
  const hasReferences = steps.some((step) => step.references.length > 0);
  /** @type {Column[]} */
  const columns = [];
  if (changes.some((change) => change.old !== null)) columns.push("Old");
  if (changes.some((change) => change.new !== null) || hasReferences) columns.push("New");
  return columns;
}

/** @param {NumberedStep} step @param {Column[]} columns @param {boolean} isOfPlan */
function drawStep(step, columns, isOfPlan) {
  const { number, record, request } = step;
  const heading = make("th", "", make("span", "quiet", isOfPlan ? `#${number} ` : ""));
  if (record) heading.append("“", isolated(record), "” ");
  heading.append(make("code", "quiet", `${request.method} ${request.path}`));
  heading.append(...step.notes.map((note) => make("p", "warn", note)));
  heading.setAttribute("colspan", `${columns.length + 1}`);
  heading.setAttribute("scope", "rowgroup");

  const body = make("tbody", "", make("tr", "", heading));
  for (const reference of step.references) {
    const source = mark(`the ${reference.field} that step ${reference.step} returns`);
    body.append(changeRow(reference.argument, columns, { Old: "", New: source }));
  }
  const more = paged(body, step.changes, FIRST_FIELDS, (change) => [drawChange(change, columns)]);
  if (!more.hidden)
    heading.append(make("p", "", `It has ${count(step.changes.length, "field")}. `, more));
  return body;
}

/** @param {Change} change @param {Column[]} columns */
function drawChange(change, columns) {
  return changeRow(change.field, columns, {
    Old: change.old === null ? "" : jsonValue(change.old),
    New: change.new === null ? mark("deleted") : jsonValue(change.new),
  });
}

/** @param {string} field @param {Column[]} columns @param {Record<Column, Content>} values */
function changeRow(field, columns, values) {
  const cells = columns.map((column) => cell(column, values[column]));
  return make("tr", "", cell("", code(field)), ...cells);
}
