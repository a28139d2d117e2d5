//! The main counters, basic or extended, of one port or many.

use std::io::Write;

use serde_json::{Value, json};

use super::{Agent, Answer};
use crate::cli::{Failure, ResultExt, Text};
use crate::error::ErrorKind;
use crate::model::Counter;
use crate::wire::perf::{PerfCapabilities, PortCounters, PortCountersExtended};
use crate::wire::smp::{NodeInfo, SwitchInfo};
use crate::wire::{Attribute, ClassPortInfo, Field, Keys, Layout, PortNumber};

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
        let is_shown = |field: &Field| match Counter::ALL
            .iter()
            .find(|counter| counter.name() == field.name)
        {
            Some(&counter) => Self::holds(counter, offered),
            None if field.name == "counter_select2" => {
                offered.contains(PerfCapabilities::EXTENDED_ERRORS)
            }
            None => true,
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

fn to_json<A: Counters>(port: PortNumber, attribute: &A, offered: PerfCapabilities) -> Value {
    let value =
        |counter, field: &Field| A::holds(counter, offered).then(|| field.read(attribute.bytes()));
    let counters: serde_json::Map<_, _> = counter_fields::<A>()
        .map(|(counter, field)| (field.name.into(), json!(value(counter, field))))
        .collect();
    let full = counter_fields::<A>()
        .filter(|&(counter, field)| value(counter, field) == Some(field.maximum()));
    json!({"port": port, "counters": counters, "saturated": full.map(|(counter, _)| counter).collect::<Vec<_>>()})
}

impl Agent<'_> {
    pub async fn counters<A: Counters>(&self) -> Result<(), Failure> {
        let [read_failed, reset_failed] = A::COMPLAINTS;
        let offered = PerfCapabilities::from(&self.info);
        let (ports, is_summed) = self.ports().await?;
        self.ctx.output.json_value(|| json!({"attribute": A::NAME, "ports": []}))?;
        if self.plan.reads {
            if self.plan.extended && !offered.has_extended() {
                self.ctx.output.warn("the device does not claim to have 64-bit counters");
            }
            self.show_ports::<A>(&ports, is_summed).await.iberror(read_failed)?;
        }
        if self.plan.resets {
            let mask = A::reset_mask(self.plan.mask, offered);
            self.reset::<A>(&ports, mask).await.iberror(reset_failed)?;
        }
        Ok(())
    }

    /// The ports to ask one by one, and whether to add up their answers.
    async fn ports(&self) -> Result<(Vec<PortNumber>, bool), Failure> {
        let plan = self.plan;
        let wants_all = plan.ports[0] == PortNumber::ALL;
        let must_emulate = wants_all && !self.offers(PerfCapabilities::ALL_PORTS);
        let adds = plan.sums && !plan.loops;
        if must_emulate || plan.loops && (plan.sums || wants_all) {
            Ok((self.every_port().await?, adds))
        } else {
            Ok((plan.ports.clone(), adds && plan.ports.len() > 1))
        }
    }

    async fn every_port(&self) -> Result<Vec<PortNumber>, Failure> {
        const COMPLAINT: &str = "smp query nodeinfo failed";
        let node: NodeInfo = self.fabric.get(self.node, 0).await.iberror(COMPLAINT)?;
        if node.port_count() == 0 {
            return Err(Failure::new(ErrorKind::BadReply, "the node says that it has no ports")
                .iberror("smp query nodeinfo: num ports invalid"));
        }
        let counts_port0 = node.is_switch()
            && self
                .fabric
                .get::<SwitchInfo>(self.node, 0)
                .await
                .iberror(COMPLAINT)?
                .enhanced_port0();
        let own = counts_port0.then_some(PortNumber::MANAGEMENT);
        Ok(own.into_iter().chain(PortNumber::external(node.port_count())).collect())
    }

    async fn show_ports<A: Counters>(
        &self,
        ports: &[PortNumber],
        is_summed: bool,
    ) -> Result<(), Failure> {
        let mut total: Option<Answer<A>> = None;
        for (port, answer) in
            ports.iter().map(|&port| (port, self.read::<A>(port))).collect::<Vec<_>>()
        {
            let mut answer = answer.await?;
            if !is_summed {
                self.show(port, &answer)?;
                continue;
            }
            if let Some(earlier) = &total {
                add(&mut answer.attribute, &earlier.attribute);
            }
            total = Some(answer);
        }
        let Some(mut total) = total else { return Ok(()) };
        total.attribute.bytes_mut()[1] = PortNumber::ALL.0;
        self.show(PortNumber::ALL, &total)
    }

    fn show<A: Counters>(&self, port: PortNumber, answer: &Answer<A>) -> Result<(), Failure> {
        let Answer { from, attribute } = answer;
        let offered = PerfCapabilities::from(&self.info);
        let write = |out: &mut Text| {
            let heading = A::heading(&format!("{from} port {port}"), &self.info);
            write!(out, "{heading}\n{}", attribute.text(offered))
        };
        Ok(self
            .ctx
            .output
            .report_value(write, || json!({"ports": [to_json(port, attribute, offered)]}))?)
    }
}
