//! Error counters that are high, rising or saturated.

use std::collections::BTreeSet;

use super::finding::{Draft, Findings, Skipped};
use super::identity::clashing_ports;
use super::{Check, Inputs, Severity};
use crate::error::ErrorKind;
use crate::model::sets::group;
use crate::model::{Counter, DataKind, Increase, PortId, PortReading};
use crate::text::{count, list};
use crate::wire::PortNumber;

/// What a counter's errors point at, worst first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cause {
    /// The cable, or a port at either end of it.
    Link,
    /// The routes, the partitions, or trouble elsewhere.
    Traffic,
    /// Bursts of management packets, such as any sweep sends.
    Management,
}

impl Cause {
    fn of(counter: Counter) -> Self {
        match counter {
            Counter::SymbolError
            | Counter::LinkErrorRecovery
            | Counter::LinkDowned
            | Counter::ReceiveErrors
            | Counter::LocalLinkIntegrityErrors
            | Counter::ExcessiveBufferOverrunErrors => Self::Link,
            Counter::Vl15Dropped | Counter::Qp1Dropped => Self::Management,
            _ => Self::Traffic,
        }
    }

    /// Restarts and rerouting leave a few counts on any fabric.
    fn default_threshold(self) -> u64 {
        if self == Self::Link { 10 } else { 100 }
    }

    fn advice(self) -> &'static str {
        match self {
            Self::Link => "Reseat or replace the cable if the errors go on",
            Self::Traffic => "Look for the cause in routes, partitions, congestion or a bad link",
            Self::Management => "Look for a program that floods the fabric with requests",
        }
    }
}

/// The external ports whose counters were read, and are certainly their own.
pub fn readings<'a>(inputs: &Inputs<'a>) -> Result<Vec<(PortId, &'a PortReading)>, Skipped> {
    if inputs.snapshot.counters.is_empty() {
        return Err(Skipped("no port's counters could be read"));
    }
    let clashing = clashing_ports(inputs.topology());
    let is_own = |port: PortId| {
        port.number != PortNumber::MANAGEMENT
            && !clashing.contains(&inputs.topology().end_port(port))
    };
    let all = inputs.snapshot.counters.iter().map(|(port, reading)| (*port, reading));
    Ok(all.filter(|(port, _)| is_own(*port)).collect())
}

/// How much a counter has counted since the baseline, if that has it at the same width, and
/// otherwise since it was cleared.
pub struct Total {
    pub count: u64,
    pub saturated: bool,
    pub is_since_baseline: bool,
}

impl Total {
    pub fn of(
        inputs: &Inputs,
        port: PortId,
        reading: &PortReading,
        counter: Counter,
    ) -> Option<Self> {
        let now = reading.get(counter).filter(|now| now.value > 0)?;
        let before = inputs.baseline.and_then(|it| it.counters.get(&inputs.in_baseline(port)?));
        let increase = before.and_then(|before| Increase::between(before, reading, counter));
        let count = increase.map_or(now.value, |increase| increase.at_least);
        Some(Self { count, saturated: now.saturated, is_since_baseline: increase.is_some() })
    }

    pub fn since(&self) -> &'static str {
        if self.is_since_baseline { " since the baseline" } else { "" }
    }
}

/// One counter that is worth a word.
struct Symptom {
    port: PortId,
    counter: Counter,
    severity: Severity,
    text: String,
}

pub fn check(inputs: &Inputs, found: &mut Findings) -> Result<(), Skipped> {
    let readings = readings(inputs)?;
    // What is sent to a hung peer is discarded, and that peer has its finding. So has a link that
    // dropped in mid-sweep, which is all that is blamed with no check named.
    let own = readings.iter().filter(|(port, _)| {
        let has_peer = inputs.topology().peer(*port).is_some();
        !inputs.is_blamed(found, if has_peer { &[] } else { &[Check::Unresponsive] }, *port)
    });
    let symptoms = own.flat_map(|&(port, reading)| {
        Counter::errors().filter_map(move |counter| symptom(inputs, port, reading, counter))
    });
    let link = |port: PortId| inputs.topology().peer(port).map_or(port, |peer| peer.min(port));
    for symptoms in group(symptoms.map(|symptom| (link(symptom.port), symptom))).into_values() {
        found.add(draft(inputs, symptoms));
    }
    found.extend(saturated_traffic(inputs, &readings));
    admit_gaps(inputs, &readings, found);
    Ok(())
}

