//! Diagnoses a repeated failure once, and recognises it from then on.

#[cfg(feature = "llm")]
mod chat;
mod prompt;
mod rules;

use std::{collections::HashMap, convert::Infallible, sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use parking_lot::{Mutex, RwLock};
use quick_cache::sync::Cache;
use serde::{Deserialize, Serialize};
use sparda_core::order;
use tokio::time::Instant;

pub(crate) use self::prompt::Prompt;
use super::vocabulary::Vocabulary;
use crate::{
    base::{
        caller::CallerId,
        clock,
        events::{Author, Diagnosis, Event, Events, Source, Viewer},
        listeners::Listeners,
        store::Store,
        task, text,
        tools::Tools,
    },
    call::{Diagnoser, catalog::Tool},
};

const ANTIBODIES: usize = 1024;
/// The most questions in an hour: to the configured model, and to all clients' models together.
const QUESTIONS: usize = 20;
const HOUR: Duration = Duration::from_secs(60 * 60);
/// A question that brought no answer is not asked again sooner than this.
const RETRY: Duration = Duration::from_secs(10 * 60);
const LONGEST_ADVICE: usize = 400;

/// A language model: the configured endpoint, or a client's.
pub(crate) trait Model: Send + Sync {
    /// Gives up after [`Prompt::PATIENCE`].
    fn ask(&self, prompt: Prompt) -> BoxFuture<'_, Result<String, String>>;
}

pub(crate) struct Antibodies {
    /// By signature. Nothing in them comes from any caller's data.
    shared: Cache<String, Antibody>,
    /// Those that a caller's own model made, apart so that they cannot crowd out the others.
    private: Cache<Case, Antibody>,
    seen_once: Cache<String, ()>,
    asked_at: Cache<Case, Arc<Mutex<Option<Instant>>>>,
    endpoint: Option<Arc<dyn Model>>,
    clients: RwLock<HashMap<CallerId, Vec<Arc<dyn Model>>>>,
    /// When the endpoint, and clients, were asked within the last hour.
    questions: [Mutex<Vec<Instant>>; 2],
    warning: Mutex<Option<String>>,
    /// Told of each antibody that this process makes.
    pub(crate) on_learned: Listeners<Antibody>,
    store: Arc<dyn Store>,
    events: Arc<Events>,
}

/// A signature, and the caller whose own model is concerned, if any.
type Case = (String, Option<String>);

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Antibody {
    /// `source|tool|status`.
    pub(crate) signature: String,
    pub(crate) diagnosis: Diagnosis,
    /// Milliseconds since the Unix epoch.
    pub(crate) ts: u64,
    /// The only caller who may see it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) caller: Option<String>,
}

impl Antibodies {
    pub(crate) fn new(
        tools: &Tools,
        store: Arc<dyn Store>,
        events: Arc<Events>,
        saved: Vec<Antibody>,
    ) -> Self {
        let (endpoint, warning) = match tools
            .variable("SPARDA_LLM_URL")
            .map(|url| connect(tools, &url))
        {
            Some(Ok(endpoint)) => (Some(endpoint), None),
            Some(Err(problem)) => (None, Some(format!("SPARDA_LLM_URL is not used: {problem}."))),
            None => (None, None),
        };
        warning.iter().for_each(|warning| tracing::warn!("{warning}"));
        let antibodies = Self {
            shared: Cache::new(ANTIBODIES),
            private: Cache::new(ANTIBODIES),
            seen_once: Cache::new(4 * ANTIBODIES),
            asked_at: Cache::new(ANTIBODIES),
            endpoint,
            clients: RwLock::default(),
            questions: Default::default(),
            warning: Mutex::new(warning),
            on_learned: Listeners::default(),
            store,
            events,
        };
        saved.into_iter().for_each(|antibody| antibodies.keep(antibody));
        antibodies
    }

    /// The latest first. A caller's own takes the place of the shared one.
    pub(crate) fn seen_by(&self, viewer: Viewer) -> Vec<Antibody> {
        let mut all = self.all();
        if let Some(caller) = viewer.caller().map(|caller| caller.to_string()) {
            all.retain(|antibody| antibody.caller.as_ref().is_none_or(|owner| *owner == caller));
            all.dedup_by(|a, b| a.signature == b.signature);
        }
        order::sort_by_key(&mut all, |antibody| std::cmp::Reverse(antibody.ts));
        all
    }

    /// By signature, and within one, the shared antibody last.
    pub(crate) fn all(&self) -> Vec<Antibody> {
        let private = self.private.iter().map(|(_, antibody)| antibody);
        let mut all: Vec<_> = private.chain(self.shared.iter().map(|(_, shared)| shared)).collect();
        order::sort_by(&mut all, |a, b| a.signature.cmp(&b.signature));
        all
    }

    /// Lets `caller`'s failures be put to `model`, until `until` ends or is dropped.
    pub(crate) async fn borrow(&self, caller: CallerId, model: Arc<dyn Model>, until: impl Future) {
        struct Loan<'a>(&'a Antibodies, CallerId, Arc<dyn Model>);
        impl Drop for Loan<'_> {
            fn drop(&mut self) {
                let mut clients = self.0.clients.write();
                let models = clients.entry(self.1).or_default();
                models.retain(|model| !Arc::ptr_eq(model, &self.2));
                if models.is_empty() {
                    clients.remove(&self.1);
                }
            }
        }
        self.clients.write().entry(caller).or_default().push(model.clone());
        let _loan = Loan(self, caller, model);
        until.await;
    }

    pub(crate) fn warning(&self) -> Option<String> {
        self.warning.lock().clone()
    }

    /// Takes another replica's antibody, unless that would put rules in a model's place.
    #[cfg(feature = "redis")]
    pub(crate) fn adopt(&self, antibody: Antibody) {
        if !antibody.is_by_rules() || !self.shared.contains_key(&antibody.signature) {
            self.keep(antibody);
        }
    }

    fn keep(&self, antibody: Antibody) {
        let signature = antibody.signature.clone();
        match &antibody.caller {
            Some(caller) => self.private.insert((signature, Some(caller.clone())), antibody),
            None => self.shared.insert(signature, antibody),
        }
    }

    /// The model to put a failure to now. It is `None` for all but the first to ask.
    fn consult(&self, signature: &str, caller: CallerId) -> Option<(Arc<dyn Model>, Case)> {
        let (model, owner) = match &self.endpoint {
            Some(endpoint) => (endpoint.clone(), None),
            None => (self.clients.read().get(&caller)?.last()?.clone(), Some(caller.to_string())),
        };
        let (case, now) = ((signature.to_owned(), owner), Instant::now());
        let Ok(asked_at) =
            self.asked_at.get_or_insert_with(&case, || Ok::<_, Infallible>(Arc::default()));
        let mut asked_at = asked_at.lock();
        if asked_at.is_some_and(|at| now - at < RETRY) {
            return None;
        }
        *asked_at = Some(now);
        let mut questions = self.questions[usize::from(case.1.is_some())].lock();
        questions.retain(|at| now - *at < HOUR);
        (questions.len() < QUESTIONS).then(|| {
            questions.push(now);
            (model, case)
        })
    }
}

