//! Adds the app to an MCP client's settings for this workspace.

use std::path::Path;

use clap::ValueEnum;
use jsonc_parser::cst::{CstInputValue, CstRootNode, ObjectPropName};
use sparda_gen::{
    diagnostic::Diagnostic,
    project::{Failure, FileEdit, Project},
};

use crate::home;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub(super) enum Client {
    /// Claude Code
    Claude,
    /// Cursor
    Cursor,
    /// Visual Studio Code
    Vscode,
}

impl Client {
    /// The changes that the client's settings and skills still need.
    pub(super) fn edits(self, project: &Project) -> Result<Vec<FileEdit>, Failure> {
        let (settings, key, skills) = match self {
            Self::Claude => (".mcp.json", "mcpServers", ".claude/skills"),
            Self::Cursor => (".cursor/mcp.json", "mcpServers", ".cursor/skills"),
            Self::Vscode => (".vscode/mcp.json", "servers", ".github/skills"),
        };
        let mut args = vec!["sparda", "serve", "--package", &project.name];
        if self != Self::Claude {
            // An editor need not start its servers in the project's folder.
            args.extend(["--manifest-path", "${workspaceFolder}/Cargo.toml"]);
        }
        let path = project.root.join(settings);
        let text =
            home::read(&path).map_err(|error| home::unreadable(Path::new(settings), error))?;
        let added = with_server(&text.unwrap_or_default(), key, &project.name, &args);
        let added = added.map_err(|reason| {
            Diagnostic::error(format!("cannot add the app to {settings}: {reason}"))
                .help("mend the file, and run this again; nothing was changed")
        })?;
        let skill = (project.root.join(skills).join("sparda/SKILL.md"), sparda_runtime::skill());
        let files = added.map(|text| (path, text)).into_iter().chain([skill]);
        files.filter_map(|(path, text)| FileEdit::new(project, path, text).transpose()).collect()
    }
}

/// The settings with the bridge added and all else as it was, comments included. `None` if the
/// bridge is there, since its user may have adjusted it.
fn with_server(text: &str, key: &str, app: &str, args: &[&str]) -> Result<Option<String>, String> {
    let root = CstRootNode::parse(text, &sparda_core::config::DIALECT)
        .map_err(|error| error.to_string())?;
    let settings = root.object_value_or_create().ok_or("it is not a JSON object")?;
    let is_named = |name: Option<ObjectPropName>| {
        name.is_some_and(|it| it.decoded_value().is_ok_and(|it| it == key))
    };
    if settings.properties().iter().filter(|property| is_named(property.name())).count() > 1 {
        return Err(format!("it has `{key}` twice"));
    }
    let servers =
        settings.object_value_or_create(key).ok_or(format!("`{key}` is not an object"))?;
    let mut entries = servers.properties().into_iter().filter_map(|property| property.value());
    if entries.any(|entry| is_bridge(&entry.to_string(), app)) {
        return Ok(None);
    }
    let mut names = [app.to_owned(), format!("{app}-sparda")].into_iter();
    let name = names.find(|name| servers.get(name).is_none());
    let name = name.ok_or(format!("other servers are named `{app}` and `{app}-sparda`"))?;
    let args = CstInputValue::Array(args.iter().map(|arg| (*arg).into()).collect());
    let entry = [("type", "stdio".into()), ("command", "cargo".into()), ("args", args)];
    let entry = entry.map(|(key, value)| (key.to_owned(), value));
    servers.append(&name, CstInputValue::Object(entry.into()));
    Ok(Some(root.to_string()))
}

/// Whether an entry runs the bridge, and not for another package.
fn is_bridge(entry: &str, app: &str) -> bool {
    let has = |word: &str| entry.contains(&format!("\"{word}\""));
    entry.contains("sparda") && has("serve") && (has(app) || !has("--package") && !has("-p"))
}
