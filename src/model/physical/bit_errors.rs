//! The bit errors that a port's receiver has counted.

use std::time::Duration;

use serde::Serialize;

use super::Ber;
use crate::wire::vendor::registers::{BerFigure, BitCounters, FecBins, FecHistogram};

/// Raw errors are before FEC, effective ones after it, and symbol errors after retransmission too.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct BitErrors {
    /// How long they were counted for.
    pub seconds: f64,
    pub received_bits: u64,
    pub raw_ber: Option<Ber>,
    pub effective_ber: Option<Ber>,
    pub symbol_ber: Option<Ber>,
    pub raw_errors_by_lane: Vec<u64>,
    pub effective_errors: u64,
    /// Chips of the EDR generation do not count them.
    pub symbol_errors: Option<u64>,
}

impl BitErrors {
    /// `None` if the device left them empty. An EDR chip keeps its effective errors where later ones
    /// keep their symbol errors.
    pub(super) fn new(counters: &BitCounters, lanes: usize, is_edr_chip: bool) -> Option<Self> {
        let (effective, symbol) = (counters.effective_errors(), counters.symbol_errors());
        let errors = Self {
            seconds: Duration::from_millis(counters.milliseconds()).as_secs_f64(),
            received_bits: counters.received_bits(),
            raw_ber: figure(counters.raw_ber()),
            effective_ber: figure(counters.effective_ber()),
            symbol_ber: if is_edr_chip { None } else { figure(counters.symbol_ber()) },
            raw_errors_by_lane: counters.raw_errors_by_lane().into_iter().take(lanes).collect(),
            effective_errors: if is_edr_chip { symbol } else { effective },
            symbol_errors: (!is_edr_chip).then_some(symbol),
        };
        errors.raw_ber.or(errors.effective_ber).or(errors.symbol_ber).and(Some(errors))
    }

    /// What was counted after an earlier reading. If it was cleared in between, that is all of this.
    pub fn since(&self, earlier: &Self) -> Self {
        if self.was_cleared_since(earlier) {
            return self.clone();
        }
        let received_bits = self.received_bits - earlier.received_bits;
        let lanes = self.raw_errors_by_lane.iter().zip(&earlier.raw_errors_by_lane);
        let raw: Vec<_> = lanes.map(|(now, then)| now.saturating_sub(*then)).collect();
        let effective_errors = self.effective_errors.saturating_sub(earlier.effective_errors);
        let both = self.symbol_errors.zip(earlier.symbol_errors);
        let symbol_errors = both.map(|(now, then)| now.saturating_sub(then));
        Self {
            seconds: ((self.seconds - earlier.seconds) * 1000.0).round() / 1000.0,
            received_bits,
            raw_ber: Ber::of(raw.iter().copied().fold(0, u64::saturating_add), received_bits),
            effective_ber: Ber::of(effective_errors, received_bits),
            symbol_ber: symbol_errors.and_then(|errors| Ber::of(errors, received_bits)),
            raw_errors_by_lane: raw,
            effective_errors,
            symbol_errors,
        }
    }

    pub fn was_cleared_since(&self, earlier: &Self) -> bool {
        self.seconds < earlier.seconds || self.received_bits < earlier.received_bits
    }

    /// The rate of the errors that reach the link layer, which is the one to show where there is
    /// room for one.
    pub fn final_ber(&self) -> Option<Ber> {
        self.symbol_ber.or(self.effective_ber)
    }

    /// The lane that has most of the raw errors, by a factor of ten.
    pub fn worst_lane(&self) -> Option<u8> {
        let mut lanes: Vec<_> = self.raw_errors_by_lane.iter().copied().zip(0..).collect();
        lanes.sort_unstable();
        let [.., (second, _), (most, lane)] = lanes[..] else { return None };
        (most > 0 && most / 10 >= second).then_some(lane)
    }
}

fn figure(figure: BerFigure) -> Option<Ber> {
    match (figure.coefficient(), figure.magnitude()) {
        (0, 0) => None,
        (_, BerFigure::NO_ERRORS) => Some(Ber::ZERO),
        // Parsing gives the nearest number, where a power and a product would round twice.
        (coefficient, magnitude) => format!("{coefficient}e-{magnitude}").parse().ok().map(Ber),
    }
}

/// The codewords in which FEC found from `least` to `most` bad symbols.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Bin {
    #[serde(rename = "least_errors")]
    pub least: u8,
    #[serde(rename = "most_errors")]
    pub most: u8,
    pub codewords: u64,
}

impl Bin {
    pub(super) fn all(bins: &FecBins, histogram: &FecHistogram) -> Option<Vec<Self>> {
        let all = bins.ranges().into_iter().zip(histogram.codewords()).take(bins.count().into());
        let all = all.map(|(it, codewords)| Self { least: it.least(), most: it.most(), codewords });
        (bins.active_type() != 0 && bins.count() > 0).then(|| all.collect())
    }

    /// What was counted after an earlier reading.
    pub fn since(now: &[Self], earlier: &[Self]) -> Vec<Self> {
        let rise = |(now, then): (&Self, &Self)| Self {
            codewords: now.codewords.saturating_sub(then.codewords),
            ..*now
        };
        now.iter().zip(earlier).map(rise).collect()
    }
}
