//! The topology file: a record for each node.

use std::io::{self, Write};

use serde_json::{Value, json};

use crate::formats::node_json::NodeJson;
use crate::formats::node_text::{NodeText, chassis_sections, loose_nodes};
use crate::model::{Chassis, Grouping, NodeId, Xsigo};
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
                self.write_chassis(out, number, chassis)?;
            }
            writeln!(out, "\nNon-Chassis Nodes")?;
        }
        loose_nodes(topology, grouping)
            .try_for_each(|id| write_record(out, self.text, id, "", None))
    }

    fn write_chassis(
        &self,
        out: &mut dyn Write,
        number: usize,
        chassis: &Chassis,
    ) -> io::Result<()> {
        let topology = self.text.topology;
        write!(out, "\nChassis {number}")?;
        if chassis.guid != Guid(0) {
            write!(out, " (guid {:#x})", chassis.guid)?;
        }
        writeln!(out)?;

        let mut host = None;
        for node in chassis.others.iter().map(|&id| &topology[id]) {
            if Xsigo::of(chassis.guid).and(Xsigo::of(node.guid())) == Some(Xsigo::Controller) {
                let name = node.description.unwrap_or_default().printable().into_owned();
                writeln!(out, "Hostname: {}", host.insert(name))?;
            }
        }
        for (title, nodes) in chassis_sections(topology, chassis) {
            write!(out, "\n# {title}")?;
            for id in nodes {
                write_record(out, self.text, id, "", host.as_deref())?;
            }
        }
        Ok(())
    }

    pub fn json(&self) -> Value {
        let NodeText { topology, names, grouping, .. } = self.text;
        let nodes = NodeJson { topology, names };
        json!({
            "origin": topology.origin.map(|port| nodes.end(port)),
            "max_hops": self.effort.map(|effort| effort.max_hops),
            "packets_sent": self.effort.map(|effort| effort.packets_sent),
            "nodes": topology.nodes().rev().map(|(id, _)| nodes.whole(id)).collect::<Value>(),
            "chassis": grouping.map(|grouping| self.chassis_json(grouping)),
        })
    }

    fn chassis_json(&self, grouping: &Grouping) -> Value {
        let member = |id: NodeId| json!({"node_guid": self.text.topology[id].guid(), "board": grouping.boards.get(id)});
        let entries = grouping.chassis().map(|(number, chassis)| {
            let members: Value = chassis.members().map(member).collect();
            json!({"number": number, "chassis_guid": chassis.guid, "members": members})
        });
        entries.collect()
    }
}

/// An empty line, then each line of a node's record after `prefix`.
pub fn write_record(
    out: &mut dyn Write,
    text: NodeText,
    id: NodeId,
    prefix: &str,
    host: Option<&str>,
) -> io::Result<()> {
    writeln!(out, "\n{}\n{prefix}{}", text.identity(id, prefix, host), text.heading(id))?;
    text.cables(id).try_for_each(|cable| writeln!(out, "{prefix}{cable}"))
}
