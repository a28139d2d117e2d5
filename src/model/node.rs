//! One node and its ports.

use std::collections::BTreeSet;

use crate::wire::smp::{
    Capabilities, MlnxExtPortInfo, NodeDescription, NodeInfo, NodeType, PortInfo, SwitchInfo,
};
use crate::wire::{Guid, Lid, PortNumber, Rate, Route, Speed, Width};

/// A node's place in its [`Topology`](super::Topology). Across topologies, identity is the GUID.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub u32);

impl NodeId {
    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub fn port(self, number: PortNumber) -> PortId {
        PortId { node: self, number }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PortId {
    pub node: NodeId,
    pub number: PortNumber,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Port {
    /// All the ports of a switch have that of port 0.
    pub guid: Guid,
    /// `None` if the port was seen from the other end of its cable, but did not answer.
    pub info: Option<PortInfo>,
    /// Read only where the link may be FDR10.
    pub vendor: Option<Box<MlnxExtPortInfo>>,
    pub peer: Option<PortId>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    /// As answered at the port by which the node was first reached.
    pub info: NodeInfo,
    pub description: Option<NodeDescription>,
    pub switch: Option<SwitchInfo>,
    /// The route by which it was first reached.
    pub route: Route,
    /// By port number.
    ports: Vec<Option<Port>>,
}

impl NodeInfo {
    /// The port that holds the LID and the agents of `port`: on a switch, port 0.
    pub fn end_port(&self, port: PortNumber) -> PortNumber {
        if self.is_switch() { PortNumber::MANAGEMENT } else { port }
    }
}

impl Node {
    pub fn new(info: NodeInfo, route: Route) -> Self {
        let ports = vec![None; usize::from(info.port_count()) + 1];
        Self { info, description: None, switch: None, route, ports }
    }

    pub fn guid(&self) -> Guid {
        self.info.node_guid()
    }

    pub fn kind(&self) -> NodeType {
        self.info.node_type()
    }

    pub fn is_switch(&self) -> bool {
        self.info.is_switch()
    }

    /// Whether it is the SHARP reduction engine inside a switch, which looks like an adapter.
    pub fn is_aggregation_node(&self) -> bool {
        const DEVICE: u16 = 0xcf09;
        let says_so = self
            .description
            .is_some_and(|description| description.text().contains("Aggregation Node"));
        !self.is_switch() && (self.info.device_id() == DEVICE || says_so)
    }

    /// Whether it is an adapter in a machine.
    pub fn is_host(&self) -> bool {
        self.kind() == NodeType::Adapter && !self.is_aggregation_node()
    }

    /// The end port that stands for the node: a switch's port 0, or the one that was reached first.
    pub fn main_port(&self) -> PortNumber {
        self.info.end_port(self.info.local_port())
    }

    pub(super) fn has_port(&self, number: PortNumber) -> bool {
        number.index() < self.ports.len()
    }

    pub fn port(&self, number: PortNumber) -> Option<&Port> {
        self.ports.get(number.index())?.as_ref()
    }

    /// The port, added if it is new; `None` if the node has no port of that number.
    pub fn port_entry(&mut self, number: PortNumber) -> Option<&mut Port> {
        let guid = self.info.port_guid();
        let port = self.ports.get_mut(number.index())?;
        Some(port.get_or_insert_with(|| Port { guid, ..Port::default() }))
    }

    /// The known ports in order, a switch's port 0 among them. Of an adapter, only those on this
    /// subnet are known.
    pub fn ports(&self) -> impl Iterator<Item = (PortNumber, &Port)> {
        (0..=u8::MAX)
            .zip(&self.ports)
            .filter_map(|(number, port)| Some((PortNumber(number), port.as_ref()?)))
    }

    pub fn ports_mut(&mut self) -> impl Iterator<Item = (PortNumber, &mut Port)> {
        (0..=u8::MAX)
            .zip(&mut self.ports)
            .filter_map(|(number, port)| Some((PortNumber(number), port.as_mut()?)))
    }

    /// Forgets the other ports, which must have no cable.
    pub fn retain_ports(&mut self, keep: impl Fn(PortNumber, &Port) -> bool) {
        for (number, port) in (0..=u8::MAX).zip(&mut self.ports) {
            port.take_if(|port| !keep(PortNumber(number), port));
        }
    }

    pub fn port_info(&self, number: PortNumber) -> Option<&PortInfo> {
        self.port(number)?.info.as_ref()
    }

    /// The PortInfo that holds a port's LID and capabilities: on a switch, that of port 0.
    pub fn end_port_info(&self, number: PortNumber) -> Option<&PortInfo> {
        self.port_info(self.info.end_port(number))
    }

    /// The base LID at which a port is reached, if it has been given one.
    pub fn lid(&self, number: PortNumber) -> Option<Lid> {
        self.end_port_info(number)?.lid().assigned()
    }

    /// The base LID as the legacy tools print it: whatever the port says, or else 0.
    pub fn reported_lid(&self, number: PortNumber) -> Lid {
        self.end_port_info(number).map(PortInfo::lid).unwrap_or_default()
    }

    pub fn capabilities(&self, number: PortNumber) -> Capabilities {
        self.end_port_info(number).map(PortInfo::capabilities).unwrap_or_default()
    }

    /// The rate of a port's link; `None` if it is down, whatever it reports.
    pub fn rate(&self, number: PortNumber) -> Option<Rate> {
        let port = self.port(number)?;
        port.info?.rate(self.capabilities(number), port.vendor.as_deref())
    }
}

/// The widths and speeds that a port both supports and has enabled.
pub struct EnabledRates {
    widths: u8,
    speeds: BTreeSet<Speed>,
}

impl EnabledRates {
    pub fn new(info: &PortInfo, offered: Capabilities, vendor: Option<&MlnxExtPortInfo>) -> Self {
        let basic = info.speed_enabled() & info.speed_supported();
        let basic = Speed::BASIC.into_iter().filter(|(bit, _)| basic & bit != 0);
        let mut extended = info.extended_speeds_enabled(offered);
        extended.0 &= info.extended_speeds_supported(offered).0;
        let mut speeds: BTreeSet<_> =
            basic.map(|(_, speed)| speed).chain(extended.iter()).collect();
        let own = vendor.map_or(0, |vendor| vendor.speed_enabled() & vendor.speed_supported());
        speeds.extend((own & MlnxExtPortInfo::FDR10 != 0).then_some(Speed::Fdr10));
        Self { widths: info.width_enabled() & info.width_supported(), speeds }
    }

    /// The rate at which a sound link to that peer trains.
    pub fn best_with(&self, peer: &Self) -> Option<Rate> {
        let width = Width::in_mask(self.widths & peer.widths).max()?;
        Some(Rate { width, speed: *self.speeds.intersection(&peer.speeds).max()? })
    }
}
