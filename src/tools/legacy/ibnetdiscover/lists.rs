//! The reports that have one line for each node, port or probe.

use std::fmt::{self, Display};
use std::io::{self, Write};

use serde_json::{Value, json};

use crate::collect::{Scope, Walk};
use crate::formats::node_json::NodeJson;
use crate::formats::node_text::{Words, newest_first, reported_rate};
use crate::model::{NameMap, PortId, Topology};
use crate::wire::PortNumber;
use crate::wire::smp::NodeType;

pub fn write_nodes(
    out: &mut dyn Write,
    topology: &Topology,
    names: &NameMap,
    kinds: &[NodeType],
) -> io::Result<()> {
    kinds.iter().flat_map(|&kind| newest_first(topology, kind)).try_for_each(|(_, node)| {
        writeln!(
            out,
            "{}\t : {} ports {} devid {:#x} vendid {:#x} \"{}\"",
            Words::of(node.kind()).list,
            node.guid(),
            node.info.port_count(),
            node.info.device_id(),
            node.info.vendor_id(),
            names.legacy_of(node),
        )
    })
}

pub fn nodes_json(nodes: NodeJson, kinds: &[NodeType]) -> Value {
    let listed = kinds.iter().flat_map(|&kind| newest_first(nodes.topology, kind));
    json!({"nodes": listed.map(|(id, _)| nodes.summary(id)).collect::<Value>()})
}

pub fn write_ports(out: &mut dyn Write, topology: &Topology, names: &NameMap) -> io::Result<()> {
    for (id, node) in topology.nodes().rev() {
        let name = names.legacy_of(node);
        for number in (1..=node.info.port_count()).rev().map(PortNumber) {
            let Some(port) = node.port(number) else { continue };
            let (width, speed) = reported_rate(node, number);
            write!(out, "{} {width} {speed}", end(topology, id.port(number)))?;
            match port.peer {
                Some(peer) => {
                    let far_name = names.legacy_of(&topology[peer.node]);
                    writeln!(out, " - {} ( '{name}' - '{far_name}' )", end(topology, peer))
                }
                None => writeln!(out, "{:36}'{name}'", ""),
            }?;
        }
    }
    Ok(())
}

fn end(topology: &Topology, PortId { node, number }: PortId) -> impl Display {
    let node = &topology[node];
    let guid = node.port(number).map(|port| port.guid).unwrap_or_default();
    let (kind, lid) = (Words::of(node.kind()).short, node.reported_lid(number));
    fmt::from_fn(move |f| write!(f, "{kind} {lid:5} {number:2} {guid}"))
}

pub fn ports_json(nodes: NodeJson) -> Value {
    json!({"nodes": nodes.topology.nodes().rev().map(|(id, _)| nodes.whole(id)).collect::<Value>()})
}

/// Each line has only what the legacy tool knows when that answer comes.
pub fn write_probes(out: &mut dyn Write, topology: &Topology, scope: &Scope) -> io::Result<()> {
    let walk = Walk::over(topology, scope);
    for visit in &walk.visits {
        let node = &topology[visit.to.node];
        let path = walk.probe_route(visit.from).and_then(|route| route.path().copied());
        let address = node.end_port_info(visit.entry).filter(|_| visit.has_port_info);
        let (lid, lmc) = address.map_or((0, 0), |info| (u32::from(info.lid().0), info.lmc()));
        let description = node.description.filter(|_| visit.has_description).unwrap_or_default();
        writeln!(
            out,
            "DR path slid 0; dlid 0; {} -> {} {} {{{:016x}}} portnum {} lid {lid}-{} \"{}\"",
            path.unwrap_or_default(),
            if visit.is_first { "new" } else { "known" },
            node.kind(),
            node.guid(),
            if node.is_switch() { PortNumber::MANAGEMENT } else { visit.entry },
            lid + (1 << lmc) - 1,
            description.printable(),
        )?;
    }
    Ok(())
}
