//! The fewest hops between switches.

use crate::model::{NodeId, PortId, Topology};
use crate::wire::PortNumber;

pub struct Hops<'a> {
    topology: &'a Topology,
    /// Each switch's place among the switches.
    ranks: Vec<usize>,
    /// A row for each switch. [`Self::NO_PATH`] where there is none.
    least: Vec<Vec<u8>>,
}

impl<'a> Hops<'a> {
    pub const NO_PATH: u8 = 0xff;

    pub fn new(topology: &'a Topology) -> Self {
        let switches: Vec<NodeId> = topology.switch_ids().collect();
        let mut ranks = vec![0; topology.node_count()];
        switches.iter().enumerate().for_each(|(rank, id)| ranks[id.index()] = rank);
        let row = |&from: &NodeId| {
            let distances = topology.switch_distances([from]);
            let hops = |to: &NodeId| distances[to.index()].and_then(|hops| hops.try_into().ok());
            switches.iter().map(|to| hops(to).unwrap_or(Self::NO_PATH)).collect()
        };
        Self { topology, ranks, least: switches.iter().map(row).collect() }
    }

    /// From one switch to another.
    pub fn least(&self, from: NodeId, to: NodeId) -> Option<u8> {
        let hops = self.least[self.ranks[from.index()]][self.ranks[to.index()]];
        (hops != Self::NO_PATH).then_some(hops)
    }

    /// For a packet that leaves by this port. Port 0 stands for the best of them.
    pub fn through(&self, port: PortId, to: NodeId) -> Option<u8> {
        if port.number == PortNumber::MANAGEMENT {
            return self.least(port.node, to);
        }
        let next = self.topology.peer(port)?.node;
        if next == port.node || !self.topology[next].is_switch() {
            return None;
        }
        Some(self.least(next, to)? + 1)
    }
}
