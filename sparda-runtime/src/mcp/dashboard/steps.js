// The steps of a review: in groups, as a table of old and new values or as the exact requests.

/**
 * @typedef {{method: string, path: string, headers?: Record<string, string>, body: string?}} SentRequest
 * @typedef {{field: string, old: string?, new: string?}} Change Its values are JSON text.
 * @typedef {{argument: string, step: number, field: string}} Reference
 * @typedef {{tool: string, action: Action, risk: Risk, record: string?, changes: Change[], references: Reference[], notes: string[], request: SentRequest}} Step
 * @typedef {Step & {number: number}} NumberedStep
 * @typedef {{caller: {site: string, principal: string}, risk: Risk, reasons: string[], tools: Record<string, string>, steps: Step[]}} Review
 */

const RISKS = ["low", "medium", "high", "critical"];
/** A longer plan can be searched, and a longer group begins with what its steps have in common. */
const SHORT_PLAN = 5;
const FIRST_STEPS = 20;
const MOST_VALUES = 4;

/** @param {Review} review @param {boolean} asRequests */
function drawSteps(review, asRequests) {
  const query = inputById("steps-filter").value;
  const all = review.steps.map((step, index) => ({ ...step, number: index + 1 }));
  const found = query ? all.filter((step) => matches(wordsOfStep(step), query)) : all;
  byId("steps-filter").hidden = all.length <= SHORT_PLAN;
  byId("show-changes").ariaPressed = `${!asRequests}`;
  byId("show-requests").ariaPressed = `${asRequests}`;
  const note = `${found.length} of ${all.length} steps match. An approval covers all ${all.length}.`;
  fill(byId("steps-found"), query ? note : "");

  const groups = byId("groups");
  groups.replaceChildren();
  if (asRequests) {
    groups.append(drawRequests(found, all.length));
  } else {
    groups.append(...inGroups(found).map((group) => drawGroup(group, review)));
  }
}

/** @param {NumberedStep} step */
function wordsOfStep({ number, tool, action, record, changes, notes, request }) {
  const values = changes.flatMap(Object.values);
  const words = [`#${number}`, tool, action, record, request.path, request.body, values, notes];
  return words.join(" ");
}

/** Steps of one tool and one kind, with the riskiest and the rarest first. @param {NumberedStep[]} steps */
function inGroups(steps) {
  const groups = [...Map.groupBy(steps, (step) => `${step.tool} ${step.action}`).values()];
  return groups.sort((a, b) => highestRisk(b) - highestRisk(a) || a.length - b.length);
}

/** @param {Step[]} steps */
function highestRisk(steps) {
  return Math.max(...steps.map((step) => RISKS.indexOf(step.risk)));
}

/** In the order in which they would be sent. @param {NumberedStep[]} steps @param {number} total */
function drawRequests(steps, total) {
  const list = make("div", "");
  const more = paged(list, steps, FIRST_STEPS, ({ number, request }) => {
    const heading = total > 1 ? [make("h3", "", `Step ${number} of ${total}`)] : [];
    return [...heading, exactRequest(request)];
  });
  return make("div", "", list, more);
}

/** @param {NumberedStep[]} steps @param {Review} review */
function drawGroup(steps, review) {
  const { tool, action } = /** @type {NumberedStep} */ (steps[0]);
  const isPlan = review.steps.length > 1;
  const what = isPlan ? count(steps.length, ACTIONS[action].noun) : ACTIONS[action].verb;
  const group = make("div", "group", make("h3", action, `${what} with `, make("code", "", tool)));
  const about = review.tools[tool];
  if (about) group.append(make("p", "quiet", `The app says: ${about}`));
  if (steps.length > SHORT_PLAN) group.append(drawOverview(steps));

  const columns = ["Field", "Old", "New"].map((name) => make("th", "", name));
  const table = make("table", "folds changes", make("thead", "", make("tr", "", ...columns)));
  const more = paged(table, steps, FIRST_STEPS, (step) => [drawStep(step, isPlan)]);
  group.append(table, more);
  return group;
}

/** @param {NumberedStep} step @param {boolean} isPlan */
function drawStep(step, isPlan) {
  const { number, record, request } = step;
  const heading = make("th", "", make("span", "quiet", isPlan ? `#${number} ` : ""));
  if (record) heading.append("“", isolated(record), "” ");
  heading.append(make("code", "quiet", `${request.method} ${request.path}`));
  heading.append(...step.notes.map((note) => make("p", "warn", note)));
  heading.setAttribute("colspan", "3");
  heading.setAttribute("scope", "rowgroup");

  const body = make("tbody", "", make("tr", "", heading));
  for (const reference of step.references) {
    body.append(changeRow(reference.argument, "", mark(sourceOf(reference))));
  }
  for (const change of step.changes) {
    const before = change.old === null ? "" : jsonValue(change.old);
    const after = change.new === null ? mark("deleted") : jsonValue(change.new);
    body.append(changeRow(change.field, before, after));
  }
  return body;
}

/** @param {string} field @param {Content} before @param {Content} after */
function changeRow(field, before, after) {
  const name = cell("", make("code", "", field));
  return make("tr", "", name, cell("Old", before), cell("New", after));
}

/** @param {Reference} reference */
function sourceOf({ field, step }) {
  return `the ${field} that step ${step} returns`;
}

/** What many steps set each field to, so that an odd one stands out. @param {NumberedStep[]} steps */
function drawOverview(steps) {
  const changes = steps.flatMap(({ number, changes }) => changes.map((it) => ({ ...it, number })));
  const settings = changes.filter((change) => change.new !== null);
  const fields = [...Map.groupBy(settings, (change) => change.field)];
  fields.sort(([, a], [, b]) => a.length - b.length);
  const list = make("ul", "");
  const more = paged(list, fields, FIRST_ITEMS, ([field, changes]) => [
    make("li", "", make("code", "", field), " becomes ", ...describeValues(changes)),
  ]);

  const notes = steps.flatMap(({ number, notes }) => notes.map((note) => ({ note, number })));
  const warnings = make("ul", "");
  const byNote = [...Map.groupBy(notes, ({ note }) => note)];
  const moreWarnings = paged(warnings, byNote, MOST_VALUES, ([note, steps]) => [
    make("li", "warn", `${note} (${which(steps)})`),
  ]);
  return make("div", "overview", list, more, warnings, moreWarnings);
}

/** @param {(Change & {number: number})[]} changes @returns {Content[]} */
function describeValues(changes) {
  const values = [...Map.groupBy(changes, (change) => change.new ?? "")];
  if (values.length > MOST_VALUES) {
    return [
      `${values.length} different values${rangeOf(values.map(([json]) => json))} (${which(changes)})`,
    ];
  }
  values.sort(([, a], [, b]) => b.length - a.length);
  return values.flatMap(([json, steps], index) => [
    index ? ", " : "",
    make("strong", "", jsonValue(json)),
    ` (${which(steps)})`,
  ]);
}

/** The least and the greatest, if all are numbers. @param {string[]} values */
function rangeOf(values) {
  if (values.some((json) => Number.isNaN(Number(json)))) return "";
  const sorted = values.toSorted((a, b) => Number(a) - Number(b));
  return ` from ${sorted[0]} to ${sorted.at(-1)}`;
}

/** A few steps by their numbers, and more by how many they are. @param {{number: number}[]} steps */
function which(steps) {
  if (steps.length > 3) return count(steps.length, "step");
  return steps.map(({ number }) => `#${number}`).join(", ");
}
