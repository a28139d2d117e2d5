//! Counters that move. A port's are brought up to date when somebody looks at them.

use std::time::Duration;

use super::Subnet;
use crate::model::{Counter, PortId, PortReading};
use crate::wire::Layout;

const PACKET_BYTES: u64 = 4096;

/// How fast a port's counters rise while its link is up.
#[derive(Clone, Default)]
pub struct Meter {
    per_second: Vec<(Counter, u64)>,
    /// The age of the fabric up to which they have been counted.
    counted_to: Duration,
}

/// What a rate has come to since the start. Differences of this lose nothing to rounding.
fn accrued(per_second: u64, age: Duration) -> u64 {
    let total = u128::from(per_second).saturating_mul(age.as_nanos()) / 1_000_000_000;
    total.try_into().unwrap_or(u64::MAX)
}

/// Each register stops at its own maximum.
fn add(reading: &mut PortReading, counter: Counter, amount: u64) {
    let basic = counter.basic_field().zip(reading.basic.as_mut().map(Layout::bytes_mut));
    let extended = reading.extended.as_mut().map(|all| (counter.extended_field(), all.bytes_mut()));
    for (field, bytes) in basic.into_iter().chain(extended) {
        field.write(bytes, field.read(bytes).saturating_add(amount).min(field.maximum()));
    }
}

impl Subnet {
    /// A port's counters as they stand now.
    pub fn counters(&mut self, port: PortId) -> Option<&mut PortReading> {
        let is_up = self.topology().peer(port).is_some();
        let reading = self.snapshot.counters.get_mut(&port)?;
        if let Some(simulation) = &mut self.simulation
            && let Some(meter) = simulation.meters.get_mut(&port)
        {
            let (then, now) = (meter.counted_to, simulation.age);
            if is_up {
                for &(counter, rate) in &meter.per_second {
                    add(reading, counter, accrued(rate, now).saturating_sub(accrued(rate, then)));
                }
            }
            meter.counted_to = now;
        }
        Some(reading)
    }

    /// Adds to a counter once.
    pub fn count(&mut self, port: PortId, counter: Counter, amount: u64) {
        if let Some(reading) = self.counters(port) {
            add(reading, counter, amount);
        }
    }

    /// Makes a counter rise from now on, on top of any rate that it has.
    pub fn keep_counting(&mut self, port: PortId, counter: Counter, per_second: u64) {
        self.counters(port);
        let counted_to = self.age();
        let meters = &mut self.simulation_mut().meters;
        let meter = meters.entry(port).or_insert(Meter { counted_to, ..Meter::default() });
        meter.per_second.push((counter, per_second));
    }

    /// Starts steady traffic between two end ports, on the links that the routes now lead over.
    pub fn stream(&mut self, from: PortId, to: PortId, bytes_per_second: u64) {
        let mut exits = Vec::new();
        if let Some(lid) = self.topology().lid(to) {
            self.forward(from, lid, |port| exits.push(port));
        }
        let words = bytes_per_second / Counter::WORD_BYTES;
        let packets = bytes_per_second.div_ceil(PACKET_BYTES);
        for exit in exits {
            let Some(entry) = self.topology().peer(exit) else { continue };
            for (sent, rate) in [
                (Counter::TransmitDataWords, words),
                (Counter::TransmitPackets, packets),
                (Counter::UnicastTransmitPackets, packets),
            ] {
                self.keep_counting(exit, sent, rate);
                self.keep_counting(entry, sent.opposite(), rate);
            }
        }
    }

    /// Counts as if everything that rises now had been rising for this long already.
    pub(super) fn backdate(&mut self, by: Duration) {
        let Some(simulation) = &self.simulation else { return };
        for (port, meter) in &simulation.meters {
            let Some(reading) = self.snapshot.counters.get_mut(port) else { continue };
            for &(counter, rate) in &meter.per_second {
                add(reading, counter, accrued(rate, by));
            }
        }
    }
}
