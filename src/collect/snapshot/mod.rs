//! Recording all that a discovered fabric will tell.
//!
//! Each end port is a job of its own, and within it the subnet management, performance and vendor
//! agents are read side by side. So a node that has fallen silent costs one timeout in all.

mod counters;
mod probes;
mod tables;
#[cfg(test)]
mod tests;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use futures_util::future::{LocalBoxFuture, Shared, join, join3};
use futures_util::{FutureExt, StreamExt, stream};
use jiff::Timestamp;
use rustc_hash::FxHashMap;

use self::probes::Probe;
use super::Progress;
use super::counters::ServiceLevels;
use super::lanes::ask_each;
use crate::fabric::{Cause, Error, Fabric};
use crate::model::{Answer, Parts, PortId, Question, Snapshot, Topology};
use crate::transport;
use crate::wire::sa::PathRecord;
use crate::wire::smp::{Capabilities, NodeInfo};
use crate::wire::vendor::GeneralInfo;
use crate::wire::{Address, Class, Lid, Route};

/// Bounds memory, not traffic: it is far more than the engine ever has in flight.
const MOST_JOBS: usize = 512;

/// From the local port, by the LID that each leads to.
type Paths = Rc<FxHashMap<Lid, PathRecord>>;

/// What to record.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub parts: Parts,
    /// Whether the vendor's port attribute may be asked for.
    pub vendor_port_info: bool,
    /// Read P_Key tables only where a switch enforces them on a host.
    pub only_enforced_pkeys: bool,
}

/// Adds the planned parts to a topology that has just been discovered. It fails only if the local
/// port is lost; whatever does not answer is recorded as that.
///
/// A saved fabric keeps its time, and yields only the parts that it has.
pub async fn snapshot(
    fabric: &Fabric,
    topology: Topology,
    plan: &Plan,
    progress: &dyn Fn(Progress),
) -> Result<Snapshot, transport::Error> {
    let mut snapshot = Snapshot::from(topology);
    (snapshot.taken, snapshot.parts) = (Some(Timestamp::now()), plan.parts);
    snapshot.device = Some(fabric.local_port()?.device);
    if let Some(saved) = fabric.provenance() {
        (snapshot.taken, snapshot.facts) = (saved.taken, saved.facts);
        snapshot.parts &= saved.parts;
    }

    // Switches have by far the most to tell, so they start first.
    let mut agents: Vec<PortId> = snapshot.topology.end_ports().map(|(id, _)| id).collect();
    agents.sort_by_key(|agent| !snapshot.topology[agent.node].is_switch());
    let paths = local_paths(fabric, &snapshot).boxed_local().shared();
    let recorder = Recorder { fabric, plan, known: &snapshot, paths, found: RefCell::default() };
    let done = Cell::new(0);
    let job = async |agent| {
        recorder.end_port(agent).await;
        done.set(done.get() + 1);
        progress(Progress { done: done.get(), total: agents.len() as u64 });
    };
    stream::iter(agents.iter().copied()).for_each_concurrent(MOST_JOBS, job).await;

    let Snapshot { unicast, multicast, counters, answers, .. } = recorder.found.take();
    drop(recorder);
    let snapshot = Snapshot { unicast, multicast, counters, answers, ..snapshot };
    fabric.breakdown().map_or(Ok(snapshot), Err)
}

/// The SA is asked only if GMPs will be sent, and discovery has seen a subnet manager.
async fn local_paths(fabric: &Fabric, known: &Snapshot) -> Paths {
    let is_managed = known.topology.manager_ports().next().is_some();
    let mut paths = Vec::new();
    if is_managed
        && known.parts.intersects(Parts::COUNTERS | Parts::FIRMWARE)
        && let Ok(table) = ServiceLevels::paths(fabric)
    {
        paths = table.await.unwrap_or_default();
    }
    Rc::new(paths.into_iter().map(|path| (path.destination_lid(), path)).collect())
}

struct Recorder<'a> {
    fabric: &'a Fabric,
    plan: &'a Plan,
    /// The topology, and the parts to record.
    known: &'a Snapshot,
    paths: Shared<LocalBoxFuture<'a, Paths>>,
    /// All the rest.
    found: RefCell<Snapshot>,
}

