//! A topology as a file tells it, checked for contradictions once it has all been read.

use rustc_hash::FxHashMap;

use crate::formats::ParseError;
use crate::formats::limits::Quota;
use crate::model::{Facts, Node, PortId, Snapshot, Topology};
use crate::wire::smp::{
    Capabilities, MlnxExtPortInfo, NodeInfo, NodeType, PhysicalState, PortInfo, PortState,
    SwitchInfo,
};
use crate::wire::{Guid, Lid, PortNumber, Rate, Route, Speed};

/// A node's GUID and a port's number.
pub type Place = (Guid, PortNumber);

pub struct NodeDraft {
    pub info: NodeInfo,
    pub description: Option<String>,
    pub enhanced_port0: bool,
}

/// One port, as its own line tells it.
#[derive(Default)]
pub struct PortDraft {
    pub line: usize,
    /// The LID and LMC, and anything else that the line gives beyond the fields below.
    pub info: PortInfo,
    pub guid: Option<Guid>,
    pub rate: Option<Rate>,
    pub peer: Option<Place>,
}

#[derive(Default)]
pub struct FabricDraft {
    /// In the file's order, which is newest first.
    nodes: Vec<NodeDraft>,
    index: FxHashMap<Guid, usize>,
    ports: FxHashMap<Place, PortDraft>,
    /// The node that it was discovered from, and the GUID of the port.
    pub origin: Option<(Guid, Guid)>,
    /// What the reader has not found in the text: at first, everything.
    unknown: Facts,
    /// The last line, if it has no line end, and so may have lost some of its rate.
    pub unended_line: Option<usize>,
}

impl NodeDraft {
    pub fn new(kind: NodeType, guid: Guid, port_count: u8) -> Self {
        let mut info = NodeInfo::default();
        info.set_node_type(kind);
        info.set_node_guid(guid);
        info.set_port_guid(guid);
        info.set_port_count(port_count);
        Self { info, description: None, enhanced_port0: false }
    }
}

impl FabricDraft {
    /// Says that the text holds facts of a kind, if it gave one here. Files that were made from
    /// poorer ones, or for ibsim, write a zero or `??` in its place.
    pub fn declare(&mut self, kind: Facts, is_given: bool) {
        if is_given {
            self.unknown.remove(kind);
        }
    }

    /// `management` is its port 0, if it is a switch.
    pub fn add_node(&mut self, node: NodeDraft, management: PortDraft) -> Result<(), String> {
        let guid = node.info.node_guid();
        Quota::NODES.check(self.nodes.len() + 1)?;
        if self.index.insert(guid, self.nodes.len()).is_some() {
            return Err(format!("node {guid} is described a second time"));
        }
        if node.info.is_switch() {
            self.add_port((guid, PortNumber::MANAGEMENT), management)?;
        }
        self.nodes.push(node);
        Ok(())
    }

    /// For the formats that describe a node anew with each of its ports.
    pub fn mention_node(&mut self, node: NodeDraft, lid: Lid, line: usize) -> Result<(), String> {
        let guid = node.info.node_guid();
        if let Some(&index) = self.index.get(&guid) {
            let known = &mut self.nodes[index];
            if known.info.node_type() != node.info.node_type() {
                return Err(format!("node {guid} was of another type on an earlier line"));
            }
            known.info.set_port_count(known.info.port_count().max(node.info.port_count()));
            return Ok(());
        }
        self.add_node(node, PortDraft::with_lid(line, lid))
    }

    pub fn add_port(&mut self, place: Place, port: PortDraft) -> Result<(), String> {
        Quota::PORTS.check(self.ports.len() + 1)?;
        match self.ports.insert(place, port) {
            Some(first) => Err(format!("{} is on line {} already", name(place), first.line)),
            None => Ok(()),
        }
    }

    pub fn finish(self) -> Result<Snapshot, ParseError> {
        let complaint =
            |(&place, port): (_, &PortDraft)| Some((port.line, self.contradiction(place, port)?));
        if let Some((line, complaint)) = self.ports.iter().filter_map(complaint).min() {
            return Err(ParseError::at(line, complaint));
        }
        let ports = self.nodes.iter().map(|node| usize::from(node.info.port_count()) + 1);
        Quota::PORTS.check(ports.sum()).map_err(ParseError::new)?;
        let mut topology = Topology::default();
        for draft in self.nodes.iter().rev() {
            _ = topology.add(self.node(draft));
        }
        for (&place, port) in &self.ports {
            let id = |(guid, number): Place| Some(topology.by_guid(guid)?.port(number));
            if let Some((near, far)) = id(place).zip(port.peer.and_then(id)) {
                topology.connect(near, far);
            }
        }
        topology.origin = self.origin(&topology)?;
        make_room_for_tables(&mut topology);
        Ok(Snapshot { facts: self.unknown.complement(), ..topology.into() })
    }

