//! The binary cache of `ibnetdiscover --cache`, which rdma-core reads and writes too.
//!
//! A header, a record for each node, newest first, then one for each port. Numbers are
//! little-endian, and attributes are as on the wire. The vendor's port attribute has no place in
//! it, so FDR10 comes back as QDR.

pub mod diff;
#[cfg(test)]
mod tests;

use rustc_hash::{FxHashMap, FxHashSet};

use super::limits::{self, Quota, TooLarge};
use crate::collect::{Scope, Walk};
use crate::model::{Boards, Node, NodeId, PortId, Topology};
use crate::wire::smp::{NodeInfo, PortInfo, SwitchInfo};
use crate::wire::{Guid, Layout, PortNumber, Route};

pub const SIZE_LIMIT: u64 = limits::FABRIC_BYTES;
const MAGIC: [u8; 4] = 0x8fe7_832b_u32.to_le_bytes();
const VERSION: u32 = 1;

/// How one record refers to a port: by its GUID and number.
type PortKey = (Guid, PortNumber);
const PORT_KEY_SIZE: usize = 9;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("it is not a cache file; `ibnetdiscover --cache FILE` writes one")]
    Foreign,
    #[error("it is a cache file of version {0}, and only version {VERSION} is known")]
    Version(u32),
    #[error("the cache file is cut short, in {0}")]
    Truncated(&'static str),
    #[error("the cache file is damaged: {0}")]
    Damaged(String),
    #[error(transparent)]
    TooLarge(#[from] TooLarge),
}

pub fn is_cache(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC)
}

pub fn read(bytes: &[u8]) -> Result<Topology, Error> {
    let mut input = Input(bytes.strip_prefix(&MAGIC).ok_or(Error::Foreign)?);
    let header = input.header().ok_or(Error::Truncated("its header"))?;
    if header.version != VERSION {
        return Err(Error::Version(header.version));
    }
    Quota::NODES.check(header.nodes as usize)?;
    let (mut nodes, mut room) = (Vec::new(), Quota::PORTS);
    for _ in 0..header.nodes {
        let node = input.node().ok_or(Error::Truncated("its list of nodes"))?;
        room.spend(usize::from(node.info.port_count()) + 1)?;
        nodes.push(node);
    }
    let ports: Option<Vec<PortRecord>> = (0..header.ports).map(|_| input.port()).collect();
    let ports = ports.ok_or(Error::Truncated("its list of ports"))?;

    let mut topology = Topology::default();
    for node in nodes.into_iter().rev() {
        let guid = node.guid();
        topology
            .add(node)
            .map_err(|_| Error::Damaged(format!("two nodes have the GUID {guid}")))?;
    }
    let origin = listed(&topology, header.origin)?;
    topology.origin = Some(origin.port(topology[origin].info.local_port()));
    add_ports(&mut topology, &ports)?;
    restore_routes(&mut topology);
    Ok(topology)
}

fn listed(topology: &Topology, guid: Guid) -> Result<NodeId, Error> {
    topology.by_guid(guid).ok_or_else(|| Error::Damaged(format!("it lacks the node {guid}")))
}

fn add_ports(topology: &mut Topology, records: &[PortRecord]) -> Result<(), Error> {
    let mut ids = Vec::with_capacity(records.len());
    for &PortRecord { key: (guid, number), info, owner, .. } in records {
        let node = listed(topology, owner)?;
        let port = topology[node]
            .port_entry(number)
            .ok_or_else(|| Error::Damaged(format!("the node {owner} has no port {number}")))?;
        (port.guid, port.info) = (guid, Some(info));
        ids.push(node.port(number));
    }
    // Ports may share a GUID, so a cable is looked up by both its ends.
    let cabled = || records.iter().zip(&ids).filter_map(|(r, &id)| Some((r.key, r.peer?, id)));
    let ends: FxHashMap<_, _> = cabled().map(|(near, far, id)| ((near, far), id)).collect();
    let keys: FxHashSet<PortKey> = records.iter().map(|record| record.key).collect();
    for (near, far, id) in cabled() {
        if let Some(&peer) = ends.get(&(far, near)) {
            topology.connect(id, peer);
        } else if !keys.contains(&far) {
            let (guid, number) = far;
            return Err(Error::Damaged(format!(
                "a cable leads to port {number} of {guid}, which it lacks"
            )));
        }
    }
    Ok(())
}

/// The file holds no routes. A node that no cable leads to is left with its LID.
fn restore_routes(topology: &mut Topology) {
    for id in topology.node_ids() {
        let node = &mut topology[id];
        node.route = Route::Lid(node.reported_lid(node.info.local_port()));
    }
    let scope = Scope::default();
    let routes: Vec<_> = Walk::over(topology, &scope).arrivals().collect();
    for (entry, route) in routes {
        topology[entry.node].route = route;
    }
}

struct Header {
    version: u32,
    nodes: u32,
    ports: u32,
    origin: Guid,
}

struct PortRecord {
    key: PortKey,
    info: PortInfo,
    owner: Guid,
    peer: Option<PortKey>,
}

struct Input<'a>(&'a [u8]);

