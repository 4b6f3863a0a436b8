//! `cargo sparda serve`.

use clap::Args;
use sparda_gen::project::{Failure, Selection};

use super::block_on;
use crate::{bridge, home::Home, remote::Address, terminal};

#[derive(Args)]
pub(crate) struct Serve {
    #[command(flatten)]
    address: Address,
}

impl Serve {
    pub(crate) fn run(self, selection: &Selection) -> Result<(), Failure> {
        let app = self.address.app(&Home::find(selection)?)?;
        terminal::status("Bridging", &format!("stdio to {}", app.url));
        block_on(async {
            bridge::run(app).await;
            Ok(())
        })
    }
}
