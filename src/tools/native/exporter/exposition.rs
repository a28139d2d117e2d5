//! Prometheus's text format.

use crate::text::sanitize;
use std::fmt::{self, Display};
use std::io::{self, Write};

pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

/// A series' labels, escaped once and then written with each of its metrics.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Labels(String);

impl Labels {
    pub fn new(name: &str, value: impl Display) -> Self {
        Self::default().with(name, value)
    }

    pub fn with(&self, name: &str, value: impl Display) -> Self {
        let value = sanitize(&value.to_string()).replace('\\', r"\\").replace('"', "\\\"");
        let comma = if self.0.is_empty() { "" } else { "," };
        Self(format!("{}{comma}{name}=\"{value}\"", self.0))
    }
}

impl Display for Labels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() { Ok(()) } else { write!(f, "{{{}}}", self.0) }
    }
}

/// Writes a metric, `infiniband_` and then `name`, with all its series; without any, nothing.
/// By Prometheus's convention it is a counter if its name ends in `_total`, and else a gauge.
pub fn family(
    out: &mut dyn Write,
    name: &str,
    help: &str,
    series: impl IntoIterator<Item = (impl Display, impl Display)>,
) -> io::Result<()> {
    let mut series = series.into_iter().peekable();
    if series.peek().is_some() {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        writeln!(out, "# HELP infiniband_{name} {help}\n# TYPE infiniband_{name} {kind}")?;
    }
    series.try_for_each(|(labels, value)| writeln!(out, "infiniband_{name}{labels} {value}"))
}

/// Writes a metric that has one series and no labels.
pub fn single(out: &mut dyn Write, name: &str, help: &str, value: impl Display) -> io::Result<()> {
    family(out, name, help, [(Labels::default(), value)])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_description_cannot_leave_its_label() {
        let labels = Labels::new("hca", "é\\\"} 1\nup{\x1b").with("port", 1);
        let mut out = Vec::new();
        family(&mut out, "x_total", "Help.", [(labels, 7)]).unwrap();
        assert_eq!(
            String::from_utf8(out).unwrap(),
            "# HELP infiniband_x_total Help.\n\
             # TYPE infiniband_x_total counter\n\
             infiniband_x_total{hca=\"é\\\\\\\"} 1 up{ \",port=\"1\"} 7\n"
        );
    }
}
