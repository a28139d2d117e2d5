//! Ports that have data to send and no credits to send it with.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::errors::{Total, readings};
use super::finding::{Draft, Findings, Lacking};
use super::sets::group;
use super::words::{count, sample};
use super::{Case, Check, Severity};
use crate::model::{Counter, NodeId, PortId};

const WAIT: Counter = Counter::TransmitWait;
/// A total above this is worth a mention, but every fabric that has worked has such totals.
const DEFAULT_THRESHOLD: u64 = 1000;
/// A port is congested if it waits this many ticks a second, and one for so many words sent.
const TICKS_PER_SECOND: f64 = 100_000.0;
const WORDS_PER_TICK: u64 = 250;

pub fn check(case: &Case, found: &mut Findings) -> Result<(), Lacking> {
    let readings = readings(case)?;
    if readings.iter().all(|(_, reading)| reading.get(WAIT).is_none()) {
        return Err(Lacking("no port counts the time that it waits"));
    }
    let own_threshold = case.thresholds.get(&WAIT).copied();
    let (mut congested, mut noted) = (BTreeMap::new(), Vec::new());
    for &(port, reading) in &readings {
        if case.is_blamed(found, &[Check::Unresponsive], port) {
            continue;
        }
        let total = Total::of(case, port, reading, WAIT);
        let high = total.filter(|total| {
            total.saturated || total.count > own_threshold.unwrap_or(DEFAULT_THRESHOLD)
        });
        match (waiting_now(case, port), high) {
            (Some(text), _) => _ = congested.insert(port, text),
            (None, Some(total)) if own_threshold.is_some_and(|limit| total.count > limit) => {
                congested.insert(port, describe(&total));
            }
            (None, Some(total)) => noted.push((port, total)),
            (None, None) => {}
        }
    }
    for ports in hot_spots(case, found, congested.keys().copied().collect()) {
        found.add(hot_spot(case, &ports, &congested));
    }
    if !noted.is_empty() {
        found.add(past_waits(case, noted));
    }
    Ok(())
}

fn waiting_now(case: &Case, port: PortId) -> Option<String> {
    let movement = case.movements.get(&port)?;
    let (ticks, seconds) = (movement.increase(WAIT)?.at_least, movement.duration.as_secs_f64());
    let words = movement.increase(Counter::TransmitDataWords).map_or(0, |sent| sent.at_least);
    let is_much = ticks as f64 >= TICKS_PER_SECOND * seconds && ticks >= words / WORDS_PER_TICK;
    (ticks > 0 && is_much).then(|| format!("rose by {ticks} in {seconds:.1} s"))
}

fn describe(total: &Total) -> String {
    if total.saturated {
        "is saturated, and counts no further".to_owned()
    } else {
        format!("counted {}{}", total.count, total.since())
    }
}

/// Congestion spreads against the traffic, so each group is a port at which it starts, followed
/// by the congested ports that feed its switch. Those that feed a hung peer are left out.
fn hot_spots(case: &Case, found: &Findings, congested: BTreeSet<PortId>) -> Vec<Vec<PortId>> {
    let topology = case.topology();
    let next_switch =
        |port| topology.peer(port).map(|peer| peer.node).filter(|&id| topology[id].is_switch());
    let mut feeders = group(congested.iter().filter_map(|&port| Some((next_switch(port)?, port))));
    let mut left = congested.clone();
    let mut claim = |start: PortId| {
        let mut ports = vec![start];
        left.remove(&start);
        let mut next = 0;
        while let Some(port) = ports.get(next) {
            let feeding = feeders.remove(&port.node).unwrap_or_default();
            ports.extend(feeding.into_iter().filter(|port| left.remove(port)));
            next += 1;
        }
        ports
    };
    let hung = case
        .topology()
        .silent_links()
        .filter(|&port| case.is_blamed(found, &[Check::Unresponsive], port));
    let mut claimed: BTreeSet<_> = hung.flat_map(&mut claim).collect();
    let waiting: BTreeSet<NodeId> = congested.iter().map(|port| port.node).collect();
    let (starts, others): (Vec<_>, Vec<_>) = congested
        .iter()
        .partition(|&&port| next_switch(port).is_none_or(|id| !waiting.contains(&id)));
    let mut groups = Vec::new();
    for port in starts.into_iter().chain(others) {
        if !claimed.contains(&port) {
            let ports = claim(port);
            claimed.extend(&ports);
            groups.push(ports);
        }
    }
    groups
}

fn hot_spot(case: &Case, ports: &[PortId], waits: &BTreeMap<PortId, String>) -> Draft {
    let start = ports[0];
    let mut message =
        format!("{} is congested: {} {}", case.cable(start), WAIT.label(), waits[&start]);
    if ports.len() > 1 {
        message += &format!(", and it holds up {}", count(ports.len() - 1, "other port"));
    }
    let line = |port: &PortId| format!("{}: {} {}", case.place(*port), WAIT.label(), waits[port]);
    Draft {
        severity: Severity::Warning,
        subject: case.place(start).key(),
        message,
        ports: case.ends(ports.iter().copied()),
        evidence: sample(ports[1..].iter().map(line)),
        advice: "The receiving end is slow, or too much is sent its way. `ibdiag top` shows the \
                 traffic as it happens."
            .to_owned(),
    }
}

fn past_waits(case: &Case, mut totals: Vec<(PortId, Total)>) -> Draft {
    totals.sort_by_key(|(_, total)| Reverse(total.count));
    let line = |(port, total): &(PortId, Total)| {
        format!("{}: {} {}", case.cable(*port), WAIT.label(), describe(total))
    };
    Draft {
        severity: Severity::Info,
        subject: "totals".to_owned(),
        message: format!(
            "Transmit wait is high on {} from past traffic",
            count(totals.len(), "port")
        ),
        ports: case.ends(totals.iter().map(|(port, _)| *port)),
        evidence: sample(totals.iter().map(line)),
        advice: "Check with --interval under load, to see whether they still wait.".to_owned(),
    }
}
