//! A model behind an OpenAI-compatible chat completions endpoint.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use http::header::CONTENT_TYPE;
use http_body_util::{BodyExt, Limited};
use reqwest::{Client, Url};
use serde_json::{Value, json};

use super::{Model, Prompt};
use crate::{Tools, http_client};

const LARGEST_REPLY: usize = 1 << 20;

struct Endpoint {
    client: Client,
    url: Url,
    model: Option<String>,
    key: Option<String>,
}

/// `url` is the API's base, such as `http://127.0.0.1:8080/v1`, or the whole address.
pub(super) fn connect(tools: &Tools, url: &str) -> Result<Arc<dyn Model>, String> {
    const PATH: &str = "/chat/completions";
    let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url = url.ok_or("it is not an http or https URL")?;
    url.set_path(&[url.path().trim_end_matches('/').trim_end_matches(PATH), PATH].concat());
    let client = http_client::builder(&url).timeout(Prompt::PATIENCE).build().map_err(describe)?;
    let (model, key) = (tools.variable("SPARDA_LLM_MODEL"), tools.variable("SPARDA_LLM_KEY"));
    Ok(Arc::new(Endpoint { client, url, model, key }))
}

impl Model for Endpoint {
    fn ask(&self, prompt: Prompt) -> BoxFuture<'_, Result<String, String>> {
        let messages = json!([
            { "role": "system", "content": Prompt::INSTRUCTIONS },
            { "role": "user", "content": prompt.question },
        ]);
        let mut body = json!({ "messages": messages, "max_completion_tokens": Prompt::MAX_TOKENS });
        if let Some(model) = &self.model {
            body["model"] = json!(model);
        }
        let mut request =
            self.client.post(self.url.clone()).header(CONTENT_TYPE, "application/json");
        if let Some(key) = &self.key {
            request = request.bearer_auth(key);
        }
        Box::pin(async move {
            let response = request.body(body.to_string()).send().await.map_err(describe)?;
            if !response.status().is_success() {
                return Err(format!("it answered {}", response.status()));
            }
            let body = Limited::new(reqwest::Body::from(response), LARGEST_REPLY).collect().await;
            let body = body.map_err(|_| "its reply broke off, or is larger than 1 MB")?.to_bytes();
            let reply: Value = serde_json::from_slice(&body).unwrap_or_default();
            let text = reply["choices"][0]["message"]["content"].as_str();
            Ok(text.ok_or("its reply is not a chat completion")?.to_owned())
        })
    }
}

/// Without the URL, which may hold a key.
fn describe(error: reqwest::Error) -> String {
    match error {
        _ if error.is_connect() => "it cannot be reached".to_owned(),
        _ if error.is_timeout() => "it did not answer in time".to_owned(),
        error => error.without_url().to_string(),
    }
}
