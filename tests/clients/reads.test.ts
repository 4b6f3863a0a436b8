/** Each official npm client lists and calls the shop's tools. */

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { credentials, fetchFromShop, startShop, tokens } from "./support/apps.ts";
import { clients } from "./support/clients.ts";

for (const { name, connect } of clients) {
  describe(name, () => {
    test("lists reads and enabled writes, and no disabled write", async (t) => {
      const shop = await startShop(t);
      const agent = await connect(t, shop.mcp, credentials(shop));
      const tools = await agent.list();
      const readOnly = new Map(tools.map((tool) => [tool.name, tool.annotations?.readOnlyHint]));

      assert.equal(readOnly.get("get_orders_by_id"), true);
      assert.equal(readOnly.get("post_products_search"), true);
      assert.equal(readOnly.get("patch_orders_by_id"), false);
      assert.ok(!readOnly.has("delete_orders_by_id"));
    });

    test("sends path, query and body arguments", async (t) => {
      const shop = await startShop(t);
      const agent = await connect(t, shop.mcp, credentials(shop, tokens.harbour));

      assert.deepEqual(await agent.call("get_orders_by_id", { id: 30005 }), {
        ok: true,
        status: 200,
        data: await fetchFromShop(shop, "/orders/30005"),
        isError: false,
      });
      const teas = await agent.call("get_products", { category: "tea", limit: 2 });
      assert.deepEqual(ids(teas.data), [2005, 2006]);
      const found = await agent.call("post_products_search", { body: { text: "espresso" } });
      assert.deepEqual(ids(found.data), [2003, 2001]);
    });

    test("is held to the shop's own auth, and sees no redacted field", async (t) => {
      const shop = await startShop(t);
      const stranger = await connect(t, shop.mcp, credentials(shop));
      const corner = await connect(t, shop.mcp, credentials(shop, tokens.corner));

      const refused = await stranger.call("get_me");
      assert.deepEqual([refused.isError, refused.status], [true, 401]);
      const foreign = await corner.call("get_orders_by_id", { id: 30005 });
      assert.deepEqual([foreign.status, foreign.data], [404, { error: "no such order" }]);

      const me = await corner.call("get_me");
      const { phone } = await fetchFromShop(shop, "/users/103");
      assert.equal(me.data.name, "Corner Bakery");
      assert.equal(phone, "+1 202 555 0103");
      assert.ok(!JSON.stringify(me).includes(phone));
    });

    test("is told how to mend a misspelt argument", async (t) => {
      const shop = await startShop(t);
      const agent = await connect(t, shop.mcp, credentials(shop));

      const answer = await agent.call("get_products", { categry: "tea" });
      assert.deepEqual([answer.isError, answer.status], [true, 400]);
      assert.match(answer.error, /categry.*category/s);
    });

    test("cannot connect without the agent key", async (t) => {
      const shop = await startShop(t);
      const headers = { authorization: `Bearer ${tokens.staff}` };
      await assert.rejects(connect(t, shop.mcp, headers), /x-sparda-key|401/);
    });
  });
}

function ids(items: { id: number }[]): number[] {
  return items.map((item) => item.id);
}
