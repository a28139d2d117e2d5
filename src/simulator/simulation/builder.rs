//! Describing a simulated fabric.

use std::collections::{BTreeMap, VecDeque};

use super::{End, Simulation, Subnet, devices, node_named};
use crate::model::{DataKind, Nameplate, NodeId, PortId, Snapshot, Topology};
use crate::wire::smp::{NodeType, PKeyBlock, SmState};
use crate::wire::{Layout, Lid, PKey, PortNumber, Route};

/// Makes a healthy fabric, in which faults can then be planted through [`Subnet`]'s methods.
///
/// ```text
/// Builder::new().switch("leaf", 8).host("a", ("leaf", 1)).host("b", ("leaf", 2)).build()
/// ```
///
/// Nodes are named by description or short name, and a name that fits none is a panic. Unless
/// told otherwise, links run at 4xHDR; LIDs count from 1, first over the adapters' cabled ports
/// and then over the switches, each in the order of their making; and the first of those ports is
/// the local one and runs the subnet manager.
pub struct Builder {
    pub(super) snapshot: Snapshot,
    pub(super) simulation: Simulation,
    lids: BTreeMap<PortId, Lid>,
    pub(super) local: Option<PortId>,
    pub(super) is_managed: bool,
    /// How many nodes of each kind there are, which gives the next its GUID.
    serials: BTreeMap<NodeType, u64>,
}

impl Builder {
    pub fn new() -> Self {
        let device = Some("mlx5_0".into());
        let firmware_version = Some(devices::ADAPTER_FIRMWARE.to_string());
        let nameplate = Nameplate { firmware_version, ..Nameplate::default() };
        Self {
            snapshot: Snapshot {
                kinds: DataKind::ORIGINAL.into_iter().collect(),
                device,
                nameplate,
                ..Snapshot::default()
            },
            simulation: Simulation::default(),
            lids: BTreeMap::new(),
            local: None,
            is_managed: true,
            serials: BTreeMap::new(),
        }
    }

    /// Two levels of switches with `ports` ports: `leaf001`…, then `spine001`…. Each leaf has
    /// `hosts` hosts on its first ports, `node00001`…, and on its last ports `cables` cables to
    /// each spine in turn.
    pub fn tree(leaves: u8, spines: u8, hosts: u8, cables: u8, ports: u8) -> Self {
        let mut builder = Self::new();
        let mut tier = |name: &str, count: u8| -> Vec<NodeId> {
            let names = (1..=count).map(|number| format!("MF0;{name}{number:03}:MQM8700/U1"));
            names.map(|name| builder.add(NodeType::Switch, &name, ports)).collect()
        };
        let (leaves, spines) = (tier("leaf", leaves), tier("spine", spines));
        let first_uplink = ports - spines.len() as u8 * cables + 1;
        for (row, leaf) in (0..).zip(leaves) {
            for port in PortNumber::external(hosts) {
                let number = usize::from(row) * usize::from(hosts) + port.index();
                let host = builder.add(NodeType::Adapter, &format!("node{number:05} mlx5_0"), 1);
                builder.join(host.port(PortNumber(1)), leaf.port(port));
            }
            for (column, spine) in (0..).zip(&spines) {
                for cable in 0..cables {
                    let up = leaf.port(PortNumber(first_uplink + column * cables + cable));
                    builder.join(up, spine.port(PortNumber(row * cables + cable + 1)));
                }
            }
        }
        builder
    }

    /// A switch's LID belongs to its port 0.
    pub fn lid(mut self, end: End, lid: u16) -> Self {
        self.lids.insert(self.port(end), Lid(lid));
        self
    }

