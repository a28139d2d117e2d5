//! Both routes as text or JSON, and what stands out on them.

use std::io::{self, Write};

use serde::Serialize;

use crate::cli::Text;
use crate::collect::routes::{Breakage, Crossing, RoundTrip, Way};
use crate::formats::columns::{Columns, or_dash};
use crate::formats::link_errors::{PortErrors, PortWithErrors};
use crate::model::{Count, Counter, NameMap, NamedLink, NamedPort, PortId, Topology};
use crate::wire::{Lid, Rate};

pub struct Report<'a> {
    pub trip: &'a RoundTrip,
    pub topology: &'a Topology,
    pub names: &'a NameMap,
}

#[derive(Serialize)]
pub struct WayJson<'a> {
    source_lid: Lid,
    destination_lid: Lid,
    links: Vec<LinkJson<'a>>,
    broken: Option<BreakageJson>,
}

#[derive(Serialize)]
struct LinkJson<'a> {
    from: PortWithErrors<'a>,
    to: PortWithErrors<'a>,
    rate: Option<Rate>,
    data_bits_per_second: Option<u64>,
    transmit_wait: Option<u64>,
    bottleneck: bool,
}

#[derive(Serialize)]
struct BreakageJson {
    at: NamedPort,
    kind: &'static str,
    before_source: bool,
    message: String,
}

/// What the text calls each direction.
const DIRECTIONS: [&str; 2] = ["the way there", "the way back"];

