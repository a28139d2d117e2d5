//! Ports' counters, in as few requests as each agent allows. Nothing here resets one.

use std::cell::RefCell;

use futures_util::future::{join, join4};
use rustc_hash::FxHashMap;

use super::{Definition, Frequency};
use crate::collect::Agent;
use crate::fabric::{Cause, Error, Fabric, ask_each};
use crate::model::{Counter, DataKind, PortId, PortReading, Question, Topology, Unread};
use crate::wire::perf::{
    self, PerfCapabilities, PortCounters, PortCountersExtended, PortRcvErrorDetails,
    PortXmitDiscardDetails,
};
use crate::wire::{Address, Attribute, Class, Guid, MadStatus, PortNumber};

pub const DEFINITION: Definition = Definition {
    kind: DataKind::COUNTERS,
    frequency: Frequency::EverySample,
    read: |agent| Box::pin(read(agent)),
};

/// What each agent offered when it last gave counters, by node GUID and end port.
#[derive(Default)]
pub struct KnownCapabilities(RefCell<FxHashMap<(Guid, PortNumber), PerfCapabilities>>);

impl KnownCapabilities {
    pub fn forget(&self, topology: &Topology, agent: PortId) -> Option<PerfCapabilities> {
        self.0.borrow_mut().remove(&(topology[agent.node].guid(), agent.number))
    }

    pub fn forget_all_but(&self, topology: &Topology) {
        self.0.borrow_mut().retain(|&(guid, _), _| topology.by_guid(guid).is_some());
    }
}

async fn read(agent: &Agent<'_>) {
    let ports = agent.ports_with_port0();
    if ports.is_empty() {
        return;
    }
    let known = &agent.sweep.collector.capabilities;
    // They are put back only on success: a node may return from silence with other firmware.
    let remembered = known.forget(agent.sweep.topology, agent.port);
    let Ok(address) = agent.address(Class::PERF).await else { return };
    let offered = match remembered {
        Some(offered) => Ok(offered),
        None => capabilities(agent).await,
    };
    let offered = match offered {
        Ok(offered) => offered,
        // A series of samples must not turn to narrower counters because the agent was once busy.
        Err(unread) if agent.sweep.wanted.is_topology_old && !unread.is_refusal() => return,
        Err(unread) if unread.is_timeout() => return,
        // The basic counters need no capability.
        Err(_) => PerfCapabilities::empty(),
    };
    // Whether the agent has failed is for its ports to show.
    agent.keep(|found| _ = found.unread.remove(&(DataKind::COUNTERS, agent.port)));
    if agent.sweep.wanted.is_for_replay {
        read_for_replay(agent, address, &ports, offered).await;
    } else if let Some(usable) = read_wanted(agent, address, &ports, offered).await {
        known.0.borrow_mut().insert((agent.node.guid(), agent.port.number), usable);
    }
}

pub async fn capabilities(agent: &Agent<'_>) -> Result<PerfCapabilities, Unread> {
    Ok(PerfCapabilities::from(&agent.class_port_info(Class::PERF).await?))
}

/// Returns the capabilities that have proven true, unless no port answered.
async fn read_wanted(
    agent: &Agent<'_>,
    address: Address,
    ports: &[PortId],
    mut offered: PerfCapabilities,
) -> Option<PerfCapabilities> {
    let (fabric, wanted) = (agent.sweep.fabric, &agent.sweep.wanted.counters);
    let mut readings = read_ports(fabric, address, ports, offered, wanted).await;
    // An agent that offers 64-bit counters and then has none still has the basic ones.
    let unsupported = Cause::Status(MadStatus::UNSUPPORTED_ATTRIBUTE);
    if offered.has_extended()
        && readings.iter().all(|it| it.as_ref().is_err_and(|error| *error.cause() == unsupported))
    {
        offered -= PerfCapabilities::EXTENDED | PerfCapabilities::EXTENDED_TOTALS;
        readings = read_ports(fabric, address, ports, offered, wanted).await;
    }
    let has_answered = readings.iter().any(Result::is_ok);
    for (&port, reading) in ports.iter().zip(readings) {
        match reading {
            Ok(reading) => agent.keep_counters(port, reading),
            Err(error) if has_answered => agent.note_unread(port, error.into()),
            Err(error) => agent.note_unread(agent.port, error.into()),
        }
    }
    has_answered.then_some(offered)
}

