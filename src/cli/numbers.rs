//! Numbers on the command line. Parse them all before opening the fabric, so that a bad one is
//! refused before anything is sent.

use std::ops::RangeInclusive;
use std::time::Duration;

use super::{Context, Failure};
use crate::formats::number;
use crate::wire::PortNumber;

impl Context {
    /// A number that fits `T`. `what` is what an error calls it.
    pub fn number<T: TryFrom<u64>>(&self, what: &str, text: &str) -> Result<T, Failure> {
        self.number_in(what, text, 0..=u64::MAX >> (64 - 8 * size_of::<T>()))
    }

    pub fn number_in<T: TryFrom<u64>>(
        &self,
        what: &str,
        text: &str,
        range: RangeInclusive<u64>,
    ) -> Result<T, Failure> {
        let numeral = number::parse(text)
            .map_err(|error| Failure::invalid(format!("{what} {text:?} {error}")))?;
        let value = T::try_from(numeral.value)
            .ok()
            .filter(|_| range.contains(&numeral.value))
            .ok_or_else(|| {
                Failure::invalid(format!(
                    "{what} {text:?} is out of range: it goes from {} to {}",
                    range.start(),
                    range.end()
                ))
            })?;
        if numeral.misleading {
            self.doubt(format!(
                "{what} {text:?} has a leading zero, which makes it octal: {}",
                numeral.value
            ));
        }
        Ok(value)
    }

    /// A number that the legacy tool reads in decimal alone, so that `010` is ten.
    pub fn decimal<T: TryFrom<u64>>(&self, what: &str, text: &str) -> Result<T, Failure> {
        let value: u64 = text
            .trim()
            .parse()
            .map_err(|_| Failure::invalid(format!("{what} {text:?} is not a decimal number")))?;
        self.number(what, &value.to_string())
    }

    pub fn port_number(&self, text: &str) -> Result<PortNumber, Failure> {
        self.number("port", text).map(PortNumber)
    }

    /// A time in seconds, which may have a fraction: from zero to a year.
    pub fn seconds(&self, what: &str, text: &str) -> Result<Duration, Failure> {
        const YEAR: f64 = 365.0 * 86_400.0;
        let seconds = text.trim().parse().ok().filter(|seconds| (0.0..=YEAR).contains(seconds));
        seconds.map(|seconds: f64| Duration::from_secs_f64(seconds.abs())).ok_or_else(|| {
            Failure::invalid(format!("{what} {text:?} is not a number of seconds from 0 to {YEAR}"))
        })
    }
}
