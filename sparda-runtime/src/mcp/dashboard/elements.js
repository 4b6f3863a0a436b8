// Makes elements. Whatever comes from an app or an agent reaches the page as text, through these.

/** @typedef {Node | string} Content */
/** @typedef {"good" | "warn" | "bad" | "accent" | "quiet"} Tone A colour's class. */

/** @param {string} tag @param {string} className @param {Content[]} children */
export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} id */
export function inputById(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}

/**
 * Leaves alone what has not changed, so that a selection survives and is not read out again.
 * @param {Element} parent @param {Content[]} contents
 */
export function fill(parent, ...contents) {
  const children = contents.map((it) => (typeof it === "string" ? new Text(it) : it));
  const old = parent.childNodes;
  const isSame =
    old.length === children.length &&
    children.every((child, index) => child.isEqualNode(old[index] ?? null));
  if (!isSame) parent.replaceChildren(...children);
}

/**
 * Keeps right-to-left words from reordering what is around them.
 * @param {Content[]} contents
 */
export function isolated(...contents) {
  return make("bdi", "", ...contents);
}

/** @param {string} text */
export function code(text) {
  return make("code", "", text);
}

/** @param {string} label @param {Tone} tone */
export function badge(label, tone) {
  return make("span", `badge ${tone}`, label);
}

/**
 * A table's cell. On a narrow screen it shows its `label`.
 * @param {string} label @param {Content[]} contents
 */
export function cell(label, ...contents) {
  const element = make("td", "", ...contents);
  element.dataset.label = label;
  return element;
}

/**
 * Moves the keyboard's place to something that is no control.
 * @param {Element | undefined} element
 */
export function focusOn(element) {
  if (!(element instanceof HTMLElement)) return;
  element.tabIndex = -1;
  element.focus();
}
