/** A circuit that is learned during a conversation reaches the official client unasked. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { credentials, startShop, tokens } from "./support/apps.ts";
import { agent, SESSION_ERA, STATELESS_ERA } from "./support/clients.ts";

type Listed = { name: string; description?: string };

/** Longer than the shop would keep a stream open, did it not announce its shutdown. */
const A_QUIET_SPELL_MS = 17_000;

for (const era of [SESSION_ERA, STATELESS_ERA]) {
  test(`a circuit arrives mid-conversation, in ${era}`, async (t) => {
    const shop = await startShop(t, { SPARDA_RECORD_SEQUENCES: "1" });
    let announce: (tool: Listed) => void;
    const announced = new Promise<Listed>((resolve) => {
      announce = resolve;
    });
    const onChanged = (_: Error | null, tools: Listed[] | null) => {
      const circuit = tools?.find((tool) => tool.description?.startsWith("[Labs circuit ×3]"));
      if (circuit) announce(circuit);
    };
    const client = new Client(
      { name: "sparda-tests", version: "0" },
      {
        versionNegotiation: { mode: era === SESSION_ERA ? "legacy" : "auto" },
        listChanged: { tools: { onChanged } },
      },
    );
    t.after(() => client.close());
    const requestInit = { headers: credentials(shop, tokens.staff) };
    await client.connect(new StreamableHTTPClientTransport(shop.mcp, { requestInit }));
    assert.equal(client.getNegotiatedProtocolVersion(), era);
    const { call, list } = agent(client);
    const before = (await list()).map((tool) => tool.name);

    await sleep(A_QUIET_SPELL_MS);
    for (const id of [30001, 30002, 30003]) {
      const order = await call("get_orders_by_id", { id });
      await call("get_users_by_id", { id: order.data.customer_id });
    }

    const circuit = await announced;
    assert.ok(!before.includes(circuit.name));
    const [order, customer] = (await call(circuit.name, { id: 30004 })).data;
    assert.deepEqual([order.data.id, customer.data.name], [30004, "Library Canteen"]);
  });
}
