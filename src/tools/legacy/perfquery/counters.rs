//! The main counters, basic or extended, of one port or many.

use std::io::{self, Write};

use serde::Serialize;

use super::Query;
use crate::cli::{Failure, ResultExt};
use crate::error::ErrorKind;
use crate::formats::json::Object;
use crate::model::{Counter, CounterSet};
use crate::wire::perf::{PerfCapabilities, PortCounters, PortCountersExtended};
use crate::wire::smp::{NodeInfo, SwitchInfo};
use crate::wire::{Address, Attribute, ClassPortInfo, Field, Keys, Layout, PortNumber};

/// Where the two attributes differ.
pub trait Counters: Attribute {
    /// The legacy wording of a failed read, and of a failed reset.
    const COMPLAINTS: [&str; 2];

    fn field(counter: Counter) -> Option<&'static Field>;
    /// Whether an agent keeps a counter in this attribute.
    fn holds(counter: Counter, offered: PerfCapabilities) -> bool;
    fn heading(place: &str, info: &ClassPortInfo) -> String;
    fn text(&self, offered: PerfCapabilities) -> String;
    fn reset_mask(given: Option<u64>, offered: PerfCapabilities) -> u64;
}

const EVERY_FIRST_COUNTER: u64 = 0xffff;

/// The bits, from `first`, that select the two counters that only some agents have.
fn optional_bits(offered: PerfCapabilities, first: u32) -> u64 {
    let bit = |capability| u64::from(offered.contains(capability));
    (bit(PerfCapabilities::TRANSMIT_WAIT) | bit(PerfCapabilities::QP1_DROPPED) << 1) << first
}

impl Counters for PortCounters {
    const COMPLAINTS: [&str; 2] = ["perfquery", "perf reset"];

    fn field(counter: Counter) -> Option<&'static Field> {
        counter.basic_field()
    }

    fn holds(counter: Counter, offered: PerfCapabilities) -> bool {
        counter.is_basic(offered)
    }

    fn heading(place: &str, info: &ClassPortInfo) -> String {
        format!("# Port counters: {place} (CapMask: {:#04X})", info.capability_mask())
    }

    /// Scripts count on every line being there, so a missing transmit wait shows as 0.
    fn text(&self, offered: PerfCapabilities) -> String {
        let mut shown = *self;
        if !Self::holds(Counter::TransmitWait, offered) {
            shown.set_transmit_wait(0);
        }
        shown.dotted(Keys::Hidden).to_string()
    }

    fn reset_mask(given: Option<u64>, offered: PerfCapabilities) -> u64 {
        given.unwrap_or(EVERY_FIRST_COUNTER | optional_bits(offered, 16))
    }
}

impl Counters for PortCountersExtended {
    const COMPLAINTS: [&str; 2] = ["perfextquery", "perf ext reset"];

    fn field(counter: Counter) -> Option<&'static Field> {
        Some(counter.extended_field())
    }

    /// An agent that has answered has the four totals, whatever it claims.
    fn holds(counter: Counter, offered: PerfCapabilities) -> bool {
        counter.is_extended(offered | PerfCapabilities::EXTENDED_TOTALS)
    }

    fn heading(place: &str, info: &ClassPortInfo) -> String {
        let (first, second) = (info.capability_mask(), info.capability_mask2());
        format!("# Port extended counters: {place} (CapMask: {first:#04X} CapMask2: {second:#09X})")
    }

    fn text(&self, offered: PerfCapabilities) -> String {
        let counter = |field: &Field| Counter::ALL.into_iter().find(|it| it.name() == field.name);
        let has_errors = offered.contains(PerfCapabilities::EXTENDED_ERRORS);
        let is_shown = |field: &Field| match counter(field) {
            Some(counter) => Self::holds(counter, offered),
            None => field.name != "counter_select2" || has_errors,
        };
        self.dotted_where(Keys::Hidden, is_shown).to_string()
    }

    /// The legacy tool clears the error counters whatever the mask says.
    fn reset_mask(given: Option<u64>, offered: PerfCapabilities) -> u64 {
        const EVERY_ERROR: u64 = 0x0fff << 16;
        given.unwrap_or(EVERY_FIRST_COUNTER) | EVERY_ERROR | optional_bits(offered, 28)
    }
}

fn counter_fields<A: Counters>() -> impl Iterator<Item = (Counter, &'static Field)> {
    Counter::ALL.into_iter().filter_map(|counter| Some((counter, A::field(counter)?)))
}

