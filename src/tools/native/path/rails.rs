//! Several pairs of ends: the verdict, a row for each, and then what stands out.

use std::io::{self, Write};

use serde::Serialize;

use super::ends::End;
use super::report::{Report, WayJson, with_speed};
use crate::cli::{Failure, Matches, Text};
use crate::formats::columns::{Columns, or_dash};
use crate::model::{CableRate, NamedPort};
use crate::text::{capitalized, count, list, list_up_to};

/// The routes between one port of each side.
pub struct Rail<'a> {
    pub ends: [&'a End; 2],
    /// False if one of them has no counterpart, and the other is on another rail too.
    pub is_matched: bool,
    pub is_by_order: bool,
    /// `None` if an end has no LID of its own.
    pub report: Option<Report<'a>>,
}

#[derive(Serialize)]
pub struct RailJson<'a> {
    a: EndJson<'a>,
    b: EndJson<'a>,
    matched: bool,
    pub there: Option<WayJson<'a>>,
    pub back: Option<WayJson<'a>>,
    pub adaptive_routing: Vec<NamedPort>,
}

#[derive(Serialize)]
struct EndJson<'a> {
    port: Option<&'a NamedPort>,
    answers: Option<bool>,
    last_seen_on: Vec<&'a NamedPort>,
    failure: Option<String>,
}

impl<'a> Rail<'a> {
    pub fn is_whole(&self) -> bool {
        self.report.as_ref().is_some_and(|report| report.trip.is_whole())
            && self.ends.iter().all(|end| end.silent.is_empty())
    }

    fn slowest(&self) -> Option<CableRate> {
        Some(self.report.as_ref()?.extremes()?.0)
    }

    fn has(&self, test: impl Fn(&Report<'a>) -> bool) -> bool {
        self.report.as_ref().is_some_and(test)
    }

    /// The ends that do not answer, or have no LID.
    fn write_ends(&self, out: &mut Text) -> io::Result<()> {
        for end in self.ends {
            let fault = match &end.lid {
                Err(failure) => failure.message(),
                Ok(_) if end.silent.is_empty() => continue,
                Ok(_) => Matches::unanswered(&end.silent).message(),
            };
            // A name keeps its case.
            let fault = if end.silent.is_empty() { fault } else { capitalized(&fault) };
            writeln!(out, "{fault}.")?;
        }
        Ok(())
    }

    /// Each link, in both directions.
    pub fn write(&self, out: &mut Text, colour: bool) -> io::Result<()> {
        self.write_ends(out)?;
        let Some(report) = &self.report else { return Ok(()) };
        if self.ends.iter().any(|end| !end.silent.is_empty()) {
            writeln!(out)?;
        }
        report.write(out, colour)
    }

    pub fn json(&self) -> RailJson<'_> {
        let [a, b] = self.ends.map(|end| EndJson {
            port: end.port.as_ref(),
            answers: end.port.as_ref().and(Some(end.silent.is_empty())),
            last_seen_on: end
                .silent
                .iter()
                .filter_map(|it| Some(&it.peer.as_ref()?.place))
                .collect(),
            failure: end.lid.as_ref().err().map(Failure::message),
        });
        let report = self.report.as_ref();
        let [there, back] = [0, 1].map(|way| report.and_then(|it| it.json(&it.trip.ways[way])));
        let adaptive_routing = report.map(Report::adaptive_switches).unwrap_or_default();
        RailJson { a, b, matched: self.is_matched, there, back, adaptive_routing }
    }
}

/// What may be wrong with a rail.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mark {
    Broken,
    Slow,
    Errors,
}

impl Mark {
    const ALL: [Self; 3] = [Self::Broken, Self::Slow, Self::Errors];

    fn name(self) -> &'static str {
        match self {
            Self::Broken => "broken",
            Self::Slow => "slow",
            Self::Errors => "errors",
        }
    }
}

pub struct Overview<'a> {
    pub rails: &'a [Rail<'a>],
    pub sides: &'a [Vec<End>; 2],
}

