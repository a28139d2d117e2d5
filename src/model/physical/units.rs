//! The units of readings, and a reading with its limits.

use std::fmt;

use serde::Serialize;

/// Declares a unit. It prints with its symbol, and with `{:#}` as the bare number.
macro_rules! unit {
    ($name:ident, $decimals:literal, $symbol:literal) => {
        #[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize)]
        pub struct $name(pub f64);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let symbol = if f.alternate() { "" } else { concat!(" ", $symbol) };
                write!(f, "{:.*}{symbol}", $decimals, self.0)
            }
        }
    };
}

unit!(Celsius, 1, "C");
unit!(Volts, 2, "V");
unit!(Milliamps, 2, "mA");
unit!(Dbm, 2, "dBm");

impl Dbm {
    /// How modules and NVIDIA's tools give a power of zero.
    pub const NO_LIGHT: Self = Self(-40.0);

    pub fn from_microwatts(microwatts: u16) -> Self {
        match microwatts {
            0 => Self::NO_LIGHT,
            _ => Self(10.0 * (f64::from(microwatts) / 1000.0).log10()),
        }
    }
}

/// Errors for each bit. It prints as `3e-9`, `1.5e-8` or `0`.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize)]
pub struct Ber(pub f64);

impl Ber {
    pub const ZERO: Self = Self(0.0);

    /// The highest of those that are known.
    pub fn worst(rates: impl IntoIterator<Item = Option<Self>>) -> Option<Self> {
        rates.into_iter().flatten().max_by(|a, b| a.0.total_cmp(&b.0))
    }

    /// `None` without any bits.
    pub fn of(errors: u64, bits: u64) -> Option<Self> {
        (bits > 0).then(|| Self(errors as f64 / bits as f64))
    }
}

impl fmt::Display for Ber {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::ZERO {
            return f.write_str("0");
        }
        f.write_str(&format!("{:.1e}", self.0).replace(".0e", "e"))
    }
}

/// A reading, and the alarm limits that its device gives it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Gauge<U> {
    pub value: U,
    pub low: Option<U>,
    pub high: Option<U>,
}

impl<U: Copy + PartialOrd> Gauge<U> {
    /// Limits that leave no room between them are none: that is how an empty pair reads.
    pub(super) fn new(value: U, low: U, high: U) -> Self {
        let are_real = low < high;
        Self { value, low: are_real.then_some(low), high: are_real.then_some(high) }
    }

    /// The limit that it is under.
    pub fn under(&self) -> Option<U> {
        self.low.filter(|&low| self.value < low)
    }

    /// The limit that it is over.
    pub fn over(&self) -> Option<U> {
        self.high.filter(|&high| self.value > high)
    }
}
