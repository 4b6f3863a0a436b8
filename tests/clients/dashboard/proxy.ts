/** `cargo sparda proxy` with external servers, and an agent that is connected to it. */

import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { TestContext } from "node:test";
import { startProxy, temporaryFolder } from "../support/apps.ts";
import { eventually } from "../support/stdio.ts";
import { connect } from "./shop.ts";

/** An external server with 1,000 tools. */
export const CROWD = join(import.meta.dirname, "../support/crowd.ts");

/** Returns once `tool` is there. */
export async function proxyWith(t: TestContext, config: object, tool: string) {
  const folder = await temporaryFolder(t);
  await mkdir(join(folder, ".sparda"));
  await writeFile(join(folder, "sparda.json"), JSON.stringify({ version: 1, ...config }));
  const env = {
    PATH: process.env.PATH,
    SPARDA_KEY: "agent-key-of-the-proxy",
    SPARDA_OPERATOR_KEY: "operator-key-of-the-proxy",
  };
  const { url } = await startProxy(t, folder, env);
  const agent = await connect(t, url, { "x-sparda-key": env.SPARDA_KEY });
  const headers = { "x-sparda-key": env.SPARDA_OPERATOR_KEY };
  await eventually(`${tool} is there`, async () =>
    (await (await fetch(`${url}/stats`, { headers })).text()).includes(`"${tool}"`),
  );
  return { address: { mcp: url, operatorKey: env.SPARDA_OPERATOR_KEY }, agent };
}
