/** What the dashboard's tests do to the example apps. */

import assert from "node:assert/strict";
import type { TestContext } from "node:test";
import { type App, credentials, fetchFromShop, tokens } from "../support/apps.ts";
import { type Agent, clients } from "../support/clients.ts";

export const QUOTE = "get_orders_by_id_shipping_quote";

export async function connect(t: TestContext, url: URL, headers: Record<string, string>) {
  const agent = await clients.at(-1)?.connect(t, url, headers);
  assert.ok(agent);
  return agent;
}

export function agentOf(t: TestContext, app: App, token = tokens.staff): Promise<Agent> {
  return connect(t, app.mcp, credentials(app, token));
}

/** Previews a write, and returns what confirms it. */
export async function askFor(agent: Agent, tool: string, args: Record<string, unknown>) {
  const preview = await agent.call(tool, args);
  assert.equal(preview.state, "awaiting_confirmation", JSON.stringify(preview));
  return () => agent.call("sparda_confirm", { token: preview.confirm });
}

export function askToNote(agent: Agent, id: number, note: string) {
  return askFor(agent, "patch_orders_by_id", { id, body: { note } });
}

export function askToOrder(agent: Agent, products: number, note?: string) {
  const inStock = [2001, 2002, 2003, 2005, 2006, 2007, 2008, 2009, 2010].slice(0, products);
  const lines = inStock.map((product_id, at) => ({ product_id, quantity: 1 + (at % 3) }));
  return askFor(agent, "post_orders", { body: { lines, note } });
}

export async function noteOf(shop: App, order: number) {
  return (await fetchFromShop(shop, `/orders/${order}`)).note;
}

/** Changes the shop as staff over plain HTTP. */
export async function change(shop: App, method: string, path: string, body: object) {
  const headers = { authorization: `Bearer ${tokens.staff}`, "content-type": "application/json" };
  const request = { method, headers, body: JSON.stringify(body) };
  assert.ok((await fetch(`${shop.origin}/api/v1${path}`, request)).ok);
}

export function setCarrier(shop: App, conditions: object) {
  return change(shop, "PUT", "/sandbox/carrier", conditions);
}
