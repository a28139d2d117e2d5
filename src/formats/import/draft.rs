//! A topology as a file tells it, checked for contradictions once it has all been read.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Imported;
use crate::formats::ParseError;
use crate::formats::limits::Quota;
use crate::model::{Facts, Gap, Missing, Node, PortId, PortKey, Snapshot, Topology};
use crate::wire::smp::{
    Capabilities, MlnxExtPortInfo, NodeDescription, NodeInfo, NodeType, PhysicalState, PortInfo,
    PortState, SwitchInfo,
};
use crate::wire::{Guid, Lid, PortNumber, Rate, Route, Speed};

const LONGEST_LABEL: usize = 64;

pub struct NodeDraft {
    pub info: NodeInfo,
    pub description: Option<NodeDescription>,
    /// As much of it as the file gives.
    pub switch: SwitchInfo,
}

/// One port, as its own line tells it.
#[derive(Default)]
pub struct PortDraft {
    pub line: usize,
    /// The LID and LMC, and anything else that the line gives beyond the fields below. States that
    /// it leaves at zero follow from the cable and the LIDs. A link that is up with no peer is a gap.
    pub info: PortInfo,
    pub vendor: Option<Box<MlnxExtPortInfo>>,
    pub guid: Option<Guid>,
    pub rate: Option<Rate>,
    pub peer: Option<PortKey>,
    /// The file shows that it did not answer for its PortInfo.
    pub is_silent: bool,
}

pub struct FabricDraft {
    /// Newest first, as most files have them.
    nodes: Vec<NodeDraft>,
    index: FxHashMap<Guid, usize>,
    ports: FxHashMap<PortKey, PortDraft>,
    labels: BTreeMap<PortKey, String>,
    /// The node that it was discovered from, and the GUID of the port.
    pub origin: Option<(Guid, Guid)>,
    pub warnings: Vec<ParseError>,
    facts: Facts,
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
        Self { info, description: None, switch: SwitchInfo::default() }
    }
}

impl FabricDraft {
    /// For a text whose format always holds these facts.
    pub fn new(text: &str, facts: Facts) -> Self {
        Self {
            nodes: Vec::new(),
            index: FxHashMap::default(),
            ports: FxHashMap::default(),
            labels: BTreeMap::new(),
            origin: None,
            warnings: Vec::new(),
            facts,
            unended_line: (!text.ends_with('\n')).then(|| text.lines().count()),
        }
    }

