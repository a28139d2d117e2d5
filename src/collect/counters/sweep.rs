//! The counter sweep.

use std::cell::RefCell;
use std::collections::BTreeMap;

use futures_util::future::join_all;
use rustc_hash::FxHashMap;

use super::levels::ServiceLevels;
use super::port::{capabilities, read_port};
use crate::collect::lanes::ask_each;
use crate::fabric::{Error, Fabric};
use crate::model::{Counter, Node, PortId, PortReading, Topology};
use crate::wire::perf::PerfCapabilities;
use crate::wire::{Address, Guid, PortNumber};

/// Why a port's counters are not known.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Failure {
    #[error("it has no LID")]
    NoLid,
    #[error(transparent)]
    Request(#[from] Error),
}

impl Failure {
    pub fn is_timeout(&self) -> bool {
        matches!(self, Self::Request(error) if error.is_timeout())
    }
}

/// Each port that was asked for is in one of the two.
#[derive(Clone, Debug, Default)]
pub struct CounterSweep {
    pub readings: BTreeMap<PortId, PortReading>,
    pub failures: BTreeMap<PortId, Failure>,
}

/// Reads counters, and never resets one. It remembers each agent's capabilities, so keep it from
/// one sweep to the next; the topology may change in between.
#[derive(Debug, Default)]
pub struct CounterReader {
    pub levels: ServiceLevels,
    capabilities: RefCell<FxHashMap<Guid, PerfCapabilities>>,
}

impl CounterReader {
    pub fn new(levels: ServiceLevels) -> Self {
        Self { levels, ..Self::default() }
    }

    /// Reads the `wanted` counters of some ports, all nodes at once.
    pub async fn sweep(
        &self,
        fabric: &Fabric,
        topology: &Topology,
        ports: impl IntoIterator<Item = PortId>,
        wanted: &[Counter],
    ) -> CounterSweep {
        self.capabilities.borrow_mut().retain(|&guid, _| topology.by_guid(guid).is_some());
        let mut ports: Vec<PortId> = ports.into_iter().collect();
        ports.sort_unstable();
        ports.dedup();

        // A switch has one agent. Each port of an adapter has its own LID, and may fail alone.
        let share_agent = |a: &PortId, b: &PortId| a.node == b.node && topology[a.node].is_switch();
        let reads = ports.chunk_by(share_agent).map(async |ports| {
            let numbers: Vec<_> = ports.iter().map(|port| port.number).collect();
            self.read_agent(fabric, &topology[ports[0].node], &numbers, wanted).await
        });
        let answers = join_all(reads).await.into_iter().flatten();

        let (mut readings, mut failures) = (Vec::with_capacity(ports.len()), Vec::new());
        for (&port, answer) in ports.iter().zip(answers) {
            match answer {
                Ok(reading) => readings.push((port, reading)),
                Err(failure) => failures.push((port, failure)),
            }
        }
        CounterSweep {
            readings: readings.into_iter().collect(),
            failures: failures.into_iter().collect(),
        }
    }

    async fn read_agent(
        &self,
        fabric: &Fabric,
        node: &Node,
        ports: &[PortNumber],
        wanted: &[Counter],
    ) -> Vec<Result<PortReading, Failure>> {
        let capabilities = match self.capabilities(fabric, node, ports[0]).await {
            Ok(capabilities) => capabilities,
            Err(failure) if failure.is_timeout() => return vec![Err(failure); ports.len()],
            // The basic counters need no capability.
            Err(_) => PerfCapabilities::empty(),
        };
        let answers = self.read_ports(fabric, node, ports, capabilities, wanted).await;
        if answers.iter().all(Result::is_err) {
            // It may come back with other firmware.
            self.capabilities.borrow_mut().remove(&node.guid());
        }
        answers
    }

    /// Where the agent of a port is.
    pub fn address(&self, node: &Node, port: PortNumber) -> Result<Address, Failure> {
        node.lid(port).map(|lid| self.levels.address(lid)).ok_or(Failure::NoLid)
    }

    /// What a node's agent offers, asked through `port` unless it is known.
    pub async fn capabilities(
        &self,
        fabric: &Fabric,
        node: &Node,
        port: PortNumber,
    ) -> Result<PerfCapabilities, Failure> {
        if let Some(&known) = self.capabilities.borrow().get(&node.guid()) {
            return Ok(known);
        }
        let offered = capabilities(fabric, self.address(node, port)?).await?;
        self.capabilities.borrow_mut().insert(node.guid(), offered);
        Ok(offered)
    }

    /// Reads some ports of one node, and returns the answers in their order.
    pub async fn read_ports(
        &self,
        fabric: &Fabric,
        node: &Node,
        ports: &[PortNumber],
        capabilities: PerfCapabilities,
        wanted: &[Counter],
    ) -> Vec<Result<PortReading, Failure>> {
        let read = async |&port: &PortNumber| match self.address(node, port) {
            Ok(agent) => read_port(fabric, agent, port, capabilities, wanted).await.map(Ok),
            Err(failure) => Ok(Err(failure)),
        };
        ask_each(ports, read).await.into_iter().map(|answer| answer?).collect()
    }
}
