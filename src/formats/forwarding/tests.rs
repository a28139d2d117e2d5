use serde_json::json;

use super::*;
use crate::fabric::Cause;
use crate::wire::smp::NodeType;
use crate::wire::{Guid, Request};

fn listing(port_count: u8, top: u16, table: Table) -> Listing {
    let multicast = matches!(table, Table::Multicast(_));
    let mut node = NodeInfo::default();
    node.set_node_guid(Guid(0x20));
    node.set_port_count(port_count);
    let mut info = SwitchInfo::default();
    info.set_unicast_top(Lid(top));
    info.set_multicast_capacity(64);
    let description = "leaf\x1b".into();
    let switch =
        Switch { route: Route::Lid(Lid(9)), node, description, info, table, unread: vec![] };
    let host = Destination {
        node_type: NodeType::Adapter,
        node_guid: Guid(0x40),
        port_guid: Guid(0x41),
        description: "nöde".into(),
        base_lid: Lid(4),
        lmc: 2,
    };
    Listing {
        selection: Selection { multicast, ..Selection::default() },
        switches: vec![switch],
        destinations: [(Lid(4), host)].into(),
        names: NameMap::default(),
        dialect: Dialect::DumpFts,
    }
}

fn unicast(routes: &[(u16, u8)]) -> Table {
    let mut table = UnicastTable::default();
    routes.iter().for_each(|&(lid, port)| table.set(Lid(lid), PortNumber(port)));
    Table::Unicast(table)
}

fn lines(listing: &Listing) -> Vec<String> {
    let mut text = Vec::new();
    listing.write_text(&mut text).unwrap();
    String::from_utf8(text).unwrap().lines().map(String::from).collect()
}

#[test]
fn port_200_and_the_top_lid_are_listed() {
    let listing = listing(200, 64, unicast(&[(4, 200), (5, 10), (6, 201), (64, 0), (65, 1)]));
    assert_eq!(
        lines(&listing),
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
    let mut listing = listing(8, 128, unicast(&[(63, 1), (128, 2)]));
    let error = Error::new("block", &Request::get::<UnicastBlock>(Lid(9), 1), Cause::Timeout);
    listing.switches[0].unread = vec![(LidSpan { first: Lid(64), last: Lid(127) }, error)];
    listing.selection = Selection { first: Lid(63), all: true, brief: true, ..listing.selection };
    assert_eq!(lines(&listing)[3..], ["0x003f 001 ", "0x0080 002 ", "2 lids dumped "]);
    listing.dialect = Dialect::Ibroute;
    assert_eq!(lines(&listing)[3..], ["0x003f 001 "]);
}

#[test]
fn multicast_ports_are_columns_or_masks() {
    let mut ports = PortSet::default();
    [1, 16].into_iter().for_each(|port| ports.insert(PortNumber(port)));
    let mut listing = listing(16, 0, Table::Multicast([(Lid(0xc001), ports)].into()));
    assert_eq!(
        lines(&listing)[1..],
        [
            "            0                   1             ",
            "     Ports: 0 1 2 3 4 5 6 7 8 9 0 1 2 3 4 5 6 ",
            " MLid",
            "0xc001        x                             x ",
            "1 valid mlids dumped ",
        ]
    );
    listing.selection.brief = true;
    assert_eq!(lines(&listing)[2], "0xc001      00020001");
    assert_eq!(
        json!(listing)["switches"][0]["entries"],
        json!([{"lid": 0xc001, "ports": [1, 16]}])
    );
}

#[test]
fn the_json_is_frozen() {
    let mut listing = listing(8, 4, unicast(&[(4, 2)]));
    listing.selection = Selection { first: Lid(3), all: true, ..listing.selection };
    assert_eq!(
        json!(listing),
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
