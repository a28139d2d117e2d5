//! This host's InfiniBand ports, as the check of one node reads them. What could not be read, or
//! was not needed, is `None`.

use serde::Serialize;

use super::physical::Pcie;
use super::{Adapter, AdapterPort, Movement, PortReading};
use crate::wire::smp::PortState;
use crate::wire::{Guid, PortNumber};

#[derive(Debug, Default, Serialize)]
pub struct LocalHost {
    /// Those that have a port to be checked, in natural order.
    pub adapters: Vec<HostAdapter>,
    pub passed_over: Vec<PassedOver>,
    /// Devices that show no port.
    #[serde(skip)]
    pub unreadable: Vec<String>,
}

#[derive(Debug, Default, Serialize)]
pub struct HostAdapter {
    pub name: String,
    pub node_guid: Option<Guid>,
    pub model: Option<String>,
    pub psid: Option<String>,
    pub firmware_version: Option<String>,
    pub pcie: Option<Pcie>,
    pub ports: Vec<HostPort>,
}

#[derive(Debug, Default, Serialize)]
pub struct HostPort {
    /// `mlx5_0`, or `mlx4_0/2` on a device with several ports.
    pub name: String,
    #[serde(flatten)]
    pub link: AdapterPort,
    /// Of a port that is down: whether it has had a link since its counters were cleared.
    #[serde(skip)]
    pub was_used: bool,
    /// The planes of an XDR port that are down while it is active.
    #[serde(skip)]
    pub lost_planes: Vec<PortNumber>,
    /// Of a port that lacks counters: whether it is a virtual function, which need have none.
    #[serde(skip)]
    pub is_virtual: bool,
    /// The error counters at the end of the interval.
    #[serde(skip)]
    pub counters: PortReading,
    /// `None` with no interval, or if the port was down at its start.
    #[serde(skip)]
    pub movement: Option<Movement>,
}

#[derive(Debug, Serialize)]
pub struct PassedOver {
    pub name: String,
    pub reason: Unchecked,
}

/// Why a port is not checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Unchecked {
    Excluded,
    /// It is down, and as many others are up as should be.
    Unused,
    Ethernet,
    /// EFA, Omni-Path and the like.
    NotInfiniband,
    /// It shares the link of a port that this host has too.
    VirtualFunction,
    /// The half of an XDR adapter that sends SMPs, with a port for each plane.
    Management,
    /// It leads to the NVLink switches on the host's own board.
    NvlinkBridge,
}

impl LocalHost {
    pub fn ports(&self) -> impl Iterator<Item = (&HostAdapter, &HostPort)> {
        self.adapters.iter().flat_map(|it| it.ports.iter().map(move |port| (it, port)))
    }

    pub fn links(&self) -> usize {
        self.ports().filter(|(_, port)| port.has_link()).count()
    }

    /// Passes over the ports that are down, for a host that is known to have all its links.
    pub fn pass_over_unused(&mut self) {
        for adapter in &mut self.adapters {
            let unused = adapter.ports.extract_if(.., |port| port.is_down());
            let reason = Unchecked::Unused;
            self.passed_over.extend(unused.map(|port| PassedOver { name: port.name, reason }));
        }
        self.adapters.retain(|adapter| !adapter.ports.is_empty());
    }
}

impl HostAdapter {
    /// Adapters of one kind are siblings.
    pub fn kind(&self) -> (Option<&str>, Option<&str>) {
        (self.model.as_deref(), self.psid.as_deref())
    }
}

impl From<Adapter> for HostAdapter {
    fn from(adapter: Adapter) -> Self {
        let Adapter { name, node_guid, model, firmware_version, ports, .. } = adapter;
        let all = ports.len();
        let port = |link: AdapterPort| HostPort {
            name: HostPort::name_of(&name, link.number, all),
            link,
            ..HostPort::default()
        };
        let ports = ports.into_iter().map(port).collect();
        Self { name, node_guid, model, firmware_version, ports, ..Self::default() }
    }
}

impl HostPort {
    /// `ports` is how many the device has.
    pub fn name_of(device: &str, number: PortNumber, ports: usize) -> String {
        if ports == 1 { device.to_owned() } else { format!("{device}/{number}") }
    }

    pub fn is_down(&self) -> bool {
        self.link.state == Some(PortState::Down)
    }

    pub fn has_link(&self) -> bool {
        self.link.state > Some(PortState::Down)
    }

    pub fn is_active(&self) -> bool {
        self.link.state == Some(PortState::Active)
    }
}
