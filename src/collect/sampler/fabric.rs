//! Sampling every port of a fabric.

use std::time::{Duration, Instant};

use rustc_hash::FxHashSet;

use super::{Collection, Member, wanted};
use crate::collect::{Collector, Error, Ports, Scope, discover};
use crate::error::ErrorKind;
use crate::fabric::Fabric;
use crate::model::{Counter, DataKind, PortId, Snapshot, Topology};
use crate::wire::smp::{PortInfo, PortState};
use crate::wire::{Guid, Lid, Route};

/// How long a node that has vanished is missed.
const MEMORY: Duration = Duration::from_secs(24 * 3600);
/// As many as a subnet can hold.
const MOST_LOST: usize = Lid::LAST_UNICAST.0 as usize;

/// What a collection says of the topology. When it differs from the last, that has changed.
#[derive(Default, PartialEq)]
struct Signs {
    /// By port GUID.
    failed_agents: FxHashSet<Guid>,
    links_downed: u64,
    /// This moves when a link comes up.
    packets_at_down_ports: u64,
}

impl Signs {
    fn of(snapshot: &Snapshot) -> Self {
        let topology = &snapshot.topology;
        let mut signs = Self::default();
        for (&port, reading) in &snapshot.counters {
            let value = |counter| reading.value(counter).unwrap_or(0);
            signs.links_downed = signs.links_downed.wrapping_add(value(Counter::LinkDowned));
            if topology.rate(port).is_none() {
                signs.packets_at_down_ports =
                    signs.packets_at_down_ports.wrapping_add(value(Counter::ReceivePackets));
            }
        }
        let agents = snapshot
            .unread(DataKind::COUNTERS)
            .filter(|&(port, _)| topology.end_port(port) == port);
        signs.failed_agents =
            agents.map(|(port, _)| Member::at(topology, port).port_guid).collect();
        signs
    }
}

/// Between routine discoveries. It grows with the fabric, so that their load is alike on any, and
/// with their duration, so that waiting for a silent node does not delay every collection.
fn usual_pause(topology: &Topology, discovery: Duration) -> Duration {
    const PER_PORT: Duration = Duration::from_millis(5);
    const LONGEST: Duration = Duration::from_secs(300);
    let ports = u32::try_from(topology.ports().count()).unwrap_or(u32::MAX);
    (PER_PORT * ports).max(2 * discovery).min(LONGEST)
}

/// The local port, unless it is a switch's own, which has no link to lose.
fn cabled_origin(topology: &Topology) -> Option<PortId> {
    topology.origin.filter(|origin| !topology[origin.node].is_switch())
}

#[derive(Default)]
pub struct FabricSampler {
    scope: Scope,
    /// Between routine discoveries, if not the usual one.
    pause: Option<Duration>,
    topology: Topology,
    collector: Collector,
    /// Each with the time at which it is forgotten, the earliest last.
    lost: Vec<(Member, Instant)>,
    /// `None` if the next collection must begin with one.
    next_discovery: Option<Instant>,
    discovery_duration: Duration,
    signs: Option<Signs>,
}

impl FabricSampler {
    pub fn new(scope: Scope, pause: Option<Duration>) -> Self {
        Self { scope, pause, ..Self::default() }
    }

    /// Reads every port once, after a discovery if one is due.
    pub async fn collect(&mut self, fabric: &Fabric) -> Result<Collection, Error> {
        let is_up = fabric.local_port().is_ok_and(|port| port.state != PortState::Down);
        if !is_up || self.next_discovery.is_none_or(|due| due <= fabric.now()) {
            self.next_discovery = None;
            self.rediscover(fabric).await?;
        }
        let started = fabric.now();
        let snapshot = self
            .collector
            .read(fabric, self.topology.clone(), &wanted(Ports::All), &|_| ())
            .await?;
        let duration = fabric.now() - started;
        if !snapshot.unread.is_empty() && self.has_lost_local_link(fabric).await {
            self.next_discovery = None;
            return Err(Error::LocalPortDown);
        }
        let signs = Signs::of(&snapshot);
        let has_changed = self.signs.as_ref().is_some_and(|earlier| *earlier != signs);
        if has_changed
            || snapshot.unread.values().any(|unread| unread.kind == ErrorKind::LidChanged)
        {
            self.next_discovery = None;
        }
        self.signs = Some(signs);
        let lost = self.lost.iter().map(|(member, _)| member.clone()).collect();
        Ok(Collection {
            snapshot,
            lost,
            started,
            duration,
            discovery_duration: self.discovery_duration,
        })
    }

    /// If so, every node seems dead, and none is to blame.
    async fn has_lost_local_link(&self, fabric: &Fabric) -> bool {
        let Some(local) = cabled_origin(&self.topology) else { return false };
        let info = fabric.get::<PortInfo>(Route::LOCAL.into(), local.number.into()).await;
        info.is_ok_and(|info| !info.is_link_up())
    }

    async fn rediscover(&mut self, fabric: &Fabric) -> Result<(), Error> {
        let started = fabric.now();
        let topology = discover(fabric, &self.scope, &|_| ()).await?;
        let local = cabled_origin(&topology).and_then(|origin| topology.port(origin)?.info);
        if local.is_some_and(|info| !info.is_link_up()) {
            return Err(Error::LocalPortDown);
        }
        // The query is heavy for the SA, so it is made only when there is something to learn.
        let known = self.topology.lid_owners();
        if topology.lid_owners().keys().any(|lid| !known.contains_key(lid)) {
            self.collector.paths.ask_for_all(fabric);
            _ = self.collector.paths.arrival().await;
        }
        let now = fabric.now();
        self.discovery_duration = now - started;
        let pause = self.pause.unwrap_or_else(|| usual_pause(&topology, self.discovery_duration));
        self.next_discovery = Some(now + pause);
        self.adopt(topology, now);
        Ok(())
    }

    /// Moves to a new topology, and notes what has vanished from it or returned.
    fn adopt(&mut self, topology: Topology, now: Instant) {
        let identity = |member: &Member| (member.node_guid, member.port_guid);
        let present: FxHashSet<_> =
            topology.agents().map(|at| identity(&Member::at(&topology, at))).collect();
        let earlier =
            self.topology.agents().map(|at| (Member::at(&self.topology, at), now + MEMORY));
        self.lost.splice(..0, earlier);
        self.lost.retain(|(member, until)| now < *until && !present.contains(&identity(member)));
        self.lost.truncate(MOST_LOST);
        self.topology = topology;
    }
}
