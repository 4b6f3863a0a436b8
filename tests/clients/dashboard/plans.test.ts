/** Plans, and a board that is crowded with them. */

import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";
import { startApp } from "../support/apps.ts";
import { askToRecategorise } from "./budget.ts";
import { Operator, PHONE } from "./operator.ts";
import { CROWD, proxyWith } from "./proxy.ts";
import { agentOf, askFor } from "./shop.ts";

test("in a plan of 500 steps the odd ones stand out, and any can be found", async (t) => {
  const budget = await startApp(t, "budget", { BUDGET_PORT: "0" });
  const confirm = await askToRecategorise(await agentOf(t, budget, "demo-household"));
  const operator = await Operator.signedIn(t, budget, PHONE);
  const { dialog } = operator;
  await operator.review("A plan of 1 delete, 499 edits");

  const [first, second] = await dialog.getByRole("heading", { level: 3 }).allInnerTexts();
  assert.match(`${first}; ${second}`, /^1 delete with .*; 499 edits with /);
  await dialog.getByText(/amount_cents becomes 999999 \(#123\)/).waitFor();
  await operator.assertInView(operator.button("Approve 500 steps"));
  await operator.assertAccessible();

  await operator.type(dialog.getByLabel("Search the steps"), "#499");
  await dialog.getByText("1 of 500 steps match. An approval covers all 500.").waitFor();
  await operator.press(operator.button("Exact requests"));
  assert.match(await dialog.innerText(), /Step 499 of 500\s+PUT \/api\/months\/8\/items\//);
  await operator.type(dialog.getByLabel("Search the steps"), "");
  while (await operator.button("Show more").count())
    await operator.press(operator.button("Show more"));
  assert.equal(await dialog.locator("pre").count(), 500);

  await operator.decide("Approve", "Approved");
  await confirm();
  await operator
    .rows("Recent writes", /^Done A plan of 1 delete.*All 500 steps succeeded/)
    .waitFor();
});

test("a plan shows its references, and the step at which it failed", async (t) => {
  const budget = await startApp(t, "budget", { BUDGET_PORT: "0" });
  const agent = await agentOf(t, budget, "demo-household");
  const command = `
    const pets = await tools.post_categories({ body: { label: "Pets" } });
    await tools.put_months_by_month_id_items_by_id({ month_id: 1, id: 1, body: { category_id: pets.id } });
    await tools.put_months_by_month_id_items_by_id({ month_id: 1, id: 2, body: { category_id: 999 } });`;
  const confirm = await askFor(agent, "sparda", { action: "script", command });
  await agent.call("sparda", { action: "script", command: "return nothing.here" });
  const operator = await Operator.signedIn(t, budget);
  await operator.region("Scripts").getByText("2 runs, 1 failed").waitFor();
  await operator.rows("Scripts", /nothing is not defined.*Household/).waitFor();

  await operator.review("A plan of 2 edits, 1 create");
  await operator.dialog.getByText("the id that step 1 returns").waitFor();
  await operator.press(operator.button("Approve"));
  await operator.button("Take back").waitFor();
  await confirm();
  const failure =
    /Steps 1-2 stay done. Step 3 of 3 failed with 4\d\d: .*PUT \/api\/months\/1\/items\/2/;
  await operator.dialog.getByRole("listitem").filter({ hasText: failure }).waitFor();
});

test("a running plan shows how far it is, and says what stays done if it is stopped", async (t) => {
  const { address, agent } = await startCrowd(t);
  const _each = Array.from({ length: 100 }, (_, step) => ({ step }));
  const confirm = await askFor(agent, "it_tool_0", { takesMs: 500, _each });
  const operator = await Operator.signedIn(t, address);
  await operator.review("100 actions");
  await operator.press(operator.button("Approve"));
  await operator.button("Take back").waitFor();
  const confirming = confirm();
  await operator.dialog.getByText(/[2-9] of 100 steps have succeeded/).waitFor();
  await operator.decide("Stop", "Stopped");

  const { succeeded } = (await confirming).steps as { succeeded: string };
  await operator.rows("Recent writes", `Steps ${succeeded} stay done.`).waitFor();
});

test("a write of 20,000 fields makes a small review, which shows more on request", async (t) => {
  const { address, agent } = await startCrowd(t);
  const fields = Array.from({ length: 20_000 }, (_, at) => [`field_${10_000 + at}`, at]);
  await askFor(agent, "it_tool_0", Object.fromEntries(fields));
  const operator = await Operator.signedIn(t, address);
  await operator.review("");
  await operator.dialog.getByText("It has 20,000 fields.").waitFor();
  assert.ok((await operator.dialog.locator("*").count()) < 500);
  await operator.press(operator.button("Show more"));
  await operator.dialog.getByText("field_10099").waitFor();
});

test("1,000 tools and 200 waiting plans make a small page and small refreshes", async (t) => {
  const { address, agent } = await startCrowd(t);
  for (let plan = 1; plan <= 200; plan++) {
    const _each = Array.from({ length: plan === 200 ? 500 : 20 }, (_, step) => ({ step }));
    await askFor(agent, "it_tool_0", { batch: `batch-${plan}-`, _each });
  }
  const operator = await Operator.signedIn(t, address);
  const { page } = operator;
  await operator.region("Waiting for you").getByText("200 writes").waitFor();
  await operator.type(page.getByLabel("Filter the tools"), "tool_987");
  assert.equal(await operator.rows("Tools").count(), 1);
  await operator.type(page.getByLabel("Filter the waiting writes"), "batch-200-");
  await operator.review("500 actions");

  assert.ok((await page.locator("*").count()) < 1500);
  const refresh = await (await page.waitForResponse(/board/)).body();
  assert.ok(refresh.length < 300_000, `${refresh.length} bytes`);
  await operator.decide("Refuse", "Refused");
});

function startCrowd(t: TestContext) {
  const config = {
    upstreams: { it: { command: "node", args: [CROWD], trustReadOnlyHints: true } },
    tools: { it_tool_0: { enabled: true } },
  };
  return proxyWith(t, config, "it_tool_999");
}
