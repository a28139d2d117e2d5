//! The dumps of nodes and links.

use std::io::{self, Write};

use super::{Dump, SPEEDS, STATES, name_in};
use crate::model::{Node, PortId};
use crate::wire::smp::{NodeType, PortInfo, PortState};
use crate::wire::{Guid, PortNumber, Width};

/// The makers that OpenSM knows, by the first three bytes of a GUID.
fn maker(guid: Guid) -> &'static str {
    match guid.0 >> 40 {
        0x0002c9 | 0x00258b | 0x248a07 | 0x506b4b | 0x7cfe90 | 0x98039b | 0xe41d2d | 0xec0d9a
        | 0xf45214 => "Mellanox",
        0x001708 | 0x0018fe | 0x0019bb | 0x00237d => "HP",
        0x000b5d | 0x00e000 => "Fujitsu",
        0x000255 | 0x5cf3fc => "IBM",
        0x0003ba | 0x002128 => "Sun",
        0x0001ff => "DataDirect",
        0x000453 => "YottaYotta",
        0x0005ad => "Topspin",
        0x000617 => "Redswitch",
        0x00066a => "SilverStorm",
        0x00084e => "DivergeNet",
        0x0008f1 => "Voltaire",
        0x000b8c => "Flextronics",
        0x000bc1 => "BayMicro",
        0x001175 => "PathScale",
        0x001393 => "Panta",
        0x001397 => "Xsigo",
        0x001405 => "OpenIB",
        0x0016a1 => "3LeafNtwks",
        0x001777 => "Obsidian",
        0x00188b => "Dell",
        0x003048 => "SuperMicro",
        0x0030d3 => "Agilent",
        0x005045 => "Rioworks",
        0x00a0b8 => "LSILogic",
        0x00d0b7 => "Intel",
        0x080038 => "Bull",
        _ => "Unknown",
    }
}

fn kind(node: &Node, router: &'static str) -> &'static str {
    match node.kind() {
        NodeType::Switch => "SW",
        NodeType::Adapter => "CA",
        NodeType::Router => router,
        NodeType::Unknown(_) => "??",
    }
}

fn runs_manager(node: &Node, number: PortNumber) -> bool {
    node.end_port_info(number).is_some_and(|info| info.lid().assigned() == Some(info.sm_lid()))
}

fn width(info: &PortInfo) -> Option<String> {
    Width::from_bit(info.width_active()).map(|width| width.to_string())
}

fn speed(node: &Node, number: PortNumber) -> Option<&'static str> {
    let port = node.port(number)?;
    name_in(&SPEEDS, port.info?.speed(node.capabilities(number), port.vendor.as_deref())?)
}

pub fn subnet_list(dump: &Dump<'_>, out: &mut dyn Write) -> io::Result<()> {
    for &(id, node) in &dump.nodes {
        for (port, peer) in dump.topology.links_of(id) {
            let (near, far) = (node.info, dump.topology[peer.node].info);
            let ids = format!("{:06X} DevID:{:04X}", near.vendor_id(), near.device_id());
            write_end(dump, out, port, &ids)?;
            // OpenSM widens both IDs of the far end, and shifts the second. Its readers expect that.
            let shifted = u32::from(far.device_id()) << 16;
            write_end(dump, out, peer, &format!("{:08X} DevID:{shifted:04X}", far.vendor_id()))?;
            let info = node.port_info(port.number).copied().unwrap_or_default();
            writeln!(
                out,
                "PHY={} LOG={} SPD={}",
                width(&info).as_deref().unwrap_or("??"),
                name_in(&STATES, info.state()).unwrap_or("DWN"),
                speed(node, port.number).unwrap_or("??"),
            )?;
        }
    }
    Ok(())
}

fn write_end(dump: &Dump<'_>, out: &mut dyn Write, port: PortId, ids: &str) -> io::Result<()> {
    let node = &dump.topology[port.node];
    write!(
        out,
        "{{ {}{} Ports:{:02X} SystemGUID:{:016x} NodeGUID:{:016x} PortGUID:{:016x} VenID:{ids} Rev:{:08X} {{{}}} LID:{:04X} PN:{:02X} }} ",
        kind(node, "Rt"),
        if runs_manager(node, port.number) { "-SM" } else { "" },
        node.info.port_count(),
        node.info.system_guid(),
        node.guid(),
        node.port(port.number).map(|port| port.guid).unwrap_or_default(),
        node.info.revision(),
        dump.names.legacy_of(node),
        node.reported_lid(port.number).0,
        port.number.0,
    )
}

pub fn report(dump: &Dump<'_>, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "\n{:=<103}", "")?;
    writeln!(
        out,
        "Vendor      : Ty : #  : Sta : LID  : LMC : MTU  : LWA : LSA  : Port GUID        : Neighbor Port (Port #)"
    )?;
    for &(id, node) in &dump.nodes {
        node.ports().try_for_each(|(number, _)| write_row(dump, out, id.port(number)))?;
        writeln!(out, "{:-<102}", "")?;
    }
    Ok(())
}

fn write_row(dump: &Dump<'_>, out: &mut dyn Write, id: PortId) -> io::Result<()> {
    let topology = dump.topology;
    let (node, number) = (&topology[id.node], id.number);
    let guid_of = |id| topology.port(id).map(|port| port.guid).unwrap_or_default();
    let info = node.port_info(number).copied().unwrap_or_default();
    let is_up = info.state() != PortState::Down;
    let is_base_port0 = number == PortNumber::MANAGEMENT
        && !node.switch.is_some_and(|switch| switch.enhanced_port0());

    let cell = |known: Option<String>, unknown: &str| match known {
        _ if is_base_port0 => String::new(),
        Some(text) if is_up => text,
        _ => unknown.to_owned(),
    };
    let state =
        cell(name_in(&STATES, info.state()).map(String::from), if is_up { "???" } else { "DWN" });
    let mtu = cell(info.neighbor_mtu_bytes().bytes().map(|bytes| bytes.to_string()), "???");
    let width = cell(width(&info), "???");
    let speed = cell(speed(node, number).map(String::from), "????");
    let has_lid = is_up && topology.end_port(id) == id;
    let lid = if has_lid { format!("{:04X}", info.lid().0) } else { String::new() };
    let lmc = if has_lid { info.lmc().to_string() } else { String::new() };
    let edge = if runs_manager(node, number) { '*' } else { ':' };
    write!(
        out,
        "{:11} : {} : {:02X} : {state:3} : {lid:4} :  {lmc:1}  : {mtu:4} : {width:3} : {speed:4} {edge} {:016x} {edge}",
        maker(node.guid()),
        kind(node, "RT"),
        number.0,
        guid_of(id),
    )?;
    match topology.peer(id) {
        _ if !is_up || number == PortNumber::MANAGEMENT => writeln!(out),
        Some(peer) => writeln!(out, " {:016x} ({:02X})", guid_of(peer), peer.number.0),
        None => writeln!(out, " UNKNOWN"),
    }
}
