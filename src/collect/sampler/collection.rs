//! What one round over the whole fabric found.

use std::time::{Duration, Instant};

use rustc_hash::FxHashSet;

use crate::model::{DataKind, NameMap, PortId, Snapshot, Topology, Unread};
use crate::text::list_up_to;
use crate::wire::smp::NodeDescription;
use crate::wire::{Guid, PortNumber};

/// A switch, or one port of an adapter, in terms that outlast the topology it was found in.
#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub node_guid: Guid,
    pub port_guid: Guid,
    pub is_switch: bool,
    pub description: Option<NodeDescription>,
    /// The node GUID and port at the far end of each of its cables.
    pub(super) neighbours: Vec<(Guid, PortNumber)>,
}

impl Member {
    pub fn at(topology: &Topology, end: PortId) -> Self {
        let node = &topology[end.node];
        let peers = topology.ports_of_agent(end).filter_map(|port| topology.peer(port));
        Self {
            node_guid: node.guid(),
            port_guid: node.port(end.number).map_or(node.info.port_guid(), |port| port.guid),
            is_switch: node.is_switch(),
            description: node.description,
            neighbours: peers.map(|peer| (topology[peer.node].guid(), peer.number)).collect(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Collection {
    /// Of this round alone: a port that did not answer has no counters.
    pub snapshot: Snapshot,
    /// What earlier discoveries found, and the latest did not.
    pub lost: Vec<Member>,
    pub started: Instant,
    /// Of reading the counters.
    pub duration: Duration,
    /// Of the latest discovery, which may have been in an earlier round.
    pub discovery_duration: Duration,
}

impl Collection {
    pub fn has_answered(&self, agent: PortId) -> bool {
        self.snapshot.why_unread(DataKind::COUNTERS, agent).is_none_or(Unread::is_refusal)
    }

    /// How many nodes answer at none of their ports. One that was never seen has no GUID to
    /// count by, and counts once for each of its links.
    pub fn unreachable_nodes(&self) -> usize {
        let topology = &self.snapshot.topology;
        let guid = |port: PortId| topology[port.node].guid();
        let (answering, silent): (Vec<_>, _) =
            topology.agents().partition(|&at| self.has_answered(at));
        let mut known: FxHashSet<Guid> = silent.into_iter().map(guid).collect();
        known.extend(self.lost.iter().map(|member| member.node_guid));
        answering.into_iter().for_each(|agent| _ = known.remove(&guid(agent)));

        let explained: FxHashSet<_> = self.lost.iter().flat_map(|lost| &lost.neighbours).collect();
        let strangers =
            topology.silent_links().filter(|&end| !explained.contains(&(guid(end), end.number)));
        known.len() + strangers.count()
    }

    /// What went wrong, in a sentence.
    pub fn trouble(&self, names: &NameMap) -> Option<String> {
        let mut parts = Vec::new();
        if let unreachable @ 1.. = self.unreachable_nodes() {
            parts.push(format!("unreachable nodes: {unreachable}"));
        }
        let unread = self.snapshot.unread(DataKind::COUNTERS);
        if let Some((_, cause)) = unread.clone().next() {
            let nodes = unread.map(|(port, _)| names.label(&self.snapshot.topology[port.node]));
            parts.push(format!("no counters from {}: {cause}", list_up_to(1, nodes)));
        }
        (!parts.is_empty()).then(|| parts.join("; "))
    }
}
