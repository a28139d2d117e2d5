//! Reading port counters: of one port, of one node, or of a whole fabric.

mod levels;
mod port;
mod sweep;
#[cfg(test)]
mod tests;

pub use levels::ServiceLevels;
pub use port::{capabilities, complete, read_port};
pub use sweep::{CounterReader, CounterSweep, Failure};
