//! The reports that have one line for each node, port or probe.

use std::fmt::{self, Display};
use std::io::{self, Write};

use crate::collect::{Scope, Walk};
use crate::formats::node_text::{Words, port_guid, reported_rate};
use crate::model::{NameMap, Node, PortId, Topology};
use crate::wire::PortNumber;

pub fn write_node(out: &mut dyn Write, node: &Node, names: &NameMap) -> io::Result<()> {
    let (word, info) = (Words::of(node.kind()).list, &node.info);
    write!(out, "{word}\t : {} ports {} ", node.guid(), info.port_count())?;
    write!(out, "devid {:#x} vendid {:#x} ", info.device_id(), info.vendor_id())?;
    writeln!(out, "\"{}\"", names.legacy_of(node))
}

pub fn write_ports(out: &mut dyn Write, topology: &Topology, names: &NameMap) -> io::Result<()> {
    for (id, node) in topology.nodes().rev() {
        let name = names.legacy_of(node);
        for number in (1..=node.info.port_count()).rev().map(PortNumber) {
            let Some(port) = node.port(number) else { continue };
            let (width, speed) = reported_rate(node, number);
            write!(out, "{} {width} {speed}", end(topology, id.port(number)))?;
            if let Some(peer) = port.peer {
                let far_name = names.legacy_of(&topology[peer.node]);
                writeln!(out, " - {} ( '{name}' - '{far_name}' )", end(topology, peer))?;
            } else {
                writeln!(out, "{:36}'{name}'", "")?;
            }
        }
    }
    Ok(())
}

fn end(topology: &Topology, port: PortId) -> impl Display {
    let node = &topology[port.node];
    let (kind, lid) = (Words::of(node.kind()).short, node.reported_lid(port.number));
    fmt::from_fn(move |f| {
        write!(f, "{kind} {lid:5} {:2} {}", port.number, port_guid(topology, port))
    })
}

/// Each line has only what the legacy tool knows when that answer comes.
pub fn write_probes(out: &mut dyn Write, topology: &Topology, scope: &Scope) -> io::Result<()> {
    let walk = Walk::over(topology, scope);
    for visit in &walk.visits {
        let node = &topology[visit.to.node];
        let path = walk.probe_route(visit.from).and_then(|route| route.path().copied());
        let address = if visit.has_port_info { node.end_port_info(visit.entry) } else { None };
        let (lid, lmc) = address.map_or((0, 0), |info| (u32::from(info.lid().0), info.lmc()));
        let description = if visit.has_description { node.description } else { None };
        writeln!(
            out,
            "DR path slid 0; dlid 0; {} -> {} {} {{{:016x}}} portnum {} lid {lid}-{} \"{}\"",
            path.unwrap_or_default(),
            if visit.is_first { "new" } else { "known" },
            node.kind(),
            node.guid(),
            topology.end_port(visit.to.node.port(visit.entry)).number,
            lid + (1 << lmc) - 1,
            description.unwrap_or_default().printable(),
        )?;
    }
    Ok(())
}
