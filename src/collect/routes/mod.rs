//! Reading forwarding tables, and following routes through them.

mod destinations;
mod multicast_trace;
mod tables;
#[cfg(test)]
mod tests;
mod trace;

pub use destinations::destinations;
pub use multicast_trace::{MulticastTrace, trace_multicast};
pub use tables::{Fetched, all_multicast, all_unicast, multicast, unicast};
pub use trace::{Break, Hop, Stop, Trace, trace};
