//! The jobs that change data.

use anyhow::Result;
use serde_json::{Value, from_value, json};

use super::{
    Agent, Job,
    budget::{Budget, Category, Item, Month},
};

const ADD_ITEM: &str = "post_months_by_month_id_items";
const EDIT_ITEM: &str = "put_months_by_month_id_items_by_id";

/// Stands for the id that the app will choose.
const NEW: u32 = u32::MAX;

/// "Add a category for gifts."
pub(super) struct CreateOne;

impl Job for CreateOne {
    const NAME: &str = "Create one";
    const QUERY: &str = "add category";
    const TOOLS: &[&str] = &["post_categories"];
    const JAVASCRIPT: &str = "await tools.post_categories({body: {label: 'Gifts'}})";
    const PYTHON: &str = "return await call_tool('post_categories', {'label': 'Gifts'})";
    const WRITES: bool = true;

    fn apply(budget: &mut Budget) -> Value {
        budget.categories.push(Category { id: NEW, label: "Gifts".into() });
        Value::Null
    }

    async fn directly(agent: &mut Agent) -> Result<Value> {
        agent.run("post_categories", json!({ "body": { "label": "Gifts" } })).await
    }

    async fn with_plain_tools(agent: &mut Agent) -> Result<Value> {
        agent.write("post_categories", json!({ "label": "Gifts" })).await
    }
}

/// "Move the hardware store's payments since 15 December 2025 to Housing." There are 25, in 13
/// months.
pub(super) struct EditMany;

impl EditMany {
    fn is_moved(item: &Item) -> bool {
        item.description == "Hardware store" && item.spent_on.as_str() >= "2025-12-15"
    }

    fn addresses(budget: &Budget) -> Vec<Value> {
        let rows = budget.items.iter().filter(|item| Self::is_moved(item));
        rows.map(|item| json!({ "month_id": item.month_id, "id": item.id })).collect()
    }
}

impl Job for EditMany {
    const NAME: &str = "Edit 25";
    const QUERY: &str = "change transaction";
    const TOOLS: &[&str] = &["get_export", EDIT_ITEM];
    const JAVASCRIPT: &str = "\
const {categories, items} = await tools.get_export();
const category_id = categories.find(c => c.label == 'Housing').id;
for (const i of items) if (i.description == 'Hardware store' && i.spent_on >= '2025-12-15')
await tools.put_months_by_month_id_items_by_id({month_id: i.month_id, id: i.id, body: {category_id}})";
    const PYTHON: &str = "\
b = await call_tool('get_export', {})
c = [c['id'] for c in b['categories'] if c['label'] == 'Housing'][0]
return len([await call_tool('put_months_by_month_id_items_by_id', \
{'month_id': i['month_id'], 'id': i['id'], 'category_id': c}) \
for i in b['items'] if i['description'] == 'Hardware store' and i['spent_on'] >= '2025-12-15'])";
    const WRITES: bool = true;

    fn apply(budget: &mut Budget) -> Value {
        assert_eq!(Self::addresses(budget).len(), 25, "the example's data has changed");
        let housing = budget.category_called("Housing");
        for item in budget.items.iter_mut().filter(|item| Self::is_moved(item)) {
            item.category_id = housing;
        }
        Value::Null
    }

    async fn directly(agent: &mut Agent) -> Result<Value> {
        let fields =
            ["categories", "items.id", "items.month_id", "items.description", "items.spent_on"];
        let budget = agent.run_to_end("get_export", json!({ "_select": fields })).await?;
        let body = json!({ "category_id": budget.category_called("Housing") });
        agent.run(EDIT_ITEM, json!({ "body": body, "_each": Self::addresses(&budget) })).await
    }

    async fn with_plain_tools(agent: &mut Agent) -> Result<Value> {
        let budget: Budget = from_value(agent.call("get_export", json!({})).await?)?;
        for mut arguments in Self::addresses(&budget) {
            arguments["category_id"] = budget.category_called("Housing").into();
            agent.write(EDIT_ITEM, arguments).await?;
        }
        Ok(Value::Null)
    }
}

/// "Start January 2027, with these three payments on its first day." The user gives their
/// categories by id.
pub(super) struct CreateFamily;

impl CreateFamily {
    const MONTH: &str = "January 2027";

    fn payments() -> [Value; 3] {
        [(1, "Rent", 125_000), (5, "Water bill", 2800), (5, "Phone and internet", 5499)].map(
            |(category_id, description, amount_cents)| {
                json!({
                    "category_id": category_id,
                    "description": description,
                    "amount_cents": amount_cents,
                    "spent_on": "2027-01-01",
                })
            },
        )
    }
}

impl Job for CreateFamily {
    const NAME: &str = "Create a parent and 3 children";
    const QUERY: &str = "new month, record transaction";
    const TOOLS: &[&str] = &["post_months", ADD_ITEM];
    const JAVASCRIPT: &str = "\
const m = await tools.post_months({body: {name: 'January 2027'}});
for (const [category_id, description, amount_cents] of \
[[1, 'Rent', 125000], [5, 'Water bill', 2800], [5, 'Phone and internet', 5499]])
await tools.post_months_by_month_id_items(\
{month_id: m.id, body: {category_id, description, amount_cents, spent_on: '2027-01-01'}})";
    const PYTHON: &str = "\
m = await call_tool('post_months', {'name': 'January 2027'})
for c, d, a in [(1, 'Rent', 125000), (5, 'Water bill', 2800), (5, 'Phone and internet', 5499)]:
 await call_tool('post_months_by_month_id_items', \
{'month_id': m['id'], 'category_id': c, 'description': d, 'amount_cents': a, 'spent_on': '2027-01-01'})
return m['id']";
    const WRITES: bool = true;

    fn apply(budget: &mut Budget) -> Value {
        budget.months.push(Month { id: NEW, name: Self::MONTH.into(), income_cents: 0 });
        for payment in Self::payments() {
            let item = from_value(payment).expect("a payment is an item");
            budget.items.push(Item { month_id: NEW, ..item });
        }
        Value::Null
    }

    async fn directly(agent: &mut Agent) -> Result<Value> {
        let mut steps = vec![json!({ "_tool": "post_months", "body": { "name": Self::MONTH } })];
        steps.extend(Self::payments().map(|payment| json!({ "body": payment })));
        let month_id = json!({ "$step": 1, "$field": "/id" });
        agent.run(ADD_ITEM, json!({ "month_id": month_id, "_each": steps })).await
    }

    async fn with_plain_tools(agent: &mut Agent) -> Result<Value> {
        let month = agent.write("post_months", json!({ "name": Self::MONTH })).await?;
        for mut payment in Self::payments() {
            payment["month_id"] = month["id"].clone();
            agent.write(ADD_ITEM, payment).await?;
        }
        Ok(Value::Null)
    }
}
