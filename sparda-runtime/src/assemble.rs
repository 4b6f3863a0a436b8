//! The one place that names every part, and hands each what it needs.

use std::{
    io::{self, Write},
    sync::Arc,
};

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use sparda_core::config::Config;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

#[cfg(feature = "redis")]
use crate::cluster::Cluster;
#[cfg(feature = "upstreams")]
use crate::upstream::Upstreams;
use crate::{
    base::{
        events::{Events, Feed},
        room::Room,
        settings::{Settings, SetupError},
        store::{LocalStore, Store},
        tools::Tools,
    },
    call::{
        Pipeline, Stages, activity::Activity, catalog::Catalog, dispatch::Dispatcher,
        flywheel::Flywheel, health::Health,
    },
    discovery,
    exchange::{
        backend::route::{App, Site},
        held::Held,
        shape::Shaper,
    },
    learn::Learning,
    mcp::{
        Endpoint, Served,
        access::Access,
        operator::Operator,
        origin::Origins,
        protocol::Protocol,
        server::Server,
        sessions::{Roaming, Sessions},
    },
    overview::{self, Overview, Reporter},
    script::Scripts,
    writes::{self, Writes},
};

/// The endpoint that serves `tools` by calling `app`. If it cannot work, it says so with a 503.
pub(crate) fn endpoint(tools: &Tools, app: Box<dyn App>) -> Arc<Endpoint> {
    let path = tools.config.as_ref().unwrap_or(&Config::default()).endpoint().to_owned();
    let served = assemble(tools, app);
    if let Err(cause) = &served {
        raise_alarm(&format!("SPARDA cannot serve {path}: {cause}"));
    }
    Arc::new(Endpoint::new(path, served))
}

/// What the optional parts replace or add.
struct Extras {
    store: Arc<dyn Store>,
    feed: Arc<dyn Feed>,
    roaming: Option<Arc<dyn Roaming>>,
    reporters: Vec<Reporter>,
    /// Begins the background work. There may be no async runtime yet when the tools are mounted.
    starting: Vec<BoxFuture<'static, ()>>,
}

fn assemble(tools: &Tools, app: Box<dyn App>) -> Result<Served, SetupError> {
    let settings = Arc::new(Settings::load(tools)?);
    let limits = settings.config.limits;
    let room = Room::new(limits);
    let tasks = TaskTracker::new();
    let shutdown = CancellationToken::new();
    let events = Arc::new(Events::default());
    let site = Arc::new(Site::new(app, tools.manifest, settings.base_path.clone()));
    let activity = Arc::new(Activity::new(&site));

    #[cfg_attr(not(feature = "redis"), expect(unused_mut))]
    let mut extras = Extras {
        store: Arc::new(LocalStore::new(room.clone())),
        feed: events.clone(),
        roaming: None,
        reporters: Vec::new(),
        starting: Vec::new(),
    };
    #[cfg(feature = "redis")]
    let cluster = Cluster::open(tools, &settings, &activity)?;
    #[cfg(feature = "redis")]
    if let Some(cluster) = &cluster {
        extras.store = cluster.store();
        extras.feed = cluster.clone();
        extras.roaming = Some(cluster.clone());
        extras.reporters.push(cluster.reporter());
    }
    #[cfg_attr(not(any(feature = "redis", feature = "upstreams")), expect(unused_mut))]
    let Extras { store, feed, roaming, mut reporters, mut starting } = extras;

    let shaper = Shaper::new(&settings.config, room.offload.clone());
    let learning = Learning::open(
        tools,
        &settings,
        store.clone(),
        events.clone(),
        shaper.clone(),
        tasks.clone(),
    );
    let antibodies = learning.antibodies.clone();
    let health =
        Health::new(settings.quarantine, store.clone(), events.clone(), antibodies.clone());
    let health = Arc::new(health);
    let flywheel = Arc::new(Flywheel::new(&settings, activity.clone(), site.in_process()));
    let dispatcher = Arc::new(Dispatcher::new(health.clone(), flywheel.clone(), room.clone()));
    let writes = Arc::new(Writes {
        settings: settings.clone(),
        store: store.clone(),
        room: room.clone(),
        dispatcher: dispatcher.clone(),
        activity: activity.clone(),
        shaper: shaper.clone(),
        audit: writes::Audit::new(&settings, events.clone()),
        unfinished: writes::Unfinished::new(tasks),
        watched: Mutex::default(),
    });
    reporters.push(report_audit_problem(writes.clone()));

    #[cfg(feature = "upstreams")]
    let upstreams = Arc::new(Upstreams::new(tools, settings.clone(), room.clone()));
    #[cfg(feature = "upstreams")]
    reporters.push(report_upstreams(upstreams.clone()));

    let scripts = Scripts::find(tools, &room, &health)?;
    let overview = Arc::new(Overview {
        settings: settings.clone(),
        health: health.clone(),
        flywheel: flywheel.clone(),
        events: events.clone(),
        learning: learning.clone(),
        offers_scripts: scripts.is_some(),
        reporters,
    });
    let mut builtins = vec![writes.confirm_tool()];
    builtins.extend(discovery::tools(tools, &settings, site.framework(), scripts)?);
    builtins.extend(overview::tools(&overview));
    let catalog = Arc::new(Catalog::new(&tools.manifest, &site, builtins, &settings));
    learning.circuits.restore(&catalog);
    if let Some(problem) = writes.problem(&catalog) {
        raise_alarm(&format!("SPARDA will refuse every write. {problem}"));
    }

    let sessions =
        Arc::new(Sessions::new(limits.sessions, events.clone(), shutdown.clone(), roaming));
    #[cfg(feature = "redis")]
    if let Some(cluster) = cluster {
        starting.push(cluster.join(&catalog, &sessions, &events, &health, &flywheel, &learning));
    }
    #[cfg(feature = "upstreams")]
    starting.push(Box::pin(upstreams.start(Arc::downgrade(&catalog))));

    let held = Arc::new(Held::new(&room, &store));
    let pipeline = Pipeline::new(Stages {
        catalog: catalog.clone(),
        store,
        room: room.clone(),
        held: held.clone(),
        flywheel,
        dispatcher,
        shaper,
        gate: writes.clone(),
        observer: settings.record_sequences.then(|| learning.circuits.clone() as _),
        on_span: tools.on_span.clone(),
    });
    let server = Server {
        settings: settings.clone(),
        pipeline,
        sessions,
        room: room.clone(),
        held,
        events,
        antibodies,
        shutdown,
    };
    Ok(Served {
        origins: Origins::new(&settings.config),
        access: Access::new(tools, &settings, site.in_process())?,
        protocol: Protocol::new(server),
        operator: Operator { app: settings.app, catalog, overview, feed, writes, room },
        site,
        activity,
        starting: Served::once(starting),
    })
}

fn report_audit_problem(writes: Arc<Writes>) -> Reporter {
    Box::new(move |catalog, totals| totals.warnings.extend(writes.problem(catalog)))
}

#[cfg(feature = "upstreams")]
fn report_upstreams(upstreams: Arc<Upstreams>) -> Reporter {
    Box::new(move |_, totals| {
        totals.sections.insert("upstreams".to_owned(), serde_json::json!(upstreams.conditions()));
    })
}

/// Reports a fault in the setup. Many apps have no subscriber, and they must not miss it.
fn raise_alarm(message: &str) {
    tracing::error!("{message}");
    if !tracing::event_enabled!(tracing::Level::ERROR) {
        let _ = writeln!(io::stderr(), "{message}");
    }
}
