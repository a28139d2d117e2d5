//! The dumps of forwarding tables and hop counts.

use std::io::{self, Write};

use super::{Dump, Hops};
use crate::model::{Node, NodeId, PortId, UnicastTable};
use crate::wire::smp::NodeType;
use crate::wire::{Lid, PortNumber};

/// A switch whose unicast table is known.
struct Routed<'a> {
    id: NodeId,
    node: &'a Node,
    table: &'a UnicastTable,
    top: Lid,
}

fn all_ports(node: &Node) -> impl Iterator<Item = PortNumber> + use<> {
    (0..=node.info.port_count()).map(PortNumber)
}

impl Dump<'_> {
    fn routed(&self) -> impl Iterator<Item = Routed<'_>> {
        self.switches().filter_map(|(id, node)| {
            Some(Routed {
                id,
                node,
                table: self.snapshot.unicast.get(&id)?,
                top: node.switch?.unicast_lids().last,
            })
        })
    }

    /// By port: how many LIDs of adapters and routers leave through it.
    fn path_counts(&self, switch: &Routed<'_>) -> [usize; 256] {
        let mut counts = [0; 256];
        let is_counted = |lid| {
            self.owners
                .get(&lid)
                .is_some_and(|owner| !self.snapshot.topology[owner.node].is_switch())
        };
        switch
            .table
            .entries()
            .filter(|&(lid, _)| lid <= switch.top && is_counted(lid))
            .for_each(|(_, port)| counts[port.index()] += 1);
        counts
    }

    /// The hops of a route, and the fewest possible with the switch that it ends at.
    fn rate_route(&self, exit: PortId, owner: PortId) -> Option<(u8, u8, NodeId)> {
        let topology = &self.snapshot.topology;
        let (last, beyond) = if topology[owner.node].is_switch() {
            (owner.node, 0)
        } else {
            (topology.peer(owner)?.node, 1)
        };
        let least = topology[last].is_switch().then(|| self.hops.least(exit.node, last))??;
        let taken =
            if beyond == 1 && last == exit.node { 0 } else { self.hops.through(exit, last)? };
        Some((taken.saturating_add(beyond), least + beyond, last))
    }
}

pub fn tables(dump: &Dump<'_>, out: &mut dyn Write) -> io::Result<()> {
    let topology = &dump.snapshot.topology;
    for Routed { node, table, top, .. } in dump.routed() {
        let lid = node.lid(PortNumber::MANAGEMENT).unwrap_or_default();
        writeln!(
            out,
            "Unicast lids [0-{top}] of switch Lid {lid} guid {} ('{}'):",
            node.guid(),
            dump.names.legacy_of(node)
        )?;
        for (lid, port) in
            table.entries().filter(|&(lid, port)| lid <= top && port.0 <= node.info.port_count())
        {
            write!(out, "{lid:#06x} {port:03} # ")?;
            match dump
                .owners
                .get(&lid)
                .and_then(|&owner| Some((&topology[owner.node], topology.port(owner)?.guid)))
            {
                Some((owner, guid)) => writeln!(
                    out,
                    "{} portguid {guid}: '{}'",
                    owner.kind(),
                    dump.names.legacy_of(owner)
                )?,
                None => writeln!(out, "unknown node and type")?,
            }
        }
        writeln!(out, "{top} lids dumped")?;
    }
    Ok(())
}

pub fn rated_tables(dump: &Dump<'_>, out: &mut dyn Write) -> io::Result<()> {
    for switch in dump.routed() {
        let counts = dump.path_counts(&switch);
        writeln!(
            out,
            "dump_ucast_routes: Switch {}\nLID    : Port : Hops : Optimal",
            switch.node.guid()
        )?;
        for lid in (1..=switch.top.0).map(Lid) {
            write!(out, "0x{:04X} : ", lid.0)?;
            let Some((port, &owner)) = switch.table.port(lid).zip(dump.owners.get(&lid)) else {
                writeln!(out, "UNREACHABLE")?;
                continue;
            };
            match dump.rate_route(switch.id.port(port), owner) {
                None => writeln!(out, "{port:03}  : HOPS UNKNOWN")?,
                Some((taken, least, _)) if taken == least => {
                    writeln!(out, "{port:03}  : {taken:02}   : yes")?
                }
                Some((taken, least, last)) => {
                    let is_shortest = |&port: &PortNumber| {
                        dump.hops.through(switch.id.port(port), last)
                            == dump.hops.least(switch.id, last)
                    };
                    let best = all_ports(switch.node)
                        .skip(1)
                        .filter(is_shortest)
                        .min_by_key(|port| counts[port.index()]);
                    let best = best.unwrap_or(PortNumber::MANAGEMENT);
                    writeln!(
                        out,
                        "{port:03}  : {taken:02}   : No {least} hop path possible via port {best}!"
                    )?;
                }
            }
        }
    }
    Ok(())
}

pub fn multicast_tables(dump: &Dump<'_>, out: &mut dyn Write) -> io::Result<()> {
    for (id, node) in dump.switches() {
        let Some(table) = dump.snapshot.multicast.get(&id).filter(|table| !table.is_empty()) else {
            continue;
        };
        writeln!(out, "\nSwitch {}\nLID    : Out Port(s)", node.guid())?;
        for (lid, ports) in table {
            let ports: String = ports.iter().map(|port| format!(" 0x{:03X} ", port.0)).collect();
            writeln!(out, "0x{:04X} :{ports}", lid.0)?;
        }
    }
    Ok(())
}

pub fn hop_matrix(dump: &Dump<'_>, out: &mut dyn Write) -> io::Result<()> {
    let with_lid = |(id, node): (NodeId, &Node)| {
        Some((node.lid(PortNumber::MANAGEMENT)?, id, node.info.port_guid()))
    };
    let mut targets = Vec::from_iter(dump.switches().filter_map(with_lid));
    targets.sort();
    for (id, node) in dump.switches() {
        writeln!(out, "Switch: guid {}", node.guid())?;
        for &(lid, target, guid) in
            targets.iter().filter(|target| dump.hops.least(id, target.1).is_some())
        {
            write!(out, "{lid:#06x}:")?;
            for port in all_ports(node) {
                write!(
                    out,
                    " {:02x}",
                    dump.hops.through(id.port(port), target).unwrap_or(Hops::NO_PATH)
                )?;
            }
            writeln!(out, " # portguid {guid}")?;
        }
    }
    Ok(())
}

pub fn path_distribution(dump: &Dump<'_>, out: &mut dyn Write) -> io::Result<()> {
    let topology = &dump.snapshot.topology;
    for switch in dump.routed() {
        let counts = dump.path_counts(&switch);
        writeln!(
            out,
            "dump_ucast_path_distribution: Switch {:#x}\nPort : Path Count Through Port",
            switch.node.guid()
        )?;
        writeln!(out, " 000 : {} (switch management port)", counts[0])?;
        for port in all_ports(switch.node).skip(1) {
            write!(out, " {port:03} : {}", counts[port.index()])?;
            if let Some(peer) = topology.peer(switch.id.port(port)).map(|peer| &topology[peer.node])
            {
                let kind = match peer.kind() {
                    NodeType::Switch => "switch",
                    NodeType::Router => "router",
                    NodeType::Adapter => "CA",
                    NodeType::Unknown(_) => "unknown node type",
                };
                write!(out, " (link to {kind} {:#x})", peer.guid())?;
            }
            writeln!(out)?;
        }
    }
    Ok(())
}
