//! Calls are faithful and safe.

mod access;
mod arguments;
mod budget;
mod faithful;
mod framing;
mod limits;
mod listing;
mod mounting;
mod replies;
