//! The ports that words on the command line pick out of a discovered fabric.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use super::Connection;
use crate::cli::{Failure, PortName};
use crate::collect::Wanted;
use crate::collect::kinds::cables::Depth;
use crate::error::ErrorKind;
use crate::fabric::Fabric;
use crate::formats::number;
use crate::model::{
    DataKind, Directory, NameMap, NodeId, Planes, PortId, Snapshot, Topology, folded,
};
use crate::wire::smp::NodeType;
use crate::wire::{Guid, Lid, PortNumber};

/// How much of a name a pattern must be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NameMatch {
    Whole,
    Part,
}

#[derive(Debug, PartialEq, Eq)]
enum Pattern<'a> {
    /// A LID or a GUID.
    Number(u64),
    Name(&'a str),
}

impl<'a> Pattern<'a> {
    fn new(text: &'a str) -> Self {
        let digits = text.trim().replace(':', "");
        if digits.len() == 16
            && let Ok(guid) = u64::from_str_radix(&digits, 16)
        {
            return Self::Number(guid);
        }
        let is_padded = digits.starts_with('0') && digits.bytes().all(|byte| byte.is_ascii_digit());
        match number::parse_as(text) {
            Ok(number) if !is_padded => Self::Number(number),
            _ => Self::Name(text),
        }
    }
}

/// Matches a LID, a GUID, a name, any of those with `/PORT`, or a serial number.
pub struct Matcher<'a> {
    connection: &'a Connection,
    fabric: &'a Fabric,
    topology: &'a Topology,
    planes: Planes<'a>,
    extent: NameMatch,
    short_names: OnceCell<NameMap>,
    /// Read only for a pattern that nothing else matches.
    serial_numbers: OnceCell<Result<Snapshot, String>>,
}

impl Connection {
    pub fn matcher<'a>(
        &'a self,
        fabric: &'a Fabric,
        topology: &'a Topology,
        extent: NameMatch,
    ) -> Matcher<'a> {
        let (planes, (short_names, serial_numbers)) = (Planes::of(topology), Default::default());
        Matcher { connection: self, fabric, topology, planes, extent, short_names, serial_numbers }
    }
}

