//! One port's figures: a [`Record`], and its text, CSV and JSON.

use std::io::{self, Write};
use std::iter::repeat;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::ports::{Sample, SampledPort};
use crate::error::ErrorKind;
use crate::formats::columns::{self, Align};
use crate::formats::json::Object;
use crate::formats::spreadsheet::csv_text;
use crate::formats::with_prefix;
use crate::model::{Counter, Increase, Movement, PortLabel};
use crate::text::sanitize;

/// Something that is reported as a difference and as a rate.
struct Quantity {
    key: &'static str,
    headings: [&'static str; 2],
    /// `None` for all the error counters together.
    counter: Option<Counter>,
}

#[rustfmt::skip]
const QUANTITIES: [Quantity; 6] = [
    Quantity { key: "transmit_bytes", headings: ["TX B", "TX B/s"], counter: Some(Counter::TransmitDataWords) },
    Quantity { key: "receive_bytes", headings: ["RX B", "RX B/s"], counter: Some(Counter::ReceiveDataWords) },
    Quantity { key: "transmit_packets", headings: ["TX PKT", "PKT/s"], counter: Some(Counter::TransmitPackets) },
    Quantity { key: "receive_packets", headings: ["RX PKT", "PKT/s"], counter: Some(Counter::ReceivePackets) },
    Quantity { key: "errors", headings: ["ERRORS", "ERR/s"], counter: None },
    Quantity { key: "transmit_wait", headings: ["WAIT", "WAIT/s"], counter: Some(Counter::TransmitWait) },
];

/// A quantity in its reported unit. What is not known is `None`.
#[derive(Default)]
struct Measured {
    increase: Increase,
    count: Option<u64>,
    rate: Option<f64>,
}

impl Quantity {
    fn measure(&self, movement: &Movement) -> Option<Measured> {
        let increase = self.counter.map_or(movement.errors(), |one| movement.increase(one))?;
        let unit = self.counter.map_or(1, Counter::monitored_unit);
        let count = increase.count().map(|count| count.saturating_mul(unit));
        let rate = movement.per_second(increase).map(|rate| rate * unit as f64);
        Some(Measured { increase, count, rate })
    }
}

impl Measured {
    fn text(&self, figure: Option<String>) -> String {
        match figure {
            Some(figure) if self.increase.is_exact() => figure,
            Some(figure) => format!(">{figure}"),
            None if self.increase.saturated => "sat.".into(),
            None => "-".into(),
        }
    }
}

/// Its fields are the keys of the JSON, and the columns of the CSV.
#[derive(Serialize)]
pub struct Record<'a> {
    time: String,
    #[serde(skip)]
    moment: Timestamp,
    #[serde(flatten)]
    port: &'a SampledPort,
    interval_seconds: Option<f64>,
    #[serde(flatten, serialize_with = "by_key")]
    figures: [Measured; QUANTITIES.len()],
    error_counters: Option<Object<&'static str, u64>>,
    reset: Vec<&'static str>,
    saturated: Vec<&'static str>,
    failure: Option<ErrorKind>,
    label: Option<&'a PortLabel>,
    /// What the text says after the figures.
    #[serde(skip)]
    notes: Vec<String>,
}

fn by_key<S: Serializer>(figures: &[Measured], serializer: S) -> Result<S::Ok, S::Error> {
    let mut object = serializer.serialize_map(None)?;
    for (Quantity { key, .. }, measured) in QUANTITIES.iter().zip(figures) {
        object.serialize_entry(key, &measured.count)?;
        object.serialize_entry(&format!("{key}_per_second"), &measured.rate)?;
    }
    object.end()
}

pub fn csv_heading() -> String {
    let figures = QUANTITIES.map(|Quantity { key, .. }| format!("{key},{key}_per_second"));
    let leading = "time,node_guid,port_guid,name,port,peer,interval_seconds";
    format!("{leading},{},error_counters,reset,saturated,failure,label", figures.join(","))
}

/// Here and in a row, `width` is that of the ports' names.
pub fn heading(width: usize) -> String {
    let figures = QUANTITIES.iter().flat_map(|quantity| quantity.headings);
    line(["TIME", "PORT"].into_iter().chain(figures).map(String::from).collect(), width)
}

