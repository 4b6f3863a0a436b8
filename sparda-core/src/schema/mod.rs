//! JSON Schemas, as tools carry them.
