//! A link shortener on actix-web. Anyone may follow a link; the API that manages them wants
//! `Authorization: Bearer demo`, of agents as of anyone else.

use std::{collections::BTreeMap, env, io};

use actix_web::{
    App, HttpResponse, HttpServer, Result,
    body::MessageBody,
    delete,
    dev::{ServiceRequest, ServiceResponse},
    error::{ErrorBadRequest, ErrorNotFound, ErrorUnauthorized},
    get,
    middleware::{self, Next},
    put,
    rt::signal,
    web::{self, Data, Json, Path, Query, Redirect},
};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

type Links = Mutex<BTreeMap<String, Link>>;

#[actix_web::main]
async fn main() -> io::Result<()> {
    let home = Link { slug: "rust".into(), url: "https://www.rust-lang.org".into() };
    let links = Data::new(Links::new([(home.slug.clone(), home)].into()));

    let sparda = sparda::actix::Sparda::new(sparda::tools!());
    let handle = sparda.handle();
    let server = HttpServer::new(move || {
        let api = web::scope("/api")
            .wrap(middleware::from_fn(require_token))
            .service((list, fetch, save, remove));
        sparda.mount(App::new().app_data(links.clone()).service(api).service(follow))
    })
    .bind(env::var("LINKS_ADDRESS").as_deref().unwrap_or("127.0.0.1:8080"))?
    .shutdown_signal(async move {
        handle.close_after(signal::ctrl_c()).await;
        handle.writes_finished().await;
    });
    println!("Serving on http://{}", server.addrs()[0]);
    server.run().await
}

async fn require_token(
    request: ServiceRequest,
    next: Next<impl MessageBody>,
) -> Result<ServiceResponse<impl MessageBody>> {
    match request.headers().get("authorization") {
        Some(value) if value == "Bearer demo" => next.call(request).await,
        _ => Err(ErrorUnauthorized("send a bearer token")),
    }
}

#[derive(Clone, Serialize)]
struct Link {
    slug: String,
    url: String,
}

#[derive(Deserialize)]
struct Filter {
    /// Only links whose URL contains this.
    to: Option<String>,
}

#[derive(Deserialize)]
struct Target {
    /// An `https` URL.
    url: String,
}

/// List the short links.
#[sparda::tool]
#[get("/links")]
async fn list(links: Data<Links>, filter: Query<Filter>) -> Json<Vec<Link>> {
    let wanted = filter.to.as_deref().unwrap_or_default();
    Json(links.lock().values().filter(|link| link.url.contains(wanted)).cloned().collect())
}

/// Show where a short link leads.
#[sparda::tool]
#[get("/links/{slug}")]
async fn fetch(links: Data<Links>, slug: Path<String>) -> Result<Json<Link>> {
    links.lock().get(&*slug).cloned().map(Json).ok_or_else(no_such_link)
}

/// Create a short link, or point it somewhere else.
#[sparda::tool]
#[put("/links/{slug}")]
async fn save(links: Data<Links>, slug: Path<String>, target: Json<Target>) -> Result<Json<Link>> {
    if !target.url.starts_with("https://") {
        return Err(ErrorBadRequest("the URL must start with https://"));
    }
    let link = Link { slug: slug.into_inner(), url: target.0.url };
    links.lock().insert(link.slug.clone(), link.clone());
    Ok(Json(link))
}

/// Delete a short link. Whoever has it will get a 404.
#[sparda::tool]
#[delete("/links/{slug}")]
async fn remove(links: Data<Links>, slug: Path<String>) -> Result<HttpResponse> {
    links.lock().remove(&*slug).ok_or_else(no_such_link)?;
    Ok(HttpResponse::NoContent().finish())
}

#[get("/{slug}")]
async fn follow(links: Data<Links>, slug: Path<String>) -> Result<Redirect> {
    links.lock().get(&*slug).map(|link| Redirect::to(link.url.clone())).ok_or_else(no_such_link)
}

fn no_such_link() -> actix_web::Error {
    ErrorNotFound("no such link")
}
