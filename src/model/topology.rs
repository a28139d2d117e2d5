//! Nodes, ports and the cables between them.

use std::fmt;
use std::ops::{Index, IndexMut};

use rustc_hash::FxHashMap;

use crate::wire::smp::{
    Capabilities, MlnxExtPortInfo, NodeDescription, NodeInfo, NodeType, PortInfo, PortState,
    SwitchInfo,
};
use crate::wire::{Guid, Lid, PortNumber, Rate, Route};

/// A node's place in its [`Topology`]. Across topologies, identity is the GUID.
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

    /// The end port that stands for the node: a switch's port 0, or the one that was reached first.
    pub fn main_port(&self) -> PortNumber {
        if self.is_switch() { PortNumber::MANAGEMENT } else { self.info.local_port() }
    }

    pub fn port(&self, number: PortNumber) -> Option<&Port> {
        self.ports.get(number.index())?.as_ref()
    }

    /// The port, added if it is new; `None` if the node has no port of that number.
    pub fn port_entry(&mut self, number: PortNumber) -> Option<&mut Port> {
        let guid = self.info.port_guid();
        Some(
            self.ports
                .get_mut(number.index())?
                .get_or_insert_with(|| Port { guid, ..Port::default() }),
        )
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
        self.port_info(if self.is_switch() { PortNumber::MANAGEMENT } else { number })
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

/// What a sweep could not learn at some port.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Missing {
    /// The link is up, but the node at its other end did not answer.
    Peer,
    /// The link is up, but its other end is more than 63 hops away.
    BeyondReach,
    /// The other end claims a GUID and port that another cable already leads to.
    DuplicateGuid(Guid),
    PortInfo,
    Description,
    SwitchInfo,
}

impl Missing {
    /// Its name in JSON.
    pub fn kind(self) -> &'static str {
        match self {
            Self::Peer => "peer",
            Self::BeyondReach => "beyond_reach",
            Self::DuplicateGuid(_) => "duplicate_guid",
            Self::PortInfo => "port_info",
            Self::Description => "description",
            Self::SwitchInfo => "switch_info",
        }
    }
}

impl fmt::Display for Missing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Peer => {
                f.write_str("the link is up, but the node at its far end does not answer")
            }
            Self::BeyondReach => {
                f.write_str("the far end is beyond the 63 hops of a directed route")
            }
            Self::DuplicateGuid(guid) => write!(
                f,
                "the far end has the GUID {guid}, as another node does (or a cable was just moved)"
            ),
            Self::PortInfo => f.write_str("no answer to PortInfo"),
            Self::Description => f.write_str("no answer to NodeDescription"),
            Self::SwitchInfo => f.write_str("no answer to SwitchInfo"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Gap {
    pub port: PortId,
    pub missing: Missing,
}

/// Nodes are kept in the order in which the legacy tools find them, and no two share a GUID.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Topology {
    nodes: Vec<Node>,
    by_guid: FxHashMap<Guid, NodeId>,
    /// The port from which it was discovered.
    pub origin: Option<PortId>,
    pub gaps: Vec<Gap>,
}

impl Topology {
    /// Well above a full subnet's 49,151 LIDs, since nodes with no LID count too.
    pub const MAX_NODES: usize = 1 << 17;
    pub const MAX_PORTS: usize = 1 << 22;

    /// Adds a node, unless one with its GUID is there already: then that one is the error.
    pub fn add(&mut self, node: Node) -> Result<NodeId, NodeId> {
        let new = NodeId(self.nodes.len() as u32);
        match *self.by_guid.entry(node.guid()).or_insert(new) {
            id if id == new => {
                self.nodes.push(node);
                Ok(id)
            }
            known => Err(known),
        }
    }

    /// False, with nothing changed, if another node has that GUID.
    pub fn set_guid(&mut self, id: NodeId, guid: Guid) -> bool {
        if self.by_guid(guid).is_some_and(|holder| holder != id) {
            return false;
        }
        self.by_guid.remove(&self[id].guid());
        self.by_guid.insert(guid, id);
        self[id].info.set_node_guid(guid);
        true
    }

