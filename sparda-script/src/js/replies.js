// Learns the shape of each tool's replies, and notes each field that a script reads in vain.
//
// A misspelled field is `undefined`, and a filter on it quietly matches nothing. So every object of
// a reply gets a prototype that hears of the reads that the object itself cannot answer. Reading a
// field that exists costs nothing more.

import { here } from "./mistakes.js";

/** @typedef {Record<string, unknown>} Row */

/** An object with more keys than this is a table, whose keys are data. */
const MOST_FIELDS = 200;

/** What has been seen at one path, in all the replies of one tool. */
class Shape {
  /** @type {unknown} The first value there that was not null. Objects are not kept. */
  sample = null;
  /** @type {Map<string, Shape> | undefined} */
  fields;
  /** @type {Shape | undefined} The values of a table. */
  entries;
  /** @type {Shape | undefined} */
  items;
  /** @type {object | undefined} */
  listener;
  /** @type {Map<string, Place | undefined> | undefined} */
  missed;
  /** @type {Set<string | symbol> | undefined} The fields that the script added itself. */
  added;
}

/** @type {Map<string, Shape>} By tool, with the one that replied last at the end. */
const replies = new Map();

/** @type {{ tool: string, shape: Shape }[]} */
const watched = [];

/**
 * @param {string} tool
 * @param {unknown} data
 * @param {number} depth The most levels of objects and lists that `data` can have.
 */
export function watchReply(tool, data, depth) {
  const shape = replies.get(tool) ?? new Shape();
  replies.delete(tool);
  replies.set(tool, shape);
  learn(tool, shape, data, depth);
  // Taking a list for the object around it is common. Inner lists stay plain, and so fast.
  if (Array.isArray(data)) {
    Object.setPrototypeOf(data, listener(tool, shape, Array.prototype));
  }
}

/** @param {string} tool @param {Shape} shape @param {unknown} value @param {number} depth */
function learn(tool, shape, value, depth) {
  if (typeof value !== "object" || value === null || value instanceof Number) {
    shape.sample ??= value;
  } else if (!Array.isArray(value)) {
    learnObject(tool, shape, /** @type {Row} */ (value), depth);
  } else {
    shape.items ??= new Shape();
    if (depth === 2 && value.length > 1 && value.every(isRow)) {
      learnFlatRows(tool, shape.items, value);
    } else {
      for (const item of value) learn(tool, shape.items, item, depth - 1);
    }
  }
}

/** @param {unknown} value @returns {value is Row} */
function isRow(value) {
  return value !== null && Object.getPrototypeOf(value) === Object.prototype;
}

/**
 * Most of a large reply is rows with nothing nested in them. The engine merges those several times
 * faster than a loop can visit their fields.
 * @param {string} tool @param {Shape} shape @param {Row[]} rows
 */
function learnFlatRows(tool, shape, rows) {
  /** @type {Row} */
  const merged = Object.create(null);
  for (const row of rows) Object.assign(merged, row);
  for (const key of Object.keys(merged).slice(0, MOST_FIELDS)) {
    merged[key] ??= rows.find((row) => Object.hasOwn(row, key) && row[key] !== null)?.[key] ?? null;
  }
  learnObject(tool, shape, merged, 1);
  const prototype = Object.getPrototypeOf(merged);
  for (const row of rows) Object.setPrototypeOf(row, prototype);
}

/** @param {string} tool @param {Shape} shape @param {Row} object @param {number} depth */
function learnObject(tool, shape, object, depth) {
  shape.fields ??= new Map();
  const fields = shape.fields;
  for (const key in object) {
    const field = fields.get(key) ?? addField(shape, fields, key);
    const value = object[key];
    if (field.sample === null || typeof value === "object") learn(tool, field, value, depth - 1);
  }
  shape.listener ??= listener(tool, shape, Object.prototype);
  Object.setPrototypeOf(object, shape.listener);
}

/** @param {Shape} shape @param {Map<string, Shape>} fields @param {string} key */
function addField(shape, fields, key) {
  if (fields.size >= MOST_FIELDS) {
    shape.entries ??= new Shape();
    return shape.entries;
  }
  const field = new Shape();
  fields.set(key, field);
  return field;
}

/** @param {string} tool @param {Shape} shape @param {object} usual @returns {object} */
function listener(tool, shape, usual) {
  return new Proxy(Object.create(usual), {
    get(inherited, key, object) {
      if (typeof key === "string" && !(key in inherited)) noteMiss(tool, shape, key);
      return Reflect.get(inherited, key, object);
    },
    set(inherited, key, value, object) {
      shape.added ??= new Set();
      shape.added.add(key);
      return Reflect.set(inherited, key, value, object);
    },
  });
}

/** @param {string} tool @param {Shape} shape @param {string} key */
function noteMiss(tool, shape, key) {
  // The language itself asks for these.
  if (key === "then" || key === "toJSON") return;
  if (!shape.missed) {
    shape.missed = new Map();
    watched.push({ tool, shape });
  }
  if (!shape.missed.has(key) && shape.missed.size < MOST_FIELDS) shape.missed.set(key, here());
}

/** The fields that were read, and that no object at the same path has had. */
export function* missingFields() {
  for (const { tool, shape } of watched) {
    for (const [field, place] of shape.missed ?? []) {
      const exists = shape.entries || shape.fields?.has(field) || shape.added?.has(field);
      if (!exists) yield { tool, field, place };
    }
  }
}

/** The tools that replied last, the latest first. */
export function latestTools() {
  return [...replies.keys()].slice(-2).reverse();
}

/** A tool's replies so far, in the manner of a signature. @param {string} tool */
export function shapeOf(tool) {
  const shape = replies.get(tool) ?? new Shape();
  let text = "";
  for (let depth = 4; depth > 0; depth--) {
    text = describe(shape, depth);
    if (text.length <= 500) break;
  }
  return `${tool} → ${text}`;
}

/** @param {Shape} shape @param {number} depth @returns {string} */
function describe(shape, depth) {
  if (shape.items) {
    const items = describe(shape.items, depth);
    return items === "null" ? "[]" : `${items}[]`;
  }
  if (!shape.fields) {
    if (shape.sample === null) return "null";
    return shape.sample instanceof Number ? "number" : typeof shape.sample;
  }
  if (depth === 0) return "{…}";
  if (shape.entries) return `{[key]: ${describe(shape.entries, depth - 1)}}`;
  const fields = [...shape.fields].map(([key, field]) => `${key}: ${describe(field, depth - 1)}`);
  return `{${fields.join(", ")}}`;
}
