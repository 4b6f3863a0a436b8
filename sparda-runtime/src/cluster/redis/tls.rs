//! TLS to Redis.
//!
//! The `redis` crate's own takes the process's default provider, and panics if there is none. That
//! default is the app's to choose.

use std::{io, sync::Arc};

use rustls_platform_verifier::Verifier;
use tokio::net::TcpStream;
use tokio_rustls::{
    TlsConnector,
    client::TlsStream,
    rustls::{
        self, ClientConfig,
        crypto::{CryptoProvider, aws_lc_rs},
        pki_types::{CertificateDer, ServerName, pem::PemObject},
    },
};

use crate::base::{settings::SetupError, tools::Tools};

pub(super) struct Tls {
    connector: TlsConnector,
    /// The first host in the URL.
    service: String,
}

impl Tls {
    /// Trusts the system's authorities, and those in the file `SPARDA_REDIS_CA`.
    pub(super) fn new(service: &str, tools: &Tools) -> Result<Self, SetupError> {
        let further = tools.variable("SPARDA_REDIS_CA").map(|path| authorities(&path));
        let config = config(further.transpose()?.unwrap_or_default())
            .map_err(|error| SetupError(format!("TLS to Redis cannot be set up: {error}")))?;
        Ok(Self { connector: Arc::new(config).into(), service: service.to_owned() })
    }

    /// Clusters and Sentinels often point to a bare address, whose certificate has only the name of
    /// the whole service. So either name will do.
    pub(super) async fn connect(&self, host: &str, port: u16) -> io::Result<TlsStream<TcpStream>> {
        match self.connect_as(host, host, port).await {
            Err(error) if error.kind() == io::ErrorKind::InvalidData && host != self.service => {
                self.connect_as(&self.service, host, port).await
            }
            connected => connected,
        }
    }

    async fn connect_as(
        &self,
        name: &str,
        host: &str,
        port: u16,
    ) -> io::Result<TlsStream<TcpStream>> {
        let name = ServerName::try_from(name.to_owned()).map_err(io::Error::other)?;
        let stream = TcpStream::connect((host, port)).await?;
        stream.set_nodelay(true)?;
        self.connector.connect(name, stream).await
    }
}

fn authorities(path: &str) -> Result<Vec<CertificateDer<'static>>, SetupError> {
    match CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(all) if all.is_empty() => Err(SetupError("SPARDA_REDIS_CA holds no certificate".into())),
        read => {
            read.map_err(|error| SetupError(format!("SPARDA_REDIS_CA cannot be read: {error}")))
        }
    }
}

fn config(further: Vec<CertificateDer<'static>>) -> Result<ClientConfig, rustls::Error> {
    let installed = CryptoProvider::get_default().cloned();
    let provider = installed.unwrap_or_else(|| aws_lc_rs::default_provider().into());
    let verifier = Verifier::new_with_extra_roots(further, provider.clone())?;
    let config =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    Ok(config
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_no_client_auth())
}
