//! What one round over the whole fabric found.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use rustc_hash::FxHashSet;

use crate::model::{DataKind, NameMap, Planes, PortId, Snapshot, Topology};
use crate::text::list_up_to;
use crate::wire::smp::NodeDescription;
use crate::wire::{Guid, PortNumber};

/// What a switch or an adapter's port goes by, so that each port of an adapter has its own LID and
/// rate. A switch with planes has its system GUID, which outlasts any one of its chips, if no other
/// has that too.
pub fn monitored_guid(topology: &Topology, planes: &Planes, port: PortId) -> Guid {
    let node = &topology[port.node];
    if !node.is_switch() {
        return topology.port(topology.first_plane(port)).map_or(node.guid(), |port| port.guid);
    }
    let first_chip = || topology[planes.whole_node(port.node)].guid();
    planes.unique_system_guid(port.node).unwrap_or_else(first_chip)
}

/// A switch, or one port of an adapter, in terms that outlast the topology it was found in.
#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub node_guid: Guid,
    pub port_guid: Guid,
    pub monitored_guid: Guid,
    pub is_switch: bool,
    pub description: Option<NodeDescription>,
    /// The node GUID and port at the far end of each of its cables.
    pub(super) neighbours: Vec<(Guid, PortNumber)>,
}

impl Member {
    pub fn at(topology: &Topology, planes: &Planes, end: PortId) -> Self {
        let node = &topology[end.node];
        let peers = topology.ports_of_agent(end).filter_map(|port| topology.peer(port));
        Self {
            node_guid: node.guid(),
            port_guid: node.port(end.number).map_or(node.info.port_guid(), |port| port.guid),
            monitored_guid: monitored_guid(topology, planes, end),
            is_switch: node.is_switch(),
            description: planes.description(end.node),
            neighbours: peers.map(|peer| (topology[peer.node].guid(), peer.number)).collect(),
        }
    }

    /// Alike for a switch's chips, and for an adapter's ports.
    fn device(&self) -> Guid {
        if self.is_switch { self.monitored_guid } else { self.node_guid }
    }
}

#[derive(Clone, Debug)]
pub struct Collection {
    /// Of this round alone: a port that did not answer has no counters.
    pub snapshot: Snapshot,
    /// The agents that gave no counters, and do not answer SMPs either.
    pub(super) silent: FxHashSet<PortId>,
    /// What earlier discoveries found, and the latest did not.
    pub lost: Vec<Member>,
    /// In words, if the SA gave no paths.
    pub sa_failure: Option<String>,
    pub started: Instant,
    /// Of reading the counters.
    pub duration: Duration,
    /// Of the latest discovery, which may have been in an earlier round.
    pub discovery_duration: Duration,
}

impl Collection {
    pub fn has_answered(&self, agent: PortId) -> bool {
        !self.silent.contains(&agent)
    }

    pub fn has_given_counters(&self, agent: PortId) -> bool {
        let mut ports = self.snapshot.topology.ports_of_agent(agent);
        ports.any(|port| self.snapshot.counters.contains_key(&port))
    }

    /// How many nodes are up, and yet have an agent that gave no counters. Those inside a switch have
    /// no cable to watch, and do not count.
    pub fn unreadable_nodes(&self) -> usize {
        let (topology, planes) = (&self.snapshot.topology, Planes::of(&self.snapshot.topology));
        let is_unreadable = |&at: &PortId| {
            self.has_answered(at)
                && !self.has_given_counters(at)
                && !topology.is_internal_node(at.node)
        };
        let nodes = topology.agents().filter(is_unreadable).map(|at| planes.whole_node(at.node));
        nodes.collect::<FxHashSet<_>>().len()
    }

    /// How many adapters answer at none of their ports, and switches not with all their chips. One
    /// that was never seen has no GUID to count by, and counts once for each of its cables.
    pub fn unreachable_nodes(&self) -> usize {
        let (topology, planes) = (&self.snapshot.topology, Planes::of(&self.snapshot.topology));
        let guid = |port: PortId| topology[port.node].guid();
        let silent = self.silent.iter().map(|&at| Member::at(topology, &planes, at).device());
        let mut known: FxHashSet<Guid> = silent.collect();
        known.extend(self.lost.iter().map(Member::device));
        let partial = planes.switches().filter(|&id| planes.lacks_chips(id));
        known.extend(
            partial.map(|id| monitored_guid(topology, &planes, id.port(PortNumber::MANAGEMENT))),
        );
        for agent in topology.agents().filter(|&at| !topology[at.node].is_switch()) {
            if self.has_answered(agent) {
                known.remove(&guid(agent));
            }
        }

        let explained: FxHashSet<_> = self.lost.iter().flat_map(|lost| &lost.neighbours).collect();
        let leads_to_partial = |end: PortId| match planes.cable(end) {
            Some(cable) => planes.lacks_chips(cable.links[0].1.node),
            None => planes.is_internal(end) && planes.lacks_chips(end.node),
        };
        let strangers = (topology.silent_links())
            .filter(|&end| !explained.contains(&(guid(end), end.number)) && !leads_to_partial(end));
        known.len() + strangers.map(|end| planes.whole_port(end)).collect::<FxHashSet<_>>().len()
    }

    /// What went wrong, in a sentence.
    pub fn trouble(&self, names: &NameMap) -> Option<String> {
        let (topology, planes) = (&self.snapshot.topology, Planes::of(&self.snapshot.topology));
        let mut parts = Vec::new();
        if let unreachable @ 1.. = self.unreachable_nodes() {
            parts.push(format!("unreachable nodes: {unreachable}"));
        }
        // The silent and the others apart, so that neither hides the other's cause.
        for is_up in [false, true] {
            let unread = self.snapshot.unread(DataKind::COUNTERS);
            let unread: Vec<_> = unread.filter(|it| self.has_answered(it.0) == is_up).collect();
            if let Some((_, cause)) = unread.first() {
                let nodes: BTreeSet<_> =
                    unread.iter().map(|it| planes.whole_node(it.0.node)).collect();
                let nodes = nodes.into_iter().map(|node| names.label(&topology[node]));
                parts.push(format!("no counters from {}: {cause}", list_up_to(1, nodes)));
            }
        }
        (!parts.is_empty()).then(|| parts.join("; "))
    }
}
