//! The runtime outside the app, which it reaches over HTTP.
