// What has happened apart from writes: failures, quarantines, scripts and what has been learned.

import { badge, byId, code, fill, isolated, make } from "./elements.js";
import { Panel } from "./lists.js";
import { stories } from "./stories.js";
import { count, duration, time } from "./words.js";

/** @import { Tone } from "./elements.js" */
/** @typedef {Happening & {times: number}} Entry The last of some equal events in a row. */

const MOST_ENTRIES = 200;
const NO_SCRIPTS = "Agents cannot run scripts: sparda-script is not installed, or is turned off.";

const eventsPanel = new Panel("events", 6, drawEntries);
const scriptsPanel = new Panel("scripts", 3, drawEntries);
const circuitsPanel = new Panel("circuits", 5, drawCircuits);

/** Both have the newest first. */
const logs = { events: /** @type {Entry[]} */ ([]), scripts: /** @type {Entry[]} */ ([]) };

/** @param {Happening} event */
export function addEvent(event) {
  const log = event.source === "script" ? logs.scripts : logs.events;
  const entry = { ...event, times: 1 };
  if (log[0] && isRepeat(event, log[0])) {
    log[0] = { ...entry, times: log[0].times + 1 };
  } else {
    log.unshift(entry);
    log.splice(MOST_ENTRIES);
  }
}

/** @param {Happening} a @param {Happening} b */
function isRepeat(a, b) {
  const isSameCall = a.tool === b.tool && a.caller === b.caller;
  return isSameCall && a.status === b.status && a.message === b.message;
}

/** @param {Board} board */
export function drawEvents({ scripts, circuits }) {
  eventsPanel.show(logs.events, "Nothing has gone wrong.");
  scriptsPanel.show(logs.scripts, scripts.offered ? "None has run." : NO_SCRIPTS);
  circuitsPanel.show(circuits, "No chain of reads has been learned.");

  const runs = `${count(scripts.calls, "run")}, ${scripts.errors} failed`;
  const totals = `${runs}, ${duration(scripts.avgMs)} on average.`;
  fill(byId("scripts-figures"), scripts.calls ? totals : "");
}

/** @param {HTMLElement} list @param {Entry[]} entries */
function drawEntries(list, entries) {
  fill(list, ...entries.map(drawEntry));
}

/** @param {Entry} entry */
function drawEntry(entry) {
  const { ts, source, tool, status, message, caller, diagnosis, times } = entry;
  const tag = badge(`${status}`, toneOf(entry));
  const about = make("div", "");
  if (source === "script") {
    about.append(make("p", "", tag, " ", message));
  } else {
    about.append(make("p", "", tag, " ", code(tool)), make("p", "", message));
  }
  if (diagnosis) {
    about.append(make("small", "", `Diagnosis (${diagnosis.by}): ${diagnosis.advice}`));
  }
  const when = times > 1 ? `${count(times, "time")}, until ${time(ts)}` : time(ts);
  about.append(make("small", "", isolated(nameOf(caller)), ` · ${when}`));
  return make("li", "", about);
}

/** @param {Happening} event @returns {Tone} */
function toneOf({ status, message }) {
  if (status >= 500) return "bad";
  return status >= 400 || message.startsWith("Slow") ? "warn" : "good";
}

/**
 * A caller's name is known only from a write of theirs.
 * @param {string} [caller]
 */
function nameOf(caller) {
  if (!caller) return "Everyone";
  for (const { label } of stories.values()) {
    if (label.caller === caller && label.name) return label.name;
  }
  return `Caller ${caller.slice(0, 8)}`;
}

/** @param {HTMLElement} list @param {Circuit[]} circuits */
function drawCircuits(list, circuits) {
  fill(list, ...circuits.map(drawCircuit));
}

/** @param {Circuit} circuit */
function drawCircuit({ name, steps }) {
  return make("li", "", make("div", "", code(name), make("small", "", steps.join(" → "))));
}
