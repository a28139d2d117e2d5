//! Discovery and sweeps: from a fabric to its model.

pub mod counters;
mod discovery;
mod lanes;
mod progress;
pub mod routes;
mod snapshot;

pub use discovery::{Scope, Visit, Walk, discover, recable_as_legacy};
pub use progress::Progress;
pub use snapshot::{Plan, snapshot};
