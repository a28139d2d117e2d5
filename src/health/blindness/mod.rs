//! What the checks could not see. A fabric is not healthy for having kept quiet.
//!
//! `coverage` counts what was read of each kind of data. `unread` makes findings of what a fabric
//! should have given and did not, and `undiscovered` of the gaps that discovery left, unless a
//! `known` fault accounts for them. `unrecorded` knows what a file never held, which is no fault.

mod coverage;
mod known;
mod undiscovered;
mod unread;
mod unrecorded;

use serde::Serialize;

use self::coverage::{Coverage, Reading};
use self::known::KnownFaults;
pub(super) use self::unrecorded::remedy;
use super::finding::Findings;
use super::{Check, Inputs};
use crate::model::{DataKind, Missing};
use crate::text::count;

/// How much a verdict rests on. Data that no check wanted, or that a file lacks, is `None`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Seen {
    counters: Option<Coverage>,
    forwarding_tables: Option<Coverage>,
    multicast_tables: Option<Coverage>,
    partition_tables: Option<Coverage>,
    subnet_managers: Option<Coverage>,
    cable_readings: Option<Coverage>,
    sensors: Option<Coverage>,
    silent_links: usize,
    links_beyond_reach: usize,
    partly_silent_nodes: usize,
}

impl Seen {
    /// A few words on each thing that was not seen in full.
    pub fn shortfalls(&self) -> Vec<String> {
        let all = [
            &self.counters,
            &self.forwarding_tables,
            &self.multicast_tables,
            &self.partition_tables,
            &self.subnet_managers,
            &self.cable_readings,
            &self.sensors,
        ];
        let mut parts: Vec<_> = all.into_iter().flatten().filter_map(Coverage::shortfall).collect();
        let links = self.silent_links + self.links_beyond_reach;
        if links > 0 {
            parts.push(format!("nothing seen beyond {}", count(links, "link")));
        }
        if self.partly_silent_nodes > 0 {
            parts.push(format!("{} seen only in part", count(self.partly_silent_nodes, "node")));
        }
        parts
    }
}

/// It comes after the checks, and adds only what they have not explained.
pub(super) fn report(inputs: &Inputs, checks: &[Check], found: &mut Findings) -> Seen {
    let readings = Reading::all(inputs, checks);
    let known = KnownFaults::new(inputs, found);
    unread::report(inputs, &readings, &known, found);
    undiscovered::report(inputs, checks, &known, found);

    let of = |kind| readings.iter().find(|it| it.data.kind == kind).map(Reading::coverage);
    let topology = inputs.topology();
    let too_far = topology.gaps.iter().filter(|gap| gap.missing == Missing::BeyondReach);
    Seen {
        counters: of(DataKind::COUNTERS),
        forwarding_tables: of(DataKind::UNICAST),
        multicast_tables: of(DataKind::MULTICAST),
        partition_tables: of(DataKind::PKEYS),
        subnet_managers: of(DataKind::SUBNET_MANAGERS),
        cable_readings: of(DataKind::CABLES),
        sensors: of(DataKind::HARDWARE),
        silent_links: topology.silent_links().count(),
        links_beyond_reach: too_far.count(),
        partly_silent_nodes: undiscovered::partly_silent(topology).len(),
    }
}