impl Report<'_> {
    fn rate(&self, link: &Crossing) -> Option<Rate> {
        self.topology.rate(link.from)
    }

    fn errors(&self, port: PortId) -> PortErrors<'_> {
        PortErrors(self.trip.snapshot.counters.get(&port))
    }

    fn has_errors(&self, link: &Crossing) -> bool {
        self.errors(link.from).any() || self.errors(link.to).any()
    }

    fn transmit_wait(&self, link: &Crossing) -> Option<Count> {
        self.trip.snapshot.counters.get(&link.from)?.get(Counter::TransmitWait)
    }

    /// Each link that is crossed, with its direction.
    fn links(&self) -> impl Iterator<Item = (&'static str, &Crossing)> {
        let ways = DIRECTIONS.into_iter().zip(&self.trip.ways);
        ways.flat_map(|(direction, way)| way.links.iter().map(move |link| (direction, link)))
    }

    /// The slowest and the fastest rate of both routes.
    fn extremes(&self) -> Option<(Rate, Rate)> {
        let rates = || self.links().filter_map(|(_, link)| self.rate(link));
        let speed = |rate: &Rate| rate.data_bits_per_second();
        rates().min_by_key(speed).zip(rates().max_by_key(speed))
    }

    fn is_bottleneck(&self, link: &Crossing) -> bool {
        self.rate(link).zip(self.extremes()).is_some_and(|(rate, (slowest, fastest))| {
            let [rate, slowest, fastest] = [rate, slowest, fastest].map(Rate::data_bits_per_second);
            rate == slowest && rate < fastest
        })
    }

    fn label(&self, port: PortId) -> String {
        self.names.label(&self.topology[port.node])
    }

    fn link_name(&self, link: &Crossing) -> String {
        NamedLink::new(self.topology, self.names, link.from).joined_by(" -> ")
    }

    fn lid_name(&self, lid: Lid) -> String {
        match self.topology.lid_owners().get(&lid) {
            Some(&port) => format!("{} (LID {lid})", self.label(port)),
            None => format!("LID {lid}"),
        }
    }

    pub fn write(&self, out: &mut Text, colour: bool) -> io::Result<()> {
        for way in &self.trip.ways {
            writeln!(
                out,
                "From {} to {}",
                self.lid_name(way.source),
                self.lid_name(way.destination)
            )?;
            if !way.links.is_empty() {
                self.columns(way).write(out, colour)?;
            }
            match &way.broken {
                Some(breakage) => writeln!(out, "{}", self.explain(way, breakage))?,
                None if way.links.is_empty() => writeln!(out, "They are the same port.")?,
                None => {}
            }
            writeln!(out)?;
        }
        self.write_bottlenecks(out)?;
        self.write_counters(out)
    }

    fn columns(&self, way: &Way) -> Columns<8> {
        let mut columns =
            Columns::new(["FROM", "PORT", "TO", "PORT", "RATE", "XMIT WAIT", "ERRORS", ""]);
        for link in &way.links {
            let ends = [("sender: ", self.errors(link.from)), ("receiver: ", self.errors(link.to))];
            let is_bottleneck = self.is_bottleneck(link);
            let cells = [
                self.label(link.from),
                link.from.number.to_string(),
                self.label(link.to),
                link.to.number.to_string(),
                or_dash(self.rate(link)),
                or_dash(self.transmit_wait(link)),
                PortErrors::of_ends(&ends),
                if is_bottleneck { "<- bottleneck" } else { "" }.into(),
            ];
            columns.push(cells, is_bottleneck || self.has_errors(link));
        }
        columns
    }

    fn explain(&self, way: &Way, breakage: &Breakage) -> String {
        let (place, cause) = (self.label(breakage.at), &breakage.cause);
        if breakage.before_source {
            let source = way.source;
            return format!(
                "Not followed, since the route from here to LID {source} breaks at {place}: {cause}."
            );
        }
        format!("The route breaks at {place}: {cause}.")
    }

    /// A cable that both directions cross is named once.
    fn cables_where(&self, keep: impl Fn(&Crossing) -> bool) -> Vec<(&'static str, &Crossing)> {
        let [there, back] = &self.trip.ways;
        let is_on = |way: &Way, link: &Crossing| {
            way.links.contains(&Crossing { from: link.to, to: link.from })
        };
        let first = there
            .links
            .iter()
            .map(|link| (if is_on(back, link) { "both ways" } else { DIRECTIONS[0] }, link));
        let second =
            back.links.iter().filter(|link| !is_on(there, link)).map(|link| (DIRECTIONS[1], link));
        first.chain(second).filter(|(_, link)| keep(link)).collect()
    }

    fn write_bottlenecks(&self, out: &mut Text) -> io::Result<()> {
        let Some((slowest, fastest)) = self.extremes() else { return Ok(()) };
        let bottlenecks = self.cables_where(|link| self.is_bottleneck(link));
        if bottlenecks.is_empty() && self.trip.is_whole() {
            return writeln!(out, "No link is slower than the others: {}.", with_speed(slowest));
        }
        bottlenecks.into_iter().try_for_each(|(direction, link)| {
            let (rate, best) =
                (with_speed(self.rate(link).unwrap_or(slowest)), with_speed(fastest));
            writeln!(
                out,
                "Bottleneck, {direction}: {} runs at {rate}, and others at {best}.",
                self.link_name(link)
            )
        })
    }

    fn write_counters(&self, out: &mut Text) -> io::Result<()> {
        for (direction, link) in self.cables_where(|link| self.has_errors(link)) {
            writeln!(out, "Errors, {direction}: {}.", self.link_name(link))?;
        }
        let waits = self
            .links()
            .filter_map(|(direction, link)| Some((self.transmit_wait(link)?, direction, link)));
        match waits.max_by_key(|(wait, ..)| wait.value).filter(|(wait, ..)| wait.value > 0) {
            Some((wait, direction, link)) => {
                writeln!(
                    out,
                    "Most transmit wait, {direction}: {}, {wait} ticks.",
                    self.link_name(link)
                )
            }
            None => Ok(()),
        }
    }

    pub fn json(&self, way: &Way) -> WayJson<'_> {
        let end = |port| PortWithErrors::new(&self.trip.snapshot, self.names, port);
        let link = |link: &Crossing| LinkJson {
            from: end(link.from),
            to: end(link.to),
            rate: self.rate(link),
            data_bits_per_second: self.rate(link).map(Rate::data_bits_per_second),
            transmit_wait: self.transmit_wait(link).map(|wait| wait.value),
            bottleneck: self.is_bottleneck(link),
        };
        let broken = |breakage: &Breakage| BreakageJson {
            at: NamedPort::new(self.topology, self.names, breakage.at),
            kind: breakage.cause.kind(),
            before_source: breakage.before_source,
            message: self.explain(way, breakage),
        };
        WayJson {
            source_lid: way.source,
            destination_lid: way.destination,
            links: way.links.iter().map(link).collect(),
            broken: way.broken.as_ref().map(broken),
        }
    }
}

fn with_speed(rate: Rate) -> String {
    format!("{rate} ({} Gb/s)", (rate.data_bits_per_second() + 500_000_000) / 1_000_000_000)
}
