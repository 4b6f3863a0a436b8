/** The official npm clients, each starting `cargo sparda` and speaking to it over stdio. */

import assert from "node:assert/strict";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import type { TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as SdkClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as SdkTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import {
  ElicitRequestSchema,
  ToolListChangedNotificationSchema,
} from "@modelcontextprotocol/sdk/types.js";
import { binary } from "./apps.ts";
import { type Agent, agent, type Person, SESSION_ERA, STATELESS_ERA } from "./clients.ts";

export interface Launch {
  /** What follows `cargo sparda`. */
  args: string[];
  cwd: string;
  env?: Record<string, string>;
  person?: Person;
}

export interface StdioAgent extends Agent {
  /** How many times the server has announced that its tools changed. */
  changes(): number;
}

type Start = (t: TestContext, launch: Launch) => Promise<StdioAgent>;

export const startSdk: Start = async (t, launch) => {
  const { person } = launch;
  const client = new SdkClient(info, { capabilities: person && { elicitation: { form: {} } } });
  if (person) client.setRequestHandler(ElicitRequestSchema, ({ params }) => person(params));
  let changes = 0;
  client.setNotificationHandler(ToolListChangedNotificationSchema, () => void changes++);
  closeCleanly(t, client);
  await client.connect(new SdkTransport(command(launch)));
  return { ...agent(client), changes: () => changes };
};

export const stdioClients: { name: string; start: Start }[] = [
  { name: `@modelcontextprotocol/sdk, ${SESSION_ERA}`, start: startSdk },
  { name: `@modelcontextprotocol/client, ${STATELESS_ERA}`, start: startClient },
];

const info = { name: "sparda-tests", version: "0" };

async function startClient(t: TestContext, launch: Launch): Promise<StdioAgent> {
  const { person } = launch;
  let changes = 0;
  const client = new Client(info, {
    capabilities: person && { elicitation: { form: {} } },
    versionNegotiation: { mode: "auto" },
    listChanged: { tools: { autoRefresh: false, debounceMs: 0, onChanged: () => void changes++ } },
  });
  if (person) client.setRequestHandler("elicitation/create", ({ params }) => person(params));
  closeCleanly(t, client);
  await client.connect(new StdioClientTransport(command(launch)));
  assert.equal(client.getNegotiatedProtocolVersion(), STATELESS_ERA);
  return { ...agent(client), changes: () => changes };
}

function command({ args, cwd, env }: Launch) {
  const cargo = Object.entries(process.env).filter(([name]) => /^(CARGO|RUSTUP)_HOME$/.test(name));
  const inherited = Object.fromEntries(cargo) as Record<string, string>;
  return {
    command: binary("cargo-sparda"),
    args: ["sparda", ...args],
    cwd,
    env: { ...inherited, ...env },
  };
}

/** A client reports a line that is not protocol, or an answer to nothing, as an error. */
function closeCleanly(t: TestContext, client: Client | SdkClient): void {
  const errors: Error[] = [];
  client.onerror = (error) => errors.push(error);
  t.after(async () => {
    const seen = [...errors];
    await client.close();
    assert.deepEqual(seen, []);
  });
}

/** Waits until `condition` holds, and fails the test if it never does. */
export async function eventually(what: string, condition: () => unknown): Promise<void> {
  for (let tries = 0; tries < 600; tries++) {
    if (await condition()) return;
    await sleep(100);
  }
  assert.fail(`gave up waiting until ${what}`);
}

/** A loopback port that nothing listens on, for a server that must be found before it starts. */
export async function freePort(): Promise<string> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return String(port);
}