impl Matcher<'_> {
    /// Refuses what no fabric could match, before any is asked.
    pub fn vet(patterns: &[String]) -> Result<(), Failure> {
        if patterns.iter().any(|pattern| pattern.trim().is_empty()) {
            return Err(Failure::invalid("a pattern is empty"));
        }
        Ok(())
    }

    /// At least one port, each by its first plane, in the order of the nodes' names.
    pub fn ports(&self, text: &str) -> Result<Vec<PortId>, Failure> {
        let (topology, pattern) = (self.topology, Pattern::new(text));
        let nothing = |why: Option<String>| {
            let why = why.map(|why| format!("; {why}")).unwrap_or_default();
            Failure::new(ErrorKind::UnknownName, format_args!("nothing matches {text:?}{why}"))
        };
        let mut ports = self.whole_nodes(&pattern);
        if ports.is_empty() {
            ports = self.one_port(text).map_err(|why| nothing(Some(why.message())))?;
        }
        // A chip's router has its switch's name, and is found by its address alone.
        let is_name = matches!(pattern, Pattern::Name(_));
        let is_router = |port: PortId| topology[port.node].kind() == NodeType::Router;
        ports.retain(|&port| {
            let is_inside = is_name && is_router(port) && topology.is_internal_node(port.node);
            !is_inside && !self.planes.is_internal(port)
        });
        if ports.is_empty() {
            ports = self.with_serial_number(text, &pattern).map_err(|why| nothing(Some(why)))?;
        }
        if ports.is_empty() {
            return Err(nothing(match pattern {
                Pattern::Name(name) => self.directory().did_you_mean(name),
                Pattern::Number(_) => Some("no port has that LID or GUID".into()),
            }));
        }
        let names = self.connection.args.names();
        ports.iter_mut().for_each(|port| *port = self.planes.planes_of(*port)[0]);
        ports.sort_by_cached_key(|port| {
            (names.label(&topology[port.node]), topology[port.node].guid(), port.number)
        });
        Ok(ports)
    }

    fn directory(&self) -> Directory<'_> {
        Directory::new(self.topology, self.connection.args.names())
    }

    /// By any of its names, or else by the one that findings give it, such as `node01/mlx5_1`.
    fn named(&self, name: &str) -> Vec<NodeId> {
        let nodes = self.directory().named(name);
        if !nodes.is_empty() {
            return nodes;
        }
        let names = self.connection.args.names();
        let short_names = self.short_names.get_or_init(|| names.shortened(self.topology));
        let wanted = folded(name);
        let is_it = |&id: &NodeId| folded(&short_names.label(&self.topology[id])) == wanted;
        self.topology.node_ids().filter(is_it).collect()
    }

    fn whole_nodes(&self, pattern: &Pattern) -> Vec<PortId> {
        let topology = self.topology;
        let whole = |node| shown_ports(topology, node);
        match *pattern {
            Pattern::Name(name) => {
                let mut nodes = Vec::new();
                if self.extent == NameMatch::Part {
                    nodes = self.directory().containing(name);
                }
                if nodes.is_empty() {
                    nodes = self.named(name);
                }
                nodes.into_iter().flat_map(whole).collect()
            }
            Pattern::Number(number) => {
                let lid = u16::try_from(number).ok().map(Lid);
                let by_lid = lid.into_iter().flat_map(|lid| topology.lid_holders(lid));
                let by_guid = topology.end_ports().filter(|(_, port)| port.guid == Guid(number));
                let owners = by_lid.chain(by_guid.map(|(id, _)| id));
                let (switches, mut ports): (Vec<_>, Vec<_>) =
                    owners.partition(|id| topology[id.node].is_switch());
                // Many adapters give their first port the node's own GUID, which then means both.
                let nodes = switches.iter().map(|id| id.node).chain(topology.by_guid(Guid(number)));
                ports.extend(nodes.flat_map(whole));
                ports
            }
        }
    }

    /// Of a pattern `NODE/PORT`, that port of each node that matches. A whole name goes before a part.
    fn one_port(&self, text: &str) -> Result<Vec<PortId>, Failure> {
        let Self { connection, topology, .. } = *self;
        for (node, port) in PortName::splits(text).filter(|(node, _)| !node.trim().is_empty()) {
            let mut nodes = self.named(node);
            if nodes.is_empty() {
                let ports = self.whole_nodes(&Pattern::new(node));
                nodes = Vec::from_iter(BTreeSet::from_iter(ports.iter().map(|port| port.node)));
            }
            let Some(&first) = nodes.first() else { continue };
            let wanted = connection.args.port_name(port)?;
            let on_node = |node: NodeId| {
                let number = match &wanted {
                    PortName::Number(number) => *number,
                    PortName::Label(label) => topology.front_panel(node).port(label)?.0,
                };
                shown_ports(topology, node).find(|port| port.number == number)
            };
            let ports: Vec<_> = nodes.into_iter().filter_map(on_node).collect();
            if ports.is_empty() {
                let name = connection.args.names().label(&topology[first]);
                let number = connection.port_on(&topology.front_panel(first), &name, &wanted)?;
                return Err(Failure::invalid(format_args!("{name} has no known port {number}")));
            }
            return Ok(ports);
        }
        Ok(Vec::new())
    }

    /// The ports whose module has it, and all those of a device that has it or whose supply has.
    fn with_serial_number(&self, text: &str, pattern: &Pattern) -> Result<Vec<PortId>, String> {
        // A mistyped LID or word is not worth reading every module for.
        if matches!(pattern, Pattern::Number(..=0xffff)) || !text.contains(char::is_numeric) {
            return Ok(Vec::new());
        }
        let read = self.serial_numbers.get_or_init(|| self.read_serial_numbers());
        let (snapshot, wanted) = (read.as_ref().map_err(String::clone)?, folded(text));
        let is_it =
            |serial: &Option<String>| serial.as_deref().is_some_and(|it| folded(it) == wanted);
        let mut ports = Vec::new();
        for node in self.topology.node_ids() {
            let hardware = snapshot.hardware(node);
            let is_device = is_it(&hardware.serial_number)
                || hardware.supplies.iter().flatten().any(|supply| is_it(&supply.serial_number));
            let has_it = |port| snapshot.module(port).is_some_and(|it| is_it(&it.serial_number));
            ports
                .extend(shown_ports(self.topology, node).filter(|&port| is_device || has_it(port)));
        }
        if ports.is_empty() {
            self.connection.warn_of_unread_registers(snapshot);
        }
        Ok(ports)
    }

    fn read_serial_numbers(&self) -> Result<Snapshot, String> {
        let kinds = vec![DataKind::CABLES, DataKind::HARDWARE];
        let wanted = Wanted { kinds, register_depth: Depth::SerialNumbers, ..Wanted::default() };
        let read = self.connection.read(self.fabric, self.topology.clone(), &wanted);
        read.map_err(|why| format!("serial numbers could not be read: {}", why.message()))
    }
}

/// A switch's port 0 has no cable, and its addresses show on every other port.
fn shown_ports(topology: &Topology, node: NodeId) -> impl Iterator<Item = PortId> {
    let numbers = topology[node].ports().map(|(number, _)| number);
    numbers.filter(|&number| number != PortNumber::MANAGEMENT).map(move |number| node.port(number))
}
