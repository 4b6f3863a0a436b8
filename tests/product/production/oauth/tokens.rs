//! Which tokens get in, and as whom.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jsonwebtoken::{Algorithm, EncodingKey, Header, encode, get_current_timestamp};
use serde_json::{Value, json};
use sparda_support::issuer::{private_key, public_key};

use super::{METADATA, RESOURCE, bearing, read, skip, start, start_with};

#[tokio::test]
async fn a_token_with_any_fault_is_refused_and_the_fault_is_named() {
    let (app, issuer) = start().await;
    let (now, claims) = (get_current_timestamp(), issuer.claims(json!({})));
    let part = |value: &Value| BASE64_URL_SAFE_NO_PAD.encode(value.to_string());
    let good = issuer.token(json!({}));
    let (signed, _) = good.rsplit_once('.').unwrap();
    let point = BASE64_URL_SAFE_NO_PAD.decode(public_key(1)["x"].as_str().unwrap()).unwrap();
    let by_secret = encode(&Header::default(), &claims, &EncodingKey::from_secret(&point).unwrap());
    let by = |key, header: Header| encode(&header, &claims, &private_key(key)).unwrap();
    let plain = Header::new(Algorithm::EdDSA);
    let own_key = serde_json::from_value(public_key(2)).ok();

    for (token, fault) in [
        (issuer.token(json!({ "exp": now - 60 })), "has expired"),
        (issuer.token(json!({ "exp": null })), "has no expiry"),
        (issuer.token(json!({ "nbf": now + 600 })), "not valid yet"),
        (issuer.token(json!({ "aud": "https://lab.example" })), "another audience"),
        (issuer.token(json!({ "aud": [format!("{RESOURCE}2")] })), "another audience"),
        (issuer.token(json!({ "aud": null })), "another audience"),
        (issuer.token(json!({ "iss": format!("{}/", issuer.url) })), "another issuer"),
        (issuer.token(json!({ "iss": null })), "another issuer"),
        (issuer.token(json!({ "sub": null })), "no subject"),
        (issuer.token(json!({ "cnf": { "jkt": "abc" } })), "bound to a key"),
        (issuer.token(json!({ "padding": "x".repeat(16 << 10) })), "longer than 16 KB"),
        (format!("{}.{}.", part(&json!({ "alg": "none" })), part(&claims)), "not a signed JWT"),
        (format!("{signed}."), "not signed by"),
        (
            good.replace(&part(&claims), &part(&issuer.claims(json!({ "sub": "eve" })))),
            "not signed",
        ),
        (by_secret.unwrap(), "shared secret"),
        (by(2, Header { kid: Some("1".into()), ..plain.clone() }), "not signed by"),
        (by(2, Header { jwk: own_key, ..plain.clone() }), "not signed by"),
        (by(1, Header { crit: Some(vec!["x".into()]), ..plain }), "extension"),
        ("opaque".to_owned(), "not a signed JWT"),
    ] {
        let refusal = read(&app, &token).await;
        let challenge = refusal.header("www-authenticate").unwrap_or_default();
        assert_eq!(refusal.status(), 401, "{fault}");
        assert!(challenge.starts_with(r#"Bearer error="invalid_token""#), "{challenge}");
        assert!(challenge.contains(fault) && challenge.ends_with(METADATA), "{fault}: {challenge}");
    }
    assert!(app.lab.take_journal().is_empty());
    assert_eq!(read(&app, &good).await.status(), 200);
}

#[tokio::test]
async fn the_audience_may_be_spelled_as_issuers_spell_it() {
    let (app, issuer) = start_with(|tools| tools.var("SPARDA_OAUTH_AUDIENCE", "api://lab")).await;
    for aud in [json!(["other", RESOURCE]), json!("HTTPS://Lab.Example/mcp/"), json!("api://lab")] {
        assert_eq!(read(&app, &issuer.token(json!({ "aud": aud }))).await.status(), 200, "{aud}");
    }
}

#[tokio::test]
async fn a_token_that_has_been_verified_still_expires() {
    let (app, issuer) = start().await;
    let token = issuer.token(json!({ "exp": get_current_timestamp() + 60 }));
    assert_eq!(read(&app, &token).await.status(), 200);
    skip(100).await;
    assert_eq!(read(&app, &token).await.status(), 401);
}

#[tokio::test]
async fn a_session_belongs_to_the_subject_and_the_app_sees_each_token() {
    let (app, issuer) = start().await;
    let session = bearing(&app.client, &issuer.token(json!({}))).session().await;

    let refreshed = issuer.token(json!({ "jti": "second" }));
    let seen = bearing(&session, &refreshed).call("whoami", json!({})).await;
    assert!(seen.to_string().contains(&refreshed), "{seen}");

    let other = bearing(&session, &issuer.token(json!({ "sub": "eve" })));
    assert_eq!(other.start_call("whoami", "{}").await.status(), 404);
}

#[tokio::test]
async fn each_subject_has_its_own_rate() {
    let (app, issuer) =
        start_with(|tools| tools.__configure(|c| c.limits.calls_per_second = 1)).await;
    let [ada, ada_again, eve] = [json!({}), json!({ "jti": "second" }), json!({ "sub": "eve" })]
        .map(|changes| bearing(&app.client, &issuer.token(changes)));
    ada.tools().await;
    tokio::time::pause();
    assert_eq!(ada.call("whoami", json!({})).await["status"], 200);
    assert_eq!(ada_again.call("whoami", json!({})).await["status"], 429);
    assert_eq!(eve.call("whoami", json!({})).await["status"], 200);
}

#[tokio::test]
async fn an_answer_is_recycled_only_for_the_token_that_fetched_it() {
    let (app, issuer) = start_with(|tools| tools.var("SPARDA_FLYWHEEL", "on")).await;
    let [wide, narrow] = [json!({ "scope": "notes" }), json!({})]
        .map(|changes| bearing(&app.client, &issuer.token(changes)));
    wide.tools().await;
    tokio::time::pause();
    for _ in 0..3 {
        wide.call("whoami", json!({})).await;
    }
    assert_eq!(wide.call("whoami", json!({})).await["servedByFlywheel"], true);
    assert_eq!(narrow.call("whoami", json!({})).await["servedByFlywheel"], Value::Null);
}

#[tokio::test]
async fn one_subject_cannot_take_every_session() {
    let (app, issuer) = start_with(|tools| tools.__configure(|c| c.limits.sessions = 3)).await;
    let mut statuses = Vec::new();
    for subject in ["a", "a", "a", "a", "b", "b"] {
        let bearer = format!("Bearer {}", issuer.token(json!({ "sub": subject })));
        let client = app.client.with_header("authorization", &bearer);
        statuses.push(client.initialize("2025-11-25").await.status());
    }
    assert_eq!(statuses, [200, 200, 200, 503, 200, 503]);
}
