/** An MCP server on stdio that misbehaves on request, and does not exit when its input closes. */

import { createInterface } from "node:readline";

const anything = { type: "object" };
const tools: object[] = [
  ...["pid", "hang", "crash", "grow", "odd.name/here"].map(read),
  { name: "broken", inputSchema: "not a schema" },
  { name: "list-of-things", inputSchema: { type: "array" } },
];

function read(name: string) {
  return { name, inputSchema: anything, annotations: { readOnlyHint: true } };
}

function send(message: object): void {
  console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
}

setInterval(() => {}, 1000);
for await (const line of createInterface(process.stdin)) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined || params?.name === "hang") continue;
  if (params?.name === "crash") process.exit(1);
  if (method === "server/discover" && process.argv.includes("--initialize-first")) process.exit(1);
  if (params?.name === "grow") {
    tools.push(read("grown"));
    send({ method: "notifications/tools/list_changed" });
  }
  const results: Record<string, object> = {
    initialize: {
      protocolVersion: "2025-06-18",
      capabilities: { tools: { listChanged: true } },
      serverInfo: { name: "wayward", version: "0" },
    },
    "tools/list": params?.cursor
      ? { tools: tools.slice(2) }
      : { tools: tools.slice(0, 2), nextCursor: "rest" },
    "tools/call": {
      content: [{ type: "text", text: JSON.stringify({ pid: process.pid, name: params?.name }) }],
    },
  };
  const result = results[method];
  send(result ? { id, result } : { id, error: { code: -32601, message: "Method not found" } });
}
