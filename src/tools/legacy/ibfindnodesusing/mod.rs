//! ibfindnodesusing: the hosts whose traffic crosses one cable.

mod ranges;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::io::{self, Write};

use clap::Args;
use futures_util::future::try_join;
use serde_json::{Value, json};

use crate::cli::{
    Common, Context, Example, Failure, Needs, Outcome, Purpose, ResultExt, Status, Text, Tool,
};
use crate::collect::routes;
use crate::error::ErrorKind;
use crate::fabric::{Error, Fabric};
use crate::model::{Destination, NameMap, NodeId, PortId, Topology};
use crate::text::sanitize;
use crate::wire::smp::NodeType;
use crate::wire::{Guid, Lid};

pub static TOOL: Tool = Tool {
    name: "ibfindnodesusing",
    aliases: &["ibfindnodesusing.pl"],
    purpose: Purpose::Routes,
    summary: "List the hosts that are reached through a switch port",
    description: "\
Lists the adapters that a switch reaches through one of its ports, and then those that the switch \
at the other end reaches through the same cable. Their traffic is what a fault on that cable \
touches. It changes nothing. The status is 1 if there is no such switch.",
    examples: &[
        Example("leaf001 40", "Whose traffic crosses the cable in port 40 of leaf001?"),
        Example("0x0c42a10300010000 9", "The same for a switch that is given by its node GUID."),
    ],
    options: Options::augment_args,
    without: &[Common::ADDRESSING, Common::SM_PORT, Common::SHOW_KEYS, Common::PKEY_INDEX],
    run,
    ..Tool::LEGACY
};

const NOT_FOUND: Status = Status(1);

#[derive(Args)]
struct Options {
    /// Has no effect: the fabric is always discovered afresh
    #[arg(short = 'R')]
    _rediscover: bool,
    /// Its node GUID, in hexadecimal, or its name
    switch: String,
    /// Its port
    port: String,
    #[arg(hide = true)]
    surplus: Vec<String>,
}

type Hosts = Vec<(Lid, Destination)>;

fn run(ctx: &Context) -> Outcome {
    let options: Options = ctx.args.options()?;
    ctx.output.warn_of_surplus(&options.surplus);
    let number = ctx.args.port_number(&options.port)?;
    let fabric = &ctx.connection.fabric(Needs::Smps).or_fail(Failure::without_iberror)?;
    let topology = &ctx.connection.discover(fabric).or_fail(Failure::without_iberror)?;
    let port = find_switch(ctx, topology, &options.switch)?.port(number);
    let peer = topology.peer(port);
    if peer.is_none() {
        ctx.output.warn(format_args!("nothing was found at the other end of port {number}"));
    }

    let destinations = &topology.destinations();
    let behind = |port| hosts_behind(fabric, topology, destinations, port);
    let (outbound, inbound) = fabric.block_on(try_join(behind(Some(port)), behind(peer)))?;
    let cable = Cable { topology, names: ctx.args.names(), port, outbound, inbound };
    ctx.output.report_value(|out| cable.write_text(out), || cable.json())?;
    Ok(Status::SUCCESS)
}

fn find_switch(ctx: &Context, topology: &Topology, text: &str) -> Result<NodeId, Failure> {
    let lowered = text.trim().to_ascii_lowercase();
    let digits = lowered.strip_prefix("0x").unwrap_or(&lowered);
    let guid = u64::from_str_radix(digits, 16).ok().map(Guid);
    let found = match guid.and_then(|guid| topology.by_guid(guid)) {
        Some(id) => Ok(id),
        None if digits != lowered => {
            Err(Failure::new(ErrorKind::NotFound, format!("no node has the GUID {text}")))
        }
        None => ctx.connection.node_named(topology, text),
    };
    let failure = match found {
        Ok(id) if topology[id].is_switch() => return Ok(id),
        Ok(_) => Failure::invalid(format_args!("{text:?} is not a switch")),
        Err(failure) => failure,
    };
    ctx.output.text(|out| {
        writeln!(out, "Switch \"0x{:0>16}\" not found", sanitize(digits))?;
        writeln!(out, "   Try running with the \"-R\" or \"-P\" option.")
    })?;
    Err(failure.status(NOT_FOUND))
}

/// The adapters' LIDs that are sent out of a port, if that is a switch's.
async fn hosts_behind(
    fabric: &Fabric,
    topology: &Topology,
    destinations: &BTreeMap<Lid, Destination>,
    port: Option<PortId>,
) -> Result<Hosts, Error> {
    let Some(port) = port.filter(|port| topology[port.node].is_switch()) else {
        return Ok(Hosts::new());
    };
    let node = &topology[port.node];
    let info = match node.switch {
        Some(info) => info,
        None => fabric.get(node.route.into(), 0).await?,
    };
    let table = routes::unicast(fabric, node.route, info.unicast_lids()).await.whole()?;
    let is_behind = |(lid, host): &(&Lid, &Destination)| {
        let is_routed =
            info.unicast_lids().contains(**lid) && table.port(**lid) == Some(port.number);
        is_routed && host.node_type == NodeType::Adapter
    };
    Ok(destinations.iter().filter(is_behind).map(|(&lid, &host)| (lid, host)).collect())
}

struct Cable<'a> {
    topology: &'a Topology,
    names: &'a NameMap,
    port: PortId,
    outbound: Hosts,
    inbound: Hosts,
}

impl Cable<'_> {
    fn write_text(&self, out: &mut Text) -> io::Result<()> {
        self.write_direction(out, "==>>", &self.outbound)?;
        writeln!(out)?;
        self.write_direction(out, "<<==", &self.inbound)
    }

    /// As in the legacy script, a host with several LIDs counts by its first.
    fn write_direction(&self, out: &mut Text, arrow: &str, hosts: &Hosts) -> io::Result<()> {
        let switch = &self.topology[self.port.node];
        let is_enhanced = switch.switch.is_some_and(|info| info.enhanced_port0());
        let (name, kind) =
            (self.names.legacy_of(switch), if is_enhanced { "enhanced" } else { "base" });
        write!(out, "{} {} (\"{name}\" {kind})  {arrow}  ", switch.guid(), self.port.number)?;
        match self.topology.peer(self.port).map(|peer| (&self.topology[peer.node], peer.number)) {
            Some((node, port)) => {
                writeln!(out, "{} {port} ({})", node.guid(), self.names.legacy_of(node))
            }
            None => writeln!(out, "  ()"),
        }?;

        let firsts = hosts.iter().filter(|(lid, host)| *lid == host.base_lid);
        let names: Vec<_> =
            firsts.map(|(_, host)| self.names.legacy(host.node_guid, &host.description)).collect();
        let ranges = ranges::folded(names.iter().map(AsRef::as_ref));
        ranges.iter().try_for_each(|range| write!(out, " {}", range.replace(',', " ")))?;
        writeln!(out)
    }

    fn json(&self) -> Value {
        let end = |port: PortId| {
            let node = &self.topology[port.node];
            json!({"name": self.names.text_of(node), "node_guid": node.guid(), "port": port.number})
        };
        let host = |(lid, host): &(Lid, Destination)| {
            let name = self.names.text(host.node_guid, &host.description);
            json!({"name": name, "node_guid": host.node_guid, "port_guid": host.port_guid, "lid": lid})
        };
        json!({
            "switch": end(self.port),
            "peer": self.topology.peer(self.port).map(end),
            "outbound": self.outbound.iter().map(host).collect::<Value>(),
            "inbound": self.inbound.iter().map(host).collect::<Value>(),
        })
    }
}
