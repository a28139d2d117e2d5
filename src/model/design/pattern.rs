//! What is usual among switches that are built alike.

use std::collections::BTreeSet;

use super::tree::Wiring;
use crate::model::NodeId;
use crate::model::sets::{commonest, in_most, percentile};
use crate::wire::PortNumber;

#[derive(Clone, Debug)]
pub struct Pattern {
    /// How many switches have all its uplinks.
    pub whole: usize,
    pub uplinks: usize,
    /// The ports that most of them have an uplink on.
    pub ports: BTreeSet<PortNumber>,
    /// The switches that most of them lead to.
    pub uppers: BTreeSet<NodeId>,
    /// The [`load`](Wiring::load) of a full one.
    pub load: usize,
    /// How many cables a full one has downward.
    pub downlinks: usize,
    /// Whether each port leads to the same switch on most of them.
    pub is_cabled_alike: bool,
}

impl Pattern {
    pub fn of(members: &[&Wiring]) -> Self {
        let counts = members.iter().map(|it| it.up.len());
        let ports = in_most(members.iter().map(|it| it.up.keys().copied()));
        // Where many lack a cable, each on another port, the ports still show the full number.
        let by_ports = ports.len().min(counts.clone().max().unwrap_or(0));
        let uplinks = commonest(counts.clone()).map_or(0, |(count, _)| count).max(by_ports);
        let ends = in_most(
            members.iter().map(|it| it.up.iter().map(|(number, peer)| (number, peer.node))),
        );
        Self {
            downlinks: percentile(90, members.iter().map(|it| it.down.len())).unwrap_or(0),
            is_cabled_alike: members.len() >= 3 && ends.len() >= uplinks,
            whole: counts.filter(|&count| count >= uplinks).count(),
            uplinks,
            ports,
            uppers: in_most(members.iter().map(|it| it.bundles.keys().copied())),
            load: percentile(90, members.iter().map(|it| it.load())).unwrap_or(0),
        }
    }

    /// The cables to one upper switch, rounded up.
    pub fn bundle(&self) -> usize {
        self.uplinks.div_ceil(self.uppers.len().max(1))
    }

    /// Whether it has a port for each uplink, and the switch's are among those.
    pub fn is_layout_of(&self, switch: &Wiring) -> bool {
        self.ports.len() >= self.uplinks && self.has_ports_of(switch)
    }

    pub fn has_ports_of(&self, switch: &Wiring) -> bool {
        switch.up.keys().all(|number| self.ports.contains(number))
    }
}
