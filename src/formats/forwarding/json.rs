//! A switch's table as JSON. Entries are written as they are visited, never held a second time.

use serde::Serialize;

use super::Switch;
use crate::formats::json::Array;
use crate::formats::node_json::named_node;
use crate::model::{Destination, LidSpan, NameMap, NamedNode};
use crate::wire::smp::{NodeType, UnicastBlock};
use crate::wire::{Guid, Lid, PortNumber, Route};

#[derive(Serialize)]
struct SwitchJson<Entries> {
    #[serde(flatten)]
    node: NamedNode,
    address: Route,
    port_count: u8,
    table: &'static str,
    #[serde(flatten)]
    lids: LidSpan,
    entries: Entries,
    unread: Vec<LidSpan>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Entry {
    Unicast { lid: Lid, port: Option<PortNumber> },
    Multicast { lid: Lid, ports: Vec<PortNumber> },
}

#[derive(Serialize)]
pub struct DestinationJson {
    lid: Lid,
    node_type: NodeType,
    #[serde(flatten)]
    node: NamedNode,
    port_guid: Guid,
}

impl DestinationJson {
    pub fn new(names: &NameMap, lid: Lid, destination: &Destination) -> Self {
        let Destination { node_type, node_guid, port_guid, description, .. } = *destination;
        Self { lid, node_type, node: named_node(names, node_guid, &description), port_guid }
    }
}

impl Switch<'_> {
    pub fn json(&self, names: &NameMap) -> impl Serialize {
        let node = self.node;
        let entries = || {
            let unicast = self.unicast_entries().map(|(lid, port)| Entry::Unicast {
                lid,
                port: (port.0 != UnicastBlock::NO_ROUTE).then_some(port),
            });
            let multicast = self.multicast_entries();
            unicast.chain(
                multicast.map(|(lid, set)| Entry::Multicast { lid, ports: set.iter().collect() }),
            )
        };
        SwitchJson {
            node: named_node(names, node.guid(), &node.description.unwrap_or_default()),
            address: node.route,
            port_count: node.info.port_count(),
            table: if self.selection.multicast { "multicast" } else { "unicast" },
            lids: self.selection.lids(node),
            entries: Array(entries),
            unread: self.unread.iter().map(|&(block, _)| block).collect(),
        }
    }
}
