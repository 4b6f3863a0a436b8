/** Runs the manual's clients and commands against the shop, changing only its address. */

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { type App, binary, startShop, workspace } from "./support/apps.ts";

const programs = {
  ts: ["node", "--input-type=module-typescript", "--eval"],
  python: ["python3", "-c"],
} as const;

for (const [language, [program, ...options]] of Object.entries(programs)) {
  test(`the client in ${language} fetches an order`, async (t) => {
    const shop = await startShop(t);
    const [code = ""] = examples("clients.md", language, shop);
    assert.match(await run(shop, program, [...options, code]), /Use the side door/);
  });
}

test("an editor's settings are enough to call a tool", async (t) => {
  const shop = await startShop(t);
  const [settings = ""] = examples("clients.md", "json", shop);
  const { url, headers } = JSON.parse(settings.replace(/\$\{SPARDA_KEY}/, shop.key)).mcpServers
    .shop;
  const client = new Client({ name: "editor", version: "1" });
  t.after(() => client.close());
  const options = { requestInit: { headers } };
  await client.connect(new StreamableHTTPClientTransport(new URL(url), options));
  assert.match(JSON.stringify(await client.callTool({ name: "get_me" })), /Harbour Café/);
});

test("each `cargo sparda tools` line does what it says", async (t) => {
  const shop = await startShop(t);
  const headers = "# Who the agent acts for\nAuthorization: Bearer demo-harbour\n";
  await writeFile(join(shop.stateDir, "headers"), headers);
  const total = join(shop.stateDir, "total.js");
  await writeFile(total, "return (await tools.get_orders_by_id({id: 30005})).id + 1");
  const script = examples("cli.md", "sh", shop).join("").replaceAll("total.js", total);
  const lines = script.match(/(?<=^cargo )sparda tools[^#\n]*/gm) ?? [];
  const printed = [
    /NAMESPACE/,
    /Fetch one order/,
    /input_schema/,
    /side door/,
    /"note": null/,
    /30006/,
  ];
  assert.equal(lines.length, printed.length);
  for (const [index, expected] of printed.entries()) {
    const words = lines[index]?.trim().split(" ") ?? [];
    // With no terminal, a write prints its preview and fails.
    const output = await run(shop, binary("cargo-sparda"), words).catch((error) => error.stdout);
    assert.match(output, expected, words.join(" "));
  }
});

function examples(page: string, language: string, shop: App): string[] {
  const text = readFileSync(join(workspace, "docs", page), "utf8");
  const blocks = text.replaceAll("http://127.0.0.1:3000", shop.origin).split("```");
  return blocks.flatMap(
    (block) => block.match(new RegExp(`^${language}\\r?\\n(.*)`, "s"))?.[1] ?? [],
  );
}

async function run(shop: App, program: string, args: string[]): Promise<string> {
  const env = { SPARDA_URL: shop.mcp.href, SPARDA_KEY: shop.key, SPARDA_STATE_DIR: shop.stateDir };
  const options = { cwd: import.meta.dirname, env: { ...process.env, ...env } };
  return (await promisify(execFile)(program, args, options)).stdout;
}
