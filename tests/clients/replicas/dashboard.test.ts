/** The dashboard behind the balancer, where each of its requests may reach another replica. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { inShop, testDeciding } from "../dashboard/deciding.ts";
import { Operator } from "../dashboard/operator.ts";
import { agentOf, askToNote } from "../dashboard/shop.ts";
import { startFleet } from "./fleet.ts";

testDeciding("replicas on Redis", async (t) => inShop(t, (await startFleet(t)).front));

test("a write outlives its replica, and one that Redis loses is said to be lost", async (t) => {
  const fleet = await startFleet(t);
  await askToNote(await agentOf(t, fleet.front), 30005, "Ring twice");
  const operator = await Operator.signedIn(t, fleet.front);
  for (const replica of [0, 1, 2]) await fleet.replace(replica);
  await operator.page.getByText("A replica started").waitFor();
  assert.equal(await operator.rows("Waiting for you", "Ring twice").count(), 1);

  const notice = operator.page.getByText("The waiting writes cannot be listed.");
  await fleet.restartRedis(() => notice.waitFor());
  await operator.rows("Recent writes", /^Lost.*30005.*cannot run now/).waitFor();
});

test("a write that every replica watches expires once", async (t) => {
  const fleet = await startFleet(t, { SPARDA_CONFIRM_TTL_MS: "8000" });
  const operator = await Operator.signedIn(t, fleet.front);
  await askToNote(await agentOf(t, fleet.front), 30005, "Ring twice");
  const headers = { "x-sparda-key": fleet.front.operatorKey };
  for (let turn = 0; turn < 6; turn++) await fetch(`${fleet.front.mcp}/pending`, { headers });
  await operator.rows("Recent writes", "Expired, did not run.").waitFor();
  await operator.page.waitForResponse(/board/);
  assert.deepEqual(
    fleet
      .audit()
      .map(({ event }) => event)
      .sort(),
    ["expired", "requested"],
  );
});
