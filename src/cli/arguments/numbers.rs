//! Numbers on the command line. Parse them all before opening the fabric, so that a bad one is
//! refused before anything is sent.

use std::ops::RangeInclusive;
use std::time::Duration;

use super::Arguments;
use crate::cli::Failure;
use crate::formats::number;
use crate::wire::PortNumber;

const SHORTEST_INTERVAL: Duration = Duration::from_millis(10);

impl Arguments {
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
        let value = match T::try_from(numeral.value) {
            Ok(value) if range.contains(&numeral.value) => value,
            _ => {
                let (least, most) = range.into_inner();
                return Err(Failure::invalid(format!(
                    "{what} {text:?} is out of range: it goes from {least} to {most}"
                )));
            }
        };
        if numeral.misleading {
            let doubt = format!(
                "{what} {text:?} has a leading zero, which makes it octal: {}",
                numeral.value
            );
            self.output.warn(&doubt);
            self.doubt.borrow_mut().get_or_insert(doubt);
        }
        Ok(value)
    }

    /// Fails if a number so far may not mean what the user meant.
    pub(in crate::cli) fn ensure_no_doubt(&self) -> Result<(), Failure> {
        let Some(doubt) = &*self.doubt.borrow() else { return Ok(()) };
        let failure = Failure::invalid(format!("nothing was changed, because {doubt}"));
        Err(failure.advice("write the number without the zero, or with 0x"))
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

    /// The time between ticks, in seconds.
    pub fn interval(&self, text: &str) -> Result<Duration, Failure> {
        let interval = self.seconds("interval", text)?;
        if interval < SHORTEST_INTERVAL {
            let least = SHORTEST_INTERVAL.as_secs_f64();
            return Err(Failure::invalid(format!("interval {text:?} is under {least} seconds")));
        }
        Ok(interval)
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
