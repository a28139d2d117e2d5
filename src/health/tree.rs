//! The fabric seen as a tree: which links lead up, and what lies beneath each switch.

use crate::model::{NodeId, PortId, Tiers, Topology};

pub struct Tree {
    tiers: Tiers,
    /// By node: the hosts that are reached from it by going down alone.
    hosts_served: Vec<usize>,
}

impl Tree {
    pub fn of(topology: &Topology) -> Self {
        let mut tree = Self { tiers: Tiers::of(topology), hosts_served: Vec::new() };
        let own_hosts = |switch: NodeId| {
            cables(topology, switch).filter(|(_, peer)| topology[peer.node].is_host()).count()
        };
        let own_hosts: Vec<_> = topology.nodes().map(|(id, _)| own_hosts(id)).collect();

        let mut switches: Vec<_> = topology.switches().map(|(id, _)| id).collect();
        switches.sort_by_key(|&switch| tree.tier(switch));
        let mut beneath = vec![Vec::new(); topology.node_count()];
        for switch in switches {
            let lower =
                cables(topology, switch).filter(|(_, peer)| tree.is_above(switch, peer.node));
            let mut all: Vec<_> =
                lower.flat_map(|(_, peer)| &beneath[peer.node.index()]).copied().collect();
            all.extend((own_hosts[switch.index()] > 0).then_some(switch));
            all.sort_unstable();
            all.dedup();
            beneath[switch.index()] = all;
        }
        let total = |switches: &Vec<NodeId>| switches.iter().map(|id| own_hosts[id.index()]).sum();
        tree.hosts_served = beneath.iter().map(total).collect();
        tree
    }

    /// `None` for anything but a switch.
    pub fn tier(&self, node: NodeId) -> Option<usize> {
        self.tiers.tier(node)
    }

    pub fn is_above(&self, upper: NodeId, lower: NodeId) -> bool {
        self.tier(upper).zip(self.tier(lower)).is_some_and(|(upper, lower)| upper > lower)
    }

    pub fn hosts_served(&self, switch: NodeId) -> usize {
        self.hosts_served[switch.index()]
    }
}

/// A node's cabled ports, each with its peer.
pub fn cables(topology: &Topology, node: NodeId) -> impl Iterator<Item = (PortId, PortId)> {
    topology[node].ports().filter_map(move |(number, port)| Some((node.port(number), port.peer?)))
}
