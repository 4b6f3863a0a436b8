// Where the page starts: it signs in, and draws the board after each refresh.

import { badge, byId, fill, inputById, make } from "./elements.js";
import { drawEvents } from "./events.js";
import { drawFigures } from "./figures.js";
import { closeReview, drawReview } from "./review.js";
import { useKey } from "./server.js";
import { keepRefreshing, known } from "./sync.js";
import { drawTools } from "./tools.js";
import { time } from "./words.js";
import { drawWrites } from "./writes.js";

byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  const field = inputById("key");
  useKey(field.value.trim());
  field.value = "";
  keepRefreshing(drawPage);
};
byId("sign-out").onclick = () => location.reload();
byId("dismiss").onclick = () => {
  known.announcement = "";
  drawPage();
  byId("waiting-title").focus();
};

function drawPage() {
  const board = known.isShutOut ? null : known.board;
  const wasHidden = byId("board").hidden;
  byId("board").hidden = !board;
  byId("entrance").hidden = Boolean(board);
  if (board) {
    drawBoard(board);
    if (wasHidden) byId("waiting-title").focus({ preventScroll: true });
  } else {
    closeReview();
    document.title = "SPARDA";
    fill(byId("sign-in-problem"), known.outage);
    byId("key").focus();
  }
}

/** @param {Board} board */
function drawBoard(board) {
  const waiting = drawWrites(board);
  document.title = `${waiting ? `(${waiting}) ` : ""}${board.app} · SPARDA`;
  fill(byId("app"), board.app);
  fill(byId("connection"), known.outage ? badge("Out of date", "bad") : badge("Live", "good"));
  fill(byId("notices"), ...noticesOf(board).map((words) => make("p", "card notice bad", words)));
  byId("announcement").hidden = !known.announcement;
  fill(byId("announcement-words"), known.announcement);
  drawFigures(board);
  drawTools(board);
  drawEvents(board);
  drawReview();
}

/** @param {Board} board */
function noticesOf({ warnings, writesProblem, writesOn, upstreams = {} }) {
  if (known.outage) {
    const since = time(known.heardAt);
    return [`${known.outage} This page shows what was true at ${since}, and keeps trying.`];
  }
  const notices = [...warnings];
  if (writesProblem) notices.push(`The waiting writes cannot be listed. ${writesProblem}`);
  if (!writesOn) notices.push("Every write is turned off by SPARDA_WRITES.");
  for (const [name, { error }] of Object.entries(upstreams)) {
    if (error) notices.push(`The external server ${name} is not working: ${error}`);
  }
  return notices;
}
