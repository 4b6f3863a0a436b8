/** What an operator comes to the dashboard for, on each size of screen and by keyboard alone. */

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { describe, type TestContext, test } from "node:test";
import { credentials, startShop, tokens } from "../support/apps.ts";
import { type Desk, KEYBOARD, LAPTOP, MONITOR, Operator, PHONE } from "./operator.ts";
import { CROWD, proxyWith } from "./proxy.ts";
import {
  agentOf,
  askFor,
  askToNote,
  askToOrder,
  change,
  connect,
  QUOTE,
  setCarrier,
} from "./shop.ts";

const WAITING = "Waiting for you";
const RECENT = "Recent writes";

async function start(t: TestContext, desk: Desk, env: Record<string, string> = {}) {
  const shop = await startShop(t, env);
  return { shop, agent: await agentOf(t, shop), operator: await Operator.signedIn(t, shop, desk) };
}

for (const desk of [PHONE, LAPTOP, MONITOR, KEYBOARD]) {
  describe(desk.name, { concurrency: 4 }, () => {
    test("the decision on a long order is always in view", async (t) => {
      const { agent, operator } = await start(t, desk);
      const confirm = await askToOrder(agent, 9);
      await operator.review("a list of 9");
      assert.equal(await operator.dialog.getByText(/^20\d\d$/).count(), 9);
      await operator.assertInView(operator.button("Approve"));
      await operator.assertAccessible();

      await operator.press(operator.button("Exact requests"));
      const [line, body] = (await operator.dialog.locator("pre").innerText()).split("\n\n");
      assert.equal(line, "POST /api/v1/orders");
      assert.deepEqual(JSON.parse(body ?? "").lines[8], { product_id: 2010, quantity: 3 });
      for (const name of ["Approve", "Refuse", "Close"]) {
        await operator.assertInView(operator.button(name));
      }
      await operator.decide("Approve", "Approved");
      assert.equal((await confirm()).status, 201);
    });

    test("words in any script are shown as they were written", async (t) => {
      const { agent, operator } = await start(t, desk);
      const notes = [
        "कृपया दरवाज़े पर छोड़ दें",
        "กรุณาวางไว้ที่หน้าประตู",
        "اُتْرُكْهُ عِنْدَ البَاب",
        "נא להשאיר בדלת",
        `Tom & Jerry's "best" \\ ❤️ 👩🏽‍💻`,
      ];
      const _each = notes.map((note, at) => ({ id: 30001 + at, body: { note } }));
      await askFor(agent, "patch_orders_by_id", { _each });
      await operator.review(notes[0] ?? "");
      const values = operator.dialog.locator('[data-label="New"] bdi');
      assert.deepEqual(await values.allInnerTexts(), notes);

      // The first letter of a right-to-left text is drawn to the right of its last.
      const isRightToLeft = `[...document.querySelectorAll("dialog bdi")]
        .filter((it) => it.textContent === ${JSON.stringify(notes[3])})
        .map(({ firstChild: text }) => [0, text.length - 1].map((at) => {
          const range = new Range();
          range.setStart(text, at);
          range.setEnd(text, at + 1);
          return range.getBoundingClientRect().x;
        })).map(([first, last]) => first > last)`;
      assert.deepEqual(await operator.page.evaluate(isRightToLeft), [true]);
      await operator.press(operator.button("Exact requests"));
      assert.deepEqual(await operator.page.evaluate(isRightToLeft), [true]);
    });

    test("a write that expires says so, whether or not it was approved", async (t) => {
      const { shop, agent, operator } = await start(t, desk, { SPARDA_CONFIRM_TTL_MS: "6000" });
      const confirm = await askToNote(agent, 30005, "approved");
      assert.equal((await confirm()).state, "awaiting_approval");
      await operator.review("30005");
      await askToNote(agent, 30004, "ignored");
      await operator.decide("Approve", "Approved");
      for (const order of [30004, 30005]) {
        await operator.rows(RECENT, new RegExp(`^Expired.*${order}.*did not run`)).waitFor();
      }
      const log = await readFile(join(shop.stateDir, "audit.jsonl"), "utf8");
      assert.equal(log.match(/"event":"expired"/g)?.length, 2);
      assert.equal((await confirm()).state, "expired");
    });

    test("an approval can be seen and taken back", async (t) => {
      const { agent, operator } = await start(t, desk);
      const confirm = await askToNote(agent, 30005, "regretted");
      await operator.review("30005");
      await operator.decide("Approve", "Approved");
      await operator.review(/^Approved.*30005/, RECENT);
      await operator.decide("Take back", "Refused");
      assert.equal((await confirm()).state, "declined");
    });

    test("a restart between two refreshes is announced, and no event is lost", async (t) => {
      const { shop, agent, operator } = await start(t, desk);
      await askToNote(agent, 30005, "Ring twice");
      await agent.call("get_orders_by_id", { id: 1 });
      await operator.rows("Events", "get_orders_by_id").waitFor();

      const asked = Promise.withResolvers<void>();
      const restarted = Promise.withResolvers<void>();
      await operator.page.route(/board/, async (route) => {
        asked.resolve();
        await restarted.promise;
        await route.continue();
      });
      await asked.promise;
      await shop.stop();
      const same = { SHOP_PORT: shop.mcp.port, SPARDA_OPERATOR_KEY: shop.operatorKey };
      const next = await agentOf(t, await startShop(t, same));
      const tools = ["get_users_by_id", "get_products_by_id", "get_reports_by_id"];
      for (const tool of tools) await next.call(tool, { id: 1 });
      restarted.resolve();

      await operator.page.getByRole("alert").getByText("The app restarted at").waitFor();
      await operator.rows(RECENT, /^Lost.*30005.*The app restarted. It cannot run now./).waitFor();
      for (const tool of tools) assert.equal(await operator.rows("Events", tool).count(), 1);
      await operator.press(operator.page.getByRole("button", { name: "Dismiss" }));
      await operator.page.getByText("The app restarted at").waitFor({ state: "hidden" });
    });

    test("reads through a proxy show why they are not recycled", async (t) => {
      const { shop, operator } = await start(t, desk);
      await operator.region("Recycling").getByText("On", { exact: true }).waitFor();
      const headers = { ...credentials(shop, tokens.staff), "x-forwarded-for": "192.0.2.7" };
      const remote = await connect(t, shop.mcp, headers);
      for (let repeat = 0; repeat < 5; repeat++) await remote.call("get_products");
      const reason = /Limited The caller is not known to be on this machine/;
      await operator.region("Recycling").getByText(reason).waitFor();
    });

    test("a tool's health is what it is now, with its reason in view", async (t) => {
      const { shop, agent, operator } = await start(t, desk, { SPARDA_QUARANTINE_MS: "8000" });
      await agent.call("get_users_by_id", { id: 1 });
      await setCarrier(shop, { down: true });
      await agent.call(QUOTE, { id: 30005 });
      await operator.rows("Tools", /get_users_by_id.*Healthy/).waitFor();
      await operator.rows("Tools", /shipping_quote.*Its last call failed.*Failing/).waitFor();

      for (const id of [30003, 30004]) await agent.call(QUOTE, { id });
      await operator
        .rows("Tools", QUOTE)
        .getByText(/3 times in a row.*1 caller for \d s/)
        .waitFor();
      await setCarrier(shop, { down: false });
      await operator.rows("Tools", /shipping_quote.*The next call.*Ready to retry/).waitFor();
      await agent.call(QUOTE, { id: 30005 });
      await operator.rows("Tools", /shipping_quote.*Healthy/).waitFor();
      await operator.region("Health").getByText("No tool is failing").waitFor();
    });

    test("a write that fails or goes stale says why, for whom and where", async (t) => {
      const { shop, operator } = await start(t, desk);
      const customer = await agentOf(t, shop, tokens.harbour);
      const paid = { id: 30008, body: { status: "paid" } };
      const forbidden = await askFor(customer, "patch_orders_by_id", paid);
      const late = await askToNote(customer, 30005, "Ring twice");
      for (const order of ["30008", "30005"]) {
        await operator.review(order);
        await operator.decide("Approve", "Approved");
      }
      await change(shop, "PATCH", "/orders/30005", { note: "Someone else's" });
      assert.equal((await forbidden()).status, 403);
      assert.equal((await late()).state, "stale");

      const failed = /^Failed PATCH \S+30008.*It failed with 403: .*staff.*Harbour Café/;
      const stale = /^Stale PATCH \S+30005.*changed after the preview: note\..*Harbour Café/;
      await operator.rows(RECENT, failed).waitFor();
      await operator.press(operator.rows(RECENT, stale).getByRole("button"));
      const told = /side door\s+Ring twice.*Approved by the operator.*Nothing was sent/s;
      assert.match((await operator.dialog.innerText()).replaceAll(/Old |New /g, ""), told);
      assert.equal(await operator.button(/Approve|Refuse/).count(), 0);
      await operator.assertAccessible();
    });

    test("every call is counted: refused, previewed or with bad arguments", async (t) => {
      const { shop, agent, operator } = await start(t, desk);
      await agent.call(QUOTE, { id: 30001 });
      await setCarrier(shop, { down: true });
      for (let repeat = 0; repeat < 10; repeat++) await agent.call(QUOTE, { id: 30005 });
      const calls = operator.region("Calls");
      await calls.getByText("10 errors (7 refused by SPARDA), 0 previews.").waitFor();
      assert.equal(await calls.locator(".figure").innerText(), "11");

      await askToNote(agent, 30005, "Ring twice");
      await agent.call("get_orders_by_id", { id: "first" });
      await agent.call("sparda", { action: "run", command: "get_orders_by_id", args: {} });
      await calls.getByText("12 errors (9 refused by SPARDA), 1 preview.").waitFor();
      assert.equal(await calls.locator(".figure").innerText(), "14");
    });

    test("twenty orders from three customers can be told apart", async (t) => {
      const { shop, agent, operator } = await start(t, desk);
      await askToNote(agent, 99999, "For no order");
      const customers = [tokens.harbour, tokens.corner, "demo-station"];
      for (const [index, token] of customers.entries()) {
        const customer = await agentOf(t, shop, token);
        const orders = index === 0 ? 6 : 7;
        for (let lines = 1; lines <= orders; lines++) await askToOrder(customer, lines);
      }
      await (await askToNote(agent, 30005, "The agent waits for this one"))();
      await operator.rows(WAITING).first().getByText("The agent waits for this one").waitFor();
      await operator.region(WAITING).getByText("22 writes").waitFor();
      await operator.rows(WAITING, "99999").getByText("Its target does not exist.").waitFor();
      await operator.press(operator.region(WAITING).getByRole("button", { name: "Show more" }));

      const rows = await operator.rows(WAITING, "POST").allTextContents();
      const facts = rows.map((row) => /a list of (\d)([\p{L} ]+).* · \d+:\d\d:\d\d/u.exec(row));
      assert.equal(new Set(facts.map((fact) => fact?.slice(1).join())).size, 20, rows.join("\n"));
      await operator.type(operator.page.getByLabel("Filter the waiting writes"), "corner");
      await operator.region(WAITING).getByText("7 of 22 match.").waitFor();
      await operator.assertAccessible();
    });

    test("a bad key, no key and an outage are each explained", async (t) => {
      const { shop, agent, operator } = await start(t, desk);
      const alert = operator.page.getByRole("alert");
      await askToNote(agent, 30005, "Ring twice");
      await operator.review("30005");
      await shop.stop();
      await operator.dialog.getByText("The app is not answering.").waitFor();
      await operator.close();
      await alert.getByText(/The app is not answering.*what was true at/).waitFor();
      await operator.page.getByRole("status").getByText("Out of date").waitFor();
      await startShop(t, { SHOP_PORT: shop.mcp.port, SPARDA_OPERATOR_KEY: shop.operatorKey });
      await operator.page.getByRole("status").getByText("Live").waitFor();

      await operator.page.reload();
      await operator.signIn(`“${shop.operatorKey}”`);
      await alert.getByText("The key has the character “ in it.").waitFor();
      await operator.signIn(shop.key);
      await alert.getByText("That is not the operator key.").waitFor();

      // A debug build would make itself a key, if it had a folder to keep one in.
      const env = { SPARDA_OPERATOR_KEY: "", SPARDA_STATE_DIR: "/dev/null/state" };
      const keyless = await startShop(t, env);
      await operator.page.goto(`${keyless.mcp}/ui`);
      await operator.signIn(shop.operatorKey);
      await alert.getByText("The app has no operator key").waitFor();
      await operator.assertAccessible();
    });

    test("what waits comes first and whole, and the focus moves on to the next", async (t) => {
      const { agent, operator } = await start(t, desk);
      const line = { id: 30005, product_id: 2001 };
      await askFor(agent, "delete_orders_by_id_lines_by_product_id", line);
      await askToNote(agent, 30004, "second");
      const second = operator.rows(WAITING, "30004").getByRole("button");
      await second.waitFor();
      await operator.assertInView(second);
      await operator.assertInView(
        operator.page.getByText("DELETE /api/v1/orders/30005/lines/2001"),
      );
      await operator.assertAccessible();

      await operator.review("DELETE");
      await operator.press(operator.button("Refuse"));
      await operator.dialog.getByRole("status").getByText("Refused by the operator").waitFor();
      assert.equal(await operator.dialog.locator(":focus").innerText(), "Close");
      await operator.page.keyboard.press("Escape");
      await second.and(operator.page.locator(":focus")).waitFor();
      await operator.page.waitForResponse(/board/);
      assert.equal(await second.and(operator.page.locator(":focus")).count(), 1);
      assert.equal(await operator.page.locator("[title]").count(), 0);
    });
  });
}

test("an external server that does not work is announced", async (t) => {
  const upstreams = {
    it: { command: "node", args: [CROWD], trustReadOnlyHints: true },
    broken: { command: "node", args: ["--eval", "process.exit(3)"] },
  };
  const { address } = await proxyWith(t, { upstreams }, "it_tool_999");
  const { page } = await Operator.signedIn(t, address);
  await page.getByRole("alert").getByText("The external server broken is not working:").waitFor();
});
