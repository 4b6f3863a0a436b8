//! Finding the issuer's keys, and following them as they change.

use futures_util::future::join_all;
use jsonwebtoken::crypto::{CryptoProvider, rust_crypto};
use serde_json::json;
use sparda_support::{eventually, issuer::public_key};

use super::{read, skip, start, start_with};

#[tokio::test]
async fn keys_are_found_through_any_kind_of_metadata_or_a_setting() {
    for path in
        ["/.well-known/openid-configuration/tenant", "/tenant/.well-known/openid-configuration"]
    {
        let (app, issuer) = start().await;
        issuer.conduct().metadata_path = path;
        assert_eq!(read(&app, &issuer.token(json!({}))).await.status(), 200, "{path}");
    }

    let (app, issuer) = start_with(|tools| {
        tools.__configure(|config| {
            let oauth = config.oauth.as_mut().unwrap();
            oauth.jwks_url = Some(oauth.issuer.replace("/tenant", "/keys"));
        })
    })
    .await;
    assert_eq!(read(&app, &issuer.token(json!({}))).await.status(), 200);
    assert_eq!(issuer.conduct().requests, ["/keys"]);
}

#[tokio::test]
async fn metadata_or_keys_that_cannot_be_used_are_explained() {
    for (field, value, words) in [
        ("issuer", "https://other.example".to_owned(), "is for the issuer"),
        ("jwks_uri", "keys.json".to_owned(), "not an https URL"),
        ("padding", "x".repeat(1 << 20), "length limit"),
    ] {
        let (app, issuer) = start().await;
        issuer.conduct().metadata[field] = json!(value);
        let response = read(&app, &issuer.token(json!({}))).await;
        assert_eq!((response.status(), issuer.key_fetches()), (503, 0));
        assert!(response.text().await.contains(words), "{field}");
    }
}

#[tokio::test]
async fn only_signing_keys_count_and_strange_ones_spoil_nothing() {
    let (app, issuer) = start().await;
    let (mut encrypts, mut other_algorithm) = (public_key(2), public_key(3));
    (encrypts["use"], other_algorithm["alg"]) = (json!("enc"), json!("RS256"));
    let strange = [json!({ "kty": "future" }), json!({ "kty": "RSA", "n": "!", "e": 3 }), json!(7)];
    issuer.conduct().keys.splice(..0, strange.into_iter().chain([encrypts, other_algorithm]));
    for (key, status) in [(1, 200), (2, 401), (3, 401)] {
        assert_eq!(read(&app, &issuer.token_by(key, json!({}))).await.status(), status, "{key}");
    }
}

#[tokio::test]
async fn a_new_key_is_fetched_on_sight_and_a_withdrawn_one_stops_working() {
    let (app, issuer) = start().await;
    let [old, new] = [1, 2].map(|key| issuer.token_by(key, json!({})));
    assert_eq!(read(&app, &old).await.status(), 200);

    // Within the pause between fetches, which the new token then waits out.
    skip(4).await;
    issuer.conduct().keys.push(public_key(2));
    assert_eq!(read(&app, &new).await.status(), 200);
    assert_eq!(read(&app, &old).await.status(), 200);
    assert_eq!(issuer.key_fetches(), 2);

    issuer.conduct().keys.remove(0);
    skip(5 * 60).await;
    assert_eq!(read(&app, &old).await.status(), 401);
    assert_eq!(read(&app, &new).await.status(), 200);
}

#[tokio::test]
async fn many_unknown_keys_cause_one_fetch() {
    let (app, issuer) = start().await;
    let tokens: Vec<_> = (2..30).map(|key| issuer.token_by(key, json!({}))).collect();
    let responses = join_all(tokens.iter().map(|token| read(&app, token))).await;
    assert!(responses.iter().all(|response| response.status() == 401));
    assert_eq!(issuer.key_fetches(), 1);
}

#[tokio::test]
async fn an_outage_of_the_issuer_is_ridden_out_for_an_hour() {
    let (app, issuer) = start().await;
    let token = issuer.token(json!({}));
    assert_eq!(read(&app, &token).await.status(), 200);

    issuer.conduct().is_down = true;
    skip(50 * 60).await;
    assert_eq!(read(&app, &token).await.status(), 200);
    assert_eq!(read(&app, &issuer.token(json!({ "sub": "eve" }))).await.status(), 200);
    assert_eq!(read(&app, &issuer.token_by(2, json!({}))).await.status(), 503, "it may be new");

    skip(10 * 60).await;
    let response = read(&app, &token).await;
    assert_eq!((response.status(), response.header("www-authenticate")), (503, None));
    assert!(response.text().await.contains("502 Bad Gateway"));

    issuer.conduct().is_down = false;
    skip(10).await;
    eventually("service resumes", async || read(&app, &token).await.status() == 200).await;
}

#[tokio::test]
async fn the_apps_crypto_provider_is_left_alone() {
    let (app, issuer) = start().await;
    assert_eq!(read(&app, &issuer.token(json!({}))).await.status(), 200);
    let provider = CryptoProvider::try_get_default().unwrap();
    assert!(std::ptr::eq(provider, &rust_crypto::DEFAULT_PROVIDER));
}
