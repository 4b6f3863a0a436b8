// `tools` and `call`: the calls that wait for the runtime, and what their replies become.

import { decode, encodeArguments } from "./json.js";
import { here, stop } from "./mistakes.js";
import { watchReply } from "./replies.js";
import { standIn, standInResult } from "./stand-ins.js";

const { call: send, mostCalls, sideBySide, tooManyCalls } = host;

/** @typedef {{ id: number, result: Result, step?: number }} Reply */
/** @typedef {{ tool: string, place?: Place, frame: string, settle(reply: Reply): void }} Call */

/** @type {Map<number, Call>} The calls that have no reply yet, in order. */
const open = new Map();
let made = 0;
let sent = 0;
let answered = 0;
let hasFailure = false;

/** What `tools.NAME` throws when a call fails. */
export class ToolError extends Error {
  /** @param {string} tool @param {Result} result @param {Place} [place] */
  constructor(tool, result, place) {
    super(`${tool} answered ${result.status}${result.error ? `: ${result.error}` : "."}`);
    this.status = result.status;
    this.data = result.data;
    this.place = place;
  }
}

/** @param {string} tool @param {unknown} [args] */
export function call(tool, args) {
  return begin(String(tool), args, ({ result, step }) => (step ? standInResult(step) : result));
}

/** Any name will do: the runtime knows the tools, and says which are spelled nearly so. */
export const tools = new Proxy(
  {},
  {
    get: (_, name) => (typeof name === "string" && name !== "then" ? caller(name) : undefined),
    ownKeys: () => stop("A script cannot list the tools. Find them with action search."),
  },
);

/** `tools.namespace.name` is a tool's name too. @param {string} tool @returns {unknown} */
function caller(tool) {
  /** @param {unknown} args */
  const run = (args) =>
    begin(tool, args, ({ result, step }, place) => {
      if (step) return standIn({ step, path: [] });
      if (result.ok) return result.data ?? null;
      hasFailure = true;
      throw new ToolError(tool, result, place);
    });
  return new Proxy(run, {
    get(_, name) {
      const isName = typeof name === "string" && !["then", "toJSON"].includes(name);
      return isName && !(name in Function.prototype)
        ? caller(`${tool}.${name}`)
        : Reflect.get(run, name);
    },
  });
}

/**
 * @param {string} tool
 * @param {unknown} args
 * @param {(reply: Reply, place?: Place) => unknown} toValue
 */
function begin(tool, args, toValue) {
  if (made === mostCalls) tooManyCalls();
  const place = here();
  const id = made;
  const { json, refersToWrite } = encodeArguments(args ?? {});
  const head = JSON.stringify({ id, tool, place, refersToWrite }).slice(0, -1);
  const { promise, resolve, reject } = Promise.withResolvers();
  /** @param {Reply} reply */
  const settle = (reply) => {
    try {
      resolve(toValue(reply, place));
    } catch (error) {
      reject(error);
    }
  };
  open.set(id, { tool, place, frame: `${head},"args":${json}}`, settle });
  made += 1;
  return promise;
}

export function sendWaitingCalls() {
  for (; sent < made && sent - answered < sideBySide; sent++) {
    send(/** @type {Call} */ (open.get(sent)).frame);
  }
}

/** @param {string} text @param {boolean} hasLongNumber @param {number} depth */
export function deliver(text, hasLongNumber, depth) {
  const reply = /** @type {Reply | null} */ (decode(text, hasLongNumber));
  if (!reply) stop("A call was refused.");
  const { tool, settle } = /** @type {Call} */ (open.get(reply.id));
  open.delete(reply.id);
  answered += 1;
  // The frame and its result are two of the levels.
  if (!reply.step && reply.result.ok) watchReply(tool, reply.result.data ?? null, depth - 2);
  settle(reply);
}

export function firstOpenCall() {
  return open.values().next().value;
}

/** After a failure, `Promise.all` leaves its other calls open through no fault of the script. */
export function anyCallFailed() {
  return hasFailure;
}
