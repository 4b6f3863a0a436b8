/** Three shops on one database, joined by Redis, behind nginx. All listen on loopback. */

import assert from "node:assert/strict";
import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { readFile, writeFile } from "node:fs/promises";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import type { TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { type App, startShop, temporaryFolder } from "../support/apps.ts";

export interface Fleet {
  /** The balancer, with the keys that every replica takes. */
  front: App;
  /** Kills a replica, and a little later starts another on its port. */
  replace(index: number): Promise<void>;
  /** Takes the snapshot that Redis will restart from. */
  snapshot(): Promise<void>;
  /** Redis stays down until `meanwhile` has ended. */
  restartRedis(meanwhile?: () => Promise<unknown>): Promise<void>;
  /** The lines of the audit log of every replica so far. */
  audit(): { id: string; event: string; replica: number; arguments?: unknown }[];
}

export async function startFleet(t: TestContext, env: Record<string, string> = {}): Promise<Fleet> {
  const folder = await temporaryFolder(t);
  const [redisPort = "", ...ports] = await freePorts(4);

  const cli = (command: string) =>
    promisify(execFile)("redis-cli", ["-h", "127.0.0.1", "-p", redisPort, command]);
  const startRedis = async () => {
    const options = ["--bind", "127.0.0.1", "--port", redisPort, "--dir", folder, "--save", ""];
    const child = await run(t, "redis-server", options);
    await until("Redis answers", async () => (await cli("PING")).stdout.includes("PONG"));
    return child;
  };
  let redis = await startRedis();

  const outputs: { replica: number; text: string }[] = [];
  const startReplica = async (replica: number) => {
    const shop = await startShop(t, {
      SHOP_PORT: ports[replica] ?? "",
      SHOP_DB: join(folder, "shop.db"),
      SPARDA_REDIS_URL: `redis://127.0.0.1:${redisPort}`,
      SPARDA_KEY: "agent-key-of-the-fleet",
      SPARDA_OPERATOR_KEY: "operator-key-of-the-fleet",
      SPARDA_AUDIT: "stdout",
      // As in a read-only container, nothing can be written here.
      SPARDA_STATE_DIR: "/dev/null/state",
      ...env,
    });
    const output = { replica, text: "" };
    outputs.push(output);
    shop.process.stdout?.on("data", (text) => {
      output.text += text;
    });
    return shop;
  };
  const replicas: [App, App, App] = [
    await startReplica(0),
    await startReplica(1),
    await startReplica(2),
  ];

  return {
    front: await behindNginx(t, replicas[0], ports),
    async replace(index) {
      await replicas[index]?.stop();
      await sleep(300);
      replicas[index] = await startReplica(index);
    },
    snapshot: async () => void (await cli("SAVE")),
    async restartRedis(meanwhile = () => sleep(300)) {
      await kill(redis);
      await meanwhile();
      redis = await startRedis();
    },
    audit: () =>
      outputs.flatMap(({ replica, text }) =>
        (text.match(/^\{.*\}$/gm) ?? []).map((line) => ({ ...JSON.parse(line), replica })),
      ),
  };
}

/** `app` as it is reached through nginx, which balances between these three `ports`. */
export async function behindNginx(t: TestContext, app: App, ports: string[]): Promise<App> {
  const folder = await temporaryFolder(t);
  const [port = ""] = await freePorts(1);
  await writeFile(join(folder, "nginx.conf"), await nginxConfig(port, ports));
  await run(t, "nginx", ["-p", folder, "-c", "nginx.conf", "-e", "error.log"]);
  const origin = `http://127.0.0.1:${port}`;
  await until("nginx answers", async () => (await fetch(origin)).status < 500);
  return { ...app, origin, mcp: new URL("/mcp", origin) };
}

/** Waits until `condition` holds. One that throws does not hold yet. */
export async function until(what: string, condition: () => Promise<boolean>): Promise<void> {
  for (const deadline = Date.now() + 40_000; Date.now() < deadline; await sleep(50)) {
    if (await condition().catch(() => false)) return;
  }
  throw new Error(`gave up waiting until ${what}`);
}

/** The manual's example. It also sends a failed POST on to the next replica, which few would dare. */
async function nginxConfig(port: string, upstreams: string[]): Promise<string> {
  const manual = await readFile(join(import.meta.dirname, "../../../docs/deployment.md"), "utf8");
  const [, example = ""] = manual.split(/```nginx([^`]*)/);
  const site = example
    .replace(/app-(\d):3000/g, (_, at) => `127.0.0.1:${upstreams[at - 1]} max_fails=0`)
    .replace("listen 80;", `listen 127.0.0.1:${port};`);
  assert.ok(site.includes(`listen 127.0.0.1:${port};`), site);
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
  return `
    daemon off;
    master_process off;
    pid nginx.pid;
    events {}
    http {
      access_log off;
      ${temporary.map((name) => `${name}_temp_path ${name};`).join(" ")}
      proxy_next_upstream error non_idempotent;
      ${site}
    }`;
}

async function run(t: TestContext, program: string, options: string[]): Promise<ChildProcess> {
  const child = spawn(program, options, { stdio: ["ignore", "ignore", "inherit"] });
  await once(child, "spawn");
  t.after(() => kill(child));
  return child;
}

async function kill(child: ChildProcess): Promise<void> {
  if (child.kill("SIGKILL")) await once(child, "close");
}

async function freePorts(count: number): Promise<string[]> {
  const servers = Array.from({ length: count }, () => createServer().listen(0, "127.0.0.1"));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const ports = servers.map((server) => String((server.address() as AddressInfo).port));
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}
