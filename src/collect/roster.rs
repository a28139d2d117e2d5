//! The nodes that the subnet manager knows. One query gives them all, hung ones too until its next
//! sweep; but a name or a LID may have changed since it last looked.

use futures_util::future::join_all;

use crate::fabric::{Fabric, SaError};
use crate::model::sets::group;
use crate::model::{LastSeen, NameMap, Node, NodeId, PortId, SilentPort, Topology};
use crate::wire::sa::{LinkRecord, NodeRecord, Query};
use crate::wire::smp::{NodeDescription, NodeInfo, PortInfo};
use crate::wire::{Lid, PortNumber, Route};

/// A topology with no cables. An end port has its GUID, and a PortInfo that holds only its LID. A
/// switch has all its ports.
pub async fn roster(fabric: &Fabric) -> Result<Topology, SaError> {
    let mut roster = Topology::default();
    roster.labels = fabric.recorded_labels();
    for record in fabric.sa_table::<NodeRecord>(&Query::all()).await? {
        enrol(&mut roster, record.lid(), record.node_info(), record.description());
    }
    Ok(roster)
}

/// Adds the end port that `info` is of, and its node if that is new.
pub(super) fn enrol(
    roster: &mut Topology,
    lid: Lid,
    info: NodeInfo,
    description: NodeDescription,
) -> NodeId {
    let mut node = Node::new(info, Route::Lid(lid));
    node.description = Some(description);
    if info.is_switch() {
        (1..=info.port_count()).for_each(|number| _ = node.port_entry(PortNumber(number)));
    }
    let (Ok(id) | Err(id)) = roster.add(node);
    if let Some(port) = roster[id].port_entry(info.end_port(info.local_port())) {
        port.guid = info.port_guid();
        port.info.insert(PortInfo::default()).set_lid(lid);
    }
    id
}

/// These ports of a roster, each with the far end that the SA remembers. A switch's ports with no
/// cable are left out, unless that leaves it none.
pub async fn silent_ports(
    fabric: &Fabric,
    roster: &Topology,
    names: &NameMap,
    ports: &[PortId],
) -> Vec<SilentPort> {
    let (names, owners) = (names.shortened(roster), roster.lid_owners());
    let named = |port| LastSeen::new(roster, &names, port);
    let recall = async |(end_port, ports): (PortId, Vec<PortId>)| {
        let lid = roster[end_port.node].reported_lid(end_port.number);
        let links = fabric.sa_table(&LinkRecord::leaving(lid, None)).await.unwrap_or_default();
        let mut silent = Vec::new();
        for port in ports {
            let Some(link) = links.iter().find(|it| it.from_port() == port.number) else {
                continue;
            };
            let peer = owners.get(&link.to_lid()).map(|far| named(far.node.port(link.to_port())));
            silent.push(SilentPort { own: named(port), peer });
        }
        if silent.is_empty() {
            silent.push(SilentPort { own: named(end_port), peer: None });
        }
        silent
    };
    let by_end_port = group(ports.iter().map(|&port| (roster.end_port(port), port)));
    join_all(by_end_port.into_iter().map(recall)).await.concat()
}
