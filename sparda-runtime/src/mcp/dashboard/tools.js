// How each tool is now, and its figures.

import { badge, byId, cell, code, fill, make } from "./elements.js";
import { figure, sentToApp } from "./figures.js";
import { Panel } from "./lists.js";
import { count, duration, time } from "./words.js";

/** @import { Tone } from "./elements.js" */
/** @typedef {{word: string, tone: Tone, why?: string}} Condition */
/** @typedef {Tool & {figures?: Figures, condition: Condition, remarks: string[]}} ToolRow */

/** In the order in which tools are listed. */
const TROUBLES = ["Quarantined", "Failing", "Ready to retry"];
const CONDITIONS = [...TROUBLES, "Healthy", "Idle", "Disabled"];

const toolsPanel = new Panel("tools", 12, drawToolRows, wordsOfTool);

/** @param {Board} board */
export function drawTools(board) {
  const rows = board.tools.map((tool) => rowOf(tool, board));
  rows.sort((a, b) => rank(a) - rank(b) || callsOf(b) - callsOf(a));
  drawHealth(rows);
  toolsPanel.show(rows, "The app has no tools.");
}

/** @param {Tool} tool @param {Board} board @returns {ToolRow} */
function rowOf(tool, { stats, quarantine, purity, recycling }) {
  const remarks = [tool.route ?? "external"];
  if (tool.writes) remarks.push("write");
  if (entryOf(tool, purity)?.class === "volatile") {
    remarks.push("not recycled: it changes by itself");
  }
  if (entryOf(tool, recycling.suggestions)) remarks.push("stable enough for recycle_ms");
  const figures = entryOf(tool, stats);
  const condition = conditionOf(tool, figures, entryOf(tool, quarantine));
  return { ...tool, figures, condition, remarks };
}

/**
 * A tool may be named like a member that every object has, such as `constructor`.
 * @template T
 * @param {Tool} tool @param {Record<string, T>} byTool
 */
function entryOf({ name }, byTool) {
  return Object.hasOwn(byTool, name) ? byTool[name] : undefined;
}

/**
 * @param {Tool} tool @param {Figures} [figures] @param {Quarantine} [quarantine]
 * @returns {Condition}
 */
function conditionOf({ disabled }, figures, quarantine) {
  const { answeredAt = 0, failedAt = 0 } = figures ?? {};
  if (disabled) return { word: "Disabled", tone: "quiet", why: disabled };
  if (quarantine?.retryInMs) {
    const { retryInMs, scope, callers = [] } = quarantine;
    const whom = scope === "all" ? "everyone" : count(callers.length, "caller");
    const closed = `It is closed to ${whom} for ${Math.ceil(retryInMs / 1000)} s more.`;
    return { word: "Quarantined", tone: "bad", why: `${quarantine.reason} ${closed}` };
  }
  if (failedAt > answeredAt && quarantine) {
    const why = "Its quarantine is over. The next call will show whether it has recovered.";
    return { word: "Ready to retry", tone: "warn", why };
  }
  if (failedAt > answeredAt) {
    return { word: "Failing", tone: "warn", why: `Its last call failed, at ${time(failedAt)}.` };
  }
  return answeredAt ? { word: "Healthy", tone: "good" } : { word: "Idle", tone: "quiet" };
}

/** @param {ToolRow} row */
function rank({ condition }) {
  return CONDITIONS.indexOf(condition.word);
}

/** @param {ToolRow} row */
function callsOf({ figures }) {
  return figures?.calls ?? 0;
}

/** @param {ToolRow} row */
function wordsOfTool({ name, condition, remarks }) {
  return [name, condition.word, ...remarks].join(" ");
}

/** @param {ToolRow[]} rows */
function drawHealth(rows) {
  const enabled = rows.filter((row) => !row.disabled);
  const troubles = rows.map((row) => row.condition).filter(({ word }) => TROUBLES.includes(word));
  const badges = make("p", "");
  for (const [word, alike] of Map.groupBy(troubles, (trouble) => trouble.word)) {
    badges.append(badge(`${alike.length} ${word.toLowerCase()}`, alike[0]?.tone ?? "bad"), " ");
  }
  if (!troubles.length) badges.append(badge("No tool is failing", "good"));

  const serving = `${enabled.length - troubles.length} of ${enabled.length}`;
  const writes = count(enabled.filter((row) => row.writes).length, "write");
  const disabled = count(rows.length - enabled.length, "tool");
  const choices = make("p", "", `${writes} enabled, ${disabled} disabled.`);
  fill(byId("health"), figure(serving, "tools in service"), badges, choices);
}

/** @param {HTMLElement} table @param {ToolRow[]} rows */
function drawToolRows(table, rows) {
  fill(table, ...rows.map(drawTool));
}

/** @param {ToolRow} row */
function drawTool({ name, figures, condition, remarks }) {
  const tool = cell("", code(name), make("small", "", remarks.join(" · ")));
  if (condition.why) tool.append(make("small", condition.tone, condition.why));

  const errors = cell("Errors", unlessZero(figures?.errors));
  if (figures?.refused) errors.append(make("small", "", `${unlessZero(figures.refused)} refused`));
  const cells = [
    tool,
    cell("", badge(condition.word, condition.tone)),
    cell("Calls", unlessZero(figures?.calls)),
    errors,
    cell("Recycled", unlessZero(figures?.servedFromMemory)),
    cell("Mean", figures && sentToApp(figures) ? duration(figures.avgMs) : ""),
  ];
  return make("tr", "", ...cells);
}

/** @param {number} [amount] */
function unlessZero(amount) {
  return amount ? amount.toLocaleString() : "";
}
