/** A connected agent does not keep the shop from shutting down gracefully. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { credentials, startShop } from "./support/apps.ts";
import { clients } from "./support/clients.ts";

for (const { name, connect } of clients) {
  test(`the shop stops cleanly under ${name}`, async (t) => {
    const shop = await startShop(t);
    const agent = await connect(t, shop.mcp, credentials(shop));
    assert.equal((await agent.call("get_products")).status, 200);

    await shop.stop("SIGTERM");
    assert.equal(shop.process.exitCode, 0);
  });
}
