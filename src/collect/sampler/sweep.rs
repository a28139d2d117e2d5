//! Sampling every port of a fabric.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use rustc_hash::{FxHashMap, FxHashSet};

use super::agent::Agent;
use super::collection::{agent_ports, counted_ports};
use super::{Collection, Member, Unread};
use crate::collect::counters::ServiceLevels;
use crate::collect::{Scope, discover};
use crate::error::{Classified, ErrorKind};
use crate::fabric::{self, Fabric};
use crate::model::{Counter, PortId, Topology};
use crate::wire::smp::{PortInfo, PortState};
use crate::wire::{Guid, Lid, Route};

/// How long a node that has vanished is missed.
const MEMORY: Duration = Duration::from_secs(24 * 3600);
/// As many as a subnet can hold.
const MOST_LOST: usize = Lid::LAST_UNICAST.0 as usize;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the local port is down")]
    LocalPortDown,
    #[error(transparent)]
    Fabric(#[from] fabric::Error),
}

impl Classified for Error {
    fn kind(&self) -> ErrorKind {
        match self {
            Self::LocalPortDown => ErrorKind::PortDown,
            Self::Fabric(error) => error.kind(),
        }
    }
}

/// What a collection says of the topology. When it differs from the last, that has changed.
#[derive(Default, PartialEq)]
struct Signs {
    /// By port GUID.
    failed_agents: FxHashSet<Guid>,
    links_downed: u64,
    /// This moves when a link comes up.
    packets_at_down_ports: u64,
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
pub struct Sampler {
    scope: Scope,
    /// Between routine discoveries, if not the usual one.
    pause: Option<Duration>,
    topology: Arc<Topology>,
    levels: ServiceLevels,
    agents: Vec<(PortId, Agent)>,
    /// Each with the time at which it is forgotten, the earliest last.
    lost: Vec<(Member, Instant)>,
    /// `None` if the next collection must begin with one.
    next_discovery: Option<Instant>,
    discovery_duration: Duration,
    signs: Option<Signs>,
}

impl Sampler {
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
        let collection = self.read(fabric).await;
        if !collection.failures.is_empty() && self.has_lost_local_link(fabric).await {
            self.next_discovery = None;
            return Err(Error::LocalPortDown);
        }
        let signs = self.signs_in(&collection);
        let has_changed = self.signs.as_ref().is_some_and(|earlier| *earlier != signs);
        if has_changed || collection.failures.values().any(|failure| *failure == Unread::Moved) {
            self.next_discovery = None;
        }
        self.signs = Some(signs);
        Ok(collection)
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
        if topology.lid_owners().keys().any(|lid| !known.contains_key(lid))
            && let Ok(levels) = ServiceLevels::ask(fabric).await
        {
            self.levels = levels;
        }
        let now = fabric.now();
        self.discovery_duration = now - started;
        let pause = self.pause.unwrap_or_else(|| usual_pause(&topology, self.discovery_duration));
        self.next_discovery = Some(now + pause);
        self.adopt(topology, now);
        Ok(())
    }

    /// Moves to a new topology, keeping what is known of the agents that are still there.
    fn adopt(&mut self, topology: Topology, now: Instant) {
        let identity = |agent: &Agent| (agent.node_guid, agent.port_guid);
        let mut earlier: FxHashMap<_, _> =
            self.agents.drain(..).map(|(at, agent)| (identity(&agent), (at, agent))).collect();
        for at in agent_ports(&topology) {
            let Member { node_guid, port_guid, .. } = Member::at(&topology, at);
            let known = earlier.remove(&(Some(node_guid), port_guid));
            let agent = Agent {
                node_guid: Some(node_guid),
                port_guid,
                address: self.levels.address(topology.lid(at).unwrap_or_default()),
                capabilities: known.and_then(|(_, agent)| agent.capabilities),
            };
            self.agents.push((at, agent));
        }

        let present: FxHashSet<_> = self.agents.iter().map(|(_, agent)| identity(agent)).collect();
        self.lost.retain(|(member, until)| {
            now < *until && !present.contains(&(Some(member.node_guid), member.port_guid))
        });
        let vanished = earlier.into_values().map(|(at, _)| Member::at(&self.topology, at));
        self.lost.splice(..0, vanished.map(|member| (member, now + MEMORY)));
        self.lost.truncate(MOST_LOST);
        self.topology = Arc::new(topology);
    }

    async fn read(&mut self, fabric: &Fabric) -> Collection {
        let (topology, started) = (&self.topology, fabric.now());
        let read = async |(at, agent): &mut (PortId, Agent)| {
            let ports: Vec<_> = counted_ports(topology, *at).map(|port| port.number).collect();
            (*at, agent.read(fabric, &ports).await)
        };
        let mut reads: FuturesUnordered<_> = self.agents.iter_mut().map(read).collect();
        let (mut observations, mut failures) = (FxHashMap::default(), BTreeMap::new());
        while let Some((at, answers)) = reads.next().await {
            let answers = answers.unwrap_or_else(|failure| {
                failures.insert(at, failure);
                Vec::new()
            });
            for (port, answer) in counted_ports(topology, at).zip(answers) {
                match answer {
                    Ok(observation) => _ = observations.insert(port, observation),
                    Err(failure) => _ = failures.insert(port, failure),
                }
            }
        }
        Collection {
            topology: Arc::clone(topology),
            observations,
            failures,
            lost: self.lost.iter().map(|(member, _)| member.clone()).collect(),
            started,
            duration: fabric.now() - started,
            discovery_duration: self.discovery_duration,
        }
    }

    fn signs_in(&self, collection: &Collection) -> Signs {
        let sum = |counter, among: &dyn Fn(PortId) -> bool| {
            let chosen = collection.observations.iter().filter(|(port, _)| among(**port));
            chosen.filter_map(|(_, seen)| seen.counters.value(counter)).fold(0, u64::wrapping_add)
        };
        let failed = self.agents.iter().filter(|(at, _)| collection.failures.contains_key(at));
        let is_down = |port| self.topology.rate(port).is_none();
        Signs {
            failed_agents: failed.map(|(_, agent)| agent.port_guid).collect(),
            links_downed: sum(Counter::LinkDowned, &|_| true),
            packets_at_down_ports: sum(Counter::ReceivePackets, &is_down),
        }
    }
}