fn symptom(
    inputs: &Inputs,
    port: PortId,
    reading: &PortReading,
    counter: Counter,
) -> Option<Symptom> {
    let cause = Cause::of(counter);
    let threshold = inputs.thresholds.get(&counter).copied().unwrap_or(cause.default_threshold());
    let total = Total::of(inputs, port, reading, counter);
    let rise = inputs.snapshot.movements.get(&port).and_then(|movement| {
        let rise = movement.increase(counter)?.at_least;
        let tolerated = match cause {
            Cause::Management => threshold,
            // Packets are lost all over a fabric until the routes go round a link that has dropped.
            Cause::Traffic if inputs.topology().has_dropped_trunk() => u64::MAX,
            Cause::Link | Cause::Traffic => 0,
        };
        (rise > tolerated).then_some((rise, movement.duration))
    });
    let (severity, text) = match (rise, total) {
        (Some((rise, duration)), total) => {
            let severity = if cause == Cause::Link { Severity::Error } else { Severity::Warning };
            let (from, since) = total.map_or((0, ""), |total| (total.count, total.since()));
            let time = if duration.is_zero() {
                "between two readings".to_owned()
            } else {
                format!("in {:.1} s", duration.as_secs_f64())
            };
            (severity, format!("rose by {rise} {time}, from {from}{since}"))
        }
        (None, Some(total)) if total.saturated => {
            let severity = if total.count == 0 { Severity::Info } else { Severity::Warning };
            let maximum = reading.value(counter)?;
            (severity, format!("is saturated at {maximum}, and counts no further"))
        }
        (None, Some(total)) if total.count > threshold => {
            let counted = format!("counted {}{}", total.count, total.since());
            (Severity::Warning, format!("{counted}, over its threshold of {threshold}"))
        }
        _ => return None,
    };
    Some(Symptom { port, counter, severity, text })
}

fn draft(inputs: &Inputs, mut symptoms: Vec<Symptom>) -> Draft {
    symptoms.sort_by_key(|symptom| (symptom.severity, Cause::of(symptom.counter)));
    let Symptom { port, counter, severity, ref text } = symptoms[0];
    let cable = inputs.cable(port);
    let line = |symptom: &Symptom| {
        format!("{}: {} {}", inputs.place(symptom.port), symptom.counter.label(), symptom.text)
    };
    let advice = format!(
        "{}. {} shows the counters, and clears them with -R.",
        Cause::of(counter).advice(),
        inputs.perfquery(port),
    );
    Draft {
        severity,
        subject: cable.key(),
        message: format!("{} {text}, at {cable}", counter.label()),
        ports: cable.ends,
        evidence: symptoms[1..].iter().map(line).collect(),
        advice,
        ..Draft::BARE
    }
}

/// 32-bit traffic counters fill within seconds of real work, so this is no fault of the fabric.
fn saturated_traffic(inputs: &Inputs, readings: &[(PortId, &PortReading)]) -> Option<Draft> {
    let traffic = || Counter::ALL.into_iter().filter(|counter| counter.is_traffic());
    let saturated = readings.iter().filter(|(_, reading)| {
        let mut narrow = traffic().filter(|counter| !counter.is_extended(reading.capabilities));
        narrow.any(|counter| reading.get(counter).is_some_and(|value| value.saturated))
    });
    let saturated: Vec<PortId> = saturated.map(|(port, _)| *port).collect();
    let example = inputs.perfquery(*saturated.first()?);
    let ports = inputs.places(saturated);
    Some(Draft {
        severity: Severity::Info,
        subject: "saturated-traffic".to_owned(),
        message: format!("Traffic counters are saturated on {}", count(ports.len(), "port")),
        ports,
        evidence: Vec::new(),
        advice: format!("They show no traffic until they are cleared, as {example} does with -R."),
        ..Draft::BARE
    })
}

/// Names the nodes with a LID and a link whose counters were not judged, and says why.
fn admit_gaps(inputs: &Inputs, readings: &[(PortId, &PortReading)], found: &mut Findings) {
    let (snapshot, topology) = (inputs.snapshot, inputs.topology());
    let (mut astray, mut unread) = (BTreeSet::new(), BTreeSet::new());
    for (id, port) in topology.ports() {
        let has_counters = port.peer.is_some()
            && topology.lid(id).is_some()
            && !topology.is_internal_node(id.node);
        if !has_counters || readings.binary_search_by_key(&id, |(port, _)| *port).is_ok() {
            continue;
        }
        let why = snapshot.why_unread(DataKind::COUNTERS, id).map(|why| why.kind);
        if why == Some(ErrorKind::LidChanged) || snapshot.counters.contains_key(&id) {
            astray.insert(id.node);
        } else {
            unread.insert(id.node);
        }
    }
    for (nodes, words) in [
        (unread, "counters could not be read from"),
        (astray, "a LID that is shared or leads to another node hides the counters of"),
    ] {
        if !nodes.is_empty() {
            let names = list(nodes.iter().map(|&node| inputs.label(node)));
            found.leave_out(format!("{words} {}: {names}", count(nodes.len(), "node")));
        }
    }
}
