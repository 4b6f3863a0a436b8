//! One run of the generator for one package: everything is worked out before anything is written.

use std::collections::BTreeMap;

use sparda_core::{
    config::{self, Config, Expose, Surface},
    syntax::{self, GENERATED_FILE},
};

use super::{
    ConfigFile, Failure, Project,
    files::{self, FileEdit},
    whoami,
};
use crate::{
    diagnostic::{Diagnostic, Severity},
    emit,
    load::{PackageId, Program, TargetKind},
    plan::{Change, Inputs, Plan, Port, Previous},
    text::relative,
};

/// Past this many tools, a flat listing costs more tokens than discovery does.
const MAX_FLAT_TOOLS: usize = 30;

/// The most tools that some clients and models' APIs take, from all their servers together.
const MAX_LISTED_TOOLS: usize = 128;

/// Where the schema of `sparda.json` goes, from the root of the workspace.
const SCHEMA_FILE: &str = ".sparda/sparda.schema.json";

/// What `gen` would do to one package.
pub struct Generation {
    /// The package.
    pub project: Project,
    /// Its tools.
    pub plan: Plan,
    /// Its `sparda.json`, afterwards.
    pub config: Config,
    /// What changes for agents, by tool.
    pub changes: BTreeMap<String, Change>,
    /// The files that are not as they should be.
    pub files: Vec<FileEdit>,
    /// What the user should know.
    pub warnings: Vec<Diagnostic>,
}

/// The choices that `init` takes. What is left out stays as it is.
#[derive(Clone, Debug, Default)]
pub struct Setup {
    /// Where the running app serves MCP.
    pub url: Option<String>,
    /// Whether to expose every route.
    pub all: bool,
}

impl Generation {
    /// With a `setup` this is `init`, which also creates what is missing.
    pub(super) fn new(
        program: &Program,
        package: PackageId,
        setup: Option<&Setup>,
    ) -> Result<Self, Failure> {
        let project = Project::new(program, package);
        let saved = project.config()?;
        let mut config = match setup {
            Some(setup) => setup.apply(saved.clone().unwrap_or_default())?,
            None => saved.clone().ok_or_else(|| {
                Diagnostic::error("this package has no sparda.json").help("run `cargo sparda init`")
            })?,
        };
        // Whatever the scanner makes of a broken file is beside the point.
        for krate in program.crates(package).filter(|&it| program[it].kind != TargetKind::Example) {
            program.functions(krate, "");
        }
        Failure::unless_only_warnings(&program.diagnostics())?;
        let previous = project.previous();
        let plan_with = |config: &ConfigFile| {
            Plan::new(Inputs { program, package: Some(package), config, previous: &previous })
        };
        let mut plan = plan_with(&config);
        if saved.is_none() && !plan.is_path_free {
            config = with_spare_path(config)?;
            plan = plan_with(&config);
        }
        Failure::unless_only_warnings(&program.diagnostics())?;
        for mut unavailable in program.unavailable() {
            // Going on would make the tools' arguments depend on cargo's cache.
            if program.is_indispensable(&unavailable) {
                unavailable.severity = Severity::Error;
            }
            plan.diagnostics.insert(unavailable);
        }
        plan.diagnostics.extend(project.problems(&plan, &config));
        plan.diagnostics.extend(whoami::problem(&plan, &config));
        let mut warnings = Failure::unless_only_warnings(&plan.diagnostics)?;

        if setup.is_some() {
            config = with_url(plan.port, config, &mut warnings)?;
            config = whoami::filled_in(&plan, config)?;
            let schema = relative(&project.root.join(SCHEMA_FILE), &project.folder);
            config = config.with_schema(&schema)?;
        }
        let outgrew_flat = setup.is_none() && outgrows_flat(&plan, &config);
        let config = with_surface_for(&plan, config)?.with_entries(&plan.edits)?;
        if outgrew_flat {
            let message = format!(
                "the app has more than {MAX_FLAT_TOOLS} tools, so its `surface` is now `compact`"
            );
            let help = "agents reach them all through the `sparda` tool; `pinned` lists a tool, \
                        and `\"surface\": \"flat\"` lists them all";
            warnings.push(Diagnostic::warning(message).help(help));
        }
        warnings.extend(listing_warnings(&plan, &config.values));
        let generated = emit::render(&plan, &plan.watchlist(&config));
        let changes = previous.changes(&Previous::read(&generated));

        let [config_path, generated_path] =
            [config::FILE_NAME, GENERATED_FILE].map(|name| project.folder.join(name));
        let files = [
            FileEdit::replacing(&project, config_path, saved.map(|it| it.text), config.text),
            FileEdit::new(&project, generated_path, generated)?,
            if setup.is_some() { files::ignore_state(&project)? } else { None },
        ];
        let files = files.into_iter().flatten().collect();
        Ok(Self { project, plan, config: config.values, changes, files, warnings })
    }

