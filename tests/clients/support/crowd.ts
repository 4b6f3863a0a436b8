/** An MCP server on stdio with 1,000 tools, of which the first writes. A call takes its `takesMs`. */

import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

const tools = Array.from({ length: 1000 }, (_, number) => ({
  name: `tool_${number}`,
  inputSchema: { type: "object" },
  annotations: { readOnlyHint: number > 0 },
}));

const results: Record<string, object> = {
  initialize: {
    protocolVersion: "2025-06-18",
    capabilities: { tools: {} },
    serverInfo: { name: "crowd", version: "0" },
  },
  "tools/list": { tools },
  "tools/call": { content: [{ type: "text", text: "{}" }] },
};

for await (const line of createInterface(process.stdin)) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) continue;
  await sleep(params?.arguments?.takesMs ?? 0);
  const result = results[method];
  const answer = result ? { result } : { error: { code: -32601, message: "Method not found" } };
  console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
}
