//! The legacy words for nodes, and the lines of which ibnetdiscover's topology file is made.

use std::fmt::{self, Display};
use std::io::{self, Write};

use crate::model::{Chassis, Grouping, NameMap, Node, NodeId, PortId, Role, Topology, Xsigo};
use crate::wire::smp::{NodeType, PortInfo};
use crate::wire::{Guid, PortNumber, Speed, Width};

/// What the legacy tools call one kind of node, in each place where they name it.
pub struct Words {
    /// Before a GUID: `S-0002c903…`.
    pub letter: char,
    /// At the start of a record.
    pub record: &'static str,
    pub guid_key: &'static str,
    /// In `ibnetdiscover --list`.
    pub list: &'static str,
    /// In `ibnetdiscover --ports`.
    pub short: &'static str,
    /// In iblinkinfo.
    pub heading: &'static str,
    /// In ibtracert and ibidsverify.
    pub lower: &'static str,
}

impl Words {
    pub fn of(kind: NodeType) -> Self {
        let (letter, [record, guid_key, list, short, heading, lower]) = match kind {
            NodeType::Switch => ('S', ["Switch", "switchguid", "Switch", "SW", "Switch", "switch"]),
            NodeType::Adapter => ('H', ["Ca", "caguid", "Ca", "CA", "CA", "ca"]),
            NodeType::Router => ('R', ["Rt", "rtguid", "Router", "RT", "Router", "router"]),
            NodeType::Unknown(_) => ('?', ["???", "???guid", "???", "??", "??", "???"]),
        };
        Self { letter, record, guid_key, list, short, heading, lower }
    }
}

/// In the order of the topology file.
pub const KINDS: [NodeType; 3] = [NodeType::Switch, NodeType::Adapter, NodeType::Router];

/// The nodes of these kinds, in the order in which the legacy tools print them.
pub fn newest_first(topology: &Topology, kinds: &[NodeType]) -> impl Iterator<Item = NodeId> {
    let nodes = |kind| topology.nodes().rev().filter(move |(_, node)| node.kind() == kind);
    kinds.iter().copied().flat_map(nodes).map(|(id, _)| id)
}

/// The headings under which the topology file lists a chassis. There is none for routers.
pub fn sections(topology: &Topology, chassis: &Chassis) -> [(&'static str, Vec<NodeId>); 4] {
    let others =
        |kind| chassis.others.iter().copied().filter(|&id| topology[id].kind() == kind).collect();
    [
        ("Spine Nodes", chassis.spines.values().copied().collect()),
        ("Line Nodes", chassis.lines.values().copied().collect()),
        ("Chassis Switches", others(NodeType::Switch)),
        ("Chassis CAs", others(NodeType::Adapter)),
    ]
}

/// What a switch's port 0 is called.
pub fn port0_kind(switch: &Node) -> &'static str {
    if switch.switch.is_some_and(|info| info.enhanced_port0()) { "enhanced" } else { "base" }
}

/// A port's width and speed as it reports them, even if it is down: `4x` and `HDR`.
pub fn reported_rate(node: &Node, number: PortNumber) -> (String, &'static str) {
    let info = node.port_info(number);
    let vendor = node.port(number).and_then(|port| port.vendor.as_deref());
    let speed = node.end_port_info(number).and_then(|end| info?.speed(end.capabilities(), vendor));
    let width = info.and_then(|info| Width::from_bit(info.width_active()));
    (width.map_or("??".into(), |width| width.to_string()), speed.map_or("???", Speed::name))
}

/// The lines in which a legacy command lists a node. Each is written after `mark`.
pub trait NodeLines {
    /// Those that go before the heading.
    fn write_identity(&self, _: &mut dyn Write, _: NodeId, _mark: &str) -> io::Result<()> {
        Ok(())
    }
    fn write_heading(&self, out: &mut dyn Write, id: NodeId, mark: &str) -> io::Result<()>;
    /// Nothing, for a port that the command does not show.
    fn write_port(&self, out: &mut dyn Write, id: PortId, mark: &str) -> io::Result<()>;
    fn write_node(&self, out: &mut dyn Write, id: NodeId, mark: &str) -> io::Result<()>;
}

/// The records of a topology file.
#[derive(Clone, Copy)]
pub struct NodeText<'a> {
    pub topology: &'a Topology,
    pub names: &'a NameMap,
    /// Adds chassis, slots and the numbers of sockets.
    pub grouping: Option<&'a Grouping>,
    /// Of the chassis that is being written.
    pub host_name: Option<&'a str>,
    /// Adds the raw speed, width and lane codes to each cable.
    pub full: bool,
}

