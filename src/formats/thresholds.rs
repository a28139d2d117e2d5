//! The error thresholds file: a line such as `SymbolErrorCounter=10` for each counter, and
//! such as `SymbolBER=1e-14` for each limit of the physical layer.

use std::path::Path;

use super::{FileError, ParseError, number, numbered_lines, read_text};
use crate::model::physical::{Limit, Limits};
use crate::model::{Counter, UnknownCounter};

/// Under /etc, where a site keeps its thresholds, if it has any.
pub const SYSTEM_FILES: [&str; 2] = ["infiniband-diags/error_thresholds", "rdma/error_thresholds"];
const SIZE_LIMIT: u64 = 1 << 20;

/// The highest count that is not worth reporting, for each counter; 0 unless one is given.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Thresholds {
    counters: Vec<(Counter, u64)>,
    pub limits: Limits,
}

impl Thresholds {
    pub fn read(path: &Path) -> Result<Self, FileError> {
        Self::parse(&read_text(path, SIZE_LIMIT)?).map_err(|error| error.in_file(path))
    }

    pub fn parse(text: &str) -> Result<Self, ParseError> {
        let mut thresholds = Self::default();
        for (line, text) in numbered_lines(text) {
            let setting = text.split('#').next().unwrap_or_default();
            thresholds.add(setting).map_err(|problem| ParseError::at(line, problem))?;
        }
        Ok(thresholds)
    }

    fn add(&mut self, setting: &str) -> Result<(), String> {
        let (name, value) = setting
            .split_once('=')
            .ok_or_else(|| format!("{setting:?} is not of the form SymbolErrorCounter=10"))?;
        match Limit::named(name.trim()) {
            Some(limit) => _ = self.limits.0.insert(limit, limit_value(limit, value.trim())?),
            None => self.counters.push(entry(name, value)?),
        }
        Ok(())
    }

    /// `None` if the file does not mention the counter. Of two lines for it, the later wins.
    pub fn get(&self, counter: Counter) -> Option<u64> {
        self.entries().rfind(|(named, _)| *named == counter).map(|(_, threshold)| threshold)
    }

    pub fn is_exceeded(&self, counter: Counter, value: u64) -> bool {
        value > self.get(counter).unwrap_or(0)
    }

    /// In the order of the file.
    pub fn entries(&self) -> impl DoubleEndedIterator<Item = (Counter, u64)> {
        self.counters.iter().copied()
    }
}

fn limit_value(limit: Limit, text: &str) -> Result<f64, String> {
    let range = limit.range();
    text.parse().ok().filter(|value| range.contains(value)).ok_or_else(|| {
        format!("the threshold {text:?} is not a number from {} to {}", range.start(), range.end())
    })
}

fn entry(name: &str, value: &str) -> Result<(Counter, u64), String> {
    let counter: Counter = name.parse().map_err(|unknown: UnknownCounter| unknown.to_string())?;
    if counter.is_traffic() {
        return Err(format!("{} counts traffic, and has no threshold", counter.label()));
    }
    let value = number::parse_as(value)
        .map_err(|error| format!("the threshold {:?} {error}", value.trim()))?;
    Ok((counter, value))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_blanks_and_line_ends_do_not_matter() {
        let clean = Thresholds::parse("SymbolErrorCounter=10\nPortXmitWait=16\n").unwrap();
        let untidy = " # ours\r\n\r\n\tsymbolerrorcounter = 10 # cables\r\nPORTXMITWAIT=0x10";
        assert_eq!(Thresholds::parse(untidy).as_ref(), Ok(&clean));
        assert!(!clean.is_exceeded(Counter::SymbolError, 10));
        assert!(clean.is_exceeded(Counter::SymbolError, 11));
        assert!(clean.is_exceeded(Counter::LinkDowned, 1));
    }

    #[test]
    fn the_later_line_wins() {
        let thresholds = Thresholds::parse("VL15Dropped=1\nVL15Dropped=2").unwrap();
        assert_eq!(thresholds.get(Counter::Vl15Dropped), Some(2));
    }

    #[test]
    fn a_bad_line_is_named() {
        for (line, cause) in [
            ("SymbolErrorCounter 10", "not of the form"),
            ("SymbolErrors=10", "SymbolErrorCounter"),
            ("Nope=1", "\"Nope\""),
            ("PortXmitData=1", "counts traffic"),
            ("SymbolErrorCounter=", "not a number"),
            ("SymbolErrorCounter=-1", "not a number"),
            ("SymbolErrorCounter=10k", "not a number"),
            ("SymbolErrorCounter=18446744073709551616", "too large"),
        ] {
            let message = Thresholds::parse(&format!("# one\n{line}")).unwrap_err().to_string();
            assert!(message.starts_with("line 2: ") && message.contains(cause), "{message}");
        }
    }
}
