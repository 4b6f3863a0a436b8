use super::*;

const USER: &str = "#[derive(Serialize)] struct User { email: String, boss: Option<Box<User>> }
    #[derive(Serialize)] struct Team { members: Vec<User> }";

#[test]
fn the_config_overrides_the_attribute_and_adds_to_its_redact() {
    let items = format!(
        r#"/// Find.
        ///
        ///     indented
        #[sparda::tool(read, pinned, timeout_ms = 5, redact = ["email"])]
        fn f() -> Json<User> {{}} {USER}"#
    );
    let source = app(r#".route("/a", post(f))"#, &items);
    let options = |run: Run| {
        let tool = run.plan.tools[0].value;
        (tool.description, tool.effect, tool.pinned, tool.timeout_ms, tool.redact.join(" "))
    };
    let expected = ("Find.\n\n    indented", Effect::Read, true, Some(5), "email".into());
    assert_eq!(options(run(&source, json!({}))), expected);
    let entry = json!({
        "description": "Add.", "write": true, "pinned": false, "timeout_ms": 6, "redact": ["boss"],
    });
    let expected = ("Add.", Effect::Write, false, Some(6), "boss email".into());
    assert_eq!(options(run(&source, json!({ "tools": { "post_a": entry } }))), expected);
}

#[test]
fn redact_has_to_name_a_field_where_all_are_known() {
    let redacting = |field: &str, reply: &str| {
        let items =
            format!("#[sparda::tool(redact = [{field:?}])] fn f() -> Json<{reply}> {{}} {USER}");
        run(&app(r#".route("/a", get(f))"#, &items), json!({}))
    };
    redacting("emial", "Vec<User>").says(&["error", "did you mean `email`?"]);
    redacting("bos.email", "User").says(&["error", "did you mean `boss.email`?"]);
    assert_eq!(redacting("boss.email", "Vec<User>").errors(), 0);
    assert_eq!(redacting("boss.email", "Option<(Team,)>").errors(), 0);
    assert_eq!(redacting("members[].email", "Team").errors(), 0);
    assert_eq!(redacting("other", "(User, serde_json::Value)").errors(), 0);
}

#[test]
fn a_chosen_tool_that_returns_a_secret_is_pointed_out() {
    let items = "#[derive(Serialize)] struct Me { password_hash: String }
        #[sparda::tool] fn me() -> Json<Me> {}";
    run(&app(r#".route("/me", get(me))"#, items), json!({}))
        .says(&[r#"redact = ["password_hash"]"#]);
}

#[test]
fn a_secret_counts_as_hidden_only_if_it_is_hidden_everywhere() {
    let warnings = |redact: &str| {
        let items = format!(
            "#[derive(Serialize)] struct Bot {{ token: String }}
            #[derive(Serialize)] struct Bots {{ main: Bot, spare: Vec<Bot> }}
            #[sparda::tool(redact = [{redact}])] fn bots() -> Json<Bots> {{}}"
        );
        run(&app(r#".route("/a", get(bots).put(tool))"#, &items), json!({})).plan.diagnostics.len()
    };
    let cases = [r#""main.token""#, r#""main.token", "spare""#, r#""token""#];
    assert_eq!(cases.map(warnings), [1, 0, 0]);
}

#[test]
fn a_policy_on_a_read_is_refused_and_not_ignored() {
    let with = |entry: Value| run(&gets(&["/a"]), json!({ "tools": { "get_a": entry } }));
    with(json!({ "policy": "block" })).says(&["error: `policy` is for writes", r#""write": true"#]);
    assert_eq!(with(json!({ "policy": "block", "write": true })).errors(), 0);
}

#[test]
fn workflows_lead_from_fields_to_the_routes_that_take_them() {
    let routes = r#".route("/orders", get(orders)).route("/orders/{id}", get(order).delete(order))
        .route("/users/{id}", get(by_number)).route("/stock/{code}", get(stock))"#;
    let items = "#[derive(Serialize, Deserialize)] struct Sku(String);
        #[derive(Serialize)] struct Order { id: u32, user_id: u32, item: Sku }
        fn orders() -> Json<Vec<Order>> {} fn order(_: Path<u32>) -> Json<Order> {}
        fn by_number(_: Path<u32>) {} fn stock(_: Path<Sku>) {}";
    let run = run(&app(routes, items), json!({ "expose": "all" }));
    let flows = run.plan.workflows.iter().map(|flow| flow.value);
    let flows: Vec<_> =
        flows.map(|it| format!("{} {} {} {}", it.from, it.field, it.to, it.argument)).collect();
    let expected = [
        "get_orders [].id get_orders_by_id id",
        "get_orders [].id delete_orders_by_id id",
        "get_orders [].item get_stock_by_code code",
        "get_orders [].user_id get_users_by_id id",
        "get_orders_by_id item get_stock_by_code code",
        "get_orders_by_id user_id get_users_by_id id",
    ];
    assert_eq!(flows, expected);
}

#[test]
fn an_id_is_known_by_the_name_of_what_holds_it() {
    let routes = r#".route("/board", get(board))
        .route("/tasks/{id}", get(by_number)).route("/categories/{slug}", get(by_name))"#;
    let items = "#[derive(Serialize)] struct Row { id: u32, slug: String }
        #[derive(Serialize)] struct Board { tasks: Vec<Row>, category: Row, owner: Row }
        fn board() -> Json<Board> {} fn by_number(_: Path<u32>) {} fn by_name(_: Path<String>) {}";
    let run = run(&app(routes, items), json!({ "expose": "all" }));
    let flows: Vec<_> = run.plan.workflows.iter().map(|it| (it.value.field, it.value.to)).collect();
    assert_eq!(
        flows,
        [("category.slug", "get_categories_by_slug"), ("tasks[].id", "get_tasks_by_id")]
    );
}

#[test]
fn text_stays_text_in_the_generated_file() {
    let text = "\"### \\ \u{202e} {{ x }} \r\n//= format 9";
    let items = format!(
        "#[derive(Serialize)] struct S {{ #[serde(rename = {text:?})] a: u8 }}
        #[sparda::tool(description = {text:?})] fn f() -> Json<S> {{}}"
    );
    let generated = run(&app(r#".route("/a", get(f))"#, &items), json!({})).generated;
    assert!(!generated.contains(['\u{202e}', '\r']));

    struct Strings(Vec<String>);
    impl syn::visit::Visit<'_> for Strings {
        fn visit_lit_str(&mut self, literal: &syn::LitStr) {
            self.0.push(literal.value());
        }
    }
    let mut strings = Strings(Vec::new());
    syn::visit::visit_file(&mut strings, &syn::parse_file(&generated).unwrap());
    let schema: Value = serde_json::from_str(strings.0.last().unwrap()).unwrap();
    assert_eq!(schema["required"], json!([text]));
    assert!(strings.0.iter().any(|string| string == text));
}
