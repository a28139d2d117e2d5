//! The kinds of data, a file each. docs/architecture.md says how to add one.

mod adaptive_routing;
mod arbitration;
pub mod cables;
pub mod counters;
mod firmware;
mod guids;
mod hardware;
pub mod multicast;
mod offers;
mod pkeys;
mod port_extras;
mod sl_to_vl;
mod subnet_managers;
#[cfg(test)]
mod tests;
mod unicast;

use futures_util::future::LocalBoxFuture;

use super::Agent;
use crate::model::DataKind;

pub const ALL: &[&Definition] = &[
    &unicast::DEFINITION,
    &multicast::DEFINITION,
    &pkeys::DEFINITION,
    &counters::DEFINITION,
    &subnet_managers::DEFINITION,
    &firmware::DEFINITION,
    &port_extras::DEFINITION,
    &sl_to_vl::DEFINITION,
    &arbitration::DEFINITION,
    &guids::DEFINITION,
    &adaptive_routing::DEFINITION,
    &cables::DEFINITION,
    &hardware::DEFINITION,
];

pub struct Definition {
    pub kind: DataKind,
    pub frequency: Frequency,
    /// Run for every agent. It returns at once for a device that lacks the data.
    pub read: for<'a> fn(&'a Agent<'_>) -> LocalBoxFuture<'a, ()>,
}

/// How often a kind is worth asking for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Frequency {
    /// It takes many requests, or some devices have to be waited for in vain.
    FullSnapshots,
    EverySnapshot,
    /// It moves, so `top`, `sample` and the exporter read it each time too.
    EverySample,
}

/// The kinds that are worth asking for at least this often.
pub fn at_least(frequency: Frequency) -> impl Iterator<Item = DataKind> {
    ALL.iter().filter(move |it| it.frequency >= frequency).map(|it| it.kind)
}
