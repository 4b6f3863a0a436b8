//! Stands for `tls` in a build without the feature `rocket-tls`.

use std::io;

use tokio::net::TcpStream;

pub(super) enum Tls {}

impl Tls {
    pub(super) fn new(_: &rocket::Config) -> Result<Self, String> {
        Err("that needs SPARDA's cargo feature `rocket-tls`".to_owned())
    }

    pub(super) async fn secure(&self, _: TcpStream) -> io::Result<TcpStream> {
        match *self {}
    }
}