impl Diagnoser for Antibodies {
    fn find(&self, tool: &str, status: u16, caller: CallerId) -> Option<Diagnosis> {
        let case = (signature(tool, status), Some(caller.to_string()));
        Some(self.private.get(&case).or_else(|| self.shared.get(&case.0))?.diagnosis)
    }

    /// At a failure's first repeat the rules diagnose it. A model's diagnosis takes their place when
    /// it comes.
    fn meet(
        self: Arc<Self>,
        tool: &Tool,
        status: u16,
        message: &str,
        caller: CallerId,
    ) -> Option<Diagnosis> {
        let signature = signature(&tool.name, status);
        let known = self.find(&tool.name, status, caller);
        if known.as_ref().is_some_and(|diagnosis| diagnosis.by != Author::Rules) {
            return None;
        }
        if known.is_none() && self.seen_once.get(&signature).is_none() {
            self.seen_once.insert(signature, ());
            return None;
        }
        let event = Event::new(Source::Immune, caller, &tool.name, status, "Diagnosed.");
        let mut first = None;
        if known.is_none() {
            let advice = rules::advice(tool.effect, status);
            let diagnosis = Diagnosis { advice, by: Author::Rules, untrusted: false };
            let antibody = Antibody::new((signature.clone(), None), diagnosis.clone());
            // Never in place of a model's diagnosis that arrived in the meantime.
            let Ok(_) = self
                .shared
                .get_or_insert_with(&signature, || Ok::<_, Infallible>(antibody.clone()));
            self.on_learned.tell(&antibody);
            first = Some(diagnosis);
        }
        match self.consult(&signature, caller) {
            Some((model, case)) => {
                let prompt = match case.1 {
                    Some(_) => Prompt::new(tool, status, message),
                    None => Prompt::new(tool, status, &Vocabulary::of([tool]).mask(message)),
                };
                task::spawn(self.clone().diagnose(model, prompt, case, event));
            }
            None if first.is_some() => self.events.record(event.with(first.clone())),
            None => {}
        }
        first
    }
}

