//! Error counters that rise, have risen since the baseline, or stand out.
//!
//! Any fabric that has been up for a while holds large totals. `judge` tells those from the ones
//! that matter, with the help of `peers` and `restarts`, and `wording` makes the findings.

mod cause;
mod judge;
mod peers;
mod restarts;
mod wording;

use std::collections::BTreeSet;

use self::judge::Sign;
use self::peers::link_of;
use self::restarts::Restarts;
use super::counts::{counting_ports, readings};
use super::finding::{Draft, Findings, Skipped};
use super::{Check, Inputs, Severity};
use crate::error::ErrorKind;
use crate::model::sets::group;
use crate::model::{Counter, DataKind, PortId, PortReading};
use crate::text::count;

pub fn check(inputs: &Inputs, found: &mut Findings) -> Result<(), Skipped> {
    let (topology, readings) = (inputs.topology(), readings(inputs)?);
    // What is sent to a hung peer is discarded, and that peer has its finding. So has a link that
    // dropped in mid-sweep, which is all that is blamed with no check named.
    let mut judged = readings.clone();
    judged.retain(|&(port, _)| {
        let has_peer = topology.peer(port).is_some();
        !inputs.is_blamed(found, if has_peer { &[] } else { &[Check::Unresponsive] }, port)
    });
    let restarts = Restarts::find(inputs, &judged);
    let (mut by_link, mut everyday) = (Vec::new(), Vec::new());
    for counter in Counter::errors() {
        for symptom in judge::symptoms(inputs, &judged, &restarts, counter) {
            match symptom.sign {
                Sign::Everyday(total) => everyday.push((counter, (symptom.port, total))),
                _ => by_link.push((link_of(topology, symptom.port), symptom)),
            }
        }
    }
    found.extend(group(by_link).into_values().map(|symptoms| wording::of_link(inputs, symptoms)));
    if !inputs.thresholds.contains_key(&Counter::LinkDowned) {
        found.extend(restarts.of_switches(inputs));
    }
    found.extend(wording::everyday(inputs, &everyday));
    found.extend(saturated_traffic(inputs, &readings));
    admit_gaps(inputs, &readings, found);
    Ok(())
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
    for id in counting_ports(topology) {
        let has_counters = topology.peer(id).is_some() && topology.lid(id).is_some();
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
            let names = inputs.node_set(nodes.iter().copied());
            found.leave_out(format!("{words} {}: {names}", count(nodes.len(), "node")));
        }
    }
}
