//! Asking LIDs who they are, which needs no discovery.

use std::collections::BTreeMap;

use futures_util::future::join_all;

use crate::fabric::{Error, Fabric};
use crate::model::Destination;
use crate::wire::Lid;
use crate::wire::smp::{NodeInfo, PortInfo};

/// What each of `lids`, which are in order, leads to, or why that is not known.
///
/// With an LMC a port has several LIDs. Those that `lmc` makes base LIDs are asked first, and
/// answer for the rest of their range.
pub async fn destinations(
    fabric: &Fabric,
    lids: &[Lid],
    lmc: u8,
) -> BTreeMap<Lid, Result<Destination, Error>> {
    let mut found = BTreeMap::new();
    for alignment in [1 << (lmc & 7), 1] {
        let is_due = |lid: &&Lid| lid.0.is_multiple_of(alignment) && !found.contains_key(*lid);
        let asked = lids.iter().filter(is_due).map(async |&lid| (lid, ask(fabric, lid).await));
        let answers = join_all(asked.collect::<Vec<_>>()).await;
        for destination in answers.iter().filter_map(|(_, answer)| answer.as_ref().ok()) {
            let range = destination.base_lid.range(destination.lmc);
            let wanted = range.filter(|lid| destination.lmc > 0 && lids.binary_search(lid).is_ok());
            for lid in wanted {
                found.entry(lid).or_insert(Ok(*destination));
            }
        }
        found.extend(answers);
    }
    found
}

async fn ask(fabric: &Fabric, lid: Lid) -> Result<Destination, Error> {
    let description = fabric.get(lid.into(), 0).await?;
    let port = fabric.get::<PortInfo>(lid.into(), 0).await?;
    let info = fabric.get::<NodeInfo>(lid.into(), 0).await?;
    Ok(Destination {
        node_type: info.node_type(),
        node_guid: info.node_guid(),
        port_guid: info.port_guid(),
        description,
        base_lid: port.lid(),
        lmc: port.lmc(),
    })
}
