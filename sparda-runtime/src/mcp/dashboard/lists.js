// Long lists show their first page only, which keeps the page quick however much there is.

import { byId, fill, focusOn, make } from "./elements.js";

/** The least that one press of "Show more" adds. It doubles a list that is already longer. */
const FURTHER_PAGE = 50;

/**
 * For a list that never changes. Appends the first `page` of `items` to `parent`.
 * @template T
 * @param {HTMLElement} parent @param {T[]} items @param {number} page
 * @param {(item: T) => HTMLElement[]} draw
 * @returns {HTMLElement} A button that appends more, for the caller to place.
 */
export function paged(parent, items, page, draw) {
  const button = make("button", "more");
  let shown = 0;
  /** @param {number} amount */
  function show(amount) {
    const added = items.slice(shown, shown + amount).flatMap(draw);
    parent.append(...added);
    shown += amount;
    offerMore(button, items.length - shown);
    return added;
  }
  show(page);
  button.onclick = () => focusOn(show(Math.max(shown, FURTHER_PAGE))[0]);
  return button;
}

/**
 * A list of the board, which is given its items again at each refresh.
 * @template T
 */
export class Panel {
  /** @type {T[]} */
  #items = [];
  #ifEmpty = "";

  /**
   * @param {string} id The list's. Beside it are `ID-rest`, `ID-more` and perhaps `ID-filter`.
   * @param {number} page
   * @param {(list: HTMLElement, shown: T[]) => void} drawItems
   * @param {(item: T) => string} [wordsOf] What the filter searches.
   */
  constructor(id, page, drawItems, wordsOf = () => "") {
    this.page = page;
    this.limit = page;
    this.drawItems = drawItems;
    this.wordsOf = wordsOf;
    this.list = byId(id);
    this.rest = byId(`${id}-rest`);
    this.more = byId(`${id}-more`);
    this.more.onclick = () => this.#showMore();
    this.filter = /** @type {HTMLInputElement?} */ (byId(`${id}-filter`));
    this.filter?.addEventListener("input", () => this.#draw());
  }

  /** @param {T[]} items @param {string} ifEmpty */
  show(items, ifEmpty) {
    this.#items = items;
    this.#ifEmpty = ifEmpty;
    this.#draw();
  }

  #draw() {
    const items = this.#items;
    const query = this.filter?.value ?? "";
    const found = search(items, query, this.wordsOf);
    this.drawItems(this.list, found.slice(0, this.limit));
    offerMore(this.more, found.length - this.limit);

    const matching = query ? `${found.length} of ${items.length} match.` : "";
    fill(this.rest, items.length ? matching : this.#ifEmpty);
    if (this.filter) {
      const isInUse = query !== "" || document.activeElement === this.filter;
      this.filter.hidden = !isInUse && items.length <= this.page;
    }
  }

  #showMore() {
    const firstNew = this.limit;
    this.limit += Math.max(this.limit, FURTHER_PAGE);
    this.#draw();
    focusOn(this.list.children[firstNew]);
  }
}

/**
 * The items that have every word of `query`.
 * @template T
 * @param {T[]} items @param {string} query @param {(item: T) => string} wordsOf
 */
export function search(items, query, wordsOf) {
  if (!query) return items;
  const wanted = query.toLowerCase().split(/\s+/);
  return items.filter((item) => {
    const text = wordsOf(item).toLowerCase();
    return wanted.every((word) => text.includes(word));
  });
}

/** @param {HTMLElement} button @param {number} left */
function offerMore(button, left) {
  button.hidden = left <= 0;
  fill(button, `Show more (${left.toLocaleString()} left)`);
}
