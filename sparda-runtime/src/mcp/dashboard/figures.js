// The tiles on calls, latency and recycling, and their charts.

import { badge, byId, code, fill, make } from "./elements.js";
import { count, duration, time } from "./words.js";

const CHART = { width: 240, height: 48 };
const SVG = "http://www.w3.org/2000/svg";
const MOST_SUGGESTIONS = 3;

/** @param {Board} board */
export function drawFigures({ stats, timeline, recycling, replicas, startedAt }) {
  const total = totalOf(Object.values(stats));
  drawCalls(total, replicas ? `on ${count(replicas, "replica")}` : `since ${time(startedAt)}`);
  drawLatency(total);
  drawRecycling(total, recycling);
  drawBars(byId("calls-chart"), timeline.map(barOfCalls));
  drawBars(byId("latency-chart"), timeline.map(barOfLatency));
}

/** @typedef {ReturnType<typeof totalOf>} Total */

/** @param {Figures[]} all */
function totalOf(all) {
  const counts = { calls: 0, errors: 0, refused: 0, previews: 0, recycled: 0, sent: 0 };
  const total = { ...counts, totalMs: 0, maxMs: 0 };
  for (const figures of all) {
    total.calls += figures.calls;
    total.errors += figures.errors;
    total.refused += figures.refused ?? 0;
    total.previews += figures.previews ?? 0;
    total.recycled += figures.servedFromMemory;
    total.sent += sentToApp(figures);
    total.totalMs += figures.avgMs * sentToApp(figures);
    total.maxMs = Math.max(total.maxMs, figures.maxMs);
  }
  return total;
}

/** @param {Figures} figures */
export function sentToApp({ calls, servedFromMemory, refused = 0, previews = 0 }) {
  return calls - servedFromMemory - refused - previews;
}

/** @param {Total} total @param {string} scope */
function drawCalls({ calls, errors, refused, previews }, scope) {
  const ofWhich = refused ? ` (${refused.toLocaleString()} refused by SPARDA)` : "";
  const kinds = `${count(errors, "error")}${ofWhich}, ${count(previews, "preview")}.`;
  fill(byId("calls"), figure(calls.toLocaleString(), scope), make("p", "", kinds));
}

/** @param {Total} total */
function drawLatency({ sent, totalMs, maxMs }) {
  const mean = sent ? duration(totalMs / sent) : "–";
  const slowest = sent ? `slowest ${duration(maxMs)}` : "";
  const reached = `${count(sent, "call")} reached the app.`;
  fill(byId("latency"), figure(mean, slowest), make("p", "", reached));
}

/** @param {Total} total @param {Recycling} recycling */
function drawRecycling({ calls, recycled }, { flywheel, suggestions }) {
  const share = calls ? Math.round((100 * recycled) / calls) : 0;
  const lines = [figure(`${share}%`, `${count(recycled, "call")} from memory`)];

  let state = badge("On", "good");
  if (flywheel.limit) state = badge("Limited", "warn");
  if (!flywheel.active) state = badge("Off", "quiet");
  const usual = "A read is recycled once it has given the same answer three times.";
  lines.push(make("p", "", state, " ", flywheel.reason ?? flywheel.limit ?? usual));

  const names = Object.keys(suggestions);
  if (names.length) {
    const named = code(names.slice(0, MOST_SUGGESTIONS).join(", "));
    const others = names.length - MOST_SUGGESTIONS;
    const rest = others > 0 ? ` and ${others} more.` : ".";
    lines.push(make("p", "", "Stable enough for recycle_ms: ", named, rest));
  }
  fill(byId("recycling"), ...lines);
}

/** @param {string} value @param {string} caption */
export function figure(value, caption) {
  return make("div", "", make("span", "figure", value), " ", make("span", "quiet", caption));
}

/**
 * The height of each series, by its class. The tallest is first, since each is drawn over the last.
 * @typedef {Record<string, number>} Bar
 */

/** @param {Figures} interval @returns {Bar} */
function barOfCalls({ calls, errors, servedFromMemory }) {
  return { failed: calls, recycled: calls - errors, "by-app": calls - errors - servedFromMemory };
}

/** @param {Figures} interval @returns {Bar} */
function barOfLatency({ maxMs, avgMs }) {
  return { slowest: maxMs, "by-app": avgMs };
}

/** @param {HTMLElement} chart @param {Bar[]} bars */
function drawBars(chart, bars) {
  const top = Math.max(...bars.flatMap(Object.values));
  const step = CHART.width / bars.length;
  const rects = [];
  for (const [index, bar] of bars.entries()) {
    for (const [series, value] of Object.entries(bar)) {
      if (value <= 0) continue;
      const height = Math.max(1, (CHART.height * value) / top);
      const y = CHART.height - height;
      rects.push(rect({ class: series, x: index * step, y, width: step * 0.8, height }));
    }
  }
  fill(chart, ...rects);
}

/** @param {Record<string, string | number>} attributes */
function rect(attributes) {
  const element = document.createElementNS(SVG, "rect");
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  return element;
}
