//! Reads `sparda.json`, with errors that name the line and the fix.

use super::{Config, VERSION};

/// What is wrong with `sparda.json`, and where.
#[derive(Debug, thiserror::Error)]
#[error("sparda.json:{line}:{column}: {message}")]
pub struct ConfigError {
    /// The problem.
    pub message: String,
    /// The line, from 1.
    pub line: usize,
    /// The column, from 1.
    pub column: usize,
}

impl Config {
    /// Parses the text of `sparda.json`.
    pub fn parse(text: &str) -> Result<Self, ConfigError> {
        let config: Self =
            serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
                ConfigError {
                    message: error.to_string(),
                    line: error.line(),
                    column: error.column(),
                }
            })?;
        if config.version != VERSION {
            let message = format!("version {} is not {VERSION}", config.version);
            return Err(ConfigError { message, line: 1, column: 1 });
        }
        Ok(config)
    }
}
