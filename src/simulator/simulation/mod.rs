//! What makes a fabric alive: devices that can be changed, a subnet manager that reacts, and
//! traffic.

mod builder;
mod demo;
mod devices;
mod groups;
mod links;
mod manager;
mod traffic;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

pub use builder::Builder;
pub use demo::demo;

use super::Subnet;
#[cfg(test)]
use crate::model::Snapshot;
use crate::model::{NodeId, PortId, Topology};
use crate::wire::vendor::{GeneralInfo, Version};
use crate::wire::{Lid, PortNumber};

/// A node's description or short name, and a port's number.
pub type End<'a> = (&'a str, u8);

#[derive(Default)]
pub struct Simulation {
    pub age: Duration,
    /// Their links stay up and they forward, but none of their agents answers.
    hung: BTreeSet<NodeId>,
    /// From each end to the other, whether or not the link is up.
    cables: BTreeMap<PortId, PortId>,
    /// The members of each multicast group.
    groups: BTreeMap<Lid, Vec<PortId>>,
    meters: BTreeMap<PortId, traffic::Meter>,
}

/// Panics if there is none: the names come from the program, never from its input.
fn node_named(topology: &Topology, name: &str) -> NodeId {
    let found = topology.nodes().find(|(_, node)| {
        let description = node.description.unwrap_or_default();
        description.text() == name || description.short_name().as_deref() == Some(name)
    });
    found.unwrap_or_else(|| panic!("no node is called {name}")).0
}

impl Subnet {
    /// By description or short name. Panics if there is none.
    pub fn node(&self, name: &str) -> NodeId {
        node_named(self.topology(), name)
    }

    pub fn port(&self, (name, number): End) -> PortId {
        self.node(name).port(PortNumber(number))
    }

    pub fn hang(&mut self, node: NodeId) {
        self.simulation_mut().hung.insert(node);
    }

    /// Changes the firmware that an end port reports.
    pub fn flash(&mut self, port: PortId, version: Version) {
        let mut info: GeneralInfo = self.snapshot.answers.get(port, 0).unwrap_or_default();
        info.set_firmware_version(version);
        self.snapshot.answers.set(port, 0, &info);
    }

    pub(super) fn is_hung(&self, node: NodeId) -> bool {
        self.simulation.as_ref().is_some_and(|simulation| simulation.hung.contains(&node))
    }

    /// Changes anything at all, behind the subnet manager's back.
    #[cfg(test)]
    pub fn edit(&mut self, change: impl FnOnce(&mut Snapshot)) {
        change(&mut self.snapshot);
        self.index();
    }

    /// Changing a saved fabric from within the program brings it to life.
    fn simulation_mut(&mut self) -> &mut Simulation {
        self.simulation.get_or_insert_default()
    }
}
