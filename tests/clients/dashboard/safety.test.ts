/** What keeps the key, the page and a decision from being misused. */

import assert from "node:assert/strict";
import { request } from "node:http";
import { test } from "node:test";
import { startShop } from "../support/apps.ts";
import { Operator } from "./operator.ts";
import { serve } from "./serve.ts";
import { agentOf, askToNote } from "./shop.ts";

test("the key is in no address and no storage, and signing out forgets it", async (t) => {
  const shop = await startShop(t);
  const operator = await Operator.at(t);
  const urls: string[] = [];
  operator.page.on("request", (sent) => urls.push(sent.url()));
  await operator.open(shop);
  await askToNote(await agentOf(t, shop), 30005, "Ring twice");
  await operator.review("30005");
  await operator.decide("Approve", "Approved");

  assert.ok(urls.every((url) => url.startsWith(`${shop.mcp}/`) && !url.includes(shop.operatorKey)));
  assert.deepEqual(await operator.page.context().storageState(), { cookies: [], origins: [] });
  await operator.page.getByRole("button", { name: "Sign out" }).click();
  await operator.page.getByLabel("Operator key").waitFor();
});

test("what an agent sends is shown as text, in full, with nothing hidden", async (t) => {
  const shop = await startShop(t);
  const markup = '<img src=x onerror="document.title=1">';
  const ending = `${"ab".repeat(300)} the end`;
  const note = `${markup}\u202e{a:[1,2]}\\u003c${" ".repeat(9000)}${ending}`;
  await askToNote(await agentOf(t, shop), 30005, note);
  const operator = await Operator.signedIn(t, shop);
  await operator.review("30005");

  await operator.press(operator.button("Show all"));
  const value = operator.dialog.locator('[data-label="New"]');
  const shown = String.raw`${markup}\u202e{a:[1,2]}\u003c9,000 spaces${ending}`;
  assert.equal(await value.locator("bdi").innerText(), shown);
  assert.deepEqual(await value.locator(".mark").allInnerTexts(), ["\\u202e", "9,000 spaces"]);

  await operator.press(operator.button("Exact requests"));
  const exact = String.raw`"<img src=x onerror=\"document.title=1\">\u202e{a:[1,2]}\\u003c9,000 spaces${ending}"`;
  const whole = `PATCH /api/v1/orders/30005\n\n{\n  "note": ${exact}\n}\n`;
  assert.equal(await operator.dialog.locator("pre").textContent(), whole);
  assert.doesNotMatch(
    (await operator.page.locator("#board, dialog").allTextContents()).join(),
    /\u202e/,
  );
  assert.equal(await operator.page.locator("img").count(), 0);
  await assert.rejects(operator.page.evaluate("document.body.innerHTML = '<b>'"), /TrustedHTML/);
});

test("a list that shifts, or a double click, decides nothing", async (t) => {
  const shop = await startShop(t);
  const agent = await agentOf(t, shop);
  const operator = await Operator.at(t);
  const { page } = operator;
  await page.clock.install();
  await askToNote(agent, 30005, "first");
  const second = await askToNote(agent, 30004, "second");
  await operator.open(shop);
  const approve = operator.button("Approve");

  await page.clock.pauseAt(Number(await page.evaluate("Date.now()")) + 10_000);
  await operator.review("30005");
  assert.ok(await approve.isDisabled());
  await page.clock.resume();
  await approve.click({ trial: true });
  await approve.hover();

  const headers = { "x-sparda-key": shop.operatorKey };
  const listing = await (await fetch(`${shop.mcp}/pending`, { headers })).json();
  const [first] = (listing as { pending: [{ id: string }] }).pending;
  const body = JSON.stringify({ approve: false });
  await fetch(`${shop.mcp}/pending/${first.id}`, { method: "POST", headers, body });
  await operator.dialog.getByRole("status").getByText("Refused by the operator.").waitFor();
  await page.mouse.down();
  await page.mouse.up();

  assert.match(await operator.dialog.innerText(), /30005/);
  assert.equal(await approve.count(), 0);
  assert.equal((await second()).state, "awaiting_approval");
});

test("it works behind a proxy that adds a prefix and rewrites the host", async (t) => {
  const shop = await startShop(t);
  const proxy = await serve(t, (incoming, outgoing) => {
    const path = incoming.url?.match(/^\/internal\/shop(\/.*)/)?.[1];
    if (!path) return outgoing.writeHead(404).end();
    const headers = { ...incoming.headers, host: shop.mcp.host };
    const forwarded = request(shop.origin + path, { method: incoming.method, headers }, (reply) =>
      reply.pipe(outgoing.writeHead(reply.statusCode ?? 502, reply.headers)),
    );
    return incoming.pipe(forwarded.on("error", () => outgoing.writeHead(502).end("<h1>Oops</h1>")));
  });
  const operator = await Operator.at(t);
  await operator.page.goto(`${proxy}/internal/shop/mcp/ui/`);
  await operator.signIn(shop.operatorKey);
  const confirm = await askToNote(await agentOf(t, shop), 30005, "Ring twice");
  await operator.review("30005");
  await operator.decide("Approve", "Approved");
  assert.equal((await confirm()).status, 200);

  await shop.stop();
  await operator.page.getByText("something in front of it gave status 502").waitFor();
});

test("another site can neither frame it nor call it", async (t) => {
  const shop = await startShop(t);
  const { page } = await Operator.at(t);
  const site = await serve(t, (_, outgoing) =>
    outgoing.setHeader("content-type", "text/html").end(`<iframe src="${shop.mcp}/ui"></iframe>`),
  );
  const framing = page.waitForEvent("requestfailed");
  await page.goto(site);
  assert.match((await framing).failure()?.errorText ?? "", /BLOCKED_BY_RESPONSE/);

  const calling = page.evaluate(
    ({ url, key }) => fetch(url, { headers: { "x-sparda-key": key } }).then((r) => r.status),
    { url: `${shop.mcp}/pending`, key: shop.operatorKey },
  );
  await assert.rejects(calling, /Failed to fetch/);
});
