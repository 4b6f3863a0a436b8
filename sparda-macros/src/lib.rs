//! `#[sparda::tool]` and `sparda::tools!()`. Use them through the `sparda` crate.