impl NodeLines for NodeText<'_> {
    fn write_identity(&self, out: &mut dyn Write, id: NodeId, mark: &str) -> io::Result<()> {
        let info = &self.topology[id].info;
        writeln!(out, "\n{mark}vendid={:#x}", info.vendor_id())?;
        writeln!(out, "{mark}devid={:#x}", info.device_id())?;
        let mut system = self.chassis_remark(id).unwrap_or_default();
        if info.system_guid() != Guid(0) {
            system = format!("{mark}sysimgguid={:#x}{system}", info.system_guid());
        }
        if !system.is_empty() {
            writeln!(out, "{system}")?;
        }
        write!(out, "{mark}{}={:#x}", Words::of(info.node_type()).guid_key, info.node_guid())?;
        if info.is_switch() {
            write!(out, "({:x})", info.port_guid())?;
            if let Some(grouping) = self.grouping {
                write!(out, "\t# {}", board_remark(grouping, id).unwrap_or_default())?;
            }
        }
        writeln!(out)
    }

    fn write_heading(&self, out: &mut dyn Write, id: NodeId, mark: &str) -> io::Result<()> {
        let node = &self.topology[id];
        let (word, ports) = (Words::of(node.kind()).record, node.info.port_count());
        let is_controller = !node.is_switch() && Xsigo::of(node.guid()) == Some(Xsigo::Controller);
        let remark = if is_controller && self.grouping.is_some() { " (scp)" } else { "" };
        let comment = heading_comment(node, self.names);
        writeln!(out, "{mark}{word}\t{ports} {}\t\t# {comment}{remark}", quoted_id(node))
    }

    fn write_port(&self, out: &mut dyn Write, near: PortId, mark: &str) -> io::Result<()> {
        let Some(far) = self.topology.peer(near) else { return Ok(()) };
        let (node, far_node) = (&self.topology[near.node], &self.topology[far.node]);
        let far_guid = port_guid(self.topology, far);
        write!(out, "{mark}{}", self.socket(near))?;
        if !node.is_switch() {
            write!(out, "({:x}) ", port_guid(self.topology, near))?;
        }
        write!(out, "\t{}{}", quoted_id(far_node), self.socket(far))?;
        if !far_node.is_switch() {
            write!(out, "{}({far_guid:x}) ", if node.is_switch() { "" } else { " " })?;
        }
        write!(out, "\t\t# ")?;
        if !node.is_switch() {
            write!(out, "{} ", lid_and_lmc(node, near.number))?;
        }
        let (name, lid) = (self.names.legacy_of(far_node), far_node.reported_lid(far.number));
        let (width, speed) = reported_rate(node, near.number);
        write!(out, "\"{name}\" lid {lid} {width}{speed}")?;
        if self.full {
            let info = node.port_info(near.number).copied().unwrap_or_default();
            let (speed, width) = (info.speed_active(), info.width_active());
            write!(out, " s={speed} w={width} v={}", info.vl_capacity().0)?;
        }
        match Xsigo::of(far_guid) {
            Some(Xsigo::IoModule) if node.is_switch() => writeln!(out, " slot {}", near.number),
            Some(Xsigo::Controller) if node.is_switch() => writeln!(out, " (scp)"),
            _ => writeln!(out),
        }
    }

    fn write_node(&self, out: &mut dyn Write, id: NodeId, mark: &str) -> io::Result<()> {
        self.write_identity(out, id, mark)?;
        self.write_heading(out, id, mark)?;
        PortNumber::external(self.topology[id].info.port_count())
            .try_for_each(|number| self.write_port(out, id.port(number), mark))
    }
}

impl NodeText<'_> {
    fn chassis_remark(&self, id: NodeId) -> Option<String> {
        let mut remark = format!("\t\t# Chassis {}", self.grouping?.number_of(id)?);
        remark.extend(self.host_name.map(|name| format!(" ({name})")));
        if Xsigo::of(self.topology[id].guid()) == Some(Xsigo::IoModule) {
            let peer = self.topology.peer(id.port(PortNumber(1)));
            remark.extend(peer.map(|peer| format!(" slot {}", peer.number)));
        }
        Some(remark)
    }

    fn socket(&self, port: PortId) -> impl Display {
        let external = self.grouping.and_then(|it| it.boards.external_port(self.topology, port));
        fmt::from_fn(move |f| match external {
            Some(external) => write!(f, "[{}][ext {external}]", port.number),
            None => write!(f, "[{}]", port.number),
        })
    }
}

fn board_remark(grouping: &Grouping, id: NodeId) -> Option<String> {
    let board = grouping.number_of(id).and(grouping.boards.get(id))?;
    let model = board.model.as_ref().map(|model| format!("{model} ")).unwrap_or_default();
    let role = match board.role {
        Role::Line => "Line",
        Role::Spine => "Spine",
        Role::Router => "SRBD",
    };
    Some(format!("{model}{role} {} Chip {}", board.slot, board.chip))
}

/// What follows the `#` of a heading. A name map renames switches here, but not adapters.
pub fn heading_comment(node: &Node, names: &NameMap) -> String {
    if !node.is_switch() {
        return format!("\"{}\"", node.description.unwrap_or_default().printable());
    }
    let address = lid_and_lmc(node, PortNumber::MANAGEMENT);
    format!("\"{}\" {} port 0 {address}", names.legacy_of(node), port0_kind(node))
}

/// As the legacy tools print it: 0 for a port that is not known.
pub fn port_guid(topology: &Topology, port: PortId) -> Guid {
    topology.port(port).map(|port| port.guid).unwrap_or_default()
}

fn quoted_id(node: &Node) -> impl Display {
    fmt::from_fn(|f| write!(f, "\"{}-{:016x}\"", Words::of(node.kind()).letter, node.guid()))
}

fn lid_and_lmc(node: &Node, port: PortNumber) -> impl Display {
    let lmc = node.end_port_info(port).map_or(0, PortInfo::lmc);
    fmt::from_fn(move |f| write!(f, "lid {} lmc {lmc}", node.reported_lid(port)))
}
