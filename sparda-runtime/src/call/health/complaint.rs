//! What went wrong with a request, in the app's words or SPARDA's: on one line, and without secrets.

use super::Sent;
use crate::{
    base::{
        json::{Json, MAX_DEPTH, raw},
        text::{self, mask},
    },
    exchange::backend::Content,
};

const WORTH_READING: usize = 16 << 10;

pub(crate) fn of(sent: Sent<'_>) -> String {
    let words = match sent.map(|reply| &reply.content) {
        Err(failure) => failure.to_string(),
        Ok(Content::Json(data)) if data.len() <= WORTH_READING => words_in(data),
        Ok(Content::Empty) => "The app gave no reason.".to_owned(),
        Ok(content) => format!("The app's reply has {} bytes.", content.len()),
    };
    text::for_log(&words, 200)
}

fn words_in(data: &str) -> String {
    let fields = ["message", "detail", "error"].map(|name| raw::field(data, name));
    if let Some(said) = fields.into_iter().flatten().chain([data]).find_map(raw::string) {
        return said.into_owned();
    }
    match Json::from_valid(data, MAX_DEPTH) {
        Ok(value) => mask::masked(value, &[]).to_string(),
        Err(_) => "The app's reply cannot be read.".to_owned(),
    }
}
