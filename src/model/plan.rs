//! How a fabric is meant to be cabled.

use std::fmt;

use super::{Label, PortId, Topology, folded};
use crate::text::sanitize;
use crate::wire::{Guid, PortNumber};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Plan {
    /// A cable may be listed twice, once from each end.
    pub cables: Vec<PlannedCable>,
    pub open_ports: Vec<OpenPort>,
}

impl Plan {
    pub fn extend(&mut self, other: Self) {
        self.cables.extend(other.cables);
        self.open_ports.extend(other.open_ports);
    }
}

/// A port for which the plan asks no cable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OpenPort {
    pub end: PlannedEnd,
    pub line: usize,
    /// Whether the plan's scope ends here, and so it may have a cable. Any other is to be empty.
    pub is_boundary: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PlannedCable {
    pub ends: [PlannedEnd; 2],
    /// Its line in a plan that has a line for each cable.
    pub line: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PlannedEnd {
    /// It goes before the name, if the fabric has such a node.
    pub node_guid: Option<Guid>,
    /// A switch, a chassis or a machine, in the plan's own words.
    pub device: String,
    pub socket: Socket,
}

/// Where on a device a cable is plugged in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Socket {
    Port(PortNumber),
    Label(Label),
    /// Any port of an adapter, for which the plan has a PCI address that no request can confirm.
    Slot(String),
    /// A port of a switch chip on one of a director's leaf blades.
    Blade {
        blade: u8,
        chip: u8,
        port: PortNumber,
    },
    /// Any port of one of a machine's adapters, named with or without the machine.
    Adapter(String),
}

impl PlannedEnd {
    /// Whether it is an adapter whose name starts with its machine's, as a description does.
    pub fn is_adapter_of_device(&self) -> bool {
        let Socket::Adapter(name) = &self.socket else { return false };
        folded(name).starts_with(&folded(&self.device))
    }
}

impl fmt::Display for PlannedEnd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let device = sanitize(&self.device);
        match &self.socket {
            Socket::Port(port) => write!(f, "{device} port {port}"),
            Socket::Label(label) => write!(f, "{device} {label}"),
            Socket::Slot(address) => write!(f, "{device} port {}", sanitize(address)),
            Socket::Blade { blade, chip, port } => {
                write!(f, "{device} blade {blade} port {chip}/{port}")
            }
            Socket::Adapter(name) if self.is_adapter_of_device() => f.write_str(&sanitize(name)),
            Socket::Adapter(name) => write!(f, "{device} {}", sanitize(name)),
        }
    }
}

/// The plan that a fabric should stay as it is. Links inside switches are no cables, and a cable's
/// planes are one.
impl From<&Topology> for Plan {
    fn from(topology: &Topology) -> Self {
        let topology = &*topology.merged();
        let end = |port: PortId| {
            let node = &topology[port.node];
            let name = node.description.filter(|name| !name.is_factory_default());
            PlannedEnd {
                node_guid: Some(node.guid()),
                device: name.map_or_else(|| node.guid().to_string(), |name| name.text().into()),
                socket: Socket::Port(port.number),
            }
        };
        let links = topology.external_links();
        let cables = links.map(|(a, b)| PlannedCable { ends: [end(a), end(b)], line: None });
        Self { cables: cables.collect(), open_ports: Vec::new() }
    }
}
