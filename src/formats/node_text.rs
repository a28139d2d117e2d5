//! The lines of which ibnetdiscover's topology file is made.

use std::fmt::{self, Display};

use crate::model::{Chassis, Grouping, NameMap, Node, NodeId, Port, PortId, Role, Topology, Xsigo};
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
}

impl Words {
    pub fn of(kind: NodeType) -> Self {
        let (letter, [record, guid_key, list, short, heading]) = match kind {
            NodeType::Switch => ('S', ["Switch", "switchguid", "Switch", "SW", "Switch"]),
            NodeType::Adapter => ('H', ["Ca", "caguid", "Ca", "CA", "CA"]),
            NodeType::Router => ('R', ["Rt", "rtguid", "Router", "RT", "Router"]),
            NodeType::Unknown(_) => ('?', ["???", "???guid", "???", "??", "??"]),
        };
        Self { letter, record, guid_key, list, short, heading }
    }
}

/// The nodes of one kind, in the order in which the legacy tools print them.
pub fn newest_first(topology: &Topology, kind: NodeType) -> impl Iterator<Item = (NodeId, &Node)> {
    topology.nodes().rev().filter(move |(_, node)| node.kind() == kind)
}

/// The nodes that are in no chassis, in the order of the topology file.
pub fn loose_nodes(
    topology: &Topology,
    grouping: Option<&Grouping>,
) -> impl Iterator<Item = NodeId> {
    [NodeType::Switch, NodeType::Adapter, NodeType::Router]
        .into_iter()
        .flat_map(|kind| newest_first(topology, kind).map(|(id, _)| id))
        .filter(move |&id| grouping.is_none_or(|grouping| grouping.number_of(id).is_none()))
}

/// The headings under which the topology file lists a chassis. There is none for routers.
pub fn chassis_sections(
    topology: &Topology,
    chassis: &Chassis,
) -> [(&'static str, Vec<NodeId>); 4] {
    let others =
        |kind| chassis.others.iter().copied().filter(|&id| topology[id].kind() == kind).collect();
    [
        ("Spine Nodes", chassis.spines.values().copied().collect()),
        ("Line Nodes", chassis.lines.values().copied().collect()),
        ("Chassis Switches", others(NodeType::Switch)),
        ("Chassis CAs", others(NodeType::Adapter)),
    ]
}

/// A port's width and speed as it reports them, even if it is down: `4x` and `HDR`.
pub fn reported_rate(node: &Node, number: PortNumber) -> (impl Display, &'static str) {
    let (info, port) = (node.port_info(number), node.port(number));
    let width = info.and_then(|info| Width::from_bit(info.width_active()));
    let speed = info.filter(|_| node.end_port_info(number).is_some()).and_then(|info| {
        info.speed(node.capabilities(number), port.and_then(|port| port.vendor.as_deref()))
    });
    let width = fmt::from_fn(move |f| match width {
        Some(width) => width.fmt(f),
        None => f.write_str("??"),
    });
    (width, speed.map_or("???", Speed::name))
}

/// None of these ends its line.
#[derive(Clone, Copy)]
pub struct NodeText<'a> {
    pub topology: &'a Topology,
    pub names: &'a NameMap,
    /// Adds chassis, slots and the numbers of sockets.
    pub grouping: Option<&'a Grouping>,
    /// Adds the raw speed, width and lane codes to each cable.
    pub full: bool,
}

impl<'a> NodeText<'a> {
    pub fn plain(topology: &'a Topology, names: &'a NameMap) -> Self {
        Self { topology, names, grouping: None, full: false }
    }

    /// The `key=value` lines that open a record, each after `prefix`. `host` names the chassis.
    pub fn identity(self, id: NodeId, prefix: &'a str, host: Option<&'a str>) -> impl Display {
        fmt::from_fn(move |f| {
            let info = &self.topology[id].info;
            writeln!(f, "{prefix}vendid={:#x}", info.vendor_id())?;
            writeln!(f, "{prefix}devid={:#x}", info.device_id())?;
            let chassis = self.grouping.and_then(|grouping| grouping.number_of(id));
            if info.system_guid() != Guid(0) {
                write!(f, "{prefix}sysimgguid={:#x}", info.system_guid())?;
            }
            if let Some(number) = chassis {
                self.write_chassis(f, id, number, host)?;
            }
            if info.system_guid() != Guid(0) || chassis.is_some() {
                writeln!(f)?;
            }
            write!(f, "{prefix}{}={:#x}", Words::of(info.node_type()).guid_key, info.node_guid())?;
            if info.is_switch() {
                write!(f, "({:x})", info.port_guid())?;
                self.write_board(f, id)?;
            }
            Ok(())
        })
    }

    fn write_chassis(
        self,
        f: &mut fmt::Formatter,
        id: NodeId,
        number: usize,
        host: Option<&str>,
    ) -> fmt::Result {
        write!(f, "\t\t# Chassis {number}")?;
        if let Some(host) = host {
            write!(f, " ({host})")?;
        }
        match (Xsigo::of(self.topology[id].guid()), self.topology.peer(id.port(PortNumber(1)))) {
            (Some(Xsigo::IoModule), Some(peer)) => write!(f, " slot {}", peer.number),
            _ => Ok(()),
        }
    }

