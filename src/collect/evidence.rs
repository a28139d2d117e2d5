//! Asking the fabric for what some checks need, and no more. After discovery nothing waits for
//! anything else, so that a node which falls silent costs one timeout.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::future::{join_all, join3};

use super::{Collector, Ports, Progress, Wanted};
use crate::fabric::Fabric;
use crate::health::{Check, LastSeen};
use crate::model::{Counter, DataKind, Movement, NameMap, NamedPort, PortId, Snapshot, Topology};
use crate::transport;
use crate::wire::sa::{LinkRecord, NodeRecord, Query};

pub struct Evidence {
    pub snapshot: Snapshot,
    pub movements: BTreeMap<PortId, Movement>,
    pub last_seen: BTreeMap<PortId, LastSeen>,
}

/// Counters are watched for `interval`.
pub async fn evidence(
    collector: &Collector,
    fabric: &Fabric,
    topology: &Topology,
    names: &NameMap,
    checks: &[Check],
    interval: Duration,
    progress: &dyn Fn(Progress),
) -> Result<Evidence, transport::Error> {
    let mut kinds: Vec<_> = checks.iter().filter_map(|check| check.needs()).collect();
    let mut silent = Vec::new();
    if checks.contains(&Check::Unresponsive) {
        silent.extend(topology.silent_links());
    }
    if silent.len() > 1 {
        // The tables show which links lead to the same node.
        kinds.push(DataKind::UNICAST);
    }
    let (counters, kinds) = kinds.into_iter().partition(|&kind| kind == DataKind::COUNTERS);
    let still = Wanted { kinds, ports: Ports::Linked, ..Wanted::default() };
    let (snapshot, watched, last_seen) = join3(
        collector.read(fabric, topology.clone(), &still, progress),
        watch(collector, fabric, topology, counters, interval),
        join_all(silent.iter().map(|&port| last_seen(fabric, topology, names, port))),
    )
    .await;

    let (mut snapshot, (first, movements)) = (snapshot?, watched?);
    snapshot.kinds.0.extend(first.kinds.0);
    snapshot.counters = first.counters;
    snapshot.unread.extend(first.unread);
    if snapshot.multicast.is_empty() {
        snapshot.kinds.remove(DataKind::MULTICAST);
    }
    Ok(Evidence { snapshot, movements, last_seen: last_seen.into_iter().flatten().collect() })
}

/// The counters of the ports that have a link, and how far they move in the interval.
async fn watch(
    collector: &Collector,
    fabric: &Fabric,
    topology: &Topology,
    kinds: Vec<DataKind>,
    interval: Duration,
) -> Result<(Snapshot, BTreeMap<PortId, Movement>), transport::Error> {
    // Counters that were saved stand still, however long they are watched.
    let is_watched = !interval.is_zero() && fabric.provenance().is_none();
    let traffic = is_watched.then_some(Counter::TransmitDataWords);
    let counters = Counter::errors().chain([Counter::TransmitWait]).chain(traffic).collect();
    let mut wanted = Wanted { kinds, counters, ports: Ports::Linked, ..Wanted::default() };
    let mut first = collector.read(fabric, topology.clone(), &wanted, &|_| ()).await?;
    let topology = std::mem::take(&mut first.topology);
    if !is_watched || first.counters.is_empty() {
        return Ok((first, BTreeMap::new()));
    }
    fabric.sleep(interval).await;
    wanted.ports = Ports::Only(first.counters.keys().copied().collect());
    let second = collector.read(fabric, topology, &wanted, &|_| ()).await?.counters;
    let movements = second
        .iter()
        .map(|(port, later)| (*port, Movement::between(&first.counters[port], later)))
        .collect();
    Ok((first, movements))
}

/// What the subnet manager last saw at the other end of a port's cable.
async fn last_seen(
    fabric: &Fabric,
    topology: &Topology,
    names: &NameMap,
    port: PortId,
) -> Option<(PortId, LastSeen)> {
    // An SA that discovery has not seen is not waited for.
    topology.manager_ports().next()?;
    let from_here = Query::all()
        .with(LinkRecord::set_from_lid, topology.lid(port)?)
        .with(LinkRecord::set_from_port, port.number);
    let link = fabric.sa_table(&from_here).await.ok()?.pop()?;
    let node = fabric
        .sa_table(&Query::all().with(NodeRecord::set_lid, link.to_lid()))
        .await
        .ok()?
        .pop()?;
    let info = node.node_info();
    let place = NamedPort {
        name: Some(names.text(info.node_guid(), &node.description()).into_owned()),
        node_guid: info.node_guid(),
        port_guid: Some(info.port_guid()),
        lid: link.to_lid().assigned(),
        port: link.to_port(),
    };
    Some((port, LastSeen { place, is_switch: info.is_switch() }))
}
