//! Input that could loop, blow up or overflow the stack.

use proptest::{prelude::*, test_runner::RngSeed};

use super::{check, check_router, describe, inspect};
use crate::resolve::{Scope, Ty};

fn repeated(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(line).collect()
}

#[test]
fn recursive_routers() {
    check_router(
        r#"Router::new().route("/a", get(a)).nest("/again", app(config)).merge(ping())"#,
        "fn ping() -> Other { pong() } fn pong() -> Other { ping() }",
        "GET /a a\nunresolved: cannot follow `app(config)`\nunresolved: cannot follow `ping()`",
    );
}

#[test]
fn cyclic_constants_re_exports_and_macros() {
    check_router(
        r#"Router::new().route(A, get(a)).merge(x::looped()).merge(x::missing()).merge(forever!())"#,
        "const A: &str = B; const B: &str = A; macro_rules! forever { () => { forever!() } } forever!();
        mod x { pub use crate::y::{*, looped}; } mod y { pub use crate::x::{*, looped}; }",
        "unresolved: cannot work out this path
        unresolved: cannot follow `x::looped()`
        unresolved: cannot follow `x::missing()`
        unresolved: cannot follow `forever!()`",
    );
}

#[test]
fn cyclic_and_missing_modules() {
    check(
        "mod a; mod gone;\n//- app/src/a.rs\n#[path = \"../src/main.rs\"] mod again;",
        "note: the file of module `again` includes itself\nnote: the file of module `gone` is missing",
    );
}

#[test]
fn modules_that_include_each_file_twice() {
    let files = repeated(40, |n| {
        format!(
            "//- app/src/m{n}.rs\n#[path = \"m{0}.rs\"] mod a; #[path = \"m{0}.rs\"] mod b;\n",
            n + 1
        )
    });
    let found = inspect(&format!("mod m0;\n{files}//- app/src/m40.rs\n"), describe);
    assert!(found.contains("is included too many times"), "{found}");
}

#[test]
fn modules_that_all_import_one_another() {
    let globs = repeated(60, |n| format!("pub use crate::m{n}::*;"));
    let modules = repeated(60, |n| format!("pub mod m{n} {{ {globs} pub async fn h{n}() {{}} }}"));
    check_router(
        r#"Router::new().route("/", get(m0::h59).put(m0::none))"#,
        &modules,
        "GET / m59::h59\nPUT / `m0::none`",
    );
}

#[test]
fn calls_that_double_at_every_level() {
    let items = repeated(60, |n| format!("fn f{n}() -> Router {{ f{0}().merge(f{0}()) }}", n + 1));
    let found = inspect(
        &format!(
            "use axum::Router; fn main() {{ axum::serve(l, f0()); }} {items} fn f60() -> Router {{ Router::new() }}"
        ),
        describe,
    );
    assert!(found.contains("unresolved: `main` takes too many steps to follow"), "{found}");
}

