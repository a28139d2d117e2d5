//! A trace as text and as JSON.

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::io::{self, Write};

use serde_json::{Value, json};

use crate::cli::Text;
use crate::collect::routes::{Break, Hop, MulticastTrace, Stop, Trace};
use crate::model::NameMap;
use crate::wire::smp::NodeType;
use crate::wire::{DirectedPath, Lid, PortNumber};

#[derive(Clone, Copy)]
pub struct Wording<'a> {
    pub names: &'a NameMap,
    pub brief: bool,
}

impl Wording<'_> {
    fn name<'a>(&'a self, stop: &'a Stop) -> Cow<'a, str> {
        self.names.legacy(stop.node_guid(), &stop.description)
    }

    /// What a message calls a stop.
    pub fn place(&self, stop: &Stop) -> String {
        format!("\"{}\" (LID {})", self.name(stop), stop.end_port.lid())
    }

    /// Such as `lid 4-7 "node002"`.
    fn lids_and_name(&self, stop: &Stop) -> impl Display {
        let first = u32::from(stop.end_port.lid().0);
        let last = first + (1 << stop.end_port.lmc()) - 1;
        fmt::from_fn(move |f| write!(f, "lid {first}-{last} \"{}\"", self.name(stop)))
    }

    pub fn write_unicast(&self, out: &mut Text, trace: &Trace) -> io::Result<()> {
        self.write_end(out, "From", &trace.start)?;
        self.write_hops(out, trace)?;
        match trace.broken {
            None => self.write_end(out, "To", trace.last()),
            Some(_) => Ok(()),
        }
    }

    fn write_end(&self, out: &mut Text, which: &str, stop: &Stop) -> io::Result<()> {
        let (guid, port) = (stop.node_guid(), stop.end_port_number());
        if self.brief {
            return writeln!(out, "{which} {{{guid}}}[{port}]");
        }
        writeln!(
            out,
            "{which} {} {{{guid}}} portnum {port} {}",
            kind(stop),
            self.lids_and_name(stop)
        )
    }

    pub fn write_hops(&self, out: &mut Text, trace: &Trace) -> io::Result<()> {
        legacy_hops(trace).try_for_each(|Hop { exit, entry, to }| {
            let guid = to.info.port_guid();
            if self.brief {
                return writeln!(out, "[{exit}] -> {{{guid}}}[{entry}]");
            }
            writeln!(
                out,
                "[{exit}] -> {} port {{{guid}}}[{entry}] {}",
                kind(to),
                self.lids_and_name(to)
            )
        })
    }

    pub fn write_multicast(
        &self,
        out: &mut Text,
        start: &Stop,
        trace: &MulticastTrace,
    ) -> io::Result<()> {
        for hop in &trace.loops {
            Self { brief: false, ..*self }.write_end(out, "ERR: circle discovered at", &hop.to)?;
        }
        let Some(hops) = &trace.hops else { return Ok(()) };
        self.write_member(out, "From", start, start.info.local_port())?;
        for Hop { exit, entry, to } in hops {
            let (kind, guid, lid) = (kind(to), to.node_guid(), to.end_port.lid());
            if self.brief {
                writeln!(out, "[{exit}] -> {kind} {{{guid}}}[{entry}]")?;
            } else {
                let name = self.name(to);
                writeln!(out, "[{exit}] -> {kind} {guid:#x}[{entry}] lid {lid} \"{name}\"")?;
            }
        }
        match hops.last() {
            Some(hop) => self.write_member(out, "To", &hop.to, hop.entry),
            None => self.write_member(out, "To", start, start.info.local_port()),
        }
    }

    fn write_member(
        &self,
        out: &mut Text,
        which: &str,
        stop: &Stop,
        port: PortNumber,
    ) -> io::Result<()> {
        let (kind, guid) = (kind(stop), stop.node_guid());
        writeln!(out, "{which} {kind} {guid:#x} port {port} {}", self.lids_and_name(stop))
    }

    pub fn unicast_json(&self, trace: &Trace, destination: Lid) -> Value {
        json!({
            "source": self.stop_json(&trace.start),
            "destination_lid": destination,
            "multicast_lid": null,
            "complete": trace.broken.is_none(),
            "hops": self.hops_json(&trace.hops),
            "loops": self.hops_json(trace.hops.last().filter(|_| matches!(trace.broken, Some(Break::Loop)))),
        })
    }

    pub fn multicast_json(
        &self,
        start: &Stop,
        trace: &MulticastTrace,
        group: Lid,
        destination: Lid,
    ) -> Value {
        json!({
            "source": self.stop_json(start),
            "destination_lid": destination,
            "multicast_lid": group,
            "complete": trace.hops.is_some(),
            "hops": self.hops_json(trace.hops.iter().flatten()),
            "loops": self.hops_json(&trace.loops),
        })
    }

    fn hops_json<'a>(&self, hops: impl IntoIterator<Item = &'a Hop>) -> Value {
        let json = |hop: &Hop| json!({"exit_port": hop.exit, "entry_port": hop.entry, "to": self.stop_json(&hop.to)});
        hops.into_iter().map(json).collect()
    }

    fn stop_json(&self, stop: &Stop) -> Value {
        json!({
            "name": self.names.text(stop.node_guid(), &stop.description),
            "node_type": stop.info.node_type(),
            "node_guid": stop.node_guid(),
            "port_guid": stop.info.port_guid(),
            "port": stop.end_port_number(),
            "lid": stop.end_port.lid().assigned(),
            "lmc": stop.end_port.lmc(),
        })
    }
}

fn kind(stop: &Stop) -> &'static str {
    match stop.info.node_type() {
        NodeType::Adapter => "ca",
        NodeType::Switch => "switch",
        NodeType::Router => "router",
        NodeType::Unknown(4) => "iwarp rnic",
        NodeType::Unknown(_) => "???",
    }
}

/// The hops that the legacy tool prints. It leaves out that to a node which is at fault itself,
/// and goes round a loop until its directed route is full.
fn legacy_hops(trace: &Trace) -> impl Iterator<Item = &Hop> {
    let (hops, last) = (trace.hops.as_slice(), trace.last());
    let (shown, cycle) = match trace.broken {
        Some(Break::NoEntry | Break::NoSuchPort(_) | Break::Unreadable(_) | Break::Inactive(_)) => {
            (&hops[..hops.len().saturating_sub(1)], &[][..])
        }
        Some(Break::Loop) => {
            let first_visit = trace.stops().position(|stop| stop.node_guid() == last.node_guid());
            (hops, &hops[first_visit.unwrap_or(0)..])
        }
        _ => (hops, &[][..]),
    };
    let room = (DirectedPath::MAX_HOPS - 1).saturating_sub(last.path.hops().len());
    shown.iter().chain(cycle.iter().cycle().take(room))
}