    /// Says that the text holds facts of a kind, if it gave one here. Files that were made from
    /// poorer ones, or for ibsim, write a zero or `??` in its place.
    pub fn declare(&mut self, kind: Facts, is_given: bool) {
        if is_given {
            self.facts.insert(kind);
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

    pub fn add_port(&mut self, place: PortKey, port: PortDraft) -> Result<(), String> {
        Quota::PORTS.check(self.ports.len() + 1)?;
        match self.ports.insert(place, port) {
            Some(first) => Err(format!("{} is on line {} already", name(place), first.line)),
            None => Ok(()),
        }
    }

    pub fn node(&self, guid: Guid) -> Option<&NodeDraft> {
        Some(&self.nodes[*self.index.get(&guid)?])
    }

    /// For a format in which a node has as many ports as are listed.
    pub fn make_room(&mut self, (guid, number): PortKey) {
        if let Some(node) = self.node_mut(guid) {
            node.info.set_port_count(node.info.port_count().max(number.0));
        }
    }

    pub fn node_mut(&mut self, guid: Guid) -> Option<&mut NodeDraft> {
        Some(&mut self.nodes[*self.index.get(&guid)?])
    }

    pub fn port_mut(&mut self, place: PortKey) -> Option<&mut PortDraft> {
        self.ports.get_mut(&place)
    }

    /// A label that is only the port's number says nothing.
    pub fn add_label(&mut self, place: PortKey, label: &str) -> Result<(), String> {
        let label = label.trim();
        if label.is_empty() || label == "N/A" || label.parse() == Ok(place.1.0) {
            return Ok(());
        }
        if label.len() > LONGEST_LABEL {
            return Err(format!("a label is at most {LONGEST_LABEL} bytes long"));
        }
        Quota::PORTS.check(self.labels.len() + 1)?;
        match self.labels.insert(place, label.to_owned()) {
            Some(other) if other != label => {
                Err(format!("{} has the labels {other:?} and {label:?}", name(place)))
            }
            _ => Ok(()),
        }
    }

    pub fn finish(mut self) -> Result<Imported, ParseError> {
        let complaint =
            |(&place, port): (_, &PortDraft)| Some((port.line, self.contradiction(place, port)?));
        if let Some((line, complaint)) = self.ports.iter().filter_map(complaint).min() {
            return Err(ParseError::at(line, complaint));
        }
        let ports = self.nodes.iter().map(|node| usize::from(node.info.port_count()) + 1);
        Quota::PORTS.check(ports.sum()).map_err(ParseError::new)?;
        let mut topology = Topology::default();
        for draft in self.nodes.iter().rev() {
            _ = topology.add(self.finished_node(draft));
        }
        for (&place, port) in &self.ports {
            let Some(near) = topology.by_key(place) else { continue };
            let far = port.peer.and_then(|peer| topology.by_key(peer));
            if let Some(far) = far {
                topology.connect(near, far);
            }
            if port.is_silent {
                topology.gaps.push(Gap { port: near, missing: Missing::PortInfo });
            } else if far.is_none() && place.1 != PortNumber::MANAGEMENT && port.info.is_link_up() {
                topology.gaps.push(Gap { port: near, missing: Missing::Peer });
            }
        }
        topology.gaps.sort_unstable();
        topology.origin = self.origin(&topology)?;
        self.labels
            .retain(|&key, _| topology.by_key(key).and_then(|id| topology.port(id)).is_some());
        topology.labels = Arc::new(self.labels);
        make_room_for_tables(&mut topology);
        let snapshot = Snapshot { facts: self.facts, ..topology.into() };
        Ok(Imported { snapshot, warnings: self.warnings })
    }

    fn contradiction(&self, place: PortKey, port: &PortDraft) -> Option<String> {
        let Some(&index) = self.index.get(&place.0) else {
            return Some(format!("{} is on a node that the file does not describe", name(place)));
        };
        let port_count = self.nodes[index].info.port_count();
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

    fn finished_node(&self, draft: &NodeDraft) -> Node {
        let mut node = Node::new(draft.info, Route::LOCAL);
        let (guid, is_switch) = (node.guid(), node.is_switch());
        node.description = draft.description;
        node.switch = is_switch.then_some(draft.switch);
        let unplugged = PortDraft::default();
        for number in (u8::from(!is_switch)..=draft.info.port_count()).map(PortNumber) {
            let Some(told) = self.ports.get(&(guid, number)).or(is_switch.then_some(&unplugged))
            else {
                continue;
            };
            let Some(port) = node.port_entry(number) else { continue };
            port.guid = told.guid.unwrap_or(port.guid);
            port.info = (!told.is_silent).then(|| self.port_info((guid, number), told));
            port.vendor.clone_from(&told.vendor);
            if told.rate.is_some_and(|rate| rate.speed == Speed::Fdr10) {
                port.vendor.get_or_insert_default().set_speed_active(MlnxExtPortInfo::FDR10);
            }
        }
        let first_guid = node.ports().next().map(|(_, port)| port.guid);
        node.info.set_port_guid(first_guid.unwrap_or(guid));
        node
    }

    fn port_info(&self, place: PortKey, port: &PortDraft) -> PortInfo {
        // Without these, readers would take every speed from FDR up for QDR.
        const SPEEDS: Capabilities =
            Capabilities::EXTENDED_SPEEDS.union(Capabilities::EXTENDED_SPEEDS2);
        let mut info = port.info;
        if !self.facts.contains(Facts::DETAILS) {
            info.add_capabilities(SPEEDS);
        }
        if let Some(rate) = port.rate {
            info.set_rate(rate);
        }
        if port.info.speed_active() != 0 {
            info.set_speed_active(port.info.speed_active());
        }
        if info.physical_state() == PhysicalState::NoChange {
            let is_up = port.peer.is_some() || place.1 == PortNumber::MANAGEMENT;
            let state = if is_up { PhysicalState::LinkUp } else { PhysicalState::Polling };
            info.set_physical_state(state);
        }
        if info.state() == PortState::NoChange {
            let has_lids = self.has_lid(place) && port.peer.is_none_or(|peer| self.has_lid(peer));
            let when_up = if has_lids { PortState::Active } else { PortState::Initialize };
            info.set_state(if info.is_link_up() { when_up } else { PortState::Down });
        }
        info
    }

    fn has_lid(&self, place: PortKey) -> bool {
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
        if let Some(switch) = &mut topology[id].switch
            && switch.unicast_capacity() == 0
        {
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

    /// As [`PortInfo::support`], with FDR10 in the vendor's attribute.
    pub fn support(&mut self, rate: Rate) {
        self.info.support(rate);
        if rate.speed == Speed::Fdr10 {
            let vendor = self.vendor.get_or_insert_default();
            vendor.set_speed_supported(MlnxExtPortInfo::FDR10);
            vendor.set_speed_enabled(MlnxExtPortInfo::FDR10);
        }
    }
}

pub fn name((guid, number): PortKey) -> String {
    format!("port {number} of {guid}")
}
