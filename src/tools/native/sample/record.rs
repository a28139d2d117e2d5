//! One port's figures, as text, CSV or JSON.

use std::io::{self, Write};

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::{Map, Value, json};

use super::ports::{Label, Step};
use crate::formats::with_prefix;
use crate::model::{Counter, Increase, Movement};
use crate::text::sanitize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Text,
    Csv,
    Json,
}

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
const LEADING_KEYS: [&str; 7] =
    ["time", "node_guid", "port_guid", "name", "port", "peer", "interval_seconds"];
const TRAILING_KEYS: [&str; 4] = ["error_counters", "reset", "saturated", "failure"];

/// A quantity in its reported unit. What is not known is `None`.
#[derive(Default)]
struct Measured {
    increase: Increase,
    count: Option<u64>,
    rate: Option<f64>,
}

impl Quantity {
    fn measure(&self, movement: Option<&Movement>) -> Measured {
        let measure = || {
            let movement = movement?;
            let increase = self.counter.map_or(movement.errors(), |one| movement.increase(one))?;
            let unit = self.counter.map_or(1, Counter::monitored_unit);
            Some(Measured {
                increase,
                count: increase.count().map(|count| count.saturating_mul(unit)),
                rate: movement.per_second(increase).map(|rate| rate * unit as f64),
            })
        };
        measure().unwrap_or_default()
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

/// Of the JSON, and so the columns of the CSV.
fn keys() -> impl Iterator<Item = String> {
    let figures =
        QUANTITIES.iter().flat_map(|it| [it.key.into(), format!("{}_per_second", it.key)]);
    LEADING_KEYS.map(String::from).into_iter().chain(figures).chain(TRAILING_KEYS.map(String::from))
}

impl Format {
    /// `width` is that of the ports' names.
    pub fn write_heading(self, out: &mut dyn Write, width: usize) -> io::Result<()> {
        match self {
            Self::Text => {
                let headings = QUANTITIES.iter().flat_map(|quantity| quantity.headings);
                write!(out, "TIME     {:width$}", "PORT")?;
                headings.into_iter().try_for_each(|heading| write!(out, " {heading:>6}"))?;
                writeln!(out)
            }
            Self::Csv => write_csv(out, keys()),
            Self::Json => Ok(()),
        }
    }
}

fn write_csv(out: &mut dyn Write, fields: impl Iterator<Item = String>) -> io::Result<()> {
    let mut line = csv::Writer::from_writer(Vec::new());
    line.write_record(fields)?;
    out.write_all(&line.into_inner().map_err(|error| error.into_error())?)
}

/// A value as a field that no spreadsheet takes for a formula.
fn csv_field(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => match sanitize(text) {
            text if text.trim_start().starts_with(['=', '+', '-', '@']) => format!("'{text}"),
            text => text.into_owned(),
        },
        Value::Array(items) => items.iter().map(csv_field).collect::<Vec<_>>().join(" "),
        Value::Object(entries) => {
            let entry = |(key, value)| format!("{key}={}", csv_field(value));
            entries.iter().map(entry).collect::<Vec<_>>().join(" ")
        }
        Value::Bool(_) | Value::Number(_) => value.to_string(),
    }
}

pub struct Record<'a> {
    pub time: Timestamp,
    pub label: &'a Label,
    pub step: &'a Step,
}

impl Record<'_> {
    fn increases(&self) -> impl Iterator<Item = (Counter, Increase)> {
        let increase = |counter| Some((counter, self.step.movement.as_ref()?.increase(counter)?));
        Counter::ALL.into_iter().filter_map(increase)
    }

    fn counters_that(&self, were: fn(&Increase) -> bool) -> Vec<&'static str> {
        let chosen = self.increases().filter(|(_, increase)| were(increase));
        chosen.map(|(counter, _)| counter.monitored_name()).collect()
    }

    fn risen_errors(&self) -> impl Iterator<Item = (&'static str, u64)> {
        let risen = self.increases().filter(|(counter, by)| counter.is_error() && by.at_least > 0);
        risen.map(|(counter, by)| (counter.name(), by.at_least))
    }

    fn values(&self) -> impl Iterator<Item = Value> {
        let (label, movement) = (self.label, self.step.movement.as_ref());
        let leading: [_; LEADING_KEYS.len()] = [
            json!(format!("{:.3}", self.time)),
            json!(label.node_guid),
            json!(label.port_guid),
            json!(label.name),
            json!(label.port),
            json!(label.is_peer),
            json!(movement.map(|movement| movement.duration.as_secs_f64())),
        ];
        let figures = QUANTITIES.iter().map(move |quantity| quantity.measure(movement));
        let trailing: [_; TRAILING_KEYS.len()] = [
            json!(movement.map(|_| self.risen_errors().collect::<Value>())),
            json!(self.counters_that(|increase| increase.reset)),
            json!(self.counters_that(|increase| increase.saturated)),
            json!(self.step.gap.as_ref().map(|gap| gap.kind)),
        ];
        let figures = figures.flat_map(|measured| [json!(measured.count), json!(measured.rate)]);
        leading.into_iter().chain(figures).chain(trailing)
    }

    pub fn json(&self) -> Value {
        keys().zip(self.values()).collect::<Map<_, _>>().into()
    }

    fn notes(&self) -> impl Iterator<Item = String> {
        let list = |what, counters: Vec<&str>| {
            (!counters.is_empty()).then(|| format!("{what}: {}", counters.join(", ")))
        };
        (self.risen_errors().map(|(name, count)| format!("{name} +{count}")))
            .chain(list("reset by someone else", self.counters_that(|increase| increase.reset)))
            .chain(list("saturated", self.counters_that(|increase| increase.saturated)))
            .chain(self.step.gap.iter().map(|gap| format!("not read: {}", sanitize(&gap.message))))
    }

    pub fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        write_csv(out, self.values().map(|value| csv_field(&value)))
    }

    /// A line under the heading of the text.
    pub fn write_row(&self, out: &mut dyn Write, width: usize) -> io::Result<()> {
        let time = self.time.to_zoned_datetime(TimeZone::system());
        write!(out, "{} {:width$}", time.strftime("%T"), self.label)?;
        for quantity in &QUANTITIES {
            let measured = quantity.measure(self.step.movement.as_ref());
            for figure in [measured.count.map(|count| count as f64), measured.rate] {
                write!(out, " {:>6}", measured.text(figure.map(with_prefix)))?;
            }
        }
        self.notes().try_for_each(|note| write!(out, "  {note}"))?;
        writeln!(out)
    }

    /// A paragraph with exact counts, for the end of a job.
    pub fn write_summary(&self, out: &mut dyn Write) -> io::Result<()> {
        write!(out, "{}", self.label)?;
        if let Some(movement) = &self.step.movement {
            write!(out, ", in {:.3} s", movement.duration.as_secs_f64())?;
            for quantity in &QUANTITIES {
                let measured = quantity.measure(Some(movement));
                let count = measured.text(measured.count.map(|count| count.to_string()));
                let rate = measured.text(measured.rate.map(|rate| with_prefix(rate) + "/s"));
                write!(out, "\n  {:16} {count:>20} {rate:>9}", quantity.key.replace('_', " "))?;
            }
        }
        self.notes().try_for_each(|note| write!(out, "\n  {note}"))?;
        writeln!(out)
    }
}