impl Overview<'_> {
    /// With `has_links`, each rail follows in full.
    pub fn write(&self, out: &mut Text, colour: bool, has_links: bool) -> io::Result<()> {
        self.write_verdict(out)?;
        writeln!(out)?;
        self.columns().write(out, colour)?;
        for rail in self.rails {
            let [a, b] = rail.ends;
            if has_links {
                writeln!(out)?;
                rail.write(out, colour)?;
            } else if !self.marks(rail).is_empty() {
                writeln!(out, "\n{a} and {b}")?;
                self.write_faults(out, rail)?;
            }
        }
        if has_links {
            return Ok(());
        }
        writeln!(out)?;
        let mut adaptive = Vec::new();
        for switch in self.reports().flat_map(Report::adaptive_switches) {
            if !adaptive.contains(&switch) {
                adaptive.push(switch);
            }
        }
        if !adaptive.is_empty() {
            let switches = list(adaptive);
            writeln!(
                out,
                "Adaptive routing is on in {switches}, so these are some paths of many."
            )?;
        }
        writeln!(out, "--links shows each link of each rail.")
    }

    fn reports(&self) -> impl Iterator<Item = &Report<'_>> {
        self.rails.iter().filter_map(|rail| rail.report.as_ref())
    }

    /// What the fastest whole rail runs at.
    fn best(&self) -> Option<CableRate> {
        let rates = self.rails.iter().filter(|rail| rail.is_whole()).filter_map(Rail::slowest);
        rates.max_by_key(|rate| rate.data_bits_per_second())
    }

    fn is_behind_others(&self, rail: &Rail) -> bool {
        let rates = rail.slowest().zip(self.best());
        rates.is_some_and(|(own, best)| own.data_bits_per_second() < best.data_bits_per_second())
    }

    fn marks(&self, rail: &Rail) -> Vec<Mark> {
        let holds = |mark: &Mark| match mark {
            Mark::Broken => !rail.is_whole(),
            Mark::Slow => rail.has(Report::has_bottleneck) || self.is_behind_others(rail),
            Mark::Errors => rail.has(Report::has_any_errors),
        };
        Mark::ALL.into_iter().filter(holds).collect()
    }

    fn write_verdict(&self, out: &mut Text) -> io::Result<()> {
        let mut parts = Vec::new();
        for mark in Mark::ALL {
            let marked = self.rails.iter().filter(|rail| self.marks(rail).contains(&mark)).count();
            let with = if mark == Mark::Errors { "with " } else { "" };
            if marked > 0 {
                parts.push(format!("{marked} {with}{}", mark.name()));
            }
        }
        if parts.is_empty() {
            let rate = self.best().map(|rate| format!(", at {}", with_speed(rate)));
            parts.push(format!("all whole{}", rate.unwrap_or_default()));
        }
        let unmatched = self.rails.iter().filter(|rail| !rail.is_matched).count();
        if unmatched > 0 {
            parts.push(format!("but {unmatched} without a counterpart"));
        }
        let unread = self.reports().filter(|report| report.lacks_counters()).count();
        if unread > 0 {
            parts.push(format!("{unread} with counters that could not be read"));
        }
        let [a, b] = self.sides.each_ref().map(|ends| match &ends[..] {
            [only] if unmatched == 0 => only.to_string(),
            _ => ends[0].machine(),
        });
        writeln!(
            out,
            "{} between {a} and {b}: {}.",
            count(self.rails.len(), "rail"),
            parts.join(", ")
        )?;

        let longer = usize::from(self.sides[1].len() > self.sides[0].len());
        let odd = self.rails.iter().filter(|rail| !rail.is_matched).map(|rail| rail.ends[longer]);
        let odd: Vec<_> = odd.collect();
        if odd.is_empty() {
            return Ok(());
        }
        let (shorter, ports) = (if longer == 0 { b } else { a }, self.sides[1 - longer].len());
        let ports = count(ports, "port");
        if self.rails.iter().any(|rail| rail.is_by_order) {
            return writeln!(
                out,
                "{shorter} has only {ports} here; the names do not show which it lacks."
            );
        }
        writeln!(
            out,
            "{shorter} has only {ports} here, and no counterpart of {}.",
            list_up_to(8, odd)
        )
    }

    fn columns(&self) -> Columns {
        let mut columns = Columns::new(["FROM", "TO", "VIA", "RATE", "XMIT WAIT", "BER", ""]);
        for rail in self.rails {
            let report = rail.report.as_ref();
            let marks = Vec::from_iter(self.marks(rail).into_iter().map(Mark::name));
            let via = report.map(Report::switches_there).filter(|it| !it.is_empty());
            let cells = [
                rail.ends[0].to_string(),
                rail.ends[1].to_string(),
                or_dash(via.map(|switches| switches.join(" > "))),
                or_dash(rail.slowest().filter(|_| rail.is_whole())),
                or_dash(report.and_then(Report::most_transmit_wait).map(|(wait, ..)| wait)),
                or_dash(report.and_then(Report::highest_ber)),
                if marks.is_empty() { String::new() } else { format!("<- {}", marks.join(", ")) },
            ];
            columns.push(cells, !marks.is_empty());
        }
        columns
    }

    fn write_faults(&self, out: &mut Text, rail: &Rail) -> io::Result<()> {
        rail.write_ends(out)?;
        let Some(report) = &rail.report else { return Ok(()) };
        report.write_faults(out)?;
        if !report.has_bottleneck()
            && self.is_behind_others(rail)
            && let Some((own, best)) = rail.slowest().zip(self.best())
        {
            let (own, best) = (with_speed(own), with_speed(best));
            writeln!(out, "Each link runs at {own}, and another rail at {best}.")?;
        }
        Ok(())
    }
}
