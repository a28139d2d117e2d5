//! Asking the fabric for what the chosen checks need, and no more. After discovery nothing waits
//! for anything else, so that a node which falls silent costs one timeout.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{OptionFuture, join_all, join4};

use super::options::Request;
use crate::collect::counters::{CounterReader, ServiceLevels};
use crate::collect::{self, Progress, routes};
use crate::fabric::Fabric;
use crate::health::{Check, LastSeen};
use crate::model::{
    Counter, Movement, MulticastTable, NameMap, NamedPort, NodeId, Observation, Parts, PortId,
    PortReading, Snapshot, Topology,
};
use crate::transport;
use crate::wire::sa::{LinkRecord, MemberRecord, NodeRecord, Query, Record};
use crate::wire::{Lid, PortNumber};

pub struct Evidence {
    pub snapshot: Snapshot,
    pub movements: BTreeMap<PortId, Movement>,
    pub last_seen: BTreeMap<PortId, LastSeen>,
}

/// The service level on which to read each LID's counters. Called before discovery, it has its
/// answer by the end of that.
pub fn service_levels(fabric: &Fabric, request: &Request) -> impl Future<Output = ServiceLevels> {
    let answer = request.parts().contains(Parts::COUNTERS).then(|| ServiceLevels::ask(fabric));
    OptionFuture::from(answer).map(|answer| answer.and_then(Result::ok).unwrap_or_default())
}

pub async fn evidence(
    fabric: &Fabric,
    topology: Topology,
    levels: impl Future<Output = ServiceLevels>,
    names: &NameMap,
    request: &Request,
    progress: &dyn Fn(Progress),
) -> Result<Evidence, transport::Error> {
    let mut parts = request.parts();
    let silent: Vec<_> =
        topology.silent_links().filter(|_| request.wants(Check::Unresponsive)).collect();
    if silent.len() > 1 {
        // The tables show which links lead to the same node.
        parts |= Parts::UNICAST;
    }
    let gatherer =
        Gatherer { fabric, topology: &topology, has_sa: topology.manager_ports().next().is_some() };
    let plan = collect::Plan {
        parts: parts - Parts::COUNTERS - Parts::MULTICAST,
        only_enforced_pkeys: true,
        ..collect::Plan::default()
    };
    let (snapshot, counters, multicast, last_seen) = join4(
        collect::snapshot(fabric, topology.clone(), &plan, progress),
        when(parts.contains(Parts::COUNTERS), gatherer.counters(levels, request.interval)),
        when(parts.contains(Parts::MULTICAST), gatherer.multicast()),
        join_all(
            silent.iter().map(async |&port| Some((port, gatherer.last_seen(names, port).await?))),
        ),
    )
    .await;

    let (mut snapshot, (counters, movements)) = (snapshot?, counters);
    snapshot.counters = counters;
    snapshot.parts.set(Parts::MULTICAST, multicast.is_some());
    snapshot.multicast = multicast.unwrap_or_default();
    let last_seen = last_seen.into_iter().flatten().collect();
    fabric.breakdown().map_or(Ok(Evidence { snapshot, movements, last_seen }), Err)
}

async fn when<T: Default>(is_wanted: bool, read: impl Future<Output = T>) -> T {
    if is_wanted { read.await } else { T::default() }
}

struct Gatherer<'a> {
    fabric: &'a Fabric,
    topology: &'a Topology,
    /// An SA that discovery has not seen is not waited for.
    has_sa: bool,
}

impl Gatherer<'_> {
    async fn records<R: Record>(&self, query: Query<R>) -> Option<Vec<R>> {
        when(self.has_sa, async { self.fabric.sa_table(&query).await.ok() }).await
    }

    /// The counters of the ports that have a link, and how far they move in the interval.
    async fn counters(
        &self,
        levels: impl Future<Output = ServiceLevels>,
        interval: Duration,
    ) -> (BTreeMap<PortId, PortReading>, BTreeMap<PortId, Movement>) {
        let Self { fabric, topology, .. } = *self;
        let reader = CounterReader::new(when(self.has_sa, levels).await);
        let linked = topology.ports().filter(|(id, port)| {
            id.number != PortNumber::MANAGEMENT && port.info.is_some_and(|info| info.is_link_up())
        });
        // Counters that were saved stand still, however long they are watched.
        let watches = !interval.is_zero() && fabric.provenance().is_none();
        let traffic = watches.then_some(Counter::TransmitDataWords);
        let wanted: Vec<_> =
            Counter::errors().chain([Counter::TransmitWait]).chain(traffic).collect();

        let start = fabric.now();
        let first =
            reader.sweep(fabric, topology, linked.map(|(id, _)| id), &wanted).await.readings;
        if !watches || first.is_empty() {
            return (first, BTreeMap::new());
        }
        fabric.sleep(interval).await;
        let end = fabric.now();
        let second = reader.sweep(fabric, topology, first.keys().copied(), &wanted).await.readings;
        let movements = second.into_iter().map(|(port, counters)| {
            let earlier = Observation { at: start, counters: first[&port].clone() };
            (port, Movement::between(&earlier, &Observation { at: end, counters }))
        });
        let movements = movements.collect();
        (first, movements)
    }

    /// The entries of the groups that exist, in the switches that gave them all.
    async fn multicast(&self) -> Option<BTreeMap<NodeId, MulticastTable>> {
        let listed = self.records(Query::<MemberRecord>::all()).await;
        let groups: BTreeSet<Lid> = match listed {
            Some(members) => members.iter().map(MemberRecord::group_lid).collect(),
            // Without the SA, only a switch's top says which groups there may be. Whole tables
            // are read only where that burdens no switch.
            None => {
                let is_free = self.fabric.provenance().is_some();
                let infos = self.topology.switches().filter_map(|(_, node)| node.switch);
                let telling = infos.filter(|info| {
                    info.multicast_top() >= Lid::LAST_UNICAST
                        || is_free && info.multicast_lids().iter().next().is_some()
                });
                let spans = telling.map(|info| info.multicast_lids());
                spans.max_by_key(|span| span.last)?.iter().collect()
            }
        };
        let fetched = routes::all_multicast(self.fabric, self.topology, |_| groups.clone()).await;
        let whole = fetched.into_iter().filter(|(_, fetched)| fetched.unread.is_empty());
        let mut tables: BTreeMap<_, _> = whole.map(|(id, fetched)| (id, fetched.table)).collect();
        tables.values_mut().for_each(|table| table.retain(|lid, _| groups.contains(lid)));
        (!tables.is_empty()).then_some(tables)
    }

    /// What the subnet manager last saw at the other end of a port's cable.
    async fn last_seen(&self, names: &NameMap, port: PortId) -> Option<LastSeen> {
        let from_here = Query::all()
            .with(LinkRecord::set_from_lid, self.topology.lid(port)?)
            .with(LinkRecord::set_from_port, port.number);
        let link = self.records(from_here).await?.pop()?;
        let node =
            self.records(Query::all().with(NodeRecord::set_lid, link.to_lid())).await?.pop()?;
        let info = node.node_info();
        let place = NamedPort {
            name: Some(names.text(info.node_guid(), &node.description()).into_owned()),
            node_guid: info.node_guid(),
            port_guid: Some(info.port_guid()),
            lid: link.to_lid().assigned(),
            port: link.to_port(),
        };
        Some(LastSeen { place, is_switch: info.is_switch() })
    }
}
