//! The topology file: a record for each node.

use std::io::{self, Write};

use serde::Serialize;

use crate::cli::Output;
use crate::formats::node_text::{KINDS, NodeLines, NodeText, newest_first, sections};
use crate::model::{Board, Chassis, Grouping, NamedNode, NamedPort, Xsigo};
use crate::wire::Guid;

/// What the discovery took.
#[derive(Clone, Copy)]
pub struct Effort {
    pub max_hops: u32,
    pub packets_sent: u64,
}

pub struct TopologyFile<'a> {
    pub text: NodeText<'a>,
    pub effort: Option<Effort>,
}

#[derive(Serialize)]
struct ChassisJson<'a> {
    number: usize,
    chassis_guid: Guid,
    members: Vec<MemberJson<'a>>,
}

#[derive(Serialize)]
struct MemberJson<'a> {
    #[serde(flatten)]
    node: NamedNode,
    board: Option<&'a Board>,
}

impl TopologyFile<'_> {
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let NodeText { topology, grouping, .. } = self.text;
        let now = jiff::ZonedDateTime::now();
        writeln!(out, "#\n# Topology file: generated on {}\n#", now.strftime("%a %b %e %T %Y"))?;
        if let Some(Effort { max_hops, packets_sent }) = self.effort {
            writeln!(out, "# Reported max hops discovered: {max_hops}")?;
            writeln!(out, "# Total MADs used: {packets_sent}")?;
        }
        if let Some(origin) = topology.origin {
            let info = &topology[origin.node].info;
            let (node, port) = (info.node_guid(), info.port_guid());
            writeln!(out, "# Initiated from node {node:016x} port {port:016x}")?;
        }
        if let Some(grouping) = grouping {
            for (number, chassis) in grouping.chassis() {
                write!(out, "\nChassis {number}")?;
                self.write_chassis(out, chassis)?;
            }
            writeln!(out, "\nNon-Chassis Nodes")?;
        }
        newest_first(topology, &KINDS)
            .filter(|&id| grouping.is_none_or(|grouping| grouping.number_of(id).is_none()))
            .try_for_each(|id| self.text.write_node(out, id, ""))
    }

    fn write_chassis(&self, out: &mut dyn Write, chassis: &Chassis) -> io::Result<()> {
        let topology = self.text.topology;
        if chassis.guid != Guid(0) {
            write!(out, " (guid {:#x})", chassis.guid)?;
        }
        writeln!(out)?;

        let mut host_name = None;
        for node in chassis.others.iter().map(|&id| &topology[id]) {
            if Xsigo::of(chassis.guid).and(Xsigo::of(node.guid())) == Some(Xsigo::Controller) {
                let name = node.description.unwrap_or_default().printable().into_owned();
                writeln!(out, "Hostname: {}", host_name.insert(name))?;
            }
        }
        let text = NodeText { host_name: host_name.as_deref(), ..self.text };
        for (title, nodes) in sections(topology, chassis) {
            write!(out, "\n# {title}")?;
            nodes.into_iter().try_for_each(|id| text.write_node(out, id, ""))?;
        }
        Ok(())
    }

    /// All but the nodes.
    pub fn add_json(&self, output: &Output) -> io::Result<()> {
        let NodeText { topology, names, grouping, .. } = self.text;
        output
            .member("origin", topology.origin.map(|port| NamedPort::new(topology, names, port)))?;
        output.member("max_hops", self.effort.map(|effort| effort.max_hops))?;
        output.member("packets_sent", self.effort.map(|effort| effort.packets_sent))?;
        output.member("chassis", grouping.map(|grouping| self.chassis_json(grouping)))
    }

    fn chassis_json<'a>(&self, grouping: &'a Grouping) -> Vec<ChassisJson<'a>> {
        let node = |id| NamedNode::new(&self.text.topology[id], self.text.names);
        let member = |id| MemberJson { node: node(id), board: grouping.boards.get(id) };
        let entries = grouping.chassis().map(|(number, chassis)| {
            let members = chassis.members().map(member).collect();
            ChassisJson { number, chassis_guid: chassis.guid, members }
        });
        entries.collect()
    }
}
