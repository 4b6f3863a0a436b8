// Shows JSON text. It is never given to `JSON.parse`, which would round its numbers and turn the
// escapes that make it inert back into the characters that hide or reorder text.

import { focusOn, isolated, make } from "./elements.js";
import { paged } from "./lists.js";
import { count } from "./words.js";

/** @import { Content } from "./elements.js" */

const JSON_TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\],:]|[^\s{}[\],:"]+/g;
/** An escape, a run of blanks that is too long to count by eye, or a long run of anything else. */
const UNUSUAL = /(\\u[0-9a-fA-F]{4}|\\.)| {4,}|([^\\])\2{40,}/gu;
/** @type {Record<string, string>} */
const ESCAPED_FOR_JSON_ONLY = { '\\"': '"', "\\\\": "\\", "\\/": "/" };

/** The first 400 characters, so that a cut comes after a whole escape and a whole character. */
const START_OF_TEXT = /^(?:\\u.{4}|\\.|.){0,400}/u;

const FIRST_ITEMS = 12;
const FIRST_LINES = 200;

/**
 * One token, or else a list or an object with its opening bracket.
 * @typedef {string | {open: string, entries: {key?: string, value: Tree}[]}} Tree
 */

/**
 * A value as a person would write it down: text without its quotes, and lists as lists.
 * @param {string} json
 */
export function jsonValue(json) {
  const tokens = (json.match(JSON_TOKEN) ?? []).filter((token) => token !== "," && token !== ":");
  return drawTree(readTree(tokens.reverse()));
}

/** @param {string[]} tokens The next one is the last. @returns {Tree} */
function readTree(tokens) {
  const open = tokens.pop() ?? "";
  if (open !== "{" && open !== "[") return open;
  const entries = [];
  while (tokens.length && tokens.at(-1) !== "}" && tokens.at(-1) !== "]") {
    const key = open === "{" ? tokens.pop() : undefined;
    entries.push({ key, value: readTree(tokens) });
  }
  tokens.pop();
  return { open, entries };
}

/** @param {Tree} tree @returns {HTMLElement} */
function drawTree(tree) {
  if (typeof tree === "string") {
    return tree.startsWith('"') ? drawText(tree.slice(1, -1)) : make("code", "literal", tree);
  }
  if (!tree.entries.length) return make("code", "literal", tree.open === "[" ? "[]" : "{}");
  const list = tree.open === "[" ? make("ol", "items") : make("ul", "members");
  const more = paged(list, tree.entries, FIRST_ITEMS, ({ key, value }) => {
    const name = key ? [make("span", "quiet", drawText(key.slice(1, -1)), ":"), " "] : [];
    return [make("li", "", ...name, drawTree(value))];
  });
  return make("div", "", list, more);
}

/** @param {string} escaped What is between a JSON string's quotes. */
function drawText(escaped) {
  if (!escaped.trim()) return mark(escaped ? count(escaped.length, "space") : "empty text");
  const text = make("bdi", "text");
  const start = escaped.match(START_OF_TEXT)?.[0] ?? "";
  text.append(marked(start, asWritten));
  if (start === escaped) return text;

  const more = make("button", "more", `Show all ${count(escaped.length, "character")}`);
  more.onclick = () => {
    text.replaceChildren(marked(escaped, asWritten));
    focusOn(text);
    more.remove();
  };
  return make("div", "", text, "… ", more);
}

/** @param {string} sequence An escape. @returns {Content} */
function asWritten(sequence) {
  if (sequence === "\\n") return make("span", "line-break", mark("↵"));
  return ESCAPED_FOR_JSON_ONLY[sequence] ?? mark(sequence);
}

/**
 * `escaped` with its long runs counted.
 * @param {string} escaped @param {(sequence: string) => Content} drawEscape
 */
function marked(escaped, drawEscape) {
  const parts = new DocumentFragment();
  let copied = 0;
  for (const match of escaped.matchAll(UNUSUAL)) {
    const [found, sequence, repeated] = match;
    parts.append(escaped.slice(copied, match.index));
    if (sequence) parts.append(drawEscape(sequence));
    else if (repeated) parts.append(mark(`${found.length / repeated.length} times ${repeated}`));
    else parts.append(mark(count(found.length, "space")));
    copied = match.index + found.length;
  }
  parts.append(escaped.slice(copied));
  return parts;
}

/**
 * Words of the page's own among an agent's, which no text can imitate.
 * @param {string} words
 */
export function mark(words) {
  return make("span", "mark", words);
}

/** @param {StepRequest} request */
export function exactRequest({ method, path, headers = {}, body }) {
  const lines = [[isolated(`${method} ${path}`)]];
  for (const [name, value] of Object.entries(headers)) lines.push([isolated(`${name}: ${value}`)]);
  const pre = make("pre", "");
  const all = body === null ? lines : [...lines, [], ...indented(body)];
  const more = paged(pre, all, FIRST_LINES, (line) => [
    make("span", "", ...line.map(exactToken), "\n"),
  ]);
  return make("div", "", pre, more);
}

/**
 * Each string is laid out apart, so that keys and values keep their order.
 * @param {Content} token
 */
function exactToken(token) {
  if (typeof token !== "string" || !token.startsWith('"')) return token;
  return make("span", "", '"', isolated(marked(token.slice(1, -1), String)), '"');
}

/**
 * The tokens of each line.
 * @param {string} json
 */
function indented(json) {
  /** @type {string[][]} */
  const lines = [[]];
  let depth = 0;
  let previous = "";
  for (const token of json.match(JSON_TOKEN) ?? []) {
    const hasOpened = previous === "{" || previous === "[";
    const closes = token === "}" || token === "]";
    if (hasOpened) depth += 1;
    if (closes) depth -= 1;
    if (previous === "," || hasOpened !== closes) lines.push(["  ".repeat(depth)]);
    lines.at(-1)?.push(token === ":" ? ": " : token);
    previous = token;
  }
  return lines;
}
