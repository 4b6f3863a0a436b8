//! Stands for `tls` in a build without the feature `redis-tls`.

use std::io;

use tokio::net::TcpStream;

use crate::base::{settings::SetupError, tools::Tools};

pub(super) enum Tls {}

impl Tls {
    pub(super) fn new(_: &str, _: &Tools) -> Result<Self, SetupError> {
        let problem = "SPARDA_REDIS_URL asks for TLS, but the app was built without SPARDA's cargo \
                       feature `redis-tls`";
        Err(SetupError(problem.to_owned()))
    }

    pub(super) async fn connect(&self, _: &str, _: u16) -> io::Result<TcpStream> {
        match *self {}
    }
}
