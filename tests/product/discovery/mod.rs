//! The `sparda` tool, and the two surfaces.
