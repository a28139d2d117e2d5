//! Discovery and sweeps: from a fabric to its model.

pub mod counters;
mod lanes;
pub mod routes;
mod discovery;

pub use discovery::{Scope, Visit, Walk};
