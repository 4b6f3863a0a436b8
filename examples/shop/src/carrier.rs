//! A sandbox for the parcel carrier's API, which can be made slow or taken down.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

/// A client of the carrier. Clones share its [`Conditions`].
#[derive(Clone, Default)]
pub struct Carrier(Arc<Mutex<Conditions>>);

/// How the sandbox behaves. By default it answers at once.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Conditions {
    /// Whether every request fails.
    pub down: bool,
    /// How long each request takes, in milliseconds.
    pub latency_ms: u16,
}

/// How fast a parcel travels.
#[derive(Clone, Copy, Default, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Speed {
    #[default]
    Standard,
    Express,
}

/// The carrier's offer for one parcel.
#[derive(Serialize)]
pub(crate) struct Quote {
    speed: Speed,
    weight_grams: i64,
    price_cents: i64,
    /// Working days until delivery.
    days: u8,
}

#[derive(Debug, thiserror::Error)]
#[error("the carrier is not answering")]
pub(crate) struct CarrierDown;

impl Carrier {
    /// Changes how the requests that follow are answered.
    pub fn simulate(&self, conditions: Conditions) {
        *self.0.lock() = conditions;
    }

    pub(crate) async fn quote(
        &self,
        weight_grams: i64,
        speed: Speed,
    ) -> Result<Quote, CarrierDown> {
        let Conditions { down, latency_ms } = *self.0.lock();
        if latency_ms > 0 {
            tokio::time::sleep(Duration::from_millis(latency_ms.into())).await;
        }
        if down {
            return Err(CarrierDown);
        }
        let (base_cents, cents_per_kilo, days) = match speed {
            Speed::Standard => (490, 60, 4),
            Speed::Express => (1190, 140, 1),
        };
        let started_kilos = (weight_grams + 999) / 1000;
        let price_cents = base_cents + cents_per_kilo * started_kilos;
        Ok(Quote { speed, weight_grams, price_cents, days })
    }
}
