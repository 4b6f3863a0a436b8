//! The two main reads on actix-web and on Rocket, behind the same tools.

use std::net::SocketAddr;

use actix_web::{App, HttpServer, web};
use anyhow::Result;
use rocket::serde::json::Json;
use sparda::Tools;

use super::app::{Order, PAGE, order};

pub(super) fn actix(address: SocketAddr, tools: Tools) -> Result<()> {
    let sparda = sparda::actix::Sparda::new(tools);
    let app = move || {
        let get_order = async |id: web::Path<u64>| web::Json(order(*id));
        let app = App::new()
            .route("/orders/{id}", web::get().to(get_order))
            .route("/pages/{id}", web::get().to(async || web::Json(&*PAGE)));
        sparda.mount(app)
    };
    let server = async { HttpServer::new(app).workers(1).bind(address)?.run().await };
    Ok(actix_web::rt::System::new().block_on(server)?)
}

pub(super) async fn rocket(address: SocketAddr, tools: Tools) -> Result<()> {
    let (address, port, log_level) = (address.ip(), address.port(), rocket::config::LogLevel::Off);
    let config = rocket::Config { address, port, log_level, ..rocket::Config::default() };
    let app = rocket::custom(config).mount("/", rocket::routes![get_order, get_page]);
    app.attach(sparda::rocket::fairing(tools)).launch().await?;
    Ok(())
}

#[rocket::get("/orders/<id>")]
fn get_order(id: u64) -> Json<Order> {
    Json(order(id))
}

#[rocket::get("/pages/<id>")]
fn get_page(id: u64) -> Option<Json<&'static [Order]>> {
    (id > 0).then_some(Json(&PAGE))
}
