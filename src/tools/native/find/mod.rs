//! find: where a host, a switch or an address is.

#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use clap::Args;
use serde::Serialize;

use crate::cli::{
    Common, Context, Example, Failure, Needs, Outcome, PortName, Purpose, Status, Text, Tool,
};
use crate::collect::{Ports, Wanted};
use crate::formats::columns::{Columns, or_dash};
use crate::formats::json::Array;
use crate::formats::link_errors::{PortErrors, PortWithErrors};
use crate::formats::number;
use crate::model::{
    CableRate, Counter, Directory, NameMap, NodeId, Planes, PortId, Snapshot, Topology,
};
use crate::wire::smp::{NodeType, PhysicalState, PortInfo, PortState};
use crate::wire::{Guid, Lid, PortNumber};

pub static TOOL: Tool = Tool {
    name: "find",
    purpose: Purpose::Diagnose,
    summary: "Find a host, switch, LID or GUID, and the port that it is cabled to",
    description: "\
Prints a line for each port that matches: its node, LID, GUID, state and rate, the node and port \
at the other end of its cable, and the errors that either end has counted. A switch matches with \
all its ports. It needs no subnet manager, except for the errors.

A pattern is a LID, a node or port GUID, or any part of a name, in any letter case. A number is a \
LID or a GUID, unless it is padded with zeros as in 00042. A GUID may also be 16 digits without \
0x, with or without colons. After a slash, a number or a label picks one port: leaf003/27 or \
leaf003/14/1.

The status is 0 if anything matches, 1 if nothing does, and 2 if the search could not be made.",
    examples: &[
        Example("node00042", "Which switch port is this host on?"),
        Example("leaf003", "What is plugged into this switch?"),
        Example("3 4", "Who has these LIDs?"),
    ],
    options: Options::augment_args,
    without: &[Common::ADDRESSING, Common::SM_PORT, Common::SHOW_KEYS],
    run,
    ..Tool::NATIVE
};

const NO_MATCH: Status = Status(1);

#[derive(Args)]
struct Options {
    /// A name or part of one, a GUID or a LID
    #[arg(required = true, value_name = "PATTERN")]
    patterns: Vec<String>,
}

#[derive(Debug, PartialEq, Eq)]
enum Pattern<'a> {
    /// A LID or a GUID.
    Number(u64),
    Part(&'a str),
}

impl<'a> Pattern<'a> {
    fn new(text: &'a str) -> Self {
        let digits = text.trim().replace(':', "");
        if digits.len() == 16
            && let Ok(guid) = u64::from_str_radix(&digits, 16)
        {
            return Self::Number(guid);
        }
        let is_padded = digits.starts_with('0') && digits.bytes().all(|byte| byte.is_ascii_digit());
        match number::parse_as(text) {
            Ok(number) if !is_padded => Self::Number(number),
            _ => Self::Part(text),
        }
    }

    fn ports(&self, topology: &Topology, names: &NameMap) -> Vec<PortId> {
        let whole = |node| shown_ports(topology, node);
        match *self {
            Self::Part(part) => Directory::new(topology, names)
                .containing(part)
                .into_iter()
                .flat_map(whole)
                .collect(),
            Self::Number(number) => {
                let lid = u16::try_from(number).ok().map(Lid);
                let by_lid = lid.into_iter().flat_map(|lid| topology.lid_holders(lid));
                let by_guid = topology.end_ports().filter(|(_, port)| port.guid == Guid(number));
                let owners = by_lid.chain(by_guid.map(|(id, _)| id));
                let (switches, mut ports): (Vec<_>, Vec<_>) =
                    owners.partition(|id| topology[id.node].is_switch());
                // Many adapters give their first port the node's own GUID, which then means both.
                let nodes = switches.iter().map(|id| id.node).chain(topology.by_guid(Guid(number)));
                ports.extend(nodes.flat_map(whole));
                ports
            }
        }
    }
}

/// A switch's port 0 has no cable, and its addresses show on every other port.
fn shown_ports(topology: &Topology, node: NodeId) -> impl Iterator<Item = PortId> {
    let numbers = topology[node].ports().map(|(number, _)| number);
    numbers.filter(|&number| number != PortNumber::MANAGEMENT).map(move |number| node.port(number))
}

