//! One port's counters, in as few requests as its agent allows.

use crate::fabric::{Error, Fabric};
use crate::model::{Counter, PortReading};
use crate::wire::perf::{self, PerfCapabilities, PortCounters, PortCountersExtended};
use crate::wire::{Address, ClassPortInfo, Layout, PortNumber};

/// What the performance agent at an address offers.
pub async fn capabilities(fabric: &Fabric, agent: Address) -> Result<PerfCapabilities, Error> {
    let reply = fabric.request(ClassPortInfo::NAME, perf::get_class_port_info(agent)).await?;
    Ok(PerfCapabilities::from(&ClassPortInfo::from_bytes(reply.mad.payload())))
}

/// Reads the attributes that hold the `wanted` counters at their widest, and no other.
pub async fn read_port(
    fabric: &Fabric,
    agent: Address,
    port: PortNumber,
    capabilities: PerfCapabilities,
    wanted: &[Counter],
) -> Result<PortReading, Error> {
    let mut reading = PortReading { capabilities, ..PortReading::default() };
    complete(fabric, agent, port, &mut reading, wanted).await?;
    Ok(reading)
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
    Ok(())
}
