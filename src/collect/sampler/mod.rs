//! Reading counters again and again while the fabric changes. Nothing here resets one.
//!
//! A [`Sampler`] follows the whole fabric, and a [`Probe`] some ports of one node.

mod agent;
mod collection;
mod probe;
mod sweep;
#[cfg(test)]
mod tests;

pub use agent::Unread;
pub use collection::{Collection, Member};
pub use probe::Probe;
pub use sweep::Sampler;
