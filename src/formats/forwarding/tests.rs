use serde_json::json;

use super::*;
use crate::fabric::Cause;
use crate::wire::smp::{NodeInfo, NodeType, SwitchInfo};
use crate::wire::{Guid, Request};

fn node(port_count: u8, top: u16) -> Node {
    let mut info = NodeInfo::default();
    info.set_node_guid(Guid(0x20));
    info.set_port_count(port_count);
    let mut node = Node::new(info, Route::Lid(Lid(9)));
    let switch = node.switch.insert(SwitchInfo::default());
    switch.set_unicast_top(Lid(top));
    switch.set_multicast_capacity(64);
    node.description = Some("leaf\x1b".into());
    node
}

fn host() -> Destination {
    Destination {
        node_type: NodeType::Adapter,
        node_guid: Guid(0x40),
        port_guid: Guid(0x41),
        description: "nöde".into(),
        base_lid: Lid(4),
        lmc: 2,
    }
}

fn switch<'a>(node: &'a Node, routes: &[(u16, u8)]) -> Switch<'a> {
    let mut unicast = UnicastTable::default();
    routes.iter().for_each(|&(lid, port)| unicast.set(Lid(lid), PortNumber(port)));
    Switch { node, selection: Selection::default(), unicast, multicast: [].into(), unread: vec![] }
}

fn lines(switch: &Switch, dialect: Dialect) -> Vec<String> {
    let (names, owners) = (NameMap::default(), [(Lid(4), host())].into());
    let mut text = Vec::new();
    Listing::new(&names, dialect, &owners).write(&mut text, switch).unwrap();
    String::from_utf8(text).unwrap().lines().map(String::from).collect()
}

#[test]
fn port_200_and_the_top_lid_are_listed() {
    let node = node(200, 64);
    let switch = switch(&node, &[(4, 200), (5, 10), (6, 201), (64, 0), (65, 1)]);
    assert_eq!(
        lines(&switch, Dialect::DumpFts),
        [
            "Unicast lids [0x0-0x40] of switch Lid 9 guid 0x0000000000000020 (leaf ):",
            "  Lid  Out   Destination",
            "       Port     Info ",
            "0x0004 200 : (Channel Adapter portguid 0x0000000000000041: 'n  de')",
            "0x0005 010 : (path #2 out of 4: portguid 0x0000000000000041)",
            "0x0040 000 : (node info not available fabric scan)",
            "3 valid lids dumped ",
        ]
    );
}

#[test]
fn an_unread_block_is_never_made_up() {
    let node = node(8, 128);
    let mut switch = switch(&node, &[(63, 1), (128, 2)]);
    let error = Error::new("block", &Request::get::<UnicastBlock>(Lid(9), 1), Cause::Timeout);
    switch.unread = vec![(LidSpan { first: Lid(64), last: Lid(127) }, error)];
    switch.selection = Selection { first: Lid(63), all: true, brief: true, ..switch.selection };
    assert_eq!(
        lines(&switch, Dialect::DumpFts)[3..],
        ["0x003f 001 ", "0x0080 002 ", "2 lids dumped "]
    );
    assert_eq!(lines(&switch, Dialect::Ibroute)[3..], ["0x003f 001 "]);
}

#[test]
fn multicast_ports_are_columns_or_masks() {
    let mut ports = PortSet::default();
    [1, 16].into_iter().for_each(|port| ports.insert(PortNumber(port)));
    let node = node(16, 0);
    let mut switch = switch(&node, &[]);
    switch.multicast.insert(Lid(0xc001), ports);
    switch.selection.multicast = true;
    assert_eq!(
        lines(&switch, Dialect::DumpFts)[1..],
        [
            "            0                   1             ",
            "     Ports: 0 1 2 3 4 5 6 7 8 9 0 1 2 3 4 5 6 ",
            " MLid",
            "0xc001        x                             x ",
            "1 valid mlids dumped ",
        ]
    );
    switch.selection.brief = true;
    assert_eq!(lines(&switch, Dialect::DumpFts)[2], "0xc001      00020001");
    assert_eq!(
        json!(switch.json(&NameMap::default()))["entries"],
        json!([{"lid": 0xc001, "ports": [1, 16]}])
    );
}

#[test]
fn the_json_is_frozen() {
    let (node, names) = (node(8, 4), NameMap::default());
    let mut switch = switch(&node, &[(4, 2)]);
    switch.selection = Selection { first: Lid(3), all: true, ..switch.selection };
    assert_eq!(
        json!({"switches": [switch.json(&names)], "destinations": [DestinationJson::new(&names, Lid(4), &host())]}),
        json!({
            "switches": [{
                "node_guid": "0x0000000000000020", "name": "leaf\x1b",
                "address": {"lid": 9, "directed_route": null},
                "port_count": 8, "table": "unicast", "first_lid": 3, "last_lid": 4,
                "entries": [{"lid": 3, "port": null}, {"lid": 4, "port": 2}],
                "unread": [],
            }],
            "destinations": [{
                "lid": 4, "node_type": "adapter", "node_guid": "0x0000000000000040",
                "port_guid": "0x0000000000000041", "name": "nöde",
            }],
        })
    );
}