/// Reads the attributes that hold the `wanted` counters at their widest, and no other.
pub async fn read_ports(
    fabric: &Fabric,
    agent: Address,
    ports: &[PortId],
    capabilities: PerfCapabilities,
    wanted: &[Counter],
) -> Vec<Result<PortReading, Error>> {
    let read = async |port: &PortId| {
        let mut reading = PortReading { capabilities, ..PortReading::default() };
        complete(fabric, agent, port.number, &mut reading, wanted).await?;
        Ok(reading)
    };
    ask_each(ports, read).await
}

/// Adds to a reading whatever it lacks of the `wanted` counters.
pub async fn complete(
    fabric: &Fabric,
    agent: Address,
    port: PortNumber,
    reading: &mut PortReading,
    wanted: &[Counter],
) -> Result<(), Error> {
    let capabilities = reading.capabilities;
    let is_extended = |counter: &Counter| counter.is_extended(capabilities);
    let is_only_basic = |counter: &Counter| !is_extended(counter) && counter.is_basic(capabilities);
    if reading.basic.is_none() && wanted.iter().any(is_only_basic) {
        reading.basic = Some(fabric.call(perf::get::<PortCounters>(agent, port)).await?);
    }
    if reading.extended.is_none() && wanted.iter().any(is_extended) {
        let request = perf::get::<PortCountersExtended>(agent, port);
        reading.extended = Some(Box::new(fabric.call(request).await?));
    }
    reading.at = Some(fabric.now());
    Ok(())
}

/// Both attributes, since a later command may ask for either; then the agent's sums, and the details
/// of ports that have discarded packets or received bad ones.
async fn read_for_replay(
    agent: &Agent<'_>,
    address: Address,
    ports: &[PortId],
    capabilities: PerfCapabilities,
) {
    let wide = if capabilities.has_extended() { ports } else { &[] };
    let (basic, extended) = join(
        attribute_of_each::<PortCounters>(agent, address, ports),
        attribute_of_each::<PortCountersExtended>(agent, address, wide),
    )
    .await;
    let (mut discarding, mut receiving, mut has_answered) = (Vec::new(), Vec::new(), false);
    for (at, &port) in ports.iter().enumerate() {
        let extended = extended.get(at).copied().flatten().map(Box::new);
        let reading =
            PortReading { capabilities, basic: basic[at], extended, ..Default::default() };
        if reading.value(Counter::TransmitDiscards) > Some(0) {
            discarding.push((port, 0));
        }
        if reading.value(Counter::ReceiveErrors) > Some(0) {
            receiving.push((port, 0));
        }
        if reading.basic.is_some() || reading.extended.is_some() {
            has_answered = true;
            agent.keep_counters(port, reading);
        }
    }
    // An agent that has stopped answering is not waited for a second time.
    let has_sums = has_answered && capabilities.contains(PerfCapabilities::ALL_PORTS);
    let sum = has_sums.then_some((agent.port.node.port(PortNumber::ALL), 0));
    let wide_sum = if capabilities.has_extended() { sum } else { None };
    join4(
        agent.get_each::<PortXmitDiscardDetails>(discarding),
        agent.get_each::<PortRcvErrorDetails>(receiving),
        agent.get_each::<PortCounters>(sum),
        agent.get_each::<PortCountersExtended>(wide_sum),
    )
    .await;
}

/// Only the failures go among the answers: the counters themselves are kept in less room.
async fn attribute_of_each<A: Attribute>(
    agent: &Agent<'_>,
    address: Address,
    ports: &[PortId],
) -> Vec<Option<A>> {
    let ask = async |port: &PortId| {
        agent.sweep.fabric.call::<A>(perf::get::<A>(address, port.number)).await
    };
    let results = ports.iter().zip(ask_each(ports, ask).await);
    let fail = |port, error| agent.record_failure(Question::of::<A>(port, 0), error);
    results.map(|(&port, result)| result.map_err(|error| fail(port, error)).ok()).collect()
}