    /// Joins two ports, which are added if new and unplugged if cabled. False, with nothing
    /// joined, if a node has no such port.
    pub fn connect(&mut self, a: PortId, b: PortId) -> bool {
        if [a, b].iter().any(|end| end.number.index() >= self[end.node].ports.len()) {
            return false;
        }
        self.disconnect(a);
        self.disconnect(b);
        self.set_peer(a, Some(b));
        self.set_peer(b, Some(a));
        true
    }

    /// Removes a port's cable, at both ends.
    pub fn disconnect(&mut self, port: PortId) {
        if let Some(peer) = self.peer(port) {
            self.set_peer(peer, None);
            self.set_peer(port, None);
        }
    }

    fn set_peer(&mut self, id: PortId, peer: Option<PortId>) {
        if let Some(port) = self[id.node].port_entry(id.number) {
            port.peer = peer;
        }
    }

    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    /// Oldest first; the legacy tools print them in reverse.
    pub fn nodes(
        &self,
    ) -> impl DoubleEndedIterator<Item = (NodeId, &Node)> + ExactSizeIterator + Clone {
        self.nodes.iter().enumerate().map(|(index, node)| (NodeId(index as u32), node))
    }

    pub fn node_ids(&self) -> impl Iterator<Item = NodeId> + use<> {
        (0..self.nodes.len() as u32).map(NodeId)
    }

    /// Only these nodes, in this order, and by old id the new id of each. They are moved in place,
    /// as a copy would be the peak of a large discovery's memory. Peers keep their old ids.
    pub fn into_order(self, order: impl Iterator<Item = NodeId>) -> (Self, Vec<NodeId>) {
        const DROPPED: NodeId = NodeId(u32::MAX);
        let Self { mut nodes, mut by_guid, .. } = self;
        let mut new_ids = vec![DROPPED; nodes.len()];
        order.zip(0..).for_each(|(old, new)| new_ids[old.index()] = NodeId(new));
        by_guid.values_mut().for_each(|id| *id = new_ids[id.index()]);
        by_guid.retain(|_, id| *id != DROPPED);
        nodes.retain(|node| by_guid.contains_key(&node.guid()));
        nodes.sort_by_cached_key(|node| by_guid[&node.guid()]);
        (Self { nodes, by_guid, ..Self::default() }, new_ids)
    }

    pub fn switches(&self) -> impl DoubleEndedIterator<Item = (NodeId, &Node)> + Clone {
        self.nodes().filter(|(_, node)| node.is_switch())
    }

    pub fn by_guid(&self, node_guid: Guid) -> Option<NodeId> {
        self.by_guid.get(&node_guid).copied()
    }

    /// The first port that has this GUID, by a search of them all.
    pub fn by_port_guid(&self, port_guid: Guid) -> Option<PortId> {
        self.ports().find(|(_, port)| port.guid == port_guid).map(|(id, _)| id)
    }

    pub fn port(&self, id: PortId) -> Option<&Port> {
        self[id.node].port(id.number)
    }

    /// The port that holds the LID and the agents of `port`: on a switch, port 0.
    pub fn end_port(&self, port: PortId) -> PortId {
        if self[port.node].is_switch() { port.node.port(PortNumber::MANAGEMENT) } else { port }
    }

    pub fn peer(&self, id: PortId) -> Option<PortId> {
        self.port(id)?.peer
    }

    pub fn lid(&self, id: PortId) -> Option<Lid> {
        self[id.node].lid(id.number)
    }

    pub fn rate(&self, id: PortId) -> Option<Rate> {
        self[id.node].rate(id.number)
    }

    /// The route that arrives at this very port, which on an adapter may not be the first one found.
    pub fn directed_route(&self, end_port: PortId) -> Route {
        let node = &self[end_port.node];
        let peer = self.peer(end_port).filter(|_| end_port.number != node.info.local_port());
        peer.and_then(|peer| self[peer.node].route.then(peer.number, Lid(0))).unwrap_or(node.route)
    }

    pub fn ports(&self) -> impl Iterator<Item = (PortId, &Port)> {
        self.nodes()
            .flat_map(|(id, node)| node.ports().map(move |(number, port)| (id.port(number), port)))
    }

