//! How high above the hosts each switch stands.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::{NodeId, Planes, Topology};

/// Leaves are tier 0, the switches above them tier 1, and so on. In a fabric that is no tree, such
/// as a ring, every switch with hosts is a leaf.
#[derive(Clone, Debug)]
pub struct Tiers(Vec<Option<usize>>);

impl Tiers {
    /// A switch's chips are all in its tier.
    pub fn of(topology: &Topology) -> Self {
        let planes = Planes::of(topology);
        let Cow::Owned(merged) = planes.merged() else { return Self::of_nodes(topology) };
        let tiers = Self::of_nodes(&merged);
        Self(topology.node_ids().map(|id| tiers.tier(planes.node_in(&merged, id)?)).collect())
    }

    fn of_nodes(topology: &Topology) -> Self {
        let hosts = topology.host_counts();
        // A spine often has a management host, but its neighbours have far more.
        let is_leaf = |&id: &NodeId| {
            let is_busier = |peer: &NodeId| hosts[peer.index()] > 2 * hosts[id.index()];
            let busier: BTreeSet<_> = topology.neighbour_switches(id).filter(is_busier).collect();
            let all: BTreeSet<_> = topology.neighbour_switches(id).collect();
            hosts[id.index()] > 0 && (busier.len() < 2 || 2 * busier.len() <= all.len())
        };

        let mut leaves: BTreeSet<NodeId> = topology.switch_ids().filter(is_leaf).collect();

        let first_guess = topology.switch_distances(leaves.iter().copied());
        let is_empty_leaf = |&id: &NodeId| {
            first_guess[id.index()] == Some(2) && is_cabled_like(topology, id, &leaves)
        };
        let empty_leaves: Vec<_> = topology.switch_ids().filter(is_empty_leaf).collect();
        leaves.extend(empty_leaves);

        let distances = topology.switch_distances(leaves);
        let tier = |id: NodeId| distances[id.index()].unwrap_or(0) as usize;
        Self(topology.nodes().map(|(id, node)| node.is_switch().then(|| tier(id))).collect())
    }

    /// `None` for anything but a switch.
    pub fn tier(&self, id: NodeId) -> Option<usize> {
        self.0[id.index()]
    }

    pub fn is_above(&self, upper: NodeId, lower: NodeId) -> bool {
        self.tier(upper).zip(self.tier(lower)).is_some_and(|(upper, lower)| upper > lower)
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
