//! Reads the JSON-RPC around a call in one pass, for `direct`.
//!
//! Whatever is unusual, such as an unknown or repeated member or an escape in a key, is not read at
//! all, and so goes to rmcp.

use crate::base::json::Scanner;

/// Each member as it is written, a string with its quotes.
#[derive(Default)]
pub(super) struct Envelope<'a> {
    pub(super) jsonrpc: Option<&'a str>,
    pub(super) id: Option<&'a str>,
    pub(super) method: Option<&'a str>,
    pub(super) name: Option<&'a str>,
    pub(super) arguments: Option<&'a str>,
    pub(super) version: Option<&'a str>,
    pub(super) capabilities: Option<&'a str>,
    /// `traceparent`, `tracestate` and `baggage`.
    pub(super) trace: [Option<&'a str>; 3],
    has_params: bool,
    has_meta: bool,
}

impl<'a> Envelope<'a> {
    pub(super) fn read(text: &'a str) -> Option<Self> {
        let mut envelope = Self::default();
        let mut scanner = Scanner::new(text);
        scanner.object(|key, scanner| envelope.read_member(key, scanner))?;
        (envelope.has_params && scanner.is_done()).then_some(envelope)
    }

    fn read_member(&mut self, key: &str, scanner: &mut Scanner<'a>) -> Option<()> {
        match key {
            "jsonrpc" => read_once(&mut self.jsonrpc, scanner),
            "id" => read_once(&mut self.id, scanner),
            "method" => read_once(&mut self.method, scanner),
            "params" if !self.has_params => {
                self.has_params = true;
                scanner.object(|key, scanner| self.read_param(key, scanner))
            }
            _ => None,
        }
    }

    fn read_param(&mut self, key: &str, scanner: &mut Scanner<'a>) -> Option<()> {
        match key {
            "name" => read_once(&mut self.name, scanner),
            "arguments" => read_once(&mut self.arguments, scanner),
            "_meta" if !self.has_meta => {
                self.has_meta = true;
                scanner.object(|key, scanner| self.read_meta(key, scanner))
            }
            _ => None,
        }
    }

    fn read_meta(&mut self, key: &str, scanner: &mut Scanner<'a>) -> Option<()> {
        let slot = match key {
            "io.modelcontextprotocol/protocolVersion" => &mut self.version,
            "io.modelcontextprotocol/clientCapabilities" => &mut self.capabilities,
            "traceparent" => &mut self.trace[0],
            "tracestate" => &mut self.trace[1],
            "baggage" => &mut self.trace[2],
            // Only rmcp sends logs.
            "io.modelcontextprotocol/logLevel" => return None,
            _ if key.contains('\\') => return None,
            _ => &mut None,
        };
        read_once(slot, scanner)
    }
}

fn read_once<'a>(slot: &mut Option<&'a str>, scanner: &mut Scanner<'a>) -> Option<()> {
    slot.replace(scanner.value()?).is_none().then_some(())
}
