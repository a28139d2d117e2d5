//! The errors that a link's two ends have counted, in brief.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::model::{Count, Counter, NameMap, NamedPort, PortId, PortReading, Snapshot};

/// A port and its errors, in JSON.
#[derive(Serialize)]
pub struct PortWithErrors<'a> {
    #[serde(flatten)]
    port: NamedPort,
    errors: PortErrors<'a>,
}

impl<'a> PortWithErrors<'a> {
    pub fn new(snapshot: &'a Snapshot, names: &NameMap, id: PortId) -> Self {
        Self {
            port: NamedPort::new(&snapshot.topology, names, id),
            errors: PortErrors(snapshot.counters.get(&id)),
        }
    }
}

/// A port's error counters that are not zero. In JSON it is an object, or `null` if they are unknown.
#[derive(Clone, Copy)]
pub struct PortErrors<'a>(pub Option<&'a PortReading>);

impl PortErrors<'_> {
    fn counted(self) -> impl Iterator<Item = (Counter, Count)> {
        let readings =
            Counter::errors().filter_map(move |counter| Some((counter, self.0?.get(counter)?)));
        readings.filter(|(_, reading)| reading.value != 0)
    }

    pub fn any(self) -> bool {
        self.counted().next().is_some()
    }

    /// For a table: both ends of a link, each after its label unless there is nothing to say.
    pub fn of_ends(ends: &[(&str, Self)]) -> String {
        if ends.iter().all(|(_, errors)| errors.0.is_none()) {
            return "unknown".into();
        }
        let notable = ends.iter().filter(|(_, errors)| errors.any() || errors.0.is_none());
        let parts: Vec<String> =
            notable.map(|(label, errors)| format!("{label}{errors}")).collect();
        if parts.is_empty() { "none".into() } else { parts.join("; ") }
    }
}

impl fmt::Display for PortErrors<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts: Vec<String> =
            self.counted().map(|(counter, count)| format!("{} {count}", counter.label())).collect();
        if self.0.is_none() { f.write_str("unknown") } else { f.write_str(&parts.join(", ")) }
    }
}

impl Serialize for PortErrors<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Some(_) => serializer
                .collect_map(self.counted().map(|(counter, count)| (counter, count.value))),
            None => serializer.serialize_none(),
        }
    }
}
