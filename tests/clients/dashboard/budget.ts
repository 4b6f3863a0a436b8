import type { Agent } from "../support/clients.ts";
import { askFor } from "./shop.ts";

/** Asks the budget for 500 steps, of which the 123rd also changes an amount and the 287th deletes. */
export async function askToRecategorise(agent: Agent) {
  const command = `
    const months = await Promise.all([1, 2, 3, 4, 5, 6, 7, 8].map((id) => tools.get_months_by_id({ id })));
    const items = months.flatMap((month) => month.items).slice(0, 500);
    for (const [index, { month_id, id, category_id }] of items.entries()) {
      const body = { category_id: category_id === 7 ? 3 : 7 };
      if (index === 122) body.amount_cents = 999999;
      if (index === 286) await tools.delete_months_by_month_id_items_by_id({ month_id, id });
      else await tools.put_months_by_month_id_items_by_id({ month_id, id, body });
    }`;
  return askFor(agent, "sparda", { action: "script", command });
}
