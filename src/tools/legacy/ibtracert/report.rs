//! A trace as text and as JSON.

use std::borrow::Cow;
use std::io::{self, Write};

use serde::Serialize;

use crate::cli::Text;
use crate::collect::routes::{Break, Hop, MulticastTrace, Stop, Trace};
use crate::formats::node_text::Words;
use crate::model::{NameMap, NamedPort};
use crate::wire::smp::NodeType;
use crate::wire::{DirectedPath, Lid, PortNumber};

#[derive(Clone, Copy)]
pub struct Wording<'a> {
    pub names: &'a NameMap,
    pub brief: bool,
}

#[derive(Serialize)]
pub struct RouteJson {
    pub source: StopJson,
    pub destination_lid: Lid,
    pub multicast_lid: Option<Lid>,
    pub complete: bool,
    pub hops: Vec<HopJson>,
    pub loops: Vec<HopJson>,
}

#[derive(Serialize)]
pub struct HopJson {
    exit_port: PortNumber,
    entry_port: PortNumber,
    to: StopJson,
}

#[derive(Serialize)]
pub struct StopJson {
    #[serde(flatten)]
    port: NamedPort,
    node_type: NodeType,
    lmc: u8,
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
    fn lids_and_name(&self, stop: &Stop) -> String {
        let first = u32::from(stop.end_port.lid().0);
        let last = first + (1 << stop.end_port.lmc()) - 1;
        format!("lid {first}-{last} \"{}\"", self.name(stop))
    }

    pub fn write_unicast(&self, out: &mut Text, trace: &Trace) -> io::Result<()> {
        writeln!(out, "From {}", self.end(&trace.start))?;
        self.write_hops(out, trace)?;
        if trace.broken.is_none() { writeln!(out, "To {}", self.end(trace.last())) } else { Ok(()) }
    }

    fn end(&self, stop: &Stop) -> String {
        let (guid, port) = (stop.node_guid(), stop.end_port_number());
        if self.brief {
            return format!("{{{guid}}}[{port}]");
        }
        format!("{} {{{guid}}} portnum {port} {}", kind(stop), self.lids_and_name(stop))
    }

    pub fn write_hops(&self, out: &mut Text, trace: &Trace) -> io::Result<()> {
        legacy_hops(trace).try_for_each(|Hop { exit, entry, to }| {
            let port = format!("{{{}}}[{entry}]", to.info.port_guid());
            if self.brief {
                return writeln!(out, "[{exit}] -> {port}");
            }
            writeln!(out, "[{exit}] -> {} port {port} {}", kind(to), self.lids_and_name(to))
        })
    }

    pub fn write_tree(
        &self,
        out: &mut Text,
        start: &Stop,
        trace: &MulticastTrace,
    ) -> io::Result<()> {
        for hop in &trace.loops {
            writeln!(
                out,
                "ERR: circle discovered at {}",
                Self { brief: false, ..*self }.end(&hop.to)
            )?;
        }
        let Some(hops) = &trace.hops else { return Ok(()) };
        let mut reached = self.member(start, start.info.local_port());
        writeln!(out, "From {reached}")?;
        for Hop { exit, entry, to } in hops {
            let (kind, guid, lid) = (kind(to), to.node_guid(), to.end_port.lid());
            if self.brief {
                writeln!(out, "[{exit}] -> {kind} {{{guid}}}[{entry}]")?;
            } else {
                let name = self.name(to);
                writeln!(out, "[{exit}] -> {kind} {guid:#x}[{entry}] lid {lid} \"{name}\"")?;
            }
            reached = self.member(to, *entry);
        }
        writeln!(out, "To {reached}")
    }

    fn member(&self, stop: &Stop, port: PortNumber) -> String {
        format!("{} {:#x} port {port} {}", kind(stop), stop.node_guid(), self.lids_and_name(stop))
    }

    pub fn hops_json<'a>(&self, hops: impl IntoIterator<Item = &'a Hop>) -> Vec<HopJson> {
        let json = |hop: &Hop| HopJson {
            exit_port: hop.exit,
            entry_port: hop.entry,
            to: self.json(&hop.to),
        };
        hops.into_iter().map(json).collect()
    }

    pub fn json(&self, stop: &Stop) -> StopJson {
        let node_guid = stop.node_guid();
        let name = Some(self.names.text(node_guid, &stop.description).into_owned());
        let (port_guid, lid) = (Some(stop.info.port_guid()), stop.end_port.lid().assigned());
        let port = NamedPort {
            node_guid,
            name,
            port: stop.end_port_number(),
            label: None,
            spelling: None,
            port_guid,
            lid,
        };
        StopJson { port, node_type: stop.info.node_type(), lmc: stop.end_port.lmc() }
    }
}

fn kind(stop: &Stop) -> &'static str {
    match stop.info.node_type() {
        NodeType::Unknown(4) => "iwarp rnic",
        kind => Words::of(kind).lower,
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
