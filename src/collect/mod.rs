//! Discovery and sweeps: from a fabric to its model.

mod adapter;
pub mod counters;
mod discovery;
mod lanes;
mod progress;
pub mod routes;
pub mod sampler;
mod snapshot;

pub use adapter::local_adapter;
pub use discovery::{Scope, Walk, discover, recable_as_legacy};
pub use lanes::ask_each;
pub use progress::{Progress, join_with_progress};
pub use snapshot::{Plan, snapshot};
