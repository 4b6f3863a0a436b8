// The tiles on calls, latency and recycling, and their charts.

/**
 * @typedef {{calls: number, errors: number, refused?: number, previews?: number, servedFromMemory: number, avgMs: number, maxMs: number, answeredAt?: number, failedAt?: number}} Figures
 * @typedef {Figures & {ts: number}} Interval
 * @typedef {object} Recycling
 * @property {{active: boolean, reason?: string, limit: string?, held: {answers: number}}} flywheel
 * @property {Record<string, {recycle_ms: number}>} suggestions
 */

const CHART = { width: 240, height: 48 };
const SVG = "http://www.w3.org/2000/svg";
const MOST_SUGGESTIONS = 3;

/** @param {Board} board */
function drawFigures(board) {
  const all = Object.values(board.stats);
  drawCalls(
    all,
    board.replicas ? `on ${count(board.replicas, "replica")}` : `since ${time(board.startedAt)}`,
  );
  drawLatency(all);
  drawRecycling(all, board.recycling);
  drawBars(byId("calls-chart"), board.timeline, (it) => ({
    failed: it.calls,
    recycled: it.calls - it.errors,
    "by-app": it.calls - it.errors - it.servedFromMemory,
  }));
  drawBars(byId("latency-chart"), board.timeline, (it) => ({
    slowest: it.maxMs,
    "by-app": it.avgMs,
  }));
}

/** @param {Figures[]} all @param {string} scope */
function drawCalls(all, scope) {
  const errors = count(
    sum(all, (it) => it.errors),
    "error",
  );
  const refused = sum(all, (it) => it.refused ?? 0).toLocaleString();
  const previews = count(
    sum(all, (it) => it.previews ?? 0),
    "preview",
  );
  fill(
    byId("calls"),
    ...figure(sum(all, (it) => it.calls).toLocaleString(), scope),
    make("p", "", `${errors}, of which SPARDA refused ${refused}. ${previews}.`),
  );
}

/** @param {Figures[]} all */
function drawLatency(all) {
  const sent = sum(all, sentToApp);
  const mean = sum(all, (it) => it.avgMs * sentToApp(it)) / sent;
  const slowest = all.reduce((most, { maxMs }) => Math.max(most, maxMs), 0);
  const times = sent ? figure(duration(mean), `slowest ${duration(slowest)}`) : figure("–", "");
  fill(byId("latency"), ...times, make("p", "", `${count(sent, "call")} reached the app.`));
}

/** @param {Figures[]} all @param {Recycling} recycling */
function drawRecycling(all, { flywheel, suggestions }) {
  const recycled = sum(all, (it) => it.servedFromMemory);
  const share = Math.round((100 * recycled) / (sum(all, (it) => it.calls) || 1));
  let state = badge("On", "good");
  if (flywheel.limit) state = badge("Limited", "warn");
  if (!flywheel.active) state = badge("Off", "quiet");
  const usual = "A read is recycled once it has given the same answer three times.";
  const lines = [make("p", "", state, " ", flywheel.reason ?? flywheel.limit ?? usual)];

  const names = Object.keys(suggestions);
  if (names.length) {
    const others = names.length - MOST_SUGGESTIONS;
    const named = make("code", "", names.slice(0, MOST_SUGGESTIONS).join(", "));
    const rest = others > 0 ? ` and ${others} more.` : ".";
    lines.push(make("p", "", "Stable enough for recycle_ms: ", named, rest));
  }
  fill(
    byId("recycling"),
    ...figure(`${share}%`, `${count(recycled, "call")} from memory`),
    ...lines,
  );
}

/** @param {Figures} figures */
function sentToApp({ calls, servedFromMemory, refused = 0, previews = 0 }) {
  return calls - servedFromMemory - refused - previews;
}

/** @param {Figures[]} all @param {(figures: Figures) => number} part */
function sum(all, part) {
  return all.reduce((total, figures) => total + part(figures), 0);
}

/** @param {string} value @param {string} caption */
function figure(value, caption) {
  return [make("span", "figure", value), " ", make("span", "quiet", caption)];
}

/**
 * @param {HTMLElement} chart @param {Interval[]} timeline
 * @param {(figures: Figures) => Record<string, number>} heightsOf By series, tallest first, since they are drawn one over another.
 */
function drawBars(chart, timeline, heightsOf) {
  const bars = timeline.map(heightsOf);
  const top = Math.max(...bars.flatMap(Object.values));
  const step = CHART.width / bars.length;
  const rects = [];
  for (const [index, heights] of bars.entries()) {
    for (const [series, value] of Object.entries(heights)) {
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
