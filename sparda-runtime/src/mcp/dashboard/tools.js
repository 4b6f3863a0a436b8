// How each tool is now, and its figures.

/**
 * @typedef {{name: string, route: string?, writes: boolean, disabled: string?}} Tool
 * @typedef {{reason: string, retryInMs: number, scope: string, callers?: string[]}} Quarantine
 * @typedef {{word: string, tone: string, why?: string}} Condition
 * @typedef {Tool & {figures?: Figures, condition: Condition}} ToolRow
 */

/** In the order in which tools are listed. */
const CONDITIONS = ["Quarantined", "Failing", "Ready to retry", "Healthy", "Idle", "Disabled"];
const TROUBLES = CONDITIONS.slice(0, 3);

const toolsPanel = new Panel("tools", 15);

/** @param {Board} board */
function drawTools(board) {
  // A tool may be named like a member that every object has.
  const stats = new Map(Object.entries(board.stats));
  const quarantines = new Map(Object.entries(board.quarantine));
  const rows = board.tools.map((tool) => {
    const figures = stats.get(tool.name);
    return { ...tool, figures, condition: conditionOf(tool, figures, quarantines.get(tool.name)) };
  });
  rows.sort((a, b) => rank(a) - rank(b) || (b.figures?.calls ?? 0) - (a.figures?.calls ?? 0));
  drawHealth(rows);
  const shown = toolsPanel.choose(rows, "The app has no tools.", wordsOfTool);
  fill(byId("tools"), ...shown.map((row) => drawTool(row, board)));
}

/** @param {ToolRow} row */
function rank({ condition }) {
  return CONDITIONS.indexOf(condition.word);
}

/** @param {ToolRow} row */
function wordsOfTool({ name, route, condition }) {
  return `${name} ${route} ${condition.word}`;
}

/** @param {Tool} tool @param {Figures} [figures] @param {Quarantine} [quarantine] @returns {Condition} */
function conditionOf({ disabled }, figures, quarantine) {
  const { answeredAt = 0, failedAt = 0 } = figures ?? {};
  if (disabled) return { word: "Disabled", tone: "quiet", why: disabled };
  if (quarantine?.retryInMs) {
    const { reason, retryInMs, scope, callers = [] } = quarantine;
    const whom = scope === "all" ? "everyone" : count(callers.length, "caller");
    const why = `${reason} It is closed to ${whom} for ${Math.ceil(retryInMs / 1000)} s more.`;
    return { word: "Quarantined", tone: "bad", why };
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

/** @param {ToolRow[]} rows */
function drawHealth(rows) {
  const enabled = rows.filter((row) => !row.disabled);
  const troubled = rows.filter((row) => TROUBLES.includes(row.condition.word));
  const badges = make("p", "");
  for (const [word, tools] of Map.groupBy(troubled, (row) => row.condition.word)) {
    badges.append(
      badge(`${tools.length} ${word.toLowerCase()}`, tools[0]?.condition.tone ?? ""),
      " ",
    );
  }
  if (!troubled.length) badges.append(badge("No tool is failing", "good"));
  const writes = count(enabled.filter((row) => row.writes).length, "write");
  const disabled = count(rows.length - enabled.length, "tool");
  fill(
    byId("health"),
    ...figure(`${enabled.length - troubled.length} of ${enabled.length}`, "tools in service"),
    badges,
    make("p", "", `${writes} enabled, ${disabled} disabled.`),
  );
}

/** @param {ToolRow} row @param {Board} board */
function drawTool({ name, route, writes, figures, condition }, board) {
  const about = [route ?? "external"];
  if (writes) about.push("write");
  if (board.purity[name]?.class === "volatile") about.push("not recycled: it changes by itself");
  if (Object.hasOwn(board.recycling.suggestions, name)) about.push("stable enough for recycle_ms");
  const tool = cell("", make("code", "", name), make("small", "", about.join(" · ")));
  if (condition.why) tool.append(make("small", condition.tone, condition.why));

  const errors = cell("Errors", amount(figures?.errors));
  if (figures?.refused) errors.append(make("small", "", `${amount(figures.refused)} refused`));
  return make(
    "tr",
    "",
    tool,
    cell("", badge(condition.word, condition.tone)),
    cell("Calls", amount(figures?.calls)),
    errors,
    cell("Recycled", amount(figures?.servedFromMemory)),
    cell("Mean", figures && sentToApp(figures) ? duration(figures.avgMs) : ""),
  );
}

/** @param {number} [number] */
function amount(number) {
  return number ? number.toLocaleString() : "";
}
