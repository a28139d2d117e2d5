//! The ports' counters, and how far they had moved when ibdiagnet read them again.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::table::{Column, Row, Section, Sections, Table};
use crate::formats::ParseError;
use crate::formats::import::Imported;
use crate::formats::limits::Quota;
use crate::model::{
    Answer, Counter, DataKind, Increase, Movement, PortId, PortReading, Question, Snapshot,
};
use crate::text::list;
use crate::wire::perf::{
    PerfCapabilities, PortCounters, PortCountersExtended, PortRcvErrorDetails,
    PortXmitDiscardDetails,
};
use crate::wire::{Class, ClassPortInfo, Layout};

const RECEIVE_DETAILS: &[(&str, &str)] = &[
    ("PortLocalPhysicalErrors", "local_physical_errors"),
    ("PortMalformedPacketErrors", "malformed_packet_errors"),
    ("PortBufferOverrunErrors", "buffer_overrun_errors"),
    ("PortDLIDMappingErrors", "dlid_mapping_errors"),
    ("PortVLMappingErrors", "vl_mapping_errors"),
    ("PortLoopingErrors", "looping_errors"),
];

const DISCARD_DETAILS: &[(&str, &str)] = &[
    ("PortInactiveDiscards", "inactive_discards"),
    ("PortNeighborMTUDiscards", "neighbor_mtu_discards"),
    ("PortSwLifetimeLimitDiscards", "switch_lifetime_discards"),
    ("PortSwHOQLifetimeLimitDiscards", "head_of_queue_discards"),
];

/// A counter as the basic attribute holds it, and as the extended one does.
#[derive(Clone, Copy, Default)]
struct Widths<T> {
    narrow: T,
    wide: T,
}

/// In the order of [`Counter::ALL`].
struct CounterColumns([Widths<Column>; Counter::ALL.len()]);

/// What a row says of each counter.
struct Values([Widths<Option<u64>>; Counter::ALL.len()]);

impl CounterColumns {
    fn of(table: &Table<'_>) -> Self {
        Self(Counter::ALL.map(|counter| {
            let suffix = match counter.basic_field() {
                None => "",
                Some(_) if counter.is_traffic() => "Extended",
                Some(_) => "Ext",
            };
            let wide = table.column(&format!("{}{suffix}", counter.label()));
            Widths { narrow: table.column(counter.label()), wide }
        }))
    }

    fn values(&self, row: &Row<'_>) -> Result<Values, String> {
        let mut values = Values(Default::default());
        for (value, columns) in values.0.iter_mut().zip(&self.0) {
            *value =
                Widths { narrow: row.number(&columns.narrow)?, wide: row.number(&columns.wide)? };
        }
        Ok(values)
    }
}

impl Values {
    fn of(&self, counter: Counter) -> Widths<Option<u64>> {
        self.0[counter as usize]
    }

    fn is_empty(&self) -> bool {
        self.0.iter().all(|value| value.narrow.or(value.wide).is_none())
    }

    /// What an agent must offer to have given these. The file does not hold its own word on that.
    fn capabilities(&self) -> PerfCapabilities {
        let mut offered = PerfCapabilities::empty();
        for counter in Counter::ALL.into_iter().filter(|&counter| self.of(counter).wide.is_some()) {
            offered |= match counter.basic_field() {
                None => PerfCapabilities::EXTENDED,
                Some(_) if counter.is_traffic() => PerfCapabilities::EXTENDED_TOTALS,
                Some(_) => PerfCapabilities::EXTENDED_TOTALS | PerfCapabilities::EXTENDED_ERRORS,
            };
        }
        let wait = self.of(Counter::TransmitWait);
        offered.set(PerfCapabilities::TRANSMIT_WAIT, wait.narrow.or(wait.wide).is_some());
        offered.set(PerfCapabilities::QP1_DROPPED, self.of(Counter::Qp1Dropped).narrow.is_some());
        offered
    }

    /// A counter that is known at only one width is the same count at the other, if it fits.
    fn reading(&self, port: PortId, capabilities: PerfCapabilities) -> PortReading {
        let mut reading = PortReading { capabilities, ..PortReading::default() };
        let (mut basic, mut extended) = (PortCounters::default(), PortCountersExtended::default());
        basic.set_port_select(port.number);
        extended.set_port_select(port.number);
        for counter in Counter::ALL {
            let Widths { narrow, mut wide } = self.of(counter);
            if let Some(field) = counter.basic_field()
                && let Some(value) = narrow.or(wide)
            {
                field.write(basic.bytes_mut(), value.min(field.maximum()));
                wide = wide.or((value != field.maximum()).then_some(value));
            }
            let is_unknown = if counter.is_extended(capabilities) {
                counter.extended_field().write(extended.bytes_mut(), wide.unwrap_or(0));
                wide.is_none()
            } else {
                counter.is_basic(capabilities) && narrow.is_none()
            };
            if is_unknown {
                reading.unknown.insert(counter);
            }
        }
        reading.basic = Some(basic);
        reading.extended = capabilities.has_extended().then(|| Box::new(extended));
        reading
    }