    /// The ports that can have a LID: those of adapters and routers, and each switch's port 0.
    pub fn end_ports(&self) -> impl Iterator<Item = (PortId, &Port)> {
        self.ports()
            .filter(|(id, _)| self[id.node].is_switch() == (id.number == PortNumber::MANAGEMENT))
    }

    /// The origin, or failing that the first end port that has both a LID and a way out.
    pub fn starting_port(&self) -> Option<PortId> {
        let end_ports = || self.end_ports().map(|(id, _)| id);
        let is_usable = |&id: &PortId| {
            self.lid(id).is_some() && (self[id.node].is_switch() || self.peer(id).is_some())
        };
        self.origin.or_else(|| end_ports().find(is_usable)).or_else(|| end_ports().next())
    }

    /// The known ports that an end port's agents answer for: on a switch, all of them.
    pub fn ports_served_by(&self, end_port: PortId) -> impl Iterator<Item = PortId> {
        let node = &self[end_port.node];
        let ports = node.ports().map(move |(number, _)| end_port.node.port(number));
        ports.filter(move |&port| node.is_switch() || port == end_port)
    }

    /// Each cable once, the end that was found first leading.
    pub fn links(&self) -> impl Iterator<Item = (PortId, PortId)> {
        self.ports().filter_map(|(id, port)| Some((id, port.peer.filter(|&peer| id <= peer)?)))
    }

    /// Whether the link is the one inside a switch that leads to its aggregation node.
    pub fn is_internal(&self, (a, b): (PortId, PortId)) -> bool {
        self[a.node].is_aggregation_node() || self[b.node].is_aggregation_node()
    }

    /// Whether the port is at either end of an active link on which a switch enforces the
    /// partitions of an adapter or router.
    pub fn is_enforced(&self, port: PortId) -> bool {
        let enforces = |switch: PortId, other: PortId| {
            let info = self[switch.node].port_info(switch.number);
            self[switch.node].is_switch()
                && !self[other.node].is_switch()
                && info.is_some_and(|info| {
                    info.state() == PortState::Active
                        && (info.enforces_inbound() || info.enforces_outbound())
                })
        };
        self.peer(port).is_some_and(|peer| enforces(port, peer) || enforces(peer, port))
    }

    /// The end ports that say that a subnet manager runs on them.
    pub fn manager_ports(&self) -> impl Iterator<Item = PortId> {
        let ports = self.end_ports().map(|(id, _)| id);
        ports.filter(|id| self[id.node].capabilities(id.number).contains(Capabilities::IS_SM))
    }

    /// The ports whose link is up, with a peer that does not answer.
    pub fn silent_links(&self) -> impl Iterator<Item = PortId> {
        self.gaps.iter().filter(|gap| gap.missing == Missing::Peer).map(|gap| gap.port)
    }

    /// The end ports that answer to a LID, LMC ranges included. There should be one at most.
    pub fn lid_holders(&self, lid: Lid) -> impl Iterator<Item = PortId> {
        let holds = move |info: PortInfo| info.lid().range(info.lmc()).any(|own| own == lid);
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

impl Index<NodeId> for Topology {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.index()]
    }
}

impl IndexMut<NodeId> for Topology {
    fn index_mut(&mut self, id: NodeId) -> &mut Node {
        &mut self.nodes[id.index()]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn switch(guid: u64) -> Node {
        let mut info = NodeInfo::default();
        info.set_node_type(NodeType::Switch);
        info.set_node_guid(Guid(guid));
        info.set_port_count(4);
        Node::new(info, Route::LOCAL)
    }

    #[test]
    fn a_port_has_one_cable_and_a_guid_one_node() {
        let mut topology = Topology::default();
        let [a, b] = [1, 2].map(|guid| topology.add(switch(guid)).unwrap());
        assert_eq!(topology.add(switch(1)), Err(a));
        assert!(topology.connect(a.port(PortNumber(1)), b.port(PortNumber(1))));
        assert!(topology.connect(a.port(PortNumber(1)), b.port(PortNumber(2))));
        assert!(!topology.connect(a.port(PortNumber(1)), b.port(PortNumber(5))));
        assert_eq!(
            topology.links().collect::<Vec<_>>(),
            [(a.port(PortNumber(1)), b.port(PortNumber(2)))]
        );
        assert_eq!(topology.peer(b.port(PortNumber(1))), None);
    }
}
