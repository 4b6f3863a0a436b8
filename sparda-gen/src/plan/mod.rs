//! Which routes become tools, and under what names.
