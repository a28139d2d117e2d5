//! Who would notice the loss of one port.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::{NodeId, PortId, Topology, graph};
use crate::wire::PortNumber;

/// What the loss means for one end port.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    Unaffected,
    FewerPaths,
    CutOff,
}

/// The effect of taking a port down, judged by the cables alone, since the subnet manager will
/// route round whatever it can.
#[derive(Clone, Debug, Default)]
pub struct Impact {
    /// End ports that lose touch with the greater part of the fabric.
    cut_off: BTreeSet<PortId>,
    /// End ports that lose some of their shortest paths to the greater part.
    fewer_paths: BTreeSet<PortId>,
    /// Whether no request from the topology's origin could then get to the port's node.
    pub out_of_reach: bool,
}

/// The hops to each end port that can be reached from somewhere.
type Distances = FxHashMap<PortId, u32>;

/// Only switches forward, and nothing crosses the cable of `without`.
fn distances(topology: &Topology, start: PortId, without: Option<PortId>) -> Distances {
    let mut ends: Vec<_> = topology.ports().map(|(port, _)| topology.end_port(port)).collect();
    ends.dedup();
    let index = |port| ends.binary_search(&topology.end_port(port)).ok();
    let is_usable = |&exit: &PortId| topology.link_ends(exit).all(|end| Some(end) != without);
    let hops = graph::distances(ends.len(), index(start), |at| {
        let exits = topology.ports_served_by(ends[at]).filter(is_usable);
        exits.filter_map(|exit| index(topology.peer(exit)?))
    });
    ends.iter().zip(hops).filter_map(|(&end, hops)| Some((end, hops?))).collect()
}

/// The side with fewer hosts, or else fewer ports; both if they are alike.
fn lesser_side(topology: &Topology, sides: [BTreeSet<PortId>; 2]) -> BTreeSet<PortId> {
    let size = |side: &BTreeSet<PortId>| {
        (side.iter().filter(|port| topology[port.node].is_host()).count(), side.len())
    };
    let least = sides.iter().map(size).min();
    sides.into_iter().filter(|side| Some(size(side)) == least).flatten().collect()
}

impl Impact {
    pub fn of_losing(topology: &Topology, port: PortId) -> Self {
        match topology.peer(port) {
            Some(peer) => Self::of_losing_cable(topology, port, peer),
            None if port.number == PortNumber::MANAGEMENT || topology.origin == Some(port) => {
                Self {
                    cut_off: [port].into(),
                    out_of_reach: topology.origin.is_some_and(|origin| origin.node != port.node),
                    ..Self::default()
                }
            }
            None => Self::default(),
        }
    }

    fn of_losing_cable(topology: &Topology, port: PortId, peer: PortId) -> Self {
        let out_of_reach = topology.origin.is_some_and(|origin| {
            !distances(topology, origin, Some(port)).keys().any(|end| end.node == port.node)
        });
        let parts = [port, peer].map(|end| distances(topology, end, Some(port)));
        if !parts[0].contains_key(&topology.end_port(peer)) {
            let cut_off = lesser_side(topology, parts.map(|part| part.into_keys().collect()));
            return Self { cut_off, out_of_reach, ..Self::default() };
        }
        // A shortest path that uses the cable starts nearer to one of its ends, and ends nearer to
        // the other.
        let [near, far] = [port, peer].map(|end| distances(topology, end, None));
        let nearer = |this: &Distances, other: &Distances| {
            this.keys().filter(|end| this.get(end) < other.get(end)).copied().collect()
        };
        let fewer_paths = lesser_side(topology, [nearer(&near, &far), nearer(&far, &near)]);
        Self { fewer_paths, out_of_reach, ..Self::default() }
    }

    pub fn fate(&self, end_port: PortId) -> Fate {
        if self.cut_off.contains(&end_port) {
            Fate::CutOff
        } else if self.fewer_paths.contains(&end_port) {
            Fate::FewerPaths
        } else {
            Fate::Unaffected
        }
    }

    /// A node that loses one port and keeps another has fewer paths.
    pub fn fate_of_node(&self, topology: &Topology, node: NodeId) -> Fate {
        let fates = topology.links_of(node).map(|(port, _)| self.fate(topology.end_port(port)));
        let both = |one, other| if one == other { one } else { Fate::FewerPaths };
        fates.reduce(both).unwrap_or(Fate::Unaffected)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Node;
    use crate::wire::smp::{NodeInfo, NodeType};
    use crate::wire::{Guid, Route};

    fn port(node: u32, number: u8) -> PortId {
        NodeId(node).port(PortNumber(number))
    }

    /// Spines 0 and 1; leaves 2 and 3 on both, and 4 on spine 0 alone. Hosts 5 (the origin) and 6
    /// are on leaf 2, 7 and 8 on leaf 3, 9 on leaf 4, and 10 on leaves 3 and 4.
    fn tree() -> Topology {
        let mut topology = Topology::default();
        for id in 0..=10 {
            let mut info = NodeInfo::default();
            info.set_node_guid(Guid(id));
            info.set_node_type(if id <= 4 { NodeType::Switch } else { NodeType::Adapter });
            info.set_port_count(8);
            topology.add(Node::new(info, Route::LOCAL)).unwrap();
        }
        for (leaf, spine) in [(2, 0), (2, 1), (3, 0), (3, 1), (4, 0)] {
            topology.connect(port(leaf, 7 + spine as u8), port(spine, leaf as u8));
        }
        for (host, leaf, number) in
            [(5, 2, 1), (6, 2, 2), (7, 3, 1), (8, 3, 2), (9, 4, 1), (10, 3, 3)]
        {
            topology.connect(port(host, 1), port(leaf, number));
        }
        topology.connect(port(10, 2), port(4, 2));
        topology.origin = Some(port(5, 1));
        topology
    }

    /// The hosts that are cut off, those with fewer paths, and whether the port is out of reach.
    fn losing(node: u32, number: u8) -> (Vec<u32>, Vec<u32>, bool) {
        let topology = tree();
        let impact = Impact::of_losing(&topology, port(node, number));
        let hosts = |fate| {
            (5..=10).filter(|&id| impact.fate_of_node(&topology, NodeId(id)) == fate).collect()
        };
        (hosts(Fate::CutOff), hosts(Fate::FewerPaths), impact.out_of_reach)
    }

    #[test]
    fn a_host_cable_can_be_enabled_again_only_from_the_near_end() {
        assert_eq!(losing(3, 1), (vec![7], vec![], false));
        assert_eq!(losing(7, 1), (vec![7], vec![], true));
    }

    #[test]
    fn our_own_cable_cuts_off_this_host_rather_than_all_the_others() {
        assert_eq!(losing(2, 1), (vec![5], vec![], true));
        assert_eq!(losing(5, 1), (vec![5], vec![], false));
    }

    #[test]
    fn one_of_two_uplinks_leaves_the_hosts_below_with_fewer_paths() {
        assert_eq!(losing(2, 7), (vec![], vec![5, 6], false));
        assert_eq!(losing(0, 2), (vec![], vec![5, 6], false));
    }

    #[test]
    fn no_way_leads_through_a_host_with_two_ports() {
        assert_eq!(losing(4, 7), (vec![9], vec![10], true));
        assert_eq!(losing(10, 2), (vec![], vec![10], false));
    }

    #[test]
    fn an_empty_port_matters_to_nobody() {
        assert_eq!(losing(2, 5), (vec![], vec![], false));
    }
}
