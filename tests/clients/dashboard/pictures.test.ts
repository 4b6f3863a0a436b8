/**
 * A board with everything on it. It also gives the manual's pictures, which `pngquant` then shrinks:
 *
 *     SCREENSHOTS=../../docs/images node --test dashboard/pictures.test.ts
 */

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { type App, startApp, startShop, tokens } from "../support/apps.ts";
import type { Agent } from "../support/clients.ts";
import { askToRecategorise } from "./budget.ts";
import { LAPTOP, Operator } from "./operator.ts";
import { agentOf, askToNote, askToOrder, change, QUOTE, setCarrier } from "./shop.ts";

const folder = process.env.SCREENSHOTS;

test("it shows health, recycling, scripts, circuits and charts, in both themes", async (t) => {
  const shop = await startShop(t, { SPARDA_RECORD_SEQUENCES: "1" });
  const agent = await agentOf(t, shop);
  // An answer must stand for a minute before its tool is suggested for `recycle_ms`.
  for (let round = 0; round < (folder ? 24 : 8); round++) {
    await browse(shop, agent, round);
    await sleep(9000);
  }
  await agent.call("sparda", {
    action: "script",
    command: "return (await tools.get_users()).length",
  });
  await setCarrier(shop, { down: true });
  for (const id of [30002, 30003, 30004]) await agent.call(QUOTE, { id });

  const operator = await Operator.signedIn(t, shop);
  const harbour = await agentOf(t, shop, tokens.harbour);
  const done = await askToNote(harbour, 30008, "Deliver before nine");
  const stale = await askToNote(agent, 30007, "Call on arrival");
  for (const order of ["30008", "30007"]) {
    await operator.review(order);
    await operator.decide("Approve", "Approved");
  }
  await change(shop, "PATCH", "/orders/30007", { status: "paid" });
  await done();
  await stale();
  await askToNote(harbour, 30005, "Ring twice");
  await askToOrder(await agentOf(t, shop, tokens.corner), 9, "For the weekend");
  await operator.region("Waiting for you").getByText("2 writes").waitFor();

  const textOf = (name: string) => operator.region(name).innerText();
  assert.match(await textOf("Health"), /1 quarantined/);
  assert.match(
    await textOf("Recycling"),
    /[1-9]\d* calls from memory.*recycle_ms: .*get_products/s,
  );
  assert.match(await textOf("Circuits"), /get_orders_by_id → get_users_by_id/);
  assert.match(await textOf("Scripts"), /1 run, 0 failed/);
  assert.ok(await operator.region("Calls").locator("rect.failed").count());
  assert.ok(await operator.region("Latency").locator("rect.slowest").count());
  if (folder) {
    await operator.page.setViewportSize({ width: 1280, height: 1000 });
    await operator.page.screenshot({ path: join(folder, "dashboard.png") });
  }

  await operator.press(operator.region("Tools").getByRole("button", { name: "Show more" }));
  await operator.rows("Tools", /patch_me.*Writes start disabled.*Disabled/).waitFor();
  for (const colorScheme of ["light", "dark"] as const) {
    await operator.page.emulateMedia({ colorScheme });
    await operator.assertAccessible();
  }
});

test("the picture of a plan", { skip: !folder }, async (t) => {
  const budget = await startApp(t, "budget", { BUDGET_PORT: "0" });
  await askToRecategorise(await agentOf(t, budget, "demo-household"));
  const desk = { ...LAPTOP, height: 1000, colorScheme: "dark" } as const;
  const operator = await Operator.signedIn(t, budget, desk);
  await operator.review("A plan");
  await operator.button("Approve").click({ trial: true });
  await operator.dialog.screenshot({ path: join(folder ?? "", "dashboard-review.png") });
});

/** Reads as an agent might: a chain, a repeat, and something slow. */
async function browse(shop: App, agent: Agent, round: number) {
  for (const id of [30001, 30002, 30003, 30004, 30005]) {
    const order = await agent.call("get_orders_by_id", { id });
    await agent.call("get_users_by_id", { id: order.data.customer_id });
  }
  for (let repeat = 0; repeat < 6 + ((round * 7) % 17); repeat++) await agent.call("get_products");
  await setCarrier(shop, { latency_ms: 20 + ((round * 13) % 40) });
  await agent.call(QUOTE, { id: 30005 });
}