impl Recorder<'_> {
    async fn end_port(&self, agent: PortId) {
        let directed = async {
            let Some(route) = self.route_to(agent) else { return };
            let probes = probes::by_directed_route(self.known, agent, self.plan);
            join(self.record(route.into(), &probes), self.forwarding_tables(agent)).await;
        };
        let general = async {
            let Some(lid) = self.known.topology.lid(agent) else { return };
            let address = self.address(agent, lid).await;
            let (counters, firmware) =
                (self.counters(agent, address), self.firmware(agent, address));
            join3(counters, firmware, self.administrator(agent)).await;
        };
        join3(directed, general, self.entrance(agent)).await;
    }

    fn wants(&self, part: Parts) -> bool {
        self.known.parts.contains(part)
    }

    /// Each further port of an adapter is asked through its own cable.
    fn route_to(&self, agent: PortId) -> Option<Route> {
        let topology = &self.known.topology;
        let node = &topology[agent.node];
        if node.is_switch() || node.info.local_port() == agent.number {
            return Some(node.route);
        }
        let peer = topology.peer(agent)?;
        topology[peer.node].route.then(peer.number, Lid::PERMISSIVE)
    }

    /// Where an end port's GMPs go: on the level of the SA's path, which is recorded.
    async fn address(&self, agent: PortId, lid: Lid) -> Address {
        let Some(&path) = self.paths.clone().await.get(&lid) else { return lid.into() };
        self.found.borrow_mut().answers.set(agent, 0, &path);
        Address { route: Route::Lid(lid), sl: path.sl() }
    }

    async fn firmware(&self, agent: PortId, address: Address) {
        if self.wants(Parts::FIRMWARE) && self.known.topology[agent.node].info.has_vendor_class() {
            let class = Probe::class_port_info(agent, Class::MELLANOX);
            self.record(address, &[Probe::new::<GeneralInfo>(agent, 0, 0), class]).await;
        }
    }

    async fn administrator(&self, agent: PortId) {
        let node = &self.known.topology[agent.node];
        if self.wants(Parts::PORT_EXTRAS)
            && node.capabilities(agent.number).contains(Capabilities::IS_SM)
            && let Ok(sa) = self.fabric.sa_address()
            && sa.route.lid() == node.lid(agent.number)
        {
            self.record(sa, &[Probe::class_port_info(agent, Class::SA)]).await;
        }
    }

    /// NodeInfo and PortInfo name the port at which they are asked, which depends on the route.
    async fn entrance(&self, agent: PortId) {
        if self.wants(Parts::PORT_EXTRAS)
            && self.known.topology[agent.node].is_switch()
            && let Some(lid) = self.known.topology.lid(agent)
        {
            self.record(lid.into(), &[Probe::new::<NodeInfo>(agent, 0, 0)]).await;
        }
    }

    async fn record(&self, to: Address, probes: &[Probe]) {
        let keep = |question, bytes: &[u8]| {
            self.found.borrow_mut().answers.insert(question, Answer::from_bytes(bytes));
        };
        self.ask(to, probes, keep).await;
    }

    /// Shows `keep` each answer, without its keys, and records the failures.
    async fn ask(&self, to: Address, probes: &[Probe], keep: impl Fn(Question, &[u8])) {
        let ask = async |probe: &Probe| {
            let reply = self.fabric.request(probe.name, probe.request(to)).await?;
            keep(probe.question, reply.mad.without_keys().payload());
            Ok(())
        };
        for (probe, result) in probes.iter().zip(ask_each(probes, ask).await) {
            if let Err(error) = result {
                self.record_failure(probe.question, &error);
            }
        }
    }

    fn record_failure(&self, question: Question, error: &Error) {
        let answer = match error.cause() {
            Cause::Status(status) => Answer::Refused(*status),
            Cause::Timeout | Cause::WrongAttribute => Answer::Silent,
            // The node was never asked.
            Cause::Transport(_) => return,
        };
        self.found.borrow_mut().answers.insert(question, answer);
    }
}
