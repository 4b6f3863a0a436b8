// What has happened apart from writes: failures, quarantines, scripts and what has been learned.

/**
 * @typedef {object} Happening
 * @property {number} seq
 * @property {number} ts
 * @property {"invoke" | "confirm" | "immune" | "script"} source
 * @property {string} tool
 * @property {number} status
 * @property {string} message
 * @property {string} [caller]
 * @property {{advice: string, by: string}} [diagnosis]
 * @property {Label & {step: number?}} [write]
 */

const MOST_EVENTS = 200;

const eventsPanel = new Panel("events", 6);
const scriptsPanel = new Panel("scripts", 3);
const circuitsPanel = new Panel("circuits", 5);

/** The newest first. @type {Happening[]} */
const events = [];
/** @type {Happening[]} */
const scriptRuns = [];

/** @param {Happening} event */
function addEvent(event) {
  if (event.write) return addMoment(event, event.write);
  const log = event.source === "script" ? scriptRuns : events;
  log.unshift(event);
  log.splice(MOST_EVENTS);
}

/** @param {Board} board */
function drawEvents({ scripts, circuits }) {
  fill(byId("events"), ...eventsPanel.choose(events, "Nothing has gone wrong.").map(drawEvent));

  const absent = "Agents cannot run scripts: sparda-script is not installed, or is turned off.";
  const runs = scriptsPanel.choose(scriptRuns, scripts.offered ? "None has run." : absent);
  fill(byId("scripts"), ...runs.map(drawEvent));
  const totals = `${count(scripts.calls, "run")}, ${scripts.errors} failed, ${duration(scripts.avgMs)} on average.`;
  fill(byId("scripts-figures"), scripts.calls ? totals : "");

  const learned = circuitsPanel.choose(circuits, "No chain of reads has been learned.");
  fill(byId("circuits"), ...learned.map(drawCircuit));
}

/** @param {Happening} event */
function drawEvent({ ts, source, tool, status, message, caller, diagnosis }) {
  let tone = "good";
  if (status >= 400 || message.startsWith("Slow")) tone = "warn";
  if (status >= 500) tone = "bad";
  const about = make("div", "", make("p", "", badge(`${status}`, tone), " "));
  if (source === "script") {
    about.firstElementChild?.append(message);
  } else {
    about.firstElementChild?.append(make("code", "", tool));
    about.append(make("p", "", message));
  }
  if (diagnosis)
    about.append(make("small", "", `Diagnosis (${diagnosis.by}): ${diagnosis.advice}`));
  about.append(make("small", "", isolated(nameOf(caller)), ` · ${time(ts)}`));
  return make("li", "", about);
}

/** A caller's name is known only from a write of theirs. @param {string} [caller] */
function nameOf(caller) {
  if (!caller) return "Everyone";
  const named = [...stories.values()].find(({ label }) => label.caller === caller && label.name);
  return named?.label.name ?? `Caller ${caller.slice(0, 8)}`;
}

/** @param {Board["circuits"][number]} circuit */
function drawCircuit({ name, steps }) {
  const about = make("div", "", make("code", "", name), make("small", "", steps.join(" → ")));
  return make("li", "", about);
}
