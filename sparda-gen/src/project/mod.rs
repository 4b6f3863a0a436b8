//! The files that SPARDA keeps in an app's package.