impl Antibodies {
    async fn diagnose(
        self: Arc<Self>,
        model: Arc<dyn Model>,
        prompt: Prompt,
        case: Case,
        event: Event,
    ) {
        let claim = format!("diagnosis:{}:{}", case.0, case.1.as_deref().unwrap_or_default());
        if !self.store.is_first(&claim, RETRY).await {
            return;
        }
        let by = if case.1.is_some() { Author::Sampling } else { Author::Model };
        let advice = model.ask(prompt).await.and_then(|text| {
            // Some models put their reasoning before the answer.
            let text = text.rsplit("</think>").next().unwrap_or_default().trim();
            if text.is_empty() {
                Err("an empty answer".to_owned())
            } else {
                Ok(text::for_log(text, LONGEST_ADVICE))
            }
        });
        let problem = advice.as_ref().err().map(|problem| text::for_log(problem, 200));
        if let Some(problem) = &problem {
            tracing::warn!(signature = case.0, "no diagnosis from the model: {problem}");
        }
        if by == Author::Model {
            let warn =
                |problem| format!("The model at SPARDA_LLM_URL gave no diagnosis: {problem}.");
            *self.warning.lock() = problem.map(warn);
        }
        let diagnosis = match advice {
            Ok(advice) => {
                let diagnosis = Diagnosis { advice, by, untrusted: true };
                let antibody = Antibody::new(case, diagnosis.clone());
                self.keep(antibody.clone());
                self.on_learned.tell(&antibody);
                Some(diagnosis)
            }
            Err(_) => self.shared.get(&case.0).map(|by_rules| by_rules.diagnosis),
        };
        self.events.record(event.with(diagnosis));
    }
}

impl Antibody {
    fn new((signature, caller): Case, diagnosis: Diagnosis) -> Self {
        Self { signature, diagnosis, ts: clock::unix_ms(), caller }
    }

    #[cfg(feature = "redis")]
    pub(crate) fn is_by_rules(&self) -> bool {
        self.diagnosis.by == Author::Rules
    }

    pub(crate) fn tool(&self) -> &str {
        self.signature.split('|').nth(1).unwrap_or_default()
    }
}

fn signature(tool: &str, status: u16) -> String {
    format!("invoke|{tool}|{status}")
}

#[cfg(feature = "llm")]
use self::chat::connect;

#[cfg(not(feature = "llm"))]
fn connect(_: &Tools, _url: &str) -> Result<Arc<dyn Model>, String> {
    Err("the app was built without SPARDA's cargo feature `llm`".to_owned())
}
