//! find: where a host, a switch or an address is.

#[cfg(test)]
mod tests;

use clap::Args;
use serde::Serialize;

use crate::cli::{
    Common, Context, Example, Matcher, Matches, NameMatch, Needs, Outcome, Purpose, Status, Tool,
};
use crate::collect::{Ports, Wanted};
use crate::formats::columns::{Columns, or_dash};
use crate::formats::json::Array;
use crate::formats::link_errors::{PortErrors, PortWithErrors, state_in_words};
use crate::model::{
    CableRate, Counter, LastSeen, NameMap, NamedPort, Planes, PortId, SilentPort, Snapshot,
    Topology,
};
use crate::text::{name_set, sanitize};
use crate::wire::smp::{NodeType, PhysicalState, PortState};

pub static TOOL: Tool = Tool {
    name: "find",
    purpose: Purpose::Diagnose,
    summary: "Find a host, switch, LID, GUID or serial number, and the port that it is cabled to",
    description: "\
Prints a line for each port that matches: its node, LID, GUID, state and rate, the node and port \
at the other end of its cable, and the errors that either end has counted. A switch matches with \
all its ports. It needs no subnet manager, except for the errors, and for the name of a node that \
does not answer.

A pattern is a LID, a node or port GUID, or any part of a name, in any letter case. A number is a \
LID or a GUID, unless it is padded with zeros as in 00042. A GUID may also be 16 digits without \
0x, with or without colons. After a slash, a number or a label picks one port: leaf003/27 or \
leaf003/14/1. A host list such as node[01-16],leaf003/[21-40] is a list of whole names. A pattern that \
matches nothing else is taken for the whole serial number of a cable, \
a device or a power supply, and all of those are read.

The status is 0 if anything matches, 1 if nothing does, and 2 if the search could not be made.",
    examples: &[
        Example("node00042", "Which switch port is this host on?"),
        Example("leaf003", "What is plugged into this switch?"),
        Example("'node[00001-00016]'", "Where are this job's hosts?"),
        Example("3 4", "Who has these LIDs?"),
        Example("MT2345VS01234", "Where is the cable with this serial number?"),
    ],
    options: Options::augment_args,
    without: &[Common::ADDRESSING, Common::SM_PORT, Common::SHOW_KEYS],
    run,
    ..Tool::NATIVE
};

const NO_MATCH: Status = Status(1);
const MOST_HINTS: usize = 10;
const AT_PEER: &str = "at the peer: ";

#[derive(Args)]
struct Options {
    /// A name or part of one, a host list, a GUID, a LID or a serial number
    #[arg(required = true, value_name = "PATTERN")]
    patterns: Vec<String>,
}

fn run(ctx: &Context) -> Outcome {
    let options: Options = ctx.args.options()?;
    Matcher::vet(&options.patterns)?;
    let fabric = ctx.connection.fabric(Needs::Smps)?;
    let topology = ctx.connection.discover(&fabric)?;
    let planes = Planes::of(&topology);
    let matcher = ctx.connection.matcher(&fabric, &topology, NameMatch::Part);
    let matches = matcher.any_of(&options.patterns);
    let (hinted, others) = matches.unmatched.split_at(matches.unmatched.len().min(MOST_HINTS));
    hinted.iter().for_each(|word| ctx.output.note(matcher.why_not(word).message()));
    if !others.is_empty() {
        ctx.output.note(format_args!("nothing matches {}", sanitize(&name_set(others.to_vec()))));
    }
    matches.doubts().iter().for_each(|doubt| ctx.output.note(doubt));

    let ports = matches.ports_and_approaches(&topology);
    let ends = ports.into_iter().flat_map(|port| [Some(port), planes.far_end(port)]).flatten();
    let ends = ends.flat_map(|end| planes.planes_of(end));
    let wanted = Wanted::counters(Counter::errors(), Ports::Only(ends.collect()));
    let snapshot = &ctx.connection.read(&fabric, topology, &wanted)?;
    ctx.connection.warn_of_unread(snapshot, |_| true);

    let (topology, names) = (&snapshot.topology, &ctx.args.names().shortened(&snapshot.topology));
    let found = Found { snapshot, topology, planes: Planes::of(topology), names };
    let Matches { ports, silent, .. } = &matches;
    let is_any = !ports.is_empty() || !silent.is_empty();
    if is_any {
        ctx.output.text(|out| found.table(&matches).write(out, ctx.output.terminals.colour))?;
    }
    let rows = || {
        let answering = ports.iter().map(|&port| found.json(port));
        answering.chain(silent.iter().map(|port| found.silent_json(port)))
    };
    ctx.output.member("ports", Array(rows))?;
    Ok(if is_any { Status::SUCCESS } else { NO_MATCH })
}