/// Adds `earlier` to `total`, stopping at each counter's maximum as a device would.
fn add<A: Counters>(total: &mut A, earlier: &A) {
    for (_, field) in counter_fields::<A>() {
        let sum = field.read(total.bytes()).saturating_add(field.read(earlier.bytes()));
        field.write(total.bytes_mut(), sum.min(field.maximum()));
    }
}

#[derive(Serialize)]
struct PortJson {
    port: PortNumber,
    counters: Object<&'static str, Option<u64>>,
    saturated: Vec<Counter>,
}

impl Query {
    pub fn counters<A: Counters>(&self) -> Result<(), Failure> {
        let [read_failed, reset_failed] = A::COMPLAINTS;
        let (ports, adds) = self.ports_to_ask()?;
        self.output.member("attribute", A::NAME)?;
        self.output.array("ports")?;
        if !self.options.reset_only {
            if self.options.extended && !self.offered.has_extended() {
                self.output.warn("the device does not claim to have 64-bit counters");
            }
            self.show_ports::<A>(&ports, adds).iberror(read_failed)?;
        }
        if self.options.resets() {
            self.reset::<A>(&ports, A::reset_mask(self.mask, self.offered))
                .iberror(reset_failed)?;
        }
        Ok(())
    }

    /// The ports to ask one by one, and whether to add up their answers.
    fn ports_to_ask(&self) -> Result<(Vec<PortNumber>, bool), Failure> {
        let (sums, loops) = (self.options.all_ports, self.options.loop_ports);
        let wants_all = self.ports[0] == PortNumber::ALL;
        let must_emulate = wants_all && !self.offered.contains(PerfCapabilities::ALL_PORTS);
        if must_emulate || loops && (sums || wants_all) {
            return Ok((self.every_port()?, sums && !loops));
        }
        Ok((self.ports.clone(), sums && self.ports.len() > 1))
    }

    fn every_port(&self) -> Result<Vec<PortNumber>, Failure> {
        const COMPLAINT: &str = "smp query nodeinfo failed";
        let node: NodeInfo = self.node.get(0).iberror(COMPLAINT)?;
        if node.port_count() == 0 {
            return Err(Failure::new(ErrorKind::BadReply, "the node says that it has no ports")
                .iberror("smp query nodeinfo: num ports invalid"));
        }
        let counts_port0 =
            node.is_switch() && self.node.get::<SwitchInfo>(0).iberror(COMPLAINT)?.enhanced_port0();
        let own = counts_port0.then_some(PortNumber::MANAGEMENT);
        Ok(own.into_iter().chain(PortNumber::external(node.port_count())).collect())
    }

    fn show_ports<A: Counters>(&self, ports: &[PortNumber], adds: bool) -> Result<(), Failure> {
        let replies: Vec<_> = ports.iter().map(|&port| (port, self.read::<A>(port))).collect();
        let mut total: Option<(Address, A)> = None;
        for (port, wait) in replies {
            let (from, mut attribute) = wait()?;
            if !adds {
                self.show(port, from, &attribute)?;
                continue;
            }
            if let Some((_, earlier)) = &total {
                add(&mut attribute, earlier);
            }
            total = Some((from, attribute));
        }
        let Some((from, mut total)) = total else { return Ok(()) };
        total.bytes_mut()[1] = PortNumber::ALL.0;
        Ok(self.show(PortNumber::ALL, from, &total)?)
    }

    /// Those that an imported file has no value for.
    fn unknown_counters(&self, port: PortNumber) -> CounterSet {
        let Some(saved) = self.node.fabric.provenance() else { return CounterSet::default() };
        let Ok(node) = self.node.get::<NodeInfo>(0) else { return CounterSet::default() };
        // An adapter's agent answers for its own port, whichever is named.
        let port = if node.is_switch() { port } else { node.local_port() };
        saved.unknown_counters((node.node_guid(), port))
    }

    fn show<A: Counters>(&self, port: PortNumber, from: Address, attribute: &A) -> io::Result<()> {
        let heading = A::heading(&format!("{from} port {port}"), &self.info);
        self.output.text(|out| write!(out, "{heading}\n{}", attribute.text(self.offered)))?;
        let (mut counters, mut saturated) = (Vec::new(), Vec::new());
        let unknown = self.unknown_counters(port);
        for (counter, field) in counter_fields::<A>() {
            let is_known = A::holds(counter, self.offered) && !unknown.contains(counter);
            let value = is_known.then(|| field.read(attribute.bytes()));
            counters.push((field.name, value));
            if value == Some(field.maximum()) {
                saturated.push(counter);
            }
        }
        self.output.element("ports", PortJson { port, counters: Object(counters), saturated })
    }
}
