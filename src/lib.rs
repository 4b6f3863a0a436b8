//! Turns the routes of an existing web app into MCP tools.