    /// Adds a P_Key to some hosts, and to their switch ports, which enforce it.
    pub fn partition<'a>(mut self, pkey: PKey, members: impl IntoIterator<Item = End<'a>>) -> Self {
        for member in members {
            let host = self.port(member);
            let switch = self.simulation.cables[&host];
            for port in [host, switch] {
                let known =
                    self.snapshot.pkeys(port).into_iter().flatten().filter(|key| key.0 != 0);
                let bytes: Vec<_> =
                    known.chain([pkey]).flat_map(|key| key.0.to_be_bytes()).collect();
                self.snapshot.answers.set(port, 0, &PKeyBlock::from_bytes(&bytes));
            }
            devices::change(&mut self.snapshot, switch, |info| {
                info.set_enforces_inbound(true);
                info.set_enforces_outbound(true);
            });
        }
        self
    }

    pub fn multicast_group<'a>(
        mut self,
        lid: Lid,
        members: impl IntoIterator<Item = End<'a>>,
    ) -> Self {
        let members = members.into_iter().map(|member| self.port(member)).collect();
        self.simulation.groups.insert(lid, members);
        self
    }

    pub fn build(mut self) -> Subnet {
        let end_ports = self.end_ports();
        let local = self.local.unwrap_or(end_ports[0]);
        if self.is_managed {
            // An adapter's planes have one GUID, and get one LID.
            let mut by_guid = BTreeMap::new();
            for &port in &end_ports {
                let next = Lid(by_guid.len() as u16 + 1);
                let guid = self.snapshot.topology.port(port).map(|port| port.guid);
                let lid = *by_guid.entry(guid).or_insert(*self.lids.get(&port).unwrap_or(&next));
                devices::change(&mut self.snapshot, port, |info| info.set_lid(lid));
            }
        }
        let cabled: Vec<_> = self.simulation.cables.keys().copied().collect();
        let mut subnet = Subnet::new(self.snapshot, local, Some(self.simulation));
        cabled.into_iter().for_each(|port| subnet.train(port));
        explore(&mut subnet.snapshot.topology, local);
        if self.is_managed {
            subnet.start_manager(end_ports[0], SmState::Master, 14);
        }
        subnet.sweep();
        subnet
    }

    pub(super) fn add(&mut self, kind: NodeType, description: &str, ports: u8) -> NodeId {
        let serial = self.serials.entry(kind).or_default();
        *serial += 1;
        devices::add(&mut self.snapshot, kind, *serial, description, ports)
    }

    pub(super) fn port(&self, (name, number): End) -> PortId {
        node_named(&self.snapshot.topology, name).port(PortNumber(number))
    }

    pub(super) fn join(&mut self, a: PortId, b: PortId) {
        for (from, to) in [(a, b), (b, a)] {
            assert!(self.snapshot.topology.port(from).is_some(), "there is no {from:?}");
            assert!(self.simulation.cables.insert(from, to).is_none(), "{from:?} has two cables");
        }
    }

    /// Those that get a LID, in the order in which they do. Routers inside switches come last.
    fn end_ports(&self) -> Vec<PortId> {
        let all = self.snapshot.topology.end_ports().map(|(id, _)| id);
        let (switches, mut adapters): (Vec<_>, Vec<_>) =
            all.partition(|id| id.number == PortNumber::MANAGEMENT);
        adapters.retain(|id| self.simulation.cables.contains_key(id));
        let topology = &self.snapshot.topology;
        let (routers, adapters): (Vec<_>, Vec<_>) = adapters.into_iter().partition(|id| {
            topology[id.node].kind() == NodeType::Router
                && topology[self.simulation.cables[id].node].plane().is_some()
        });
        [adapters, switches, routers].concat()
    }
}

/// Notes how each node is first reached, as discovery would.
fn explore(topology: &mut Topology, local: PortId) {
    topology.origin = Some(local);
    let mut is_seen = vec![false; topology.node_count()];
    let mut queue = VecDeque::from([(local, Route::LOCAL)]);
    while let Some((entry, route)) = queue.pop_front() {
        if std::mem::replace(&mut is_seen[entry.node.index()], true) {
            continue;
        }
        let node = &mut topology[entry.node];
        node.route = route;
        node.info.set_local_port(entry.number);
        if let Some(guid) = node.port(entry.number).map(|port| port.guid) {
            node.info.set_port_guid(guid);
        }
        for (number, port) in node.ports() {
            if node.is_switch() || entry.node.port(number) == local {
                queue.extend(port.peer.zip(route.then(number, Lid::PERMISSIVE)));
            }
        }
    }
}
