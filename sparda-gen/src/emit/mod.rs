//! The generated file.
