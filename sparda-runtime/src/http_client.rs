//! The one configuration of every HTTP client that SPARDA makes.

pub use reqwest;

/// A client that sends each request once, to the address given and no other: a redirect or a retry
/// could repeat a write, or carry credentials elsewhere. A proxy from the environment is used for
/// every `url` but a loopback one.
pub fn builder(url: &reqwest::Url) -> reqwest::ClientBuilder {
    let builder = reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .connect_timeout(std::time::Duration::from_secs(10));
    if url.host_str().is_some_and(crate::caller::is_loopback) {
        builder.no_proxy()
    } else {
        builder
    }
}
