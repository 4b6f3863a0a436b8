//! Typed headers.

use heck::ToKebabCase;
use sparda_core::secret;

use crate::{
    resolve::Ty,
    schema::{Reader, is_one_of},
};

/// The crates whose header types are named after their headers.
const LIBRARIES: &str = "headers axum axum_extra actix_web actix_http";

/// Headers that belong to the caller or to the transport, and that an agent must not set.
const RESERVED: &str = "authorization proxy-authorization cookie host origin forwarded x-real-ip \
    content-length content-type content-encoding transfer-encoding accept-encoding connection \
    upgrade te expect traceparent tracestate";

/// The name of the header that a type stands for, in lower case.
pub(super) fn name(reader: &mut Reader<'_>, ty: &Ty) -> Option<String> {
    match ty {
        Ty::External(path, _) if is_one_of(path.krate(), LIBRARIES) => {
            Some(path.name().replace("ETag", "Etag").to_kebab_case())
        }
        _ => {
            let ty = reader.open(ty).unwrap_or_else(|| ty.clone());
            let (def, scope) = reader.method(&ty, "Header", "name")?;
            Some(reader.constant_item(def, &scope)?.as_str()?.to_ascii_lowercase())
        }
    }
}

/// Whether an agent may give a header's value.
pub(super) fn is_argument(name: &str) -> bool {
    let is_reserved = ["x-forwarded-", "x-sparda-", "sec-"].iter().any(|it| name.starts_with(it));
    !(is_reserved || is_one_of(name, RESERVED) || secret::is_likely(name) || name.contains("auth"))
}