struct Found<'a> {
    topology: &'a Topology,
    planes: Planes<'a>,
    names: &'a NameMap,
    snapshot: &'a Snapshot,
}

#[derive(Serialize)]
struct EndJson<'a> {
    #[serde(flatten)]
    port: PortWithErrors<'a>,
    node_type: NodeType,
}

#[derive(Serialize)]
struct PortJson<'a> {
    #[serde(flatten)]
    port: EndJson<'a>,
    state: Option<PortState>,
    physical_state: Option<PhysicalState>,
    rate: Option<CableRate>,
    peer: Option<EndJson<'a>>,
    answers: bool,
}

impl From<&LastSeen> for EndJson<'_> {
    fn from(seen: &LastSeen) -> Self {
        Self { port: seen.place.clone().into(), node_type: seen.node_type }
    }
}

impl Found<'_> {
    /// Each chip of a switch has its own.
    fn lids(&self, port: PortId) -> Option<String> {
        let planes = self.planes.planes_of(port).into_iter();
        let mut lids: Vec<_> =
            planes.filter_map(|it| Some(self.topology.lid(it)?.to_string())).collect();
        lids.dedup();
        (!lids.is_empty()).then(|| lids.join(","))
    }

    fn table(&self, matches: &Matches) -> Columns {
        let mut columns = Columns::new([
            "NODE",
            "PORT",
            "LID",
            "PORT GUID",
            "STATE",
            "RATE",
            "PEER",
            "PORT",
            "ERRORS",
        ]);
        matches.ports.iter().for_each(|&port| self.add_row(&mut columns, port));
        matches.silent.iter().for_each(|port| self.add_silent_row(&mut columns, port));
        columns
    }

    fn errors(&self, label: &str, end: Option<PortId>) -> Vec<(String, PortErrors<'_>)> {
        let errors = end.map(|end| PortErrors::labelled(self.snapshot, &self.planes, label, end));
        errors.unwrap_or_default()
    }

    fn add_row(&self, columns: &mut Columns, port: PortId) {
        let peer = self.planes.far_end(port);
        let named = |port| self.planes.named(self.names, port);
        let ends = [self.errors("", Some(port)), self.errors(AT_PEER, peer)].concat();
        let cells = [
            named(port).node(),
            named(port).number_and_label(),
            or_dash(self.lids(port)),
            or_dash(self.topology.port(port).map(|port| port.guid)),
            self.planes.port_info(port).map_or("unknown".into(), |info| {
                state_in_words(info.state(), info.physical_state())
            }),
            or_dash(self.planes.rate_in_words(port)),
            or_dash(peer.map(|peer| named(peer).node())),
            or_dash(peer.map(|peer| named(peer).number_and_label())),
            PortErrors::of_ends(&ends),
        ];
        columns.push(cells, ends.iter().any(|(_, errors)| errors.any()));
    }

    fn add_silent_row(&self, columns: &mut Columns, silent: &SilentPort) {
        let (place, behind) = (&silent.own.place, silent.behind(self.topology));
        let peer = match behind {
            Some(port) => Some(self.planes.named(self.names, port)),
            None => silent.peer.as_ref().map(|peer| peer.place.clone()),
        };
        let ends = [vec![(String::new(), PortErrors(None))], self.errors(AT_PEER, behind)].concat();
        let cells = [
            place.node(),
            place.number_and_label(),
            or_dash(place.lid),
            or_dash(place.port_guid),
            "does not answer".to_owned(),
            or_dash(behind.and_then(|port| self.planes.rate_in_words(port))),
            or_dash(peer.as_ref().map(NamedPort::node)),
            or_dash(peer.as_ref().map(NamedPort::number_and_label)),
            PortErrors::of_ends(&ends),
        ];
        columns.push(cells, true);
    }

    fn end(&self, port: PortId) -> EndJson<'_> {
        EndJson {
            port: PortWithErrors::new(self.snapshot, &self.planes, self.names, port),
            node_type: self.topology[port.node].kind(),
        }
    }

    fn json(&self, port: PortId) -> PortJson<'_> {
        let info = self.planes.port_info(port);
        PortJson {
            port: self.end(port),
            state: info.map(|info| info.state()),
            physical_state: info.map(|info| info.physical_state()),
            rate: self.planes.rate(port),
            peer: self.planes.far_end(port).map(|peer| self.end(peer)),
            answers: true,
        }
    }

    fn silent_json(&self, silent: &SilentPort) -> PortJson<'_> {
        let behind = silent.behind(self.topology);
        PortJson {
            port: (&silent.own).into(),
            state: None,
            physical_state: None,
            rate: behind.and_then(|port| self.planes.rate(port)),
            peer: behind.map(|port| self.end(port)).or(silent.peer.as_ref().map(EndJson::from)),
            answers: false,
        }
    }
}