    fn movement(&self, reading: &PortReading, duration: Duration) -> Movement {
        Movement::new(duration, |counter| {
            let Widths { narrow, wide } = self.of(counter);
            let at_least = if reading.is_wide(counter) { wide.or(narrow) } else { narrow }?;
            Some(Increase { at_least, reset: false, saturated: reading.get(counter)?.saturated })
        })
    }
}

/// `pause` is the time between the two readings, or zero if that is not known.
pub fn read(
    sections: &Sections<'_>,
    pause: Duration,
    imported: &mut Imported,
) -> Result<(), ParseError> {
    let Imported { snapshot, warnings } = imported;
    let Some(table) = sections.table(Section::Counters) else { return Ok(()) };
    read_totals(table, snapshot)?;
    let mut unknown = BTreeSet::new();
    for reading in snapshot.counters.values() {
        unknown.extend(Counter::ALL.into_iter().filter(|&it| reading.unknown.contains(it)));
    }
    // Devices and versions of ibdiagnet may have the other 64-bit counters without this one.
    unknown.remove(&Counter::Qp1Dropped);
    if !unknown.is_empty() {
        let names = list(unknown.iter().map(|counter| counter.label()));
        let warning = format!("some ports have no value for {names}; legacy text shows 0 there");
        warnings.push(ParseError::at(table.line, warning));
    }
    match sections.table(Section::CounterChanges) {
        Some(table) => read_changes(table, pause, snapshot),
        None => Ok(()),
    }
}

fn read_totals(table: &Table<'_>, snapshot: &mut Snapshot) -> Result<(), ParseError> {
    let Snapshot { topology, counters, answers, kinds, .. } = snapshot;
    let (place, columns) = (table.port_columns()?, CounterColumns::of(table));
    let mut agents = BTreeMap::<PortId, PerfCapabilities>::new();
    table.for_each_row(|row| {
        let values = columns.values(row)?;
        if let Some(port) = row.port(&place, topology)?.filter(|_| !values.is_empty()) {
            *agents.entry(topology.end_port(port)).or_default() |= values.capabilities();
        }
        Ok(())
    })?;
    for (&agent, offered) in &mut agents {
        if offered.contains(PerfCapabilities::EXTENDED) {
            offered.remove(PerfCapabilities::EXTENDED_TOTALS);
        }
        let mut info = ClassPortInfo::default();
        info.set_capability_mask(offered.bits() as u16);
        info.set_capability_mask2((offered.bits() >> 16) as u32);
        answers.insert(Question::class_port_info(agent, Class::PERF), Answer::of(&info));
        kinds.insert(DataKind::COUNTERS);
    }

    let received = table.field_columns::<PortRcvErrorDetails>(RECEIVE_DETAILS);
    let discarded = table.field_columns::<PortXmitDiscardDetails>(DISCARD_DETAILS);
    table.for_each_row(|row| {
        let values = columns.values(row)?;
        let Some(port) = row.port(&place, topology)?.filter(|_| !values.is_empty()) else {
            return Ok(());
        };
        Quota::COUNTED_PORTS.check(counters.len() + 1)?;
        if counters.insert(port, values.reading(port, agents[&topology.end_port(port)])).is_some() {
            return Err("the port has a row already".to_owned());
        }
        row.attribute(&received)?.inspect(|details| answers.set(port, 0, details));
        row.attribute(&discarded)?.inspect(|details| answers.set(port, 0, details));
        Ok(())
    })
}

fn read_changes(
    table: &Table<'_>,
    pause: Duration,
    snapshot: &mut Snapshot,
) -> Result<(), ParseError> {
    let Snapshot { topology, counters, movements, .. } = snapshot;
    let (place, columns) = (table.port_columns()?, CounterColumns::of(table));
    table.for_each_row(|row| {
        let Some(port) = row.port(&place, topology)? else { return Ok(()) };
        let Some(reading) = counters.get(&port) else { return Ok(()) };
        match movements.insert(port, columns.values(row)?.movement(reading, pause)) {
            Some(_) => Err("the port has a row already".to_owned()),
            None => Ok(()),
        }
    })
}