    fn contradiction(&self, place: Place, port: &PortDraft) -> Option<String> {
        let port_count = self.nodes[self.index[&place.0]].info.port_count();
        if place.1.0 > port_count {
            return Some(format!("{} is on a node of {port_count} ports", name(place)));
        }
        let peer = port.peer?;
        let complaint = match self.ports.get(&peer) {
            _ if place.1 == PortNumber::MANAGEMENT => "but port 0 takes no cable".to_owned(),
            Some(far) if far.peer != Some(place) => format!("but line {} says otherwise", far.line),
            Some(far) if far.rate != port.rate && self.unended_line == Some(port.line) => {
                format!("but not at the rate on line {}; is the file truncated?", far.line)
            }
            Some(_) => return None,
            None if self.index.contains_key(&peer.0) => {
                "which lists no such cable; is the file truncated?".to_owned()
            }
            None => "a node that the file does not describe; is it truncated?".to_owned(),
        };
        Some(format!("{} is cabled to {}, {complaint}", name(place), name(peer)))
    }

    fn node(&self, draft: &NodeDraft) -> Node {
        let mut node = Node::new(draft.info, Route::LOCAL);
        let (guid, is_switch) = (node.guid(), node.is_switch());
        node.description = draft.description.as_deref().map(Into::into);
        node.switch = is_switch.then(|| {
            let mut switch = SwitchInfo::default();
            switch.set_enhanced_port0(draft.enhanced_port0);
            switch
        });
        let unplugged = PortDraft::default();
        for number in (u8::from(!is_switch)..=draft.info.port_count()).map(PortNumber) {
            let Some(told) = self.ports.get(&(guid, number)).or(is_switch.then_some(&unplugged))
            else {
                continue;
            };
            let Some(port) = node.port_entry(number) else { continue };
            port.guid = told.guid.unwrap_or(port.guid);
            port.info = Some(self.port_info((guid, number), told));
            port.vendor = told.rate.filter(|rate| rate.speed == Speed::Fdr10).map(|_| {
                let mut vendor = MlnxExtPortInfo::default();
                vendor.set_speed_active(MlnxExtPortInfo::FDR10);
                Box::new(vendor)
            });
        }
        let first_guid = node.ports().next().map(|(_, port)| port.guid);
        node.info.set_port_guid(first_guid.unwrap_or(guid));
        node
    }

    fn port_info(&self, place: Place, port: &PortDraft) -> PortInfo {
        // Without these, readers would take every speed from FDR up for QDR.
        const SPEEDS: u64 = Capabilities::EXTENDED_SPEEDS.bits()
            | Capabilities::MASK2.bits()
            | Capabilities::EXTENDED_SPEEDS2.bits();
        let mut info = port.info;
        info.set_capability_mask(SPEEDS as u32);
        info.set_capability_mask2((SPEEDS >> 32) as u16);
        if let Some(rate) = port.rate {
            info.set_rate(rate);
        }
        if port.info.speed_active() != 0 {
            info.set_speed_active(port.info.speed_active());
        }
        let is_up = port.peer.is_some() || place.1 == PortNumber::MANAGEMENT;
        info.set_physical_state(if is_up { PhysicalState::LinkUp } else { PhysicalState::Polling });
        if info.state() == PortState::NoChange {
            let has_lids = self.has_lid(place) && port.peer.is_none_or(|peer| self.has_lid(peer));
            let when_up = if has_lids { PortState::Active } else { PortState::Initialize };
            info.set_state(if is_up { when_up } else { PortState::Down });
        }
        info
    }

    fn has_lid(&self, place: Place) -> bool {
        let end_port =
            self.ports.get(&(place.0, PortNumber::MANAGEMENT)).or_else(|| self.ports.get(&place));
        end_port.is_some_and(|port| port.info.lid().is_unicast())
    }

    fn origin(&self, topology: &Topology) -> Result<Option<PortId>, ParseError> {
        let Some((guid, port_guid)) = self.origin else { return Ok(topology.starting_port()) };
        let ports = topology.end_ports().filter(|(id, _)| topology[id.node].guid() == guid);
        // The port with that GUID, or else the first.
        match ports.min_by_key(|(_, port)| port.guid != port_guid) {
            Some((id, _)) => Ok(Some(id)),
            None => Err(ParseError::new(format!(
                "it was made from node {guid}, but does not describe its ports; is it truncated?"
            ))),
        }
    }
}

/// Tables with no room would read as empty. With room, they read as not recorded.
fn make_room_for_tables(topology: &mut Topology) {
    let top = topology.lid_owners().into_keys().max().unwrap_or_default();
    for id in topology.node_ids() {
        if let Some(switch) = &mut topology[id].switch {
            switch.set_unicast_top(top);
            switch.set_unicast_capacity(top.0 + 1);
            switch.set_multicast_capacity(1);
        }
    }
}

impl PortDraft {
    pub fn with_lid(line: usize, lid: Lid) -> Self {
        let mut port = Self { line, ..Self::default() };
        port.info.set_lid(lid);
        port
    }
}

fn name((guid, number): Place) -> String {
    format!("port {number} of {guid}")
}
