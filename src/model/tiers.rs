//! How high above the hosts each switch stands.

use std::collections::{BTreeSet, VecDeque};

use super::{NodeId, Topology};

/// Leaves are tier 0, the switches above them tier 1, and so on. In a fabric that is no tree, such
/// as a ring, every switch with hosts is a leaf.
#[derive(Clone, Debug)]
pub struct Tiers(Vec<Option<usize>>);

impl Topology {
    /// The node at the other end of each of a node's cables, once for each cable.
    pub fn neighbours(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        self[id].ports().filter_map(|(_, port)| Some(port.peer?.node))
    }

    /// Those of the [`neighbours`](Self::neighbours) that are switches.
    pub fn neighbour_switches(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        self.neighbours(id).filter(|&neighbour| self[neighbour].is_switch())
    }

    /// For each node, the number of cables to the nearest of `starts`, through switches alone.
    pub fn switch_distances(&self, starts: impl IntoIterator<Item = NodeId>) -> Vec<Option<usize>> {
        let mut distances = vec![None; self.node_count()];
        let mut queue: VecDeque<_> = starts.into_iter().map(|start| (start, 0)).collect();
        queue.iter().for_each(|(start, _)| distances[start.index()] = Some(0));
        while let Some((id, distance)) = queue.pop_front() {
            for next in self.neighbour_switches(id) {
                if distances[next.index()].is_none() {
                    distances[next.index()] = Some(distance + 1);
                    queue.push_back((next, distance + 1));
                }
            }
        }
        distances
    }

    /// The nodes that no cables lead to from the starting port.
    pub fn cut_off(&self) -> impl Iterator<Item = NodeId> {
        let ends = self.starting_port().into_iter().flat_map(|port| [Some(port), self.peer(port)]);
        let first: Vec<NodeId> = ends.flatten().map(|port| port.node).collect();
        let distances =
            self.switch_distances(first.iter().copied().filter(|&id| self[id].is_switch()));
        let is_reached = move |id: NodeId| {
            first.contains(&id) || self.neighbours(id).any(|next| distances[next.index()].is_some())
        };
        self.node_ids().filter(move |&id| !is_reached(id))
    }
}

impl Tiers {
    pub fn of(topology: &Topology) -> Self {
        let hosts_of =
            |(id, _)| topology.neighbours(id).filter(|&peer| topology[peer].is_host()).count();
        let hosts: Vec<usize> = topology.nodes().map(hosts_of).collect();
        // A spine often has a management host, but its neighbours have far more.
        let is_leaf = |&id: &NodeId| {
            let is_busier = |peer: &NodeId| hosts[peer.index()] > 2 * hosts[id.index()];
            let busier: BTreeSet<_> = topology.neighbour_switches(id).filter(is_busier).collect();
            let all: BTreeSet<_> = topology.neighbour_switches(id).collect();
            hosts[id.index()] > 0 && (busier.len() < 2 || 2 * busier.len() <= all.len())
        };
        let switches = || topology.switches().map(|(id, _)| id);
        let mut leaves: BTreeSet<NodeId> = switches().filter(is_leaf).collect();

        let first_guess = topology.switch_distances(leaves.iter().copied());
        let is_empty_leaf = |&id: &NodeId| {
            first_guess[id.index()] == Some(2) && is_cabled_like(topology, id, &leaves)
        };
        let empty_leaves: Vec<_> = switches().filter(is_empty_leaf).collect();
        leaves.extend(empty_leaves);

        let distances = topology.switch_distances(leaves);
        let tier = |((_, node), distance): ((_, &super::Node), Option<usize>)| {
            node.is_switch().then(|| distance.unwrap_or(0))
        };
        Self(topology.nodes().zip(distances).map(tier).collect())
    }

    /// `None` for anything but a switch.
    pub fn tier(&self, id: NodeId) -> Option<usize> {
        self.0[id.index()]
    }

    /// The switches of each tier, leaves first.
    pub fn rows(&self) -> Vec<Vec<NodeId>> {
        let mut rows = vec![Vec::new(); self.0.iter().flatten().max().map_or(0, |top| top + 1)];
        for (id, tier) in (0..).map(NodeId).zip(&self.0) {
            tier.iter().for_each(|&tier| rows[tier].push(id));
        }
        rows
    }
}

/// Whether one leaf has all this switch's neighbours too. No leaf has all those of a core switch,
/// so this tells a leaf that has no hosts yet from a switch that is as far from the hosts.
fn is_cabled_like(topology: &Topology, id: NodeId, leaves: &BTreeSet<NodeId>) -> bool {
    let above: BTreeSet<_> = topology.neighbour_switches(id).collect();
    let siblings = above.first().into_iter().flat_map(|&spine| topology.neighbour_switches(spine));
    siblings
        .filter(|sibling| leaves.contains(sibling))
        .any(|leaf| above.is_subset(&topology.neighbour_switches(leaf).collect()))
}
