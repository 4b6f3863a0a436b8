/**
 * `cargo sparda proxy` serves atuin-server, an app that has never heard of SPARDA.
 *
 * `ATUIN_SERVER` names its binary, and `ATUIN_SOURCE` the folder of the crate that it was built from.
 */

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { cp, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { describe, type TestContext, test } from "node:test";
import { temporaryFolder } from "./support/apps.ts";
import { eventually, freePort, stdioClients } from "./support/stdio.ts";

const { ATUIN_SERVER = "", ATUIN_SOURCE = "" } = process.env;
const skip = !(ATUIN_SERVER && ATUIN_SOURCE) && "ATUIN_SERVER and ATUIN_SOURCE are not set";

for (const { name, start } of stdioClients) {
  describe(name, { skip }, () => {
    test("with no setup, reads work under the app's auth and writes are disabled", async (t) => {
      const [atuin, state] = [await startAtuin(t), await temporaryFolder(t)];
      const agent = await start(t, {
        args: ["proxy", atuin.origin],
        cwd: ATUIN_SOURCE,
        env: { SPARDA_STATE_DIR: state },
      });

      const names = (await agent.list()).map((tool) => tool.name);
      assert.ok(names.includes("get_me") && !names.includes("delete_account"), `${names}`);
      assert.equal((await agent.call("get_healthz")).data.status, "healthy");
      assert.equal((await agent.call("get_me")).isError, true);

      const { session } = (await (await atuin.post("/register", account)).json()) as Session;
      await writeFile(join(state, "headers"), `Authorization: Token ${session}\n`);
      assert.equal((await agent.call("get_me")).data.username, account.username);
      assert.equal((await agent.call("get_user_by_username", { username: "nobody" })).status, 404);
      assert.equal((await agent.call("get_user_by_username", { username: ".." })).status, 400);
      assert.equal((await agent.call("delete_account")).status, 403);
    });

    test("a write that sparda.json enables runs once a person approves", async (t) => {
      const [atuin, source] = [await startAtuin(t), await temporaryFolder(t)];
      await cp(ATUIN_SOURCE, source, { recursive: true });
      const tools = { post_register: { route: "POST /register", enabled: true } };
      const config = { version: 1, expose: "all", tools };
      await writeFile(join(source, "sparda.json"), JSON.stringify(config));
      const agent = await start(t, {
        args: ["proxy", atuin.origin],
        cwd: source,
        person: () => ({ action: "accept", content: { approve: true } }),
      });

      const preview = await agent.call("post_register", { body: account });
      assert.equal((await atuin.post("/login", account)).status, 404);
      assert.equal((await agent.call("sparda_confirm", { token: preview.confirm })).status, 200);
      assert.equal((await atuin.post("/login", account)).status, 200);

      const audit = await readFile(join(source, ".sparda/audit.jsonl"), "utf8");
      assert.ok(audit.includes('"event":"finished"') && !audit.includes(account.password));
    });
  });
}

const account = { username: "ada", email: "ada@example.com", password: "a long passphrase" };
type Session = { session: string };

async function startAtuin(t: TestContext) {
  const [folder, port] = [await temporaryFolder(t), await freePort()];
  const env = {
    ATUIN_HOST: "127.0.0.1",
    ATUIN_PORT: port,
    ATUIN_OPEN_REGISTRATION: "true",
    ATUIN_CONFIG_DIR: folder,
    ATUIN_DB_URI: `sqlite://${join(folder, "atuin.db")}`,
  };
  const server = spawn(ATUIN_SERVER, ["start"], { env, stdio: ["ignore", "ignore", "inherit"] });
  t.after(() => server.kill("SIGKILL"));
  const origin = `http://127.0.0.1:${port}`;
  await eventually("atuin listens", () => fetch(`${origin}/healthz`).catch(() => false));
  const headers = { "content-type": "application/json" };
  const post = (path: string, body: object) =>
    fetch(origin + path, { method: "POST", headers, body: JSON.stringify(body) });
  return { origin, post };
}
