//! Reads a web app's source and generates its tools.
