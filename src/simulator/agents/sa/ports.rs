//! Which ports a query is about, and in which order.

use super::Subnet;
use crate::model::PortId;
use crate::wire::{Guid, Lid, PKey};

const FULL_MEMBER: u16 = 0x8000;

/// OpenSM sorts GUIDs by their bytes on the wire, read as a little-endian number.
pub fn rank(guid: Guid) -> u64 {
    guid.0.swap_bytes()
}

/// The end port with this LID, or without one all of them, by node and then by number. The SA
/// shows only those that share a partition with whoever asks.
pub fn by_node(subnet: &Subnet, lid: Option<Lid>) -> Vec<PortId> {
    let topology = subnet.topology();
    let mut ports: Vec<_> = match lid {
        Some(lid) => subnet.lid_owner(lid).into_iter().collect(),
        None => {
            topology.end_ports().filter(|(_, port)| port.info.is_some()).map(|end| end.0).collect()
        }
    };
    ports.retain(|&port| topology.first_plane(port) == port);
    let asker = partitions(subnet, subnet.local);
    ports.retain(|&port| match (&asker, partitions(subnet, port)) {
        (Some(ours), Some(theirs)) => {
            port == subnet.local || shared(ours, &theirs).next().is_some()
        }
        _ => true,
    });
    ports.sort_by_key(|port| (rank(topology[port.node].guid()), port.number));
    ports
}

/// As [`by_node`], but by port GUID.
pub fn by_guid(subnet: &Subnet, lid: Option<Lid>) -> Vec<PortId> {
    let mut ports = by_node(subnet, lid);
    ports.sort_by_key(|&port| rank(subnet.gid(port).guid()));
    ports
}

/// The ports of [`by_node`], with a switch's other ports and an adapter's other planes.
pub fn served(subnet: &Subnet, lid: Option<Lid>) -> impl Iterator<Item = PortId> {
    let topology = subnet.topology();
    let ends = by_node(subnet, lid).into_iter().flat_map(|end| topology.adapter_planes(end));
    ends.flat_map(|end| topology.ports_served_by(end))
}

pub fn switches(subnet: &Subnet, lid: Option<Lid>) -> impl Iterator<Item = PortId> {
    by_node(subnet, lid).into_iter().filter(|port| subnet.topology()[port.node].is_switch())
}

/// The base LID at which a port is reached; zero if it has none.
pub fn lid(subnet: &Subnet, port: PortId) -> Lid {
    subnet.topology().lid(port).unwrap_or_default()
}

/// The P_Keys of an end port, in the order in which OpenSM tries them.
pub fn partitions(subnet: &Subnet, port: PortId) -> Option<Vec<PKey>> {
    let mut pkeys = subnet.snapshot.pkeys(port)?;
    pkeys.retain(|&pkey| partition(pkey) != 0);
    pkeys.sort_by_key(|&pkey| partition(pkey).swap_bytes());
    Some(pkeys)
}

/// A P_Key without its kind of membership.
pub fn partition(pkey: PKey) -> u16 {
    pkey.0 & !FULL_MEMBER
}

/// Those of our P_Keys with which we can talk to them: two limited members cannot.
pub fn shared(ours: &[PKey], theirs: &[PKey]) -> impl Iterator<Item = PKey> {
    let talk = |a: PKey, b: PKey| partition(a) == partition(b) && (a.0 | b.0) & FULL_MEMBER != 0;
    ours.iter().copied().filter(move |&own| theirs.iter().any(|&other| talk(own, other)))
}
