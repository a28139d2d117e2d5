//! check_lft_balance: switches whose ports serve unequal numbers of hosts.
//!
//! This file gets the tables and reports on them, and `usage` counts and judges.

#[cfg(test)]
mod tests;
mod usage;

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::Args;
use serde::Serialize;

use self::usage::{PortUsage, Usage};
use crate::cli::{
    Common, Connection, Context, Example, Failure, Needs, Outcome, Purpose, Status, Tool,
};
use crate::collect::routes;
use crate::formats::{ParseError, Warn, import, load_fabric, read_routes};
use crate::model::{NamedNode, NodeId, Topology, UnicastTable};
use crate::text::sanitize;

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
    extras: &[Common::SURPLUS],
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
}

/// Each switch with the name in the file, if any, and its table, in the order of the report.
type Tables = Vec<(NodeId, Option<String>, UnicastTable)>;

#[derive(Serialize)]
struct Verdict<'a> {
    #[serde(flatten)]
    switch: NamedNode,
    balanced: bool,
    ports: &'a [PortUsage],
}

fn run(Context { args, output, connection, .. }: &Context) -> Outcome {
    let options: Options = args.options()?;
    let (topology, tables) = match options.tables.zip(options.cache) {
        Some((tables, cache)) => from_files(&tables, &cache, &|fault| output.warn(fault))?,
        None => from_fabric(connection)?,
    };
    let hosts = usage::hosts(&topology);
    output.array("switches")?;
    for (id, name, table) in tables {
        let usage = Usage::of(&topology[id], &table, &hosts);
        let balanced = usage.is_balanced(options.heuristics);
        if balanced && args.common.verbosity == 0 {
            continue;
        }
        let name = name.unwrap_or_else(|| args.names().legacy_of(&topology[id]).into_owned());
        let node_guid = topology[id].guid();
        output.text(|out| {
            let finding = if balanced { "" } else { "Unbalanced " };
            writeln!(out, "{finding}Switch Port Usage: {}, {node_guid}", sanitize(&name))?;
            usage.ports.iter().try_for_each(|it| writeln!(out, "Port {:03}: {}", it.port, it.lids))
        })?;
        let switch = NamedNode { node_guid, name: Some(name) };
        output.element("switches", Verdict { switch, balanced, ports: &usage.ports })?;
    }
    Ok(Status::SUCCESS)
}

fn from_files(path: &Path, cache: &Path, warn: Warn<'_>) -> Result<(Topology, Tables), Failure> {
    let routes = read_routes(path, warn)?;
    let topology = load_fabric(cache, warn)?.topology;
    let mut tables = Vec::new();
    for import::ListedTable { line, guid, name, table, .. } in routes.into_unicast() {
        let Some(id) = topology.by_guid(guid) else {
            let error = ParseError::at(line, format!("{} has no switch {guid}", cache.display()));
            return Err(
                Failure::from(error.in_file(path)).advice("make both files at the same time")
            );
        };
        tables.push((id, name, table));
    }
    if tables.is_empty() {
        return Err(ParseError::new("it holds no unicast tables").in_file(path).into());
    }
    Ok((topology, tables))
}

fn from_fabric(connection: &Connection) -> Result<(Topology, Tables), Failure> {
    let fabric = &connection.fabric(Needs::Smps)?;
    let topology = connection.discover(fabric)?;
    let fetched = fabric.block_on(routes::all_unicast(fabric, &topology));
    let tables = fetched.into_iter().rev().map(|(id, fetched)| Ok((id, None, fetched.whole()?)));
    Ok((topology, tables.collect::<Result<_, Failure>>()?))
}
