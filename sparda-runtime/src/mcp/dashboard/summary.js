// What many steps have in common, so that an odd one stands out.

import { code, isolated, make } from "./elements.js";
import { paged } from "./lists.js";
import { jsonValue } from "./values.js";
import { count } from "./words.js";

/** @import { Content } from "./elements.js" */
/** @typedef {Step & {number: number}} NumberedStep */
/** @typedef {{value: string, number: number}} Use A value, and a step that has it. */

const MOST_VALUES = 4;
const MOST_RECORDS = 20;
const MOST_NUMBERS = 3;
const FIRST_LINES_OF_SUMMARY = 12;

/** @param {NumberedStep[]} steps */
export function drawSummary(steps) {
  const records = [];
  const paths = [];
  const notes = [];
  const changes = [];
  for (const { number, ...step } of steps) {
    if (step.record) records.push({ value: step.record, number });
    else paths.push({ value: step.request.path, number });
    for (const note of step.notes) notes.push({ value: note, number });
    for (const { argument } of step.references) {
      notes.push({ value: `${argument} comes from an earlier step's reply.`, number });
    }
    for (const change of step.changes) {
      if (change.new !== null) changes.push({ ...change, value: change.new, number });
    }
  }

  const summary = make("div", "summary");
  const fields = [...Map.groupBy(changes, (change) => change.field)];
  fields.sort(([, a], [, b]) => a.length - b.length);
  summary.append(...listOf(fields, drawField));
  summary.append(...listOf([...Map.groupBy(notes, (note) => note.value)], drawNote));
  if (records.length) {
    summary.append(make("p", "quiet", "Records: ", ...tally(records, quoted, MOST_RECORDS)));
  }
  if (paths.length) summary.append(make("p", "quiet", "Paths: ", ...tally(paths, code)));
  return summary;
}

/** @template T @param {T[]} items @param {(item: T) => HTMLElement} draw */
function listOf(items, draw) {
  const list = make("ul", "");
  const more = paged(list, items, FIRST_LINES_OF_SUMMARY, (item) => [draw(item)]);
  return [list, more];
}

/** @param {[string, (Change & Use)[]]} changesOfField */
function drawField([field, changes]) {
  const line = make("li", "", code(field), " becomes ", ...tally(changes, stressed));
  const [old, ...others] = new Set(changes.map((change) => change.old));
  if (old && !others.length) line.append(make("span", "quiet", ", from ", jsonValue(old)));
  return line;
}

/** @param {[string, Use[]]} stepsWithNote */
function drawNote([note, steps]) {
  return make("li", "warn", `${note} (${which(steps)})`);
}

/** @param {string} json */
function stressed(json) {
  return make("strong", "", jsonValue(json));
}

/** @param {string} name */
function quoted(name) {
  return make("span", "", "“", isolated(name), "”");
}

/**
 * A few values, each with its steps and the commonest first, or else how many there are.
 * @param {Use[]} uses @param {(value: string) => HTMLElement} draw
 * @returns {Content[]}
 */
function tally(uses, draw, most = MOST_VALUES) {
  const byValue = Map.groupBy(uses, (use) => use.value);
  if (byValue.size > most) {
    return [`${byValue.size} different values${rangeOf([...byValue.keys()])} (${which(uses)})`];
  }
  const contents = [];
  for (const [value, steps] of [...byValue].sort(([, a], [, b]) => b.length - a.length)) {
    if (contents.length) contents.push(", ");
    contents.push(draw(value), ` (${which(steps)})`);
  }
  return contents;
}

/**
 * The least and the greatest, if all are numbers.
 * @param {string[]} values
 */
function rangeOf(values) {
  if (values.some((value) => Number.isNaN(Number(value)))) return "";
  const sorted = values.toSorted((a, b) => Number(a) - Number(b));
  return ` from ${sorted[0]} to ${sorted.at(-1)}`;
}

/**
 * A few steps by their numbers, and more by how many they are.
 * @param {Use[]} steps
 */
function which(steps) {
  if (steps.length > MOST_NUMBERS) return count(steps.length, "step");
  return steps.map(({ number }) => `#${number}`).join(", ");
}