#[test]
fn values_that_double_at_every_line() {
    let doubled = repeated(80, |_| "let app = app.clone().merge(app);".to_owned());
    let start = r#"let app = Router::new().route("/", get(a));"#;
    check_router(
        &format!("{start} {doubled} app"),
        "",
        "unresolved: this router has too many routes to list\nnote: left out `/`, not known to be served",
    );

    let doubled = repeated(80, |_| r#"let path = format!("{path}{path}");"#.to_owned());
    let body = format!(r#"let path = "/a"; {doubled} Router::new().route(&path, get(a))"#);
    check_router(&body, "", "unresolved: cannot work out this path");
}

#[test]
fn types_that_double_or_never_end() {
    let aliases =
        repeated(80, |n| format!("type A{}<T> = A{n}<(T, T)>; type B{0} = (B{n}, B{n});", n + 1));
    inspect(
        &format!(
            "type A0<T> = T; type B0 = u8; {aliases} type C = Vec<C>; struct D; impl T for D {{ type E = Self::E; }}"
        ),
        |program, _| {
            let root =
                program[program.crates(program.members().next().unwrap()).next().unwrap()].root;
            for ty in ["A80<u8>", "B80", "C", "D::E", "<D as T>::E"] {
                let ty = program.ty(&Scope::new(root), &syn::parse_str(ty).unwrap());
                assert!(matches!(ty, Ty::Unknown(_)), "{}", program.display(&ty));
            }
        },
    );
}

#[test]
fn deep_nesting_is_refused_before_it_is_parsed() {
    let nested =
        |open: &str, close: &str| format!("{}a{}", open.repeat(60_000), close.repeat(60_000));
    for expr in [
        nested("(", ")"),
        nested("!", ""),
        nested("|a| ", ""),
        nested("", ".a()"),
        nested("a::<", ">"),
        nested("if a {} else ", ""),
        nested("return ", ""),
    ] {
        check(
            &format!("fn route() {{ {expr} }}"),
            "note: cannot parse app/src/main.rs: the code is nested too deeply",
        );
    }
}

#[test]
fn long_tables_are_not_deep() {
    let flags = repeated(5000, |n| format!("1 << {n},"));
    let arms = repeated(5000, |n| format!("{n} => {{}}"));
    check(&format!("fn route() {{ [{flags}]; match n {{ {arms} }} }}"), "");
}

#[test]
fn thousands_of_routes_in_one_chain() {
    let chain = repeated(5000, |n| format!(r#".route("/{n}", get(main))"#));
    let fixture =
        format!("use axum::{{*, routing::get}}; fn main() {{ serve(l, Router::new(){chain}); }}");
    assert_eq!(inspect(&fixture, |_, app| app.routes.len()), 5000);
}

/// Expressions in the shapes that routing code has, put together without regard for types.
fn expression() -> impl Strategy<Value = String> {
    let words = r#"x y f S S::A C None "/a" "{" "/{}é" "" 0 true Router::new() App::new() rocket::build() vec![] routes![f] m!(x) get"#;
    let shapes = "1.route(2,1) 1.nest(2,x) 1.merge(2) 1.service(2) 1.configure(2) 1.mount(2,1) 1.attach(2) 1.push(2) 1.append(2) \
        1.map(2) 1.fold(2,1) 1.join(2) 1.replace(2,1) 1.go(2) 1.0 1[2] (1)(2) f(1) get(1) (1,2) [1,2] S{x:1,..2} (|x|1) (&mut(1)) \
        format!(1,2) m!(1) (1+2) {x=1;2} {y.x=1;2} {return(1)} if(1){2}else{x} match(1){Some(x)=>2,S::A=>y} for(x)in(1){2} serve(x,1)";
    let pick =
        |list: &'static str| prop::sample::select(list.split_whitespace().collect::<Vec<_>>());
    pick(words).prop_map(str::to_owned).prop_recursive(5, 40, 2, move |inner| {
        (pick(shapes), inner.clone(), inner).prop_map(|(shape, a, b)| {
            shape
                .chars()
                .map(|c| match c {
                    '1' => format!("({a})"),
                    '2' => format!("({b})"),
                    c => c.to_string(),
                })
                .collect()
        })
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_program_panics_and_every_path_is_well_formed(a in expression(), b in expression(), c in expression()) {
        let fixture = format!(
            "use axum::{{Router, routing::*, serve}}; use actix_web::App; enum S {{ A }} const C: &str = {c};
            macro_rules! m {{ ($it:expr) => {{ $it.merge(y) }} }}
            #[get(\"/f\")] fn f(mut x: Router) -> Router {{ let mut y = C; {b} }}
            fn main() {{ let (mut x, mut y) = (Router::new(), S::A); serve(l, {a}); }}"
        );
        let (errors, paths) = inspect(&fixture, |program, app| {
            (program.diagnostics(), app.routes.iter().map(|it| (it.path.clone(), it.base_at)).collect::<Vec<_>>())
        });
        prop_assert_eq!(errors, []);
        for (path, base_at) in paths {
            prop_assert!(path.starts_with('/') && !path.contains('\0') && path.is_char_boundary(base_at.unwrap_or(0)), "{path:?}");
        }
    }
}