    /// Writes the files that differ, each in one step.
    pub fn write(&self) -> Result<(), Failure> {
        files::write_all(&self.files)?;
        // This one is not committed, so it is not among the files that `--check` compares.
        if self.config.schema.as_ref().is_some_and(|it| it.ends_with(SCHEMA_FILE)) {
            let path = self.project.root.join(SCHEMA_FILE);
            let edit = FileEdit::new(&self.project, path, config::SCHEMA.to_owned())?;
            files::write_all(edit.as_slice())?;
        }
        Ok(())
    }
}

impl Setup {
    pub(super) fn apply(&self, mut config: ConfigFile) -> Result<ConfigFile, Failure> {
        if let Some(url) = &self.url {
            config = config.with("url", url)?;
        }
        if self.all && config.values.expose != Expose::All {
            config = config.with("expose", "all")?;
        }
        Ok(config)
    }
}

/// Leaves the usual path to an app that already serves something there.
fn with_spare_path(mut config: ConfigFile) -> Result<ConfigFile, Failure> {
    const SPARE: &str = "/sparda";
    let url = config.values.url.as_deref();
    if let Some(origin) = url.and_then(|url| url.strip_suffix(config.values.endpoint())) {
        let url = format!("{origin}{SPARE}");
        config = config.with("url", &url)?;
    }
    config.with("path", SPARE)
}

/// Tells the command line where the app is, unless someone has.
fn with_url(
    port: Port,
    config: ConfigFile,
    warnings: &mut Vec<Diagnostic>,
) -> Result<ConfigFile, Failure> {
    if config.values.url.is_some() {
        return Ok(config);
    }
    let (Port::Written(number) | Port::Assumed(number)) = port;
    if let Port::Assumed(_) = port {
        let message =
            format!("cannot tell which port the app listens on, so `url` assumes {number}");
        let help = "if it is another, run `cargo sparda init --url PORT`";
        warnings.push(Diagnostic::warning(message).help(help));
    }
    let path = config.values.endpoint();
    config.with("url", &format!("http://127.0.0.1:{number}{path}"))
}

/// Makes a large app's surface compact, unless someone has chosen one.
pub(super) fn with_surface_for(plan: &Plan, config: ConfigFile) -> Result<ConfigFile, Failure> {
    if outgrows_flat(plan, &config) {
        return config.with("surface", "compact");
    }
    Ok(config)
}

fn outgrows_flat(plan: &Plan, config: &ConfigFile) -> bool {
    plan.tools.len() > MAX_FLAT_TOOLS && !config.has("surface")
}

/// What a person has chosen is never changed, so they are told where clients will not take it.
fn listing_warnings(plan: &Plan, config: &Config) -> Vec<Diagnostic> {
    let tools = plan.tools.iter().map(|tool| &tool.value);
    let mut listed: Vec<_> = tools
        .filter(|tool| config.enables(tool) && (config.surface == Surface::Flat || tool.pinned))
        .map(|tool| tool.name)
        .collect();
    listed.dedup();
    let mut warnings = Vec::new();
    if listed.len() > MAX_LISTED_TOOLS {
        let count = listed.len();
        let message =
            format!("{count} tools are listed, and some clients take only {MAX_LISTED_TOOLS}");
        let help = "use `\"surface\": \"compact\"`, and pin only a few tools";
        warnings.push(Diagnostic::warning(message).help(help));
    }
    listed.retain(|name| !plan.fits_clients(name));
    if !listed.is_empty() {
        let message = format!(
            "with `mcp__{}__` in front, these names are too long for some clients: {}",
            plan.app,
            listed.join(", ")
        );
        let help = "give each a shorter `name` in sparda.json";
        warnings.push(Diagnostic::warning(message).help(help));
    }
    warnings
}

impl Project {
    pub(super) fn previous(&self) -> Previous {
        Previous::read(&self.generated().unwrap_or_default())
    }

    fn generated(&self) -> Option<String> {
        files::read(&self.folder.join(GENERATED_FILE)).ok().flatten()
    }

    /// What is wrong with the package's files, whatever its routes are.
    fn problems(&self, plan: &Plan, config: &ConfigFile) -> Vec<Diagnostic> {
        let mut problems = Vec::new();
        if self.generated().is_some_and(|it| !it.trim().is_empty() && !it.contains(emit::MARK)) {
            let error =
                Diagnostic::error(format!("{GENERATED_FILE} exists, and SPARDA did not write it"));
            problems.push(error.help("move it out of the way"));
        }
        for (key, files) in [("docs", &config.values.docs), ("templates", &config.values.templates)]
        {
            for (name, path) in files.iter().filter(|(_, path)| !self.folder.join(path).is_file()) {
                let error = Diagnostic::error(format!("`{path}` is not a file"));
                problems.push(
                    error.at(config.location(&[key, name])).help("paths start at sparda.json"),
                );
            }
        }
        if !plan.is_mounted {
            let warning =
                Diagnostic::warning(format!("`{}` does not call `sparda::tools!()`", self.name));
            problems.push(warning.help("pass its result to `mount`, or the app serves no tools"));
        }
        if syntax::is_packaged(&self.folder) {
            let warning = Diagnostic::warning(
                "builds of a packaged crate do not check that its tools are fresh",
            );
            problems
                .push(warning.help(
                    "if this copy is yours, delete Cargo.toml.orig and .cargo-checksum.json",
                ));
        }
        problems
    }
}
