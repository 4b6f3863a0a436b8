//! SPARDA's call pipeline, served over MCP.
