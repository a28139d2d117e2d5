//! Which node and port of one topology is which of another.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use crate::model::{NodeId, PortId, Topology};
use crate::wire::Guid;

/// From the old topology to the new.
pub struct Matching<'a> {
    old: &'a Topology,
    new: &'a Topology,
    nodes: BTreeMap<NodeId, NodeId>,
    /// Adapters' ports go by their own GUIDs, since some files have no node GUIDs.
    adapter_ports: FxHashMap<Guid, PortId>,
    /// New nodes that stand for old ones.
    taken: BTreeSet<NodeId>,
    /// Old nodes, and the other devices that now have their cables.
    pub replacements: Vec<(NodeId, NodeId)>,
}

impl<'a> Matching<'a> {
    pub fn new(old: &'a Topology, new: &'a Topology) -> Self {
        let adapter_ports =
            new.end_ports().filter(|(id, port)| !new[id.node].is_switch() && port.guid.0 != 0);
        let adapter_ports = adapter_ports.map(|(id, port)| (port.guid, id)).collect();
        let mut matching = Self {
            old,
            new,
            nodes: BTreeMap::new(),
            adapter_ports,
            taken: BTreeSet::new(),
            replacements: Vec::new(),
        };
        for (id, node) in old.nodes() {
            let by_port =
                node.ports().filter_map(|(number, _)| matching.by_port_guid(id.port(number)));
            let twins: Vec<_> =
                new.by_guid(node.guid()).into_iter().chain(by_port.map(|port| port.node)).collect();
            matching.nodes.extend(twins.first().map(|&twin| (id, twin)));
            matching.taken.extend(twins);
        }
        // Switches first, so that an adapter on a replaced switch can be placed too.
        for switches in [true, false] {
            for (id, _) in old.nodes().filter(|(_, node)| node.is_switch() == switches) {
                if let Some(successor) = matching.successor(id) {
                    matching.nodes.insert(id, successor);
                    matching.taken.insert(successor);
                    matching.replacements.push((id, successor));
                }
            }
        }
        matching
    }

    fn by_port_guid(&self, port: PortId) -> Option<PortId> {
        self.adapter_ports.get(&self.old.port(port)?.guid).copied()
    }

    /// The newcomer of the same kind that has most of a vanished node's cables.
    fn successor(&self, id: NodeId) -> Option<NodeId> {
        if self.nodes.contains_key(&id) {
            return None;
        }
        let far_ends: Vec<_> =
            self.old[id].ports().filter_map(|(_, port)| self.port(port.peer?)).collect();
        let mut votes: BTreeMap<NodeId, usize> = BTreeMap::new();
        for candidate in far_ends.iter().filter_map(|&end| self.new.peer(end)) {
            *votes.entry(candidate.node).or_default() += 1;
        }
        let (winner, _) = votes.into_iter().find(|&(_, votes)| 2 * votes > far_ends.len())?;
        (self.is_newcomer(winner) && self.new[winner].kind() == self.old[id].kind())
            .then_some(winner)
    }

    pub fn node(&self, old: NodeId) -> Option<NodeId> {
        self.nodes.get(&old).copied()
    }

    pub fn port(&self, old: PortId) -> Option<PortId> {
        self.by_port_guid(old).or_else(|| Some(self.node(old.node)?.port(old.number)))
    }

    pub fn is_newcomer(&self, new: NodeId) -> bool {
        !self.taken.contains(&new)
    }
}