    fn write_board(self, f: &mut fmt::Formatter, id: NodeId) -> fmt::Result {
        let Some(grouping) = self.grouping else { return Ok(()) };
        f.write_str("\t# ")?;
        let Some(board) = grouping.number_of(id).and(grouping.boards.get(id)) else {
            return Ok(());
        };
        if let Some(model) = &board.model {
            write!(f, "{model} ")?;
        }
        let role = match board.role {
            Role::Line => "Line",
            Role::Spine => "Spine",
            Role::Router => "SRBD",
        };
        write!(f, "{role} {} Chip {}", board.slot, board.chip)
    }

    /// The line that names a node.
    pub fn heading(self, id: NodeId) -> impl Display {
        fmt::from_fn(move |f| {
            let node = &self.topology[id];
            let (word, ports) = (Words::of(node.kind()).record, node.info.port_count());
            write!(f, "{word}\t{ports} {}\t\t# {}", quoted_id(node), self.comment(id))
        })
    }

    /// What follows the `#` of a heading. A name map renames switches here, but not adapters.
    pub fn comment(self, id: NodeId) -> impl Display {
        fmt::from_fn(move |f| {
            let node = &self.topology[id];
            if node.is_switch() {
                let is_enhanced = node.switch.is_some_and(|switch| switch.enhanced_port0());
                let kind = if is_enhanced { "enhanced" } else { "base" };
                let (name, address) = (self.names.legacy_of(node), PortNumber::MANAGEMENT);
                return write!(f, "\"{name}\" {kind} port 0 {}", lid_and_lmc(node, address));
            }
            write!(f, "\"{}\"", node.description.unwrap_or_default().printable())?;
            match (self.grouping, Xsigo::of(node.guid())) {
                (Some(_), Some(Xsigo::Controller)) => f.write_str(" (scp)"),
                _ => Ok(()),
            }
        })
    }

    /// The lines of a node's cabled ports.
    pub fn cables(self, id: NodeId) -> impl Iterator<Item = impl Display> {
        let numbers = PortNumber::external(self.topology[id].info.port_count());
        numbers.filter_map(move |number| self.cable(id.port(number)))
    }

    /// The line of one port, if it has a cable.
    pub fn cable(self, near: PortId) -> Option<impl Display> {
        let far = self.topology.peer(near)?;
        let ports = (self.topology.port(near)?, self.topology.port(far)?);
        Some(fmt::from_fn(move |f| self.write_cable(f, (near, far), ports)))
    }

    fn write_cable(
        self,
        f: &mut fmt::Formatter,
        (near, far): (PortId, PortId),
        (port, far_port): (&Port, &Port),
    ) -> fmt::Result {
        let (node, far_node) = (&self.topology[near.node], &self.topology[far.node]);
        write!(f, "{}", self.socket(near))?;
        if !node.is_switch() {
            write!(f, "({:x}) ", port.guid)?;
        }
        write!(f, "\t{}{}", quoted_id(far_node), self.socket(far))?;
        if !far_node.is_switch() {
            write!(f, "{}({:x}) ", if node.is_switch() { "" } else { " " }, far_port.guid)?;
        }
        f.write_str("\t\t# ")?;
        if !node.is_switch() {
            write!(f, "{} ", lid_and_lmc(node, near.number))?;
        }
        let (name, lid) = (self.names.legacy_of(far_node), far_node.reported_lid(far.number));
        let (width, speed) = reported_rate(node, near.number);
        write!(f, "\"{name}\" lid {lid} {width}{speed}")?;
        if self.full {
            let info = port.info.unwrap_or_default();
            let (speed, width) = (info.speed_active(), info.width_active());
            write!(f, " s={speed} w={width} v={}", info.vl_capacity().0)?;
        }
        match Xsigo::of(far_port.guid).filter(|_| node.is_switch()) {
            Some(Xsigo::IoModule) => write!(f, " slot {}", near.number),
            Some(Xsigo::Controller) => f.write_str(" (scp)"),
            _ => Ok(()),
        }
    }

    fn socket(self, port: PortId) -> impl Display {
        fmt::from_fn(move |f| {
            write!(f, "[{}]", port.number)?;
            match self.grouping.and_then(|it| it.boards.external_port(self.topology, port)) {
                Some(external) => write!(f, "[ext {external}]"),
                None => Ok(()),
            }
        })
    }
}

fn quoted_id(node: &Node) -> impl Display {
    fmt::from_fn(|f| write!(f, "\"{}-{:016x}\"", Words::of(node.kind()).letter, node.guid()))
}

fn lid_and_lmc(node: &Node, port: PortNumber) -> impl Display {
    let lmc = node.end_port_info(port).map_or(0, PortInfo::lmc);
    fmt::from_fn(move |f| write!(f, "lid {} lmc {lmc}", node.reported_lid(port)))
}
