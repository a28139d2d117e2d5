//! A listing as JSON. Entries are written as they are visited, never held a second time.

use std::borrow::Cow;

use serde::{Serialize, Serializer};

use super::{Listing, Switch, Table};
use crate::model::LidSpan;
use crate::wire::smp::{NodeType, UnicastBlock};
use crate::wire::{Guid, Lid, PortNumber, Route};

#[derive(Serialize)]
struct Document<'a> {
    switches: Vec<SwitchJson<'a>>,
    destinations: Vec<DestinationJson<'a>>,
}

#[derive(Serialize)]
struct SwitchJson<'a> {
    node_guid: Guid,
    name: Cow<'a, str>,
    address: Route,
    port_count: u8,
    table: &'static str,
    #[serde(flatten)]
    lids: LidSpan,
    entries: Entries<'a>,
    unread: Vec<LidSpan>,
}

#[derive(Serialize)]
struct DestinationJson<'a> {
    lid: Lid,
    node_type: NodeType,
    node_guid: Guid,
    port_guid: Guid,
    name: Cow<'a, str>,
}

#[derive(Serialize)]
struct UnicastEntry {
    lid: Lid,
    port: Option<PortNumber>,
}

#[derive(Serialize)]
struct MulticastEntry {
    lid: Lid,
    ports: Vec<PortNumber>,
}

struct Entries<'a>(&'a Listing, &'a Switch);

impl Serialize for Entries<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(Listing { selection, .. }, switch) = self;
        match switch.table {
            Table::Unicast(_) => {
                serializer.collect_seq(switch.unicast_entries(selection).map(|(lid, port)| {
                    UnicastEntry { lid, port: (port.0 != UnicastBlock::NO_ROUTE).then_some(port) }
                }))
            }
            Table::Multicast(_) => serializer.collect_seq(
                switch
                    .multicast_entries(selection)
                    .map(|(lid, ports)| MulticastEntry { lid, ports: ports.iter().collect() }),
            ),
        }
    }
}

impl Serialize for Listing {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let switches = self.switches.iter().map(|switch| SwitchJson {
            node_guid: switch.node.node_guid(),
            name: self.names.text(switch.node.node_guid(), &switch.description),
            address: switch.route,
            port_count: switch.node.port_count(),
            table: match switch.table {
                Table::Unicast(_) => "unicast",
                Table::Multicast(_) => "multicast",
            },
            lids: self.selection.lids(&switch.info),
            entries: Entries(self, switch),
            unread: switch.unread.iter().map(|&(block, _)| block).collect(),
        });
        let destinations = self.destinations.iter().map(|(&lid, destination)| DestinationJson {
            lid,
            node_type: destination.node_type,
            node_guid: destination.node_guid,
            port_guid: destination.port_guid,
            name: self.names.text(destination.node_guid, &destination.description),
        });
        Document { switches: switches.collect(), destinations: destinations.collect() }
            .serialize(serializer)
    }
}
