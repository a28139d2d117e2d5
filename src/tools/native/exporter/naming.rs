//! What a node or a port is called in labels. A Q3400's chips are one switch and an adapter's planes
//! one port, and only the label `plane` tells them apart.

use std::borrow::Cow;

use super::exposition::Labels;
use crate::collect::sampler::monitored_guid;
use crate::model::{NameMap, Planes, PortId, Topology};
use crate::wire::smp::NodeType;
use crate::wire::{Guid, Lid};

pub struct Naming<'a> {
    pub topology: &'a Topology,
    pub planes: Planes<'a>,
    pub names: &'a NameMap,
}

impl<'a> Naming<'a> {
    pub fn new(topology: &'a Topology, names: &'a NameMap) -> Self {
        Self { topology, planes: Planes::of(topology), names }
    }

    pub fn guid(&self, port: PortId) -> Guid {
        monitored_guid(self.topology, &self.planes, port)
    }

    pub fn name(&self, port: PortId) -> Cow<'a, str> {
        let node = &self.topology[port.node];
        if !node.is_switch() || self.planes.plane(port).is_none() {
            return self.names.text_of(node).unwrap_or_default();
        }
        let whole = self.planes.named(self.names, self.topology.end_port(port));
        whole.name.unwrap_or_default().into()
    }

    /// Of a switch with planes, that of its first chip.
    pub fn lid(&self, port: PortId) -> Lid {
        self.topology.lid(self.planes.whole_node(port.node).port(port.number)).unwrap_or_default()
    }

    /// `guid` and `port`, and `plane` if it is one.
    pub fn port(&self, port: PortId) -> Labels {
        let number = self.planes.whole_port(port).number;
        self.with_plane(Labels::new("guid", self.guid(port)).with("port", number), port)
    }

    pub fn with_plane(&self, labels: Labels, port: PortId) -> Labels {
        match self.planes.plane(port) {
            Some(plane) => labels.with("plane", plane),
            None => labels,
        }
    }

    /// Adds the other end of the port's cable. What joins a switch's chips is no cable.
    pub fn with_uplink(&self, labels: &Labels, port: PortId) -> Option<Labels> {
        let peer = self.topology.peer(port)?;
        if self.planes.whole_node(peer.node) == self.planes.whole_node(port.node)
            && self.planes.is_internal(port)
        {
            return None;
        }
        let peer_type = match self.topology[peer.node].kind() {
            NodeType::Switch => "SW",
            NodeType::Router => "RT",
            _ => "CA",
        };
        let labels = (labels.with("uplink", self.name(peer)))
            .with("uplink_guid", self.guid(peer))
            .with("uplink_type", peer_type)
            .with("uplink_port", self.planes.whole_port(peer).number)
            .with("uplink_lid", self.lid(peer));
        Some(labels)
    }
}
