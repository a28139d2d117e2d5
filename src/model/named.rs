//! Nodes, ports and links as reports tell of them, in words and in JSON. These own their names, and
//! so outlast the topology that they were taken from.

use std::fmt;

use serde::Serialize;

use super::{NameMap, Node, PortId, PortLabel, Topology};
use crate::text::sanitize;
use crate::wire::{Guid, Lid, PortNumber};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct NamedNode {
    pub node_guid: Guid,
    /// As the node gives it: it may hold control characters.
    pub name: Option<String>,
}

impl NamedNode {
    pub fn new(node: &Node, names: &NameMap) -> Self {
        Self { node_guid: node.guid(), name: names.text_of(node).map(String::from) }
    }
}

/// Its name and its GUID, since names need not differ.
impl fmt::Display for NamedNode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", label(self.name.as_deref(), self.node_guid), self.node_guid)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct NamedPort {
    pub node_guid: Guid,
    /// As the node gives it: it may hold control characters.
    pub name: Option<String>,
    pub port: PortNumber,
    pub label: Option<PortLabel>,
    pub port_guid: Option<Guid>,
    pub lid: Option<Lid>,
}

impl NamedPort {
    pub fn new(topology: &Topology, names: &NameMap, id: PortId) -> Self {
        let node = &topology[id.node];
        let own_guid = topology.port(id).map(|port| port.guid);
        Self {
            node_guid: node.guid(),
            name: names.text_of(node).map(String::from),
            port: id.number,
            label: topology.port_label(id),
            port_guid: own_guid.or(node.is_switch().then(|| node.info.port_guid())),
            lid: topology.lid(id),
        }
    }

    /// What to call its node on a terminal.
    pub fn node(&self) -> String {
        label(self.name.as_deref(), self.node_guid)
    }

    /// Its number and any label: `27 (cage 14/1)`.
    pub fn number_and_label(&self) -> String {
        PortLabel::after(self.port, self.label.as_ref())
    }

    /// What identifies it from one sweep to the next, as in a finding's id.
    pub fn key(&self) -> String {
        format!("{}/{}", self.node_guid, self.port)
    }
}

/// A switch's port 0 stands for the switch.
impl fmt::Display for NamedPort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.port {
            PortNumber::MANAGEMENT => f.write_str(&self.node()),
            _ => write!(f, "{} port {}", self.node(), self.number_and_label()),
        }
    }
}

/// A port and, if it is known, the other end of its cable.
pub struct NamedLink {
    pub ends: Vec<NamedPort>,
}

impl NamedLink {
    pub fn new(topology: &Topology, names: &NameMap, port: PortId) -> Self {
        let ends = topology.link_ends(port);
        Self { ends: ends.map(|end| NamedPort::new(topology, names, end)).collect() }
    }

    /// The same from either end.
    pub fn key(&self) -> String {
        self.ends.iter().map(NamedPort::key).min().unwrap_or_default()
    }

    /// In words, with `arrow` between its ends.
    pub fn joined_by(&self, arrow: &str) -> String {
        self.ends.iter().map(NamedPort::to_string).collect::<Vec<_>>().join(arrow)
    }
}

impl fmt::Display for NamedLink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.joined_by(" <-> "))
    }
}

/// A name that is safe for a terminal, or else the GUID.
pub fn label(name: Option<&str>, guid: Guid) -> String {
    match name.map(sanitize) {
        Some(name) if !name.trim().is_empty() => name.trim().to_owned(),
        _ => guid.to_string(),
    }
}
