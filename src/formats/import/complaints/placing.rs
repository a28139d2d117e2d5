//! From a complaint to a gap. It becomes one only where the rest of the file agrees with it.

use std::collections::BTreeSet;

use super::wording::{self, ListedGap, Request};
use crate::model::{Facts, Gap, Missing, PortId, Snapshot, Topology};
use crate::wire::smp::{PhysicalState, PortState};
use crate::wire::{DirectedPath, PortNumber};

/// More than an adapter has ports.
const MOST_STARTS: usize = 8;

pub struct Placer<'a> {
    topology: &'a mut Topology,
    /// Whether the file gives each port's state, which no complaint then overrules.
    has_states: bool,
    /// The end ports where routes may start, all of one device. None, if that is in doubt.
    starts: Vec<PortId>,
    gaps: BTreeSet<Gap>,
}

impl<'a> Placer<'a> {
    pub fn new(snapshot: &'a mut Snapshot, text: &str) -> Self {
        let Snapshot { topology, facts, .. } = snapshot;
        let starts = if text.lines().any(|line| line.trim().starts_with("# Initiated from node")) {
            Vec::from_iter(topology.origin)
        } else if facts.contains(Facts::WHOLE_ADAPTERS) {
            // Such files are not in the order of discovery.
            Vec::new()
        } else {
            first_found(topology).unwrap_or_default()
        };
        let gaps = topology.gaps.iter().copied().collect();
        Self { topology, has_states: facts.contains(Facts::DOWN_STATES), starts, gaps }
    }

    pub fn finish(self) {
        self.topology.gaps = self.gaps.into_iter().collect();
    }

    /// Whether the fabric now shows all that the complaint says.
    pub fn place(&mut self, complaint: &str) -> bool {
        if let Some(request) = wording::request(complaint) {
            return self.port_of(&request).is_some_and(|port| self.add(port, request.missing));
        }
        let Some(ListedGap { node, ports, missing }) = wording::listed_gap(complaint) else {
            return false;
        };
        let Some(node) = self.topology.by_guid(node) else { return false };
        let placed = ports.iter().filter(|&&number| self.add(node.port(number), missing)).count();
        placed == ports.len()
    }

    fn port_of(&self, request: &Request) -> Option<PortId> {
        if request.missing == Missing::Peer {
            return self.last_exit(&request.path);
        }
        let arrival = match request.path.hops().len() {
            0 if self.starts.len() == 1 => self.starts[0],
            _ => self.topology.peer(self.last_exit(&request.path)?)?,
        };
        let node = &self.topology[arrival.node];
        match request.missing {
            Missing::PortInfo if node.is_switch() || request.port == arrival.number => {
                Some(arrival.node.port(request.port))
            }
            Missing::PortInfo => None,
            _ => Some(self.topology.end_port(arrival)),
        }
    }

    /// The port by which a route takes its last hop.
    fn last_exit(&self, path: &DirectedPath) -> Option<PortId> {
        let topology = &*self.topology;
        let mut hops = path.hops();
        let first = hops.next()?;
        // An adapter sends only through the port that is in use.
        let fits = |start: &&PortId| topology[start.node].is_switch() || start.number == first;
        let mut starts = self.starts.iter().filter(fits);
        let (Some(start), None) = (starts.next(), starts.next()) else { return None };
        let mut exit = start.node.port(first);
        for hop in hops {
            let next = topology.peer(exit).filter(|next| topology[next.node].is_switch())?;
            exit = next.node.port(hop);
        }
        Some(exit)
    }

    fn add(&mut self, port: PortId, missing: Missing) -> bool {
        if self.gaps.contains(&Gap { port, missing }) {
            return true;
        }
        if self.topology.port(port).is_none() {
            return false;
        }
        let node = &mut self.topology[port.node];
        let agrees = match missing {
            Missing::Peer => self.raise_link(port),
            Missing::PortInfo => self.forget_port(port),
            Missing::Description => node.description.take_if(|it| it.raw().is_empty()).is_some(),
            Missing::SwitchInfo => node.switch.take_if(|it| !it.enhanced_port0()).is_some(),
            Missing::BeyondReach | Missing::DuplicateGuid(_) => false,
        };
        if agrees {
            self.gaps.insert(Gap { port, missing });
        }
        agrees
    }

    /// Discovery probes only links that are up.
    fn raise_link(&mut self, port: PortId) -> bool {
        let is_free = self.topology.peer(port).is_none() && port.number != PortNumber::MANAGEMENT;
        is_free && !self.has_states && self.set_up(port)
    }

    /// In the state that is assumed of every link whose far end has no LID to judge by.
    fn set_up(&mut self, port: PortId) -> bool {
        let has_lid = self.topology.lid(port).is_some();
        let entry = self.topology[port.node].port_entry(port.number);
        let Some(info) = entry.and_then(|entry| entry.info.as_mut()) else { return false };
        info.set_physical_state(PhysicalState::LinkUp);
        info.set_state(if has_lid { PortState::Active } else { PortState::Initialize });
        true
    }

    /// A port that did not answer was printed with no rate, and with no LID of its own.
    fn forget_port(&mut self, port: PortId) -> bool {
        let topology = &*self.topology;
        let shows_lid = topology.end_port(port) == port && topology.lid(port).is_some();
        if self.has_states || shows_lid || topology.rate(port).is_some() {
            return false;
        }
        // Without an answer for port 0, a switch is not asked for the others.
        let unread = topology.ports_served_by(port).filter(|&other| {
            other == port || port.number == PortNumber::MANAGEMENT && topology.rate(other).is_none()
        });
        for unread in unread.collect::<Vec<_>>() {
            if let Some(entry) = self.topology[unread.node].port_entry(unread.number) {
                entry.info = None;
            }
            self.gaps.insert(Gap { port: unread, missing: Missing::PortInfo });
            if let Some(peer) = self.topology.peer(unread) {
                self.set_up(peer);
            }
        }
        true
    }
}

/// The ports of the first adapter, if the file is still in the order of discovery: then each
/// switch has a cable to a node before it. One that starts at a switch may well have been sorted.
fn first_found(topology: &Topology) -> Option<Vec<PortId>> {
    let ports = topology.end_ports().map(|(id, _)| id);
    let starts: Vec<_> = ports.take_while(|id| !topology[id.node].is_switch()).collect();
    let description = topology[starts.first()?.node].description;
    let is_one_node = starts.len() <= MOST_STARTS
        && starts.iter().all(|id| topology[id.node].description == description);
    let follows_a_neighbour = |id| topology.neighbours(id).any(|neighbour| neighbour < id);
    (is_one_node && topology.switch_ids().all(follows_a_neighbour)).then_some(starts)
}
