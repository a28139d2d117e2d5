//! How a port is reached: by its LIDs, its GUID or a directed route.

use rustc_hash::FxHashMap;

use super::{PortId, Topology};
use crate::wire::smp::PortInfo;
use crate::wire::{Guid, Lid, Route};

impl PortInfo {
    /// Whether an end port answers to `lid`, which may be any in its LMC range.
    pub fn has_lid(&self, lid: Lid) -> bool {
        self.lid().range(self.lmc()).any(|own| own == lid)
    }
}

impl Topology {
    pub fn lid(&self, id: PortId) -> Option<Lid> {
        self[id.node].lid(id.number)
    }

    /// The first port that has this GUID, by a search of them all.
    pub fn by_port_guid(&self, port_guid: Guid) -> Option<PortId> {
        self.ports().find(|(_, port)| port.guid == port_guid).map(|(id, _)| id)
    }

    /// The route that arrives at this very port, which on an adapter may not be the first one found.
    pub fn directed_route(&self, end_port: PortId) -> Route {
        let node = &self[end_port.node];
        let is_first = end_port.number == node.info.local_port();
        let peer = if is_first { None } else { self.peer(end_port) };
        peer.and_then(|peer| self[peer.node].route.then(peer.number, Lid(0))).unwrap_or(node.route)
    }

    /// The origin, or failing that the first end port that has both a LID and a way out.
    pub fn starting_port(&self) -> Option<PortId> {
        let end_ports = || self.end_ports().map(|(id, _)| id);
        let is_usable = |&id: &PortId| {
            self.lid(id).is_some() && (self[id.node].is_switch() || self.peer(id).is_some())
        };
        self.origin.or_else(|| end_ports().find(is_usable)).or_else(|| end_ports().next())
    }

    /// The end ports that answer to a LID, LMC ranges included. There should be one at most,
    /// or the planes of one.
    pub fn lid_holders(&self, lid: Lid) -> impl Iterator<Item = PortId> {
        let holds = move |info: PortInfo| info.has_lid(lid);
        self.end_ports().filter(move |(_, port)| port.info.is_some_and(holds)).map(|(id, _)| id)
    }

    /// The end port that owns each LID, LMC ranges included. Of two that clash, the first wins.
    pub fn lid_owners(&self) -> FxHashMap<Lid, PortId> {
        let mut owners = FxHashMap::default();
        for (id, port) in self.end_ports() {
            for lid in port.info.iter().flat_map(|info| info.lid().range(info.lmc())) {
                owners.entry(lid).or_insert(id);
            }
        }
        owners
    }
}
