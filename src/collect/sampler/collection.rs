//! What one round over the whole fabric found.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustc_hash::{FxHashMap, FxHashSet};

use super::Unread;
use crate::model::{NameMap, Observation, PortId, Topology};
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
        let peers = counted_ports(topology, end).filter_map(|port| topology.peer(port));
        Self {
            node_guid: node.guid(),
            port_guid: node.port(end.number).map_or(node.info.port_guid(), |port| port.guid),
            is_switch: node.is_switch(),
            description: node.description,
            neighbours: peers.map(|peer| (topology[peer.node].guid(), peer.number)).collect(),
        }
    }
}

/// Where the agents are: at each switch's port 0, and at each known port of any other node.
pub(super) fn agent_ports(topology: &Topology) -> impl Iterator<Item = PortId> {
    let switches = topology.switches().map(|(id, _)| id.port(PortNumber::MANAGEMENT));
    let others = topology.end_ports().map(|(id, _)| id).filter(|id| !topology[id.node].is_switch());
    switches.chain(others)
}

/// The ports that an agent counts for, down ones too.
pub(super) fn counted_ports(topology: &Topology, end: PortId) -> impl Iterator<Item = PortId> {
    let node = &topology[end.node];
    let numbers =
        if node.is_switch() { 1..=node.info.port_count() } else { end.number.0..=end.number.0 };
    numbers.map(move |number| end.node.port(PortNumber(number)))
}

#[derive(Clone, Debug)]
pub struct Collection {
    pub topology: Arc<Topology>,
    /// Of this round alone: a port that did not answer has none.
    pub observations: FxHashMap<PortId, Observation>,
    /// The failure of a whole switch is under its port 0.
    pub failures: BTreeMap<PortId, Unread>,
    /// What earlier discoveries found, and the latest did not.
    pub lost: Vec<Member>,
    pub started: Instant,
    /// Of reading the counters.
    pub duration: Duration,
    /// Of the latest discovery, which may have been in an earlier round.
    pub discovery_duration: Duration,
}

impl Collection {
    /// Each switch's port 0, and each known port of any other node.
    pub fn agents(&self) -> impl Iterator<Item = PortId> {
        agent_ports(&self.topology)
    }

    pub fn ports_of(&self, agent: PortId) -> impl Iterator<Item = PortId> {
        counted_ports(&self.topology, agent)
    }

    pub fn has_answered(&self, agent: PortId) -> bool {
        self.failures.get(&agent).is_none_or(Unread::is_refusal)
    }

    /// How many nodes answer at none of their ports. One that was never seen has no GUID to
    /// count by, and counts once for each of its links.
    pub fn unreachable_nodes(&self) -> usize {
        let guid = |port: PortId| self.topology[port.node].guid();
        let (answering, silent): (Vec<_>, _) = self.agents().partition(|&at| self.has_answered(at));
        let mut known: FxHashSet<Guid> = silent.into_iter().map(guid).collect();
        known.extend(self.lost.iter().map(|member| member.node_guid));
        answering.into_iter().for_each(|agent| _ = known.remove(&guid(agent)));

        let explained: FxHashSet<_> = self.lost.iter().flat_map(|lost| &lost.neighbours).collect();
        let strangers = self
            .topology
            .silent_links()
            .filter(|&end| !explained.contains(&(guid(end), end.number)));
        known.len() + strangers.count()
    }

    /// What went wrong, in a sentence.
    pub fn trouble(&self, names: &NameMap) -> Option<String> {
        let name = |port: PortId| names.label(&self.topology[port.node]);
        let unread = self.failures.first_key_value().map(|(&port, failure)| {
            let more = match self.failures.len() - 1 {
                0 => String::new(),
                more => format!(" and {more} more"),
            };
            format!("no counters from {}{more}: {failure}", name(port))
        });
        let unreachable = self.unreachable_nodes();
        let unreachable = (unreachable > 0).then(|| format!("unreachable nodes: {unreachable}"));
        unreachable.into_iter().chain(unread).reduce(|first, second| format!("{first}; {second}"))
    }
}