impl Input<'_> {
    fn take<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.0.split_off(..N)?.try_into().ok()
    }

    fn number(&mut self) -> Option<u32> {
        self.take().map(u32::from_le_bytes)
    }

    fn guid(&mut self) -> Option<Guid> {
        self.take().map(u64::from_le_bytes).map(Guid)
    }

    fn attribute<A: Layout>(&mut self) -> Option<A> {
        self.0.split_off(..A::SIZE).map(A::from_bytes)
    }

    /// What a node did not answer is stored as zeros.
    fn answer<A: Layout + PartialEq>(&mut self) -> Option<Option<A>> {
        self.attribute().map(|attribute| Some(attribute).filter(|it| *it != A::default()))
    }

    fn port_key(&mut self) -> Option<PortKey> {
        Some((self.guid()?, self.take().map(|[number]| PortNumber(number))?))
    }

    fn header(&mut self) -> Option<Header> {
        let (version, nodes, ports) = (self.number()?, self.number()?, self.number()?);
        let (origin, _max_hops) = (self.guid()?, self.number()?);
        Some(Header { version, nodes, ports, origin })
    }

    fn node(&mut self) -> Option<Node> {
        let _lid_lmc_and_port0: [u8; 4] = self.take()?;
        let switch = self.answer()?;
        let (guid, [kind, port_count]) = (self.guid()?, self.take()?);
        // These override the NodeInfo, which ibcacheedit leaves as it was.
        let mut info: NodeInfo = self.attribute()?;
        info.set_node_guid(guid);
        info.set_node_type(kind.into());
        info.set_port_count(port_count);
        let mut node = Node::new(info, Route::LOCAL);
        (node.switch, node.description) = (switch, self.answer()?);
        let [keys] = self.take()?;
        self.0.split_off(..usize::from(keys) * PORT_KEY_SIZE)?;
        Some(node)
    }

    fn port(&mut self) -> Option<PortRecord> {
        let key = self.port_key()?;
        let _socket_lid_and_lmc: [u8; 4] = self.take()?;
        let (info, owner) = (self.attribute()?, self.guid()?);
        let ([is_cabled], peer) = (self.take()?, self.port_key()?);
        Some(PortRecord { key, info, owner, peer: (is_cabled != 0).then_some(peer) })
    }
}

/// Ports that did not answer are left out, with their cables. So are M_Keys.
pub fn write(topology: &Topology) -> Vec<u8> {
    let boards = Boards::of(topology);
    let ports = || topology.ports().filter(|&(id, _)| stored_key(topology, id).is_some());
    let origin = topology.origin.map(|port| port.node).or(topology.node_ids().next());

    let mut out = Output(MAGIC.to_vec());
    out.put(VERSION.to_le_bytes());
    out.put((topology.node_count() as u32).to_le_bytes());
    out.put((ports().count() as u32).to_le_bytes());
    out.guid(origin.map(|node| topology[node].guid()).unwrap_or_default());
    out.put(Walk::over(topology, &Scope::default()).max_hops().to_le_bytes());
    topology.nodes().rev().for_each(|(id, _)| out.node(topology, id));
    for (id, port) in ports() {
        let node = &topology[id.node];
        let peer = port.peer.and_then(|peer| stored_key(topology, peer));
        out.port_key((port.guid, id.number));
        out.put([boards.external_port(topology, id).unwrap_or(0)]);
        out.address(node.end_port_info(id.number));
        out.put(port.info.unwrap_or_default().without_keys().bytes());
        out.guid(node.guid());
        out.put([peer.is_some().into()]);
        out.port_key(peer.unwrap_or_default());
    }
    out.0
}

/// A node's count of stored ports is one byte, which leaves no room for the reserved port 255.
fn stored_key(topology: &Topology, id: PortId) -> Option<PortKey> {
    let port = topology.port(id)?;
    (port.info.is_some() && id.number != PortNumber::ALL).then_some((port.guid, id.number))
}

struct Output(Vec<u8>);

impl Output {
    fn put(&mut self, bytes: impl AsRef<[u8]>) {
        self.0.extend_from_slice(bytes.as_ref());
    }

    fn guid(&mut self, guid: Guid) {
        self.put(guid.0.to_le_bytes());
    }

    fn port_key(&mut self, (guid, number): PortKey) {
        self.guid(guid);
        self.put([number.0]);
    }

    fn address(&mut self, info: Option<&PortInfo>) {
        self.put(info.map_or(0, |info| info.lid().0).to_le_bytes());
        self.put([info.map_or(0, PortInfo::lmc)]);
    }

    fn node(&mut self, topology: &Topology, id: NodeId) {
        let node = &topology[id];
        let switch: SwitchInfo = node.switch.unwrap_or_default();
        self.address(node.port_info(PortNumber::MANAGEMENT));
        self.put([switch.enhanced_port0().into()]);
        self.put(switch.bytes());
        self.guid(node.guid());
        self.put([node.kind().into(), node.info.port_count()]);
        self.put(node.info.bytes());
        self.put(node.description.unwrap_or_default().bytes());
        let keys = || node.ports().filter_map(|(number, _)| stored_key(topology, id.port(number)));
        self.put([keys().count() as u8]);
        keys().for_each(|key| self.port_key(key));
    }
}
