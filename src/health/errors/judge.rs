//! Which counts are worth a word: those that rise, those that are new, and those that stand out.

use std::cell::LazyCell;
use std::time::Duration;

use super::cause::Cause;
use super::peers::Peers;
use super::restarts::Restarts;
use crate::health::counts::{self, Total};
use crate::health::{Inputs, Severity};
use crate::model::{Counter, PortId, PortReading};

/// One counter of one port.
pub struct Symptom {
    pub port: PortId,
    pub counter: Counter,
    pub sign: Sign,
}

#[derive(Clone, Copy)]
pub enum Sign {
    Rising {
        by: u64,
        within: Duration,
        from: Option<Total>,
    },
    Saturated {
        total: Total,
        maximum: u64,
    },
    OverThreshold {
        total: Total,
        threshold: u64,
    },
    /// Since the baseline, where the first count matters.
    New(Total),
    /// `restarts` are those of its drops that were not held against it.
    StandsOut {
        total: Total,
        usual: u64,
        restarts: u64,
    },
    Incredible(u64),
    /// High, but as a sound fabric's counts are.
    Everyday(Total),
}

impl Symptom {
    pub fn cause(&self) -> Cause {
        Cause::of(self.counter)
    }

    pub fn severity(&self) -> Severity {
        match self.sign {
            Sign::Rising { .. } if self.cause().is_in_link() => Severity::Error,
            Sign::Saturated { total, .. } if total.count == 0 => Severity::Info,
            // It is only where it could hide a bad cable that this matters.
            Sign::Incredible(_) if !self.cause().is_in_link() => Severity::Info,
            Sign::Everyday(_) => Severity::Info,
            _ => Severity::Warning,
        }
    }
}

/// The symptoms of one counter, among all the ports that have it.
pub fn symptoms(
    inputs: &Inputs,
    readings: &[(PortId, &PortReading)],
    restarts: &Restarts,
    counter: Counter,
) -> Vec<Symptom> {
    let cause = Cause::of(counter);
    let peers = |count: &dyn Fn(PortId, u64) -> Option<u64>| {
        let counts = readings.iter().filter_map(|&(port, reading)| {
            Some((port, count(port, Total::of(inputs, port, reading, counter)?.count)?))
        });
        Peers::new(inputs.topology(), cause, &counts.collect::<Vec<_>>())
    };
    let of_totals = LazyCell::new(|| peers(&|_, count| Some(count)));
    let of_own_drops = LazyCell::new(|| {
        peers(&|port, count| Some(count.saturating_sub(restarts.shared_by(port)?)))
    });
    let stands_out = |port, total: Total| {
        let shared = if cause == Cause::Drop { restarts.shared_by(port) } else { None };
        let own = total.count.saturating_sub(shared.unwrap_or(0));
        if own <= cause.default_threshold() {
            return None;
        }
        let peers: &Peers = if shared.is_some() { &of_own_drops } else { &of_totals };
        let usual = peers.exceeded_by(port, own)?;
        Some(Sign::StandsOut { total, usual, restarts: total.count - own })
    };

    let judge = Judge { inputs, restarts, counter, stands_out: &stands_out };
    let symptom = |&(port, reading): &(PortId, &PortReading)| {
        Some(Symptom { port, counter, sign: judge.sign(port, reading)? })
    };
    readings.iter().filter_map(symptom).collect()
}

struct Judge<'a> {
    inputs: &'a Inputs<'a>,
    restarts: &'a Restarts<'a>,
    counter: Counter,
    stands_out: &'a dyn Fn(PortId, Total) -> Option<Sign>,
}

impl Judge<'_> {
    fn sign(&self, port: PortId, reading: &PortReading) -> Option<Sign> {
        let Self { inputs, counter, .. } = *self;
        if let Some(value) = counts::incredible(inputs, port, reading, counter) {
            return Some(Sign::Incredible(value));
        }
        let cause = Cause::of(counter);
        let own_threshold = inputs.thresholds.get(&counter).copied();
        let threshold = own_threshold.unwrap_or(cause.default_threshold());
        let total = Total::of(inputs, port, reading, counter);
        if let Some((by, within)) = counts::rise(inputs, port, reading, counter)
            && by > self.tolerated_rise(threshold)
        {
            return Some(Sign::Rising { by, within, from: total });
        }

        let total = total.filter(|total| total.count > 0 || total.saturated)?;
        let by_threshold = if total.saturated {
            Some(Sign::Saturated { total, maximum: reading.value(counter)? })
        } else {
            (total.count > threshold).then_some(Sign::OverThreshold { total, threshold })
        };
        // Damage could go on unseen behind a saturated counter.
        if own_threshold.is_some() || total.saturated && cause == Cause::Damage {
            return by_threshold;
        }
        let is_new = total.is_since_baseline && total.count > 0;
        if is_new && !self.restarts.explain(port, Cause::Drop.default_threshold()) {
            return by_threshold.or(cause.is_in_link().then_some(Sign::New(total)));
        }
        let is_notable = by_threshold.is_some() || is_new && cause == Cause::Drop;
        match (self.stands_out)(port, total) {
            Some(_) if total.saturated => by_threshold,
            Some(sign) => Some(sign),
            None => is_notable.then_some(Sign::Everyday(total)),
        }
    }

    fn tolerated_rise(&self, threshold: u64) -> u64 {
        match Cause::of(self.counter) {
            Cause::Management => threshold,
            // Packets are lost all over a fabric until the routes go round a link that has dropped.
            Cause::Traffic if self.inputs.topology().has_dropped_trunk() => u64::MAX,
            Cause::Damage | Cause::Drop | Cause::Traffic => 0,
        }
    }
}
