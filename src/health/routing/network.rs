//! The switches and their ports, laid out for following millions of routes.

use std::ops::Range;

use crate::health::identity::clashing_ports;
use crate::model::{NodeId, PortId, Snapshot, Topology, UnicastTable};
use crate::wire::smp::PortState;
use crate::wire::{Lid, PortNumber};

/// A switch's place in [`Network::switches`].
pub type SwitchIndex = usize;
/// One direction of a link, numbered by the switch port that sends on it.
pub type Channel = usize;

pub struct Switch {
    pub node: NodeId,
    pub channels: Range<Channel>,
    /// How many of [`Network::hosts`] are cabled to it.
    pub hosts: u64,
    table: Option<UnicastTable>,
    /// The switch drops LIDs above this, whatever its table holds.
    top: Lid,
}

/// An active port of an adapter or router, with LIDs that are its own.
pub struct Host {
    pub port: PortId,
    pub lid: Lid,
    pub lmc: u8,
    pub switch: SwitchIndex,
    pub switch_port: PortNumber,
}

impl Host {
    pub fn lids(&self) -> impl Iterator<Item = Lid> + use<> {
        self.lid.range(self.lmc)
    }
}

/// Where a channel leads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lead {
    /// To a switch, which it enters by this port.
    Switch(SwitchIndex, PortNumber),
    /// To an adapter or router, or to the switch's own port 0.
    EndPort(PortId),
    /// To a peer that did not answer.
    Unknown,
    /// Over a link that is up, but carries no data yet.
    Inactive,
    Down,
}

/// What a switch does with a LID.
pub enum Step {
    Out(Channel, Lead),
    NoSuchPort(PortNumber),
    NoEntry,
    Unread,
}

pub struct Network {
    /// In the order of their GUIDs, so that results do not depend on where the sweep began.
    pub switches: Vec<Switch>,
    /// In the order of their LIDs.
    pub hosts: Vec<Host>,
    /// By channel.
    leads: Vec<Lead>,
}

impl Network {
    pub fn of(snapshot: &Snapshot) -> Self {
        let topology = &snapshot.topology;
        let mut nodes: Vec<_> = topology.switches().collect();
        nodes.sort_by_key(|(_, node)| node.guid());
        let mut index_of = vec![None; topology.node_count()];
        for (index, (id, _)) in nodes.iter().enumerate() {
            index_of[id.index()] = Some(index);
        }
        let mut network =
            Self { switches: Vec::new(), hosts: hosts(topology, &index_of), leads: Vec::new() };
        for (id, node) in nodes {
            let first = network.leads.len();
            let ports = (0..=node.info.port_count()).map(|number| id.port(PortNumber(number)));
            network.leads.extend(ports.map(|port| lead(topology, &index_of, port)));
            network.switches.push(Switch {
                node: id,
                channels: first..network.leads.len(),
                hosts: 0,
                table: snapshot.unicast.get(&id).cloned(),
                top: node.switch.map_or(Lid::LAST_UNICAST, |info| info.unicast_top()),
            });
        }
        for host in &network.hosts {
            network.switches[host.switch].hosts += 1;
        }
        network
    }

    pub fn channel_count(&self) -> usize {
        self.leads.len()
    }

    pub fn lead(&self, channel: Channel) -> Lead {
        self.leads[channel]
    }

    /// The port that sends on a channel.
    pub fn port(&self, channel: Channel) -> PortId {
        let switch = &self.switches[self.switches.partition_point(|s| s.channels.end <= channel)];
        switch.node.port(PortNumber((channel - switch.channels.start) as u8))
    }

    /// The switches that have hosts.
    pub fn sources(&self) -> impl Iterator<Item = SwitchIndex> {
        (0..self.switches.len()).filter(|&index| self.switches[index].hosts > 0)
    }

    pub fn step(&self, switch: SwitchIndex, lid: Lid) -> Step {
        let Switch { table, top, channels, .. } = &self.switches[switch];
        let Some(table) = table else { return Step::Unread };
        match table.port(lid) {
            _ if lid > *top => Step::NoEntry,
            Some(port) if port.index() < channels.len() => {
                let channel = channels.start + port.index();
                Step::Out(channel, self.leads[channel])
            }
            Some(port) => Step::NoSuchPort(port),
            None if table.knows(lid) => Step::NoEntry,
            None => Step::Unread,
        }
    }
}

/// A port that did not tell its state is given the benefit of the doubt.
fn is_active(topology: &Topology, port: PortId) -> bool {
    topology[port.node].port_info(port.number).is_none_or(|info| info.state() == PortState::Active)
}

fn lead(topology: &Topology, index_of: &[Option<SwitchIndex>], port: PortId) -> Lead {
    let info = topology[port.node].port_info(port.number);
    match topology.peer(port) {
        _ if port.number == PortNumber::MANAGEMENT => Lead::EndPort(port),
        Some(peer) if !is_active(topology, port) || !is_active(topology, peer) => Lead::Inactive,
        Some(peer) => index_of[peer.node.index()]
            .map_or(Lead::EndPort(peer), |switch| Lead::Switch(switch, peer.number)),
        None if info.is_none_or(|info| info.is_link_up()) => Lead::Unknown,
        None => Lead::Down,
    }
}

/// Aggregation nodes are left out: up-down routing gives those in spines no path to each other.
fn hosts(topology: &Topology, index_of: &[Option<SwitchIndex>]) -> Vec<Host> {
    let clashing = clashing_ports(topology);
    let hosts = topology.end_ports().filter_map(|(port, known)| {
        let (info, peer) = (known.info?, known.peer?);
        let node = &topology[port.node];
        let takes_part = !node.is_switch()
            && !node.is_aggregation_node()
            && !clashing.contains(&port)
            && is_active(topology, port)
            && is_active(topology, peer);
        takes_part.then_some(Host {
            port,
            lid: info.lid().assigned()?,
            lmc: info.lmc(),
            switch: index_of[peer.node.index()]?,
            switch_port: peer.number,
        })
    });
    let mut hosts: Vec<_> = hosts.collect();
    hosts.sort_by_key(|host| host.lid);
    hosts
}