fn line(cells: Vec<String>, width: usize) -> String {
    let layout = [(Align::Left, 8), (Align::Left, width)];
    columns::line(&cells, layout.into_iter().chain(repeat((Align::Right, 6))), " ")
}

impl<'a> Record<'a> {
    pub fn new(
        moment: Timestamp,
        port: &'a SampledPort,
        Sample { movement, gap }: &Sample,
    ) -> Self {
        let movement = movement.as_ref();
        let increase = |counter| Some((counter, movement?.increase(counter)?));
        let increases = || Counter::ALL.into_iter().filter_map(increase);
        let errors = increases().filter(|(counter, by)| counter.is_error() && by.at_least > 0);
        let errors: Vec<_> = errors.map(|(counter, by)| (counter.name(), by.at_least)).collect();
        let name = |(counter, _): (Counter, _)| counter.monitored_name();
        let reset: Vec<_> = increases().filter(|(_, by)| by.reset).map(name).collect();
        let saturated: Vec<_> = increases().filter(|(_, by)| by.saturated).map(name).collect();

        let mut notes: Vec<_> = errors.iter().map(|(name, by)| format!("{name} +{by}")).collect();
        for (what, counters) in [("reset by someone else", &reset), ("saturated", &saturated)] {
            if !counters.is_empty() {
                notes.push(format!("{what}: {}", counters.join(", ")));
            }
        }
        notes.extend(gap.iter().map(|gap| format!("not read: {}", sanitize(&gap.message))));
        Self {
            time: format!("{moment:.3}"),
            moment,
            port,
            interval_seconds: movement.map(|movement| movement.duration.as_secs_f64()),
            figures: QUANTITIES
                .map(|it| movement.and_then(|all| it.measure(all)).unwrap_or_default()),
            error_counters: movement.and(Some(Object(errors))),
            reset,
            saturated,
            failure: gap.as_ref().map(|gap| gap.kind),
            label: port.label.as_ref(),
            notes,
        }
    }

    pub fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        let SampledPort { node_guid, port_guid, name, port, is_peer, .. } = self.port;
        let errors = self.error_counters.iter().flat_map(|errors| &errors.0);
        let errors: Vec<_> = errors.map(|(name, count)| format!("{name}={count}")).collect();
        let mut line = csv::WriterBuilder::new().has_headers(false).from_writer(Vec::new());
        line.serialize((
            (&self.time, node_guid, port_guid, name.as_deref().map(csv_text), port, is_peer),
            self.interval_seconds,
            self.figures.each_ref().map(|measured| (measured.count, measured.rate)),
            (errors.join(" "), self.reset.join(" "), self.saturated.join(" "), self.failure),
            // As in the text, since a spreadsheet would make a date of `1/14/1`.
            self.label.and_then(PortLabel::known).map(ToString::to_string),
        ))?;
        out.write_all(&line.into_inner().map_err(|error| error.into_error())?)
    }

    /// A line under the [`heading`].
    pub fn write_row(&self, out: &mut dyn Write, width: usize) -> io::Result<()> {
        let clock = self.moment.to_zoned_datetime(TimeZone::system());
        let mut cells = vec![clock.strftime("%T").to_string(), self.port.to_string()];
        for measured in &self.figures {
            cells.push(measured.text(measured.count.map(|count| with_prefix(count as f64))));
            cells.push(measured.text(measured.rate.map(with_prefix)));
        }
        write!(out, "{}", line(cells, width))?;
        self.notes.iter().try_for_each(|note| write!(out, "  {note}"))?;
        writeln!(out)
    }

    /// A paragraph with exact counts, for the end of a job.
    pub fn write_summary(&self, out: &mut dyn Write) -> io::Result<()> {
        write!(out, "{}", self.port)?;
        if let Some(seconds) = self.interval_seconds {
            write!(out, ", in {seconds:.3} s")?;
            for (quantity, measured) in QUANTITIES.iter().zip(&self.figures) {
                let count = measured.text(measured.count.map(|count| count.to_string()));
                let rate = measured.text(measured.rate.map(|rate| with_prefix(rate) + "/s"));
                write!(out, "\n  {:16} {count:>20} {rate:>9}", quantity.key.replace('_', " "))?;
            }
        }
        self.notes.iter().try_for_each(|note| write!(out, "\n  {note}"))?;
        writeln!(out)
    }
}
