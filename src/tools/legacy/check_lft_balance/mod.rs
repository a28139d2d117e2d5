//! check_lft_balance: switches whose ports serve unequal numbers of hosts.

#[cfg(test)]
mod tests;
mod usage;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use serde::Serialize;
use serde_json::json;

use self::usage::{Hosts, PortUsage, Usage};
use crate::cli::{Common, Context, Example, Failure, Needs, Outcome, Purpose, Status, Text, Tool};
use crate::collect::routes;
use crate::formats::{ParseError, import, load_fabric, read_routes};
use crate::model::{NodeId, Topology, UnicastTable};
use crate::text::sanitize;
use crate::wire::Guid;

pub static TOOL: Tool = Tool {
    name: "check_lft_balance",
    aliases: &["check_lft_balance.pl"],
    purpose: Purpose::Routes,
    summary: "Find switches whose ports serve unequal numbers of hosts",
    description: "\
Counts the LIDs of adapters and routers that each switch sends out of each port, and lists the \
switches on which two counts differ by more than one. Ports that are down, or that serve a single \
host, are left out. The status is 0 whether or not any switch is listed.

It reads the tables from a file of dump_fts, and the nodes from one of `ibnetdiscover --cache`. With \
--demo or --fabric it needs neither. `ibdiag check` compares only the ports that lead to equals, \
and so raises fewer false alarms.",
    examples: &[
        Example("-l lfts.txt -i fabric.cache", "The unbalanced switches in these two files."),
        Example("--demo -v", "The counts of every switch in the demo."),
    ],
    options: Options::augment_args,
    without: &[Common::ADDRESSING, Common::SM_PORT, Common::SHOW_KEYS, Common::PKEY_INDEX, Common::ERRORS],
    run,
    ..Tool::LEGACY
};

#[derive(Args)]
struct Options {
    /// The forwarding tables, as dump_fts lists them
    #[arg(short = 'l', value_name = "FILE", requires = "cache")]
    #[arg(required_unless_present_any = ["demo", "fabric"])]
    tables: Option<PathBuf>,
    /// The nodes and links, as `ibnetdiscover --cache` saves them
    #[arg(short = 'i', value_name = "FILE", requires = "tables")]
    cache: Option<PathBuf>,
    /// Excuse a switch with two even halves, such as a line card, or with unused ports
    #[arg(short = 'e')]
    heuristics: bool,
    #[arg(hide = true)]
    surplus: Vec<String>,
}

/// Each switch with its name and table, in the order in which they are reported.
type Tables = Vec<(NodeId, String, UnicastTable)>;

#[derive(Serialize)]
struct Verdict<'a> {
    name: &'a str,
    node_guid: Guid,
    balanced: bool,
    ports: Vec<PortUsage>,
}

fn run(ctx: &Context) -> Outcome {
    let options: Options = ctx.args.options()?;
    ctx.output.warn_of_surplus(&options.surplus);
    let (topology, tables) = match options.tables.zip(options.cache) {
        Some((tables, cache)) => from_files(ctx, &tables, &cache)?,
        None => from_fabric(ctx)?,
    };
    let hosts = Hosts::of(&topology);
    let verdicts = tables.iter().map(|(id, name, table)| {
        let usage = Usage::of(&topology[*id], table, &hosts);
        let balanced = usage.is_balanced(options.heuristics);
        Verdict { name, node_guid: topology[*id].guid(), balanced, ports: usage.ports }
    });
    let shows_all = ctx.args.common.verbosity > 0;
    let shown: Vec<_> = verdicts.filter(|verdict| shows_all || !verdict.balanced).collect();
    ctx.output.report_value(
        |out| shown.iter().try_for_each(|verdict| verdict.write(out)),
        || json!({"switches": shown}),
    )?;
    Ok(Status::SUCCESS)
}

fn from_files(ctx: &Context, path: &Path, cache: &Path) -> Result<(Topology, Tables), Failure> {
    let routes = read_routes(path)?;
    let topology = load_fabric(cache)?.topology;
    let mut tables = Vec::new();
    for import::ListedTable { line, guid, name, table, .. } in routes.into_unicast() {
        match topology.by_guid(guid) {
            Some(id) => {
                tables.push((id, name.unwrap_or_else(|| name_of(ctx, &topology, id)), table))
            }
            None => {
                let fault = format!("{} has no switch {guid}", cache.display());
                let failure = Failure::from(ParseError::at(line, fault).in_file(path));
                return Err(failure.advice("make both files at the same time"));
            }
        }
    }
    if tables.is_empty() {
        return Err(ParseError::new("it holds no unicast tables").in_file(path).into());
    }
    Ok((topology, tables))
}

fn from_fabric(ctx: &Context) -> Result<(Topology, Tables), Failure> {
    let fabric = &ctx.connection.fabric(Needs::Smps)?;
    let topology = ctx.connection.discover(fabric)?;
    let fetched = fabric.block_on(routes::all_unicast(fabric, &topology));
    let tables = fetched
        .into_iter()
        .rev()
        .map(|(id, fetched)| Ok((id, name_of(ctx, &topology, id), fetched.whole()?)));
    let tables = tables.collect::<Result<_, Failure>>()?;
    Ok((topology, tables))
}

fn name_of(ctx: &Context, topology: &Topology, switch: NodeId) -> String {
    ctx.args.names().legacy_of(&topology[switch]).into_owned()
}

impl Verdict<'_> {
    fn write(&self, out: &mut Text) -> io::Result<()> {
        let finding = if self.balanced { "" } else { "Unbalanced " };
        writeln!(out, "{finding}Switch Port Usage: {}, {}", sanitize(self.name), self.node_guid)?;
        self.ports
            .iter()
            .try_for_each(|usage| writeln!(out, "Port {:03}: {}", usage.port, usage.lids))
    }
}
