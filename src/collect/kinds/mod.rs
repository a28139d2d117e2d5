//! The kinds of data, a file each. docs/architecture.md says how to add one.

#[cfg(test)]
mod tests;

use futures_util::future::LocalBoxFuture;

use super::Agent;
use crate::model::DataKind;

macro_rules! kinds {
    ($($module:ident,)*) => {
        $(pub mod $module;)*

        pub const ALL: &[&Definition] = &[$(&$module::DEFINITION),*];
    };
}

kinds! {
    unicast,
    multicast,
    pkeys,
    counters,
    subnet_managers,
    firmware,
    port_extras,
    sl_to_vl,
    arbitration,
    guids,
}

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
