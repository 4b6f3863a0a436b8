// Elements and words. Whatever comes from an app or an agent reaches the page as text, through these.

/** @typedef {Node | string} Content */

/** @param {string} tag @param {string} className @param {Content[]} children */
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} id */
function inputById(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}

/**
 * Leaves alone what has not changed, so that a selection survives and is not read out again.
 * @param {Element} parent @param {Content[]} contents
 */
function fill(parent, ...contents) {
  const children = contents.map((it) => (typeof it === "string" ? new Text(it) : it));
  const old = parent.childNodes;
  const isSame =
    old.length === children.length &&
    children.every((child, index) => child.isEqualNode(old[index] ?? null));
  if (!isSame) parent.replaceChildren(...children);
}

/** Keeps right-to-left words from reordering what is around them. @param {Content[]} contents */
function isolated(...contents) {
  return make("bdi", "", ...contents);
}

/** @param {string} label @param {string} tone */
function badge(label, tone) {
  return make("span", `badge ${tone}`, label);
}

/** @param {Risk} risk */
function riskBadge(risk) {
  const tones = { low: "quiet", medium: "warn", high: "bad", critical: "bad" };
  return badge(`${risk} risk`, tones[risk]);
}

/** A table's cell. On a narrow screen it shows its `label`. @param {string} label @param {Content[]} contents */
function cell(label, ...contents) {
  const element = make("td", "", ...contents);
  element.dataset.label = label;
  return element;
}

/**
 * Appends the first `page` of `items` to `parent`, and a button that appends more.
 * @template T
 * @param {HTMLElement} parent @param {T[]} items @param {number} page
 * @param {(item: T) => HTMLElement[]} draw
 * @returns {HTMLElement} The button, for the caller to place.
 */
function paged(parent, items, page, draw) {
  const button = make("button", "more");
  let shown = 0;
  /** @param {number} amount */
  function show(amount) {
    const added = items.slice(shown, shown + amount).flatMap(draw);
    parent.append(...added);
    shown += amount;
    button.hidden = shown >= items.length;
    button.textContent = `Show more (${(items.length - shown).toLocaleString()} left)`;
    return added;
  }
  show(page);
  button.onclick = () => focusOn(show(Math.max(shown, 100))[0]);
  return button;
}

/** A list of the board, which is drawn again at each refresh. It shows one page, or more if asked. */
class Panel {
  /** @param {string} id Its parts are `ID-rest`, `ID-more` and perhaps `ID-filter`. @param {number} page */
  constructor(id, page) {
    this.id = id;
    this.page = page;
    this.limit = page;
    this.filter = /** @type {HTMLInputElement?} */ (document.getElementById(`${id}-filter`));
    this.filter?.addEventListener("input", redraw);
    byId(`${id}-more`).onclick = () => this.showMore();
  }

  /**
   * Those of `items` that are to be shown now.
   * @template T
   * @param {T[]} items @param {string} ifEmpty @param {(item: T) => string} [wordsOf] For the filter.
   */
  choose(items, ifEmpty, wordsOf) {
    const query = this.filter?.value ?? "";
    const found = query && wordsOf ? items.filter((item) => matches(wordsOf(item), query)) : items;
    const left = found.length - this.limit;
    if (this.filter) this.filter.hidden = !query && items.length <= this.page;
    byId(`${this.id}-more`).hidden = left <= 0;
    fill(byId(`${this.id}-more`), `Show more (${left.toLocaleString()} left)`);
    const note = query ? `${found.length} of ${items.length} match.` : "";
    fill(byId(`${this.id}-rest`), items.length ? note : ifEmpty);
    return found.slice(0, this.limit);
  }

  showMore() {
    const firstNew = this.limit;
    this.limit += Math.max(this.limit, 50);
    redraw();
    focusOn(byId(this.id).children[firstNew]);
  }
}

/** Moves the keyboard's place to something that is no control. @param {Element | undefined} element */
function focusOn(element) {
  if (!(element instanceof HTMLElement)) return;
  element.tabIndex = -1;
  element.focus();
}

/** Whether `text` has every word of `query`. @param {string} text @param {string} query */
function matches(text, query) {
  const lowered = text.toLowerCase();
  const words = query.toLowerCase().split(/\s+/);
  return words.every((word) => lowered.includes(word));
}

/** @param {number} amount @param {string} noun */
function count(amount, noun) {
  return `${amount.toLocaleString()} ${noun}${amount === 1 ? "" : "s"}`;
}

/** @param {number} ms */
function duration(ms) {
  return ms >= 1000 ? `${(ms / 1000).toFixed(1)} s` : `${ms.toFixed(ms < 10 ? 1 : 0)} ms`;
}

/** Coarse, so that it seldom changes under a reader. @param {number} ms */
function timeLeft(ms) {
  return ms < 60_000 ? "under a minute" : `${Math.round(ms / 60_000)} min`;
}

const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium" });
const CALENDAR = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** With its date, unless that is today's. @param {number} unixMs */
function time(unixMs) {
  const isToday = new Date(unixMs).toDateString() === new Date().toDateString();
  return (isToday ? CLOCK : CALENDAR).format(unixMs);
}
