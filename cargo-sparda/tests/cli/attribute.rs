//! What rustc says about each misuse of the macros.

use serde_json::Value;

use crate::project::Project;

/// The options, the tokens that the error points at, and part of its message.
const MISTAKES: &[(&str, &str, &str)] = &[
    (r#"nmae = "a""#, "nmae", "did you mean `name`?"),
    ("colour", "colour", "expected one of `name`, `description`"),
    ("enabled = true", "enabled", "set in sparda.json"),
    (r#""a""#, r#""a""#, "expected one of"),
    ("name", "name", r#"such as `name = "get_order"`"#),
    ("name = a", "a", r#"such as `name = "get_order"`"#),
    (r#"name = "a b""#, r#""a b""#, "ASCII letters"),
    (r#"name = "sparda_a""#, r#""sparda_a""#, "SPARDA's own"),
    ("pinned, read, pinned", "pinned", "given twice"),
    ("read pinned", "pinned", "expected `,`"),
    ("read, write", "write", "either `read` or `write`"),
    ("read = true", "=", "takes no value"),
    (r#"description = """#, r#""""#, "is empty"),
    (r#"route = "/a""#, r#""/a""#, "a method and a path"),
    (r#"route = "FETCH /a""#, r#""FETCH /a""#, "not an HTTP method"),
    (r#"route = "GET /a/:id""#, r#""GET /a/:id""#, "`{name}`"),
    (r#"redact = "a""#, r#""a""#, "such as `redact = ["),
    (r#"redact = ["a", b]"#, "b", "expected string literal"),
    (r#"redact = ["a..b"]"#, r#""a..b""#, "dotted path"),
    ("timeout_ms = 0", "0", "at least 1"),
    ("timeout_ms = 5s", "5s", "milliseconds"),
];

/// Whole lines, likewise.
const MISPLACED: &[(&str, &str, &str)] = &[
    ("#[sparda::tool] pub struct S(fn());", "#[sparda::tool]", "goes on a handler function"),
    ("#[sparda::tool] #[sparda::tool(read)] pub fn twice() {}", "tool", "already a tool"),
    ("pub struct M; impl M { #[sparda::tool(raed)] pub fn m() {} }", "raed", "`read`?"),
    ("pub fn t() -> sparda::Tools { sparda::tools!(all) }", "all", "takes no arguments"),
];

const CORRECT: &str = r#"
pub fn the_items_are_still_there(_: S) { twice(); M::m(); }
pub struct Api<T>(T);
impl<T> Api<T> { #[sparda::tool()] pub(crate) async fn get<'a>(&'a self) -> &'a Self { self } }
macro_rules! handler { ($v:vis $name:ident) => { #[sparda::tool] $v async fn $name() {} } }
handler!(pub made);
#[sparda::tool(name = "a", description = "A.", write, route = "GET /{a}", redact = [], pinned,)]
#[inline]
pub async fn every_option() {}
"#;

#[test]
fn each_misuse_is_one_error_at_the_offending_token() {
    let handlers = MISTAKES.iter().enumerate().map(|(n, (options, ..))| {
        format!("#[sparda::tool({options})] fn f{n}() {{}} pub fn g{n}() {{ f{n}() }}\n")
    });
    let lines = handlers.chain(MISPLACED.iter().map(|(line, ..)| format!("{line}\n")));
    let source = lines.collect::<String>() + CORRECT;
    let project = Project::store();
    project.write("store/src/lib.rs", &source);

    let output = project.cargo("check -p store --lib --message-format json");
    let messages = output.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let mut errors: Vec<_> = messages
        .map(|line| line["message"].clone())
        .filter(|message| message["level"] == "error" && message["spans"][0].is_object())
        .map(|error| {
            let number = |key: &str| error["spans"][0][key].as_u64().unwrap() as usize;
            let tokens = &source[number("byte_start")..number("byte_end")];
            (number("line_start"), tokens, error["message"].as_str().unwrap().to_owned())
        })
        .collect();
    errors.sort();

    let expected = [MISTAKES, MISPLACED].concat();
    assert_eq!(errors.len(), expected.len(), "{errors:#?}\n{}", output.stderr);
    for (index, ((line, found, message), (case, tokens, words))) in
        errors.iter().zip(expected).enumerate()
    {
        assert_eq!((*line, *found), (index + 1, tokens), "{case}: {message}");
        assert!(message.contains(words), "{case}: {message}");
    }
}
