//! Discovery and sweeps: from a fabric to its model.

pub mod counters;
mod discovery;
mod lanes;
mod progress;
pub mod routes;

pub use discovery::{Scope, Visit, Walk, discover, recable_as_legacy};
pub use progress::Progress;
