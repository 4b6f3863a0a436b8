/** The tests of deciding, which hold wherever a write comes from and wherever it waits. */

import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";
import type { App } from "../support/apps.ts";
import type { Answer } from "../support/clients.ts";
import { type Address, Operator } from "./operator.ts";
import { agentOf, askToNote, noteOf } from "./shop.ts";

export interface Setting {
  address: Address;
  /** Asks for a write that leaves `mark`, and returns what confirms it. */
  ask(mark: string): Promise<() => Promise<Answer>>;
  hasRun(mark: string): Promise<boolean>;
  /** What the review of the first write says. */
  shows: RegExp;
}

export function testDeciding(name: string, setUp: (t: TestContext) => Promise<Setting>) {
  test(`${name}: a write runs if it is approved, and not if refused or taken back`, async (t) => {
    const { address, ask, hasRun, shows } = await setUp(t);
    const operator = await Operator.signedIn(t, address);

    const wanted = await ask("wanted");
    assert.equal((await wanted()).state, "awaiting_approval");
    await operator.review("");
    assert.match(await operator.dialog.innerText(), shows);
    await operator.decide("Approve", "Approved");
    assert.equal(await hasRun("wanted"), false);
    assert.equal((await wanted()).ok, true);
    assert.equal(await hasRun("wanted"), true);
    await operator.press(operator.rows("Recent writes", /^Done/).getByRole("button"));
    const story = operator.dialog.locator("#story > li > span");
    const told = (await story.allInnerTexts()).join(" ");
    assert.match(told, /^Asked for by the agent. Approved by the operator. Started. It succeeded/);
    await operator.close();

    const refused = await ask("refused");
    await operator.review("");
    await operator.decide("Refuse", "Refused");
    assert.equal((await refused()).state, "declined");
    assert.equal(await hasRun("refused"), false);

    const regretted = await ask("regretted");
    await operator.review("");
    await operator.decide("Approve", "Approved");
    await operator.review(/^Approved/, "Recent writes");
    await operator.decide("Take back", "Refused");
    await operator.rows("Recent writes", "Its approval was taken back.").waitFor();
    assert.equal((await regretted()).state, "declined");
    assert.equal(await hasRun("regretted"), false);
  });
}

export async function inShop(t: TestContext, shop: App): Promise<Setting> {
  const agent = await agentOf(t, shop);
  return {
    address: shop,
    ask: (mark) => askToNote(agent, 30005, mark),
    hasRun: async (mark) => (await noteOf(shop, 30005)) === mark,
    shows: /Order desk.*PATCH \/api\/v1\/orders\/30005\s+note\s.*wanted/s,
  };
}