fn run(ctx: &Context) -> Outcome {
    let options: Options = ctx.args.options()?;
    if options.patterns.iter().any(|pattern| pattern.trim().is_empty()) {
        return Err(Failure::invalid("a pattern is empty"));
    }
    let fabric = ctx.connection.fabric(Needs::Smps)?;
    let topology = ctx.connection.discover(&fabric)?;
    let planes = Planes::of(&topology);
    let ports = matches(ctx, &topology, &planes, &options.patterns);

    let ends = ports.iter().flat_map(|&port| [Some(port), peer(&planes, port)]).flatten();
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

/// The far end of a port's cable, in any plane that is up.
fn peer(planes: &Planes, port: PortId) -> Option<PortId> {
    Some(planes.cable(port)?.links[0].1)
}

/// Of a pattern `NODE/PORT`, that port of each node that matches. A whole name goes before a part.
fn one_port(ctx: &Context, topology: &Topology, text: &str) -> Result<Vec<PortId>, Failure> {
    let names = ctx.args.names();
    for (node, port) in PortName::splits(text).filter(|(node, _)| !node.trim().is_empty()) {
        let mut nodes = Directory::new(topology, names).named(node);
        if nodes.is_empty() {
            let ports = Pattern::new(node).ports(topology, names);
            nodes = Vec::from_iter(BTreeSet::from_iter(ports.iter().map(|port| port.node)));
        }
        let Some(&first) = nodes.first() else { continue };
        let wanted = ctx.args.port_name(port)?;
        let on_node = |node: NodeId| {
            let number = match &wanted {
                PortName::Number(number) => *number,
                PortName::Label(label) => topology.front_panel(node).port(label)?.0,
            };
            shown_ports(topology, node).find(|port| port.number == number)
        };
        let ports: Vec<_> = nodes.into_iter().filter_map(on_node).collect();
        if ports.is_empty() {
            let name = names.label(&topology[first]);
            let number = ctx.connection.port_on(&topology.front_panel(first), &name, &wanted)?;
            return Err(Failure::invalid(format_args!("{name} has no known port {number}")));
        }
        return Ok(ports);
    }
    Ok(Vec::new())
}

/// Each port once, by its first plane: in the order of the patterns, and then of the nodes' names.
fn matches(
    ctx: &Context,
    topology: &Topology,
    planes: &Planes,
    patterns: &[String],
) -> Vec<PortId> {
    let names = ctx.args.names();
    let mut all = Vec::new();
    for text in patterns {
        let pattern = Pattern::new(text);
        let mut ports = pattern.ports(topology, names);
        if ports.is_empty() {
            match one_port(ctx, topology, text) {
                Ok(found) => ports = found,
                Err(why) => {
                    ctx.output.note(format_args!("nothing matches {text:?}; {}", why.message()));
                    continue;
                }
            }
        }
        // A chip's router has its switch's name, and is found by its address alone.
        let is_name = matches!(pattern, Pattern::Part(_));
        let is_router = |port: PortId| topology[port.node].kind() == NodeType::Router;
        ports.retain(|&port| {
            let is_inside = is_name && is_router(port) && topology.is_internal_node(port.node);
            !is_inside && !planes.is_internal(port)
        });
        ports.iter_mut().for_each(|port| *port = planes.planes_of(*port)[0]);
        ports.sort_by_cached_key(|port| {
            (names.label(&topology[port.node]), topology[port.node].guid(), port.number)
        });
        if ports.is_empty() {
            let hint = match pattern {
                Pattern::Part(part) => Directory::new(topology, names).did_you_mean(part),
                Pattern::Number(_) => Some("no port has that LID or GUID".into()),
            };
            ctx.output.note(format_args!(
                "nothing matches {text:?}{}",
                hint.map(|hint| format!("; {hint}")).unwrap_or_default()
            ));
        }
        all.extend(ports);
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

    /// That of a plane which is up, if any is, and of those one that is not yet active.
    fn info(&self, port: PortId) -> Option<&PortInfo> {
        let planes = self.planes.planes_of(port).into_iter();
        let infos = planes.filter_map(|plane| self.topology[plane.node].port_info(plane.number));
        infos.min_by_key(|info| (!info.is_link_up(), info.state() == PortState::Active))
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
            let peer = peer(&self.planes, port);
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
                self.state(port),
                or_dash(self.planes.rate_in_words(port)),
                or_dash(peer.map(|peer| named(peer).node())),
                or_dash(peer.map(|peer| named(peer).number_and_label())),
                PortErrors::of_ends(&ends),
            ];
            columns.push(cells, ends.iter().any(|(_, errors)| errors.any()));
        }
        columns.write(out, colour)
    }

    /// Of a port that is down, the physical state tells why.
    fn state(&self, port: PortId) -> String {
        match self.info(port) {
            Some(info) if info.state() == PortState::Down => {
                format!("Down/{}", info.physical_state())
            }
            Some(info) => info.state().to_string(),
            None => "unknown".into(),
        }
    }

    fn json(&self, port: PortId) -> PortJson<'_> {
        let end = |port: PortId| EndJson {
            port: PortWithErrors::new(self.snapshot, &self.planes, self.names, port),
            node_type: self.topology[port.node].kind(),
        };
        let info = self.info(port);
        PortJson {
            port: end(port),
            state: info.map(|info| info.state()),
            physical_state: info.map(|info| info.physical_state()),
            rate: self.planes.rate(port),
            peer: peer(&self.planes, port).map(end),
        }
    }
}
