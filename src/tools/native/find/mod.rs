//! find: where a host, a switch or an address is.

#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use clap::Args;
use serde::Serialize;

use crate::cli::{
    Common, Context, Example, Matcher, NameMatch, Needs, Outcome, Purpose, Status, Text, Tool,
};
use crate::collect::{Ports, Wanted};
use crate::formats::columns::{Columns, or_dash};
use crate::formats::json::Array;
use crate::formats::link_errors::{PortErrors, PortWithErrors, state_in_words};
use crate::model::{CableRate, Counter, NameMap, Planes, PortId, Snapshot, Topology};
use crate::wire::smp::{NodeType, PhysicalState, PortState};

pub static TOOL: Tool = Tool {
    name: "find",
    purpose: Purpose::Diagnose,
    summary: "Find a host, switch, LID, GUID or serial number, and the port that it is cabled to",
    description: "\
Prints a line for each port that matches: its node, LID, GUID, state and rate, the node and port \
at the other end of its cable, and the errors that either end has counted. A switch matches with \
all its ports. It needs no subnet manager, except for the errors.

A pattern is a LID, a node or port GUID, or any part of a name, in any letter case. A number is a \
LID or a GUID, unless it is padded with zeros as in 00042. A GUID may also be 16 digits without \
0x, with or without colons. After a slash, a number or a label picks one port: leaf003/27 or \
leaf003/14/1. A pattern that matches nothing else is taken for the whole serial number of a cable, \
a device or a power supply, and all of those are read.

The status is 0 if anything matches, 1 if nothing does, and 2 if the search could not be made.",
    examples: &[
        Example("node00042", "Which switch port is this host on?"),
        Example("leaf003", "What is plugged into this switch?"),
        Example("3 4", "Who has these LIDs?"),
        Example("MT2345VS01234", "Where is the cable with this serial number?"),
    ],
    options: Options::augment_args,
    without: &[Common::ADDRESSING, Common::SM_PORT, Common::SHOW_KEYS],
    run,
    ..Tool::NATIVE
};

const NO_MATCH: Status = Status(1);

#[derive(Args)]
struct Options {
    /// A name or part of one, a GUID, a LID or a serial number
    #[arg(required = true, value_name = "PATTERN")]
    patterns: Vec<String>,
}

fn run(ctx: &Context) -> Outcome {
    let options: Options = ctx.args.options()?;
    Matcher::vet(&options.patterns)?;
    let fabric = ctx.connection.fabric(Needs::Smps)?;
    let topology = ctx.connection.discover(&fabric)?;
    let planes = Planes::of(&topology);
    let ports = matches(
        ctx,
        &ctx.connection.matcher(&fabric, &topology, NameMatch::Part),
        &options.patterns,
    );

    let ends = ports.iter().flat_map(|&port| [Some(port), planes.far_end(port)]).flatten();
    let ends = ends.flat_map(|end| planes.planes_of(end));
    let wanted = Wanted::counters(Counter::errors(), Ports::Only(ends.collect()));
    let snapshot = &ctx.connection.read(&fabric, topology, &wanted)?;
    ctx.connection.warn_of_unread(snapshot, |_| true);

    let topology = &snapshot.topology;
    let found = Found { snapshot, topology, planes: Planes::of(topology), names: ctx.args.names() };
    ctx.output.text(|out| found.write(out, &ports, ctx.output.terminals.colour))?;
    ctx.output.member("ports", Array(|| ports.iter().map(|&port| found.json(port))))?;
    Ok(if ports.is_empty() { NO_MATCH } else { Status::SUCCESS })
}

/// Each port once, in the order of the patterns.
fn matches(ctx: &Context, matcher: &Matcher, patterns: &[String]) -> Vec<PortId> {
    let mut all = Vec::new();
    for text in patterns {
        match matcher.ports(text) {
            Ok(ports) => all.extend(ports),
            Err(why) => ctx.output.note(why.message()),
        }
    }
    let mut seen = BTreeSet::new();
    all.retain(|&port| seen.insert(port));
    all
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

    fn write(&self, out: &mut Text, ports: &[PortId], colour: bool) -> std::io::Result<()> {
        if ports.is_empty() {
            return Ok(());
        }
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
        for &port in ports {
            let peer = self.planes.far_end(port);
            let named = |port| self.planes.named(self.names, port);
            let ends: Vec<_> = [("", Some(port)), ("at the peer: ", peer)]
                .into_iter()
                .filter_map(|(label, end)| {
                    Some(PortErrors::labelled(self.snapshot, &self.planes, label, end?))
                })
                .flatten()
                .collect();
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
        columns.write(out, colour)
    }

    fn json(&self, port: PortId) -> PortJson<'_> {
        let end = |port: PortId| EndJson {
            port: PortWithErrors::new(self.snapshot, &self.planes, self.names, port),
            node_type: self.topology[port.node].kind(),
        };
        let info = self.planes.port_info(port);
        PortJson {
            port: end(port),
            state: info.map(|info| info.state()),
            physical_state: info.map(|info| info.physical_state()),
            rate: self.planes.rate(port),
            peer: self.planes.far_end(port).map(end),
        }
    }
}
