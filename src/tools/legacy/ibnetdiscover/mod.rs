//! ibnetdiscover: the nodes and cables of the fabric, as a topology file or a list.

mod diff;
mod lists;
#[cfg(test)]
mod tests;
mod topology_file;

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;
use serde_json::Value;

use self::diff::{Diff, Key};
use self::topology_file::{Effort, TopologyFile};
use crate::cli::{
    Common, Context, Example, Failure, Needs, Outcome, Purpose, ResultExt, Status, Tool,
};
use crate::collect::Walk;
use crate::formats::node_json::NodeJson;
use crate::formats::node_text::NodeText;
use crate::formats::{cache, write_atomically};
use crate::model::{Grouping, Topology};
use crate::tools::legacy::shared::scan;
use crate::wire::smp::NodeType;

pub static TOOL: Tool = Tool {
    name: "ibnetdiscover",
    purpose: Purpose::Topology,
    summary: "Discover every node and cable, and print the topology",
    description: "\
Walks the fabric by directed route, so it needs no subnet manager, and prints a record for each \
node with a line for each of its cables. ibsim, ibhosts and --fabric read that format. It changes \
nothing. What could not be reached is listed on standard error, and does not alter the exit status.

Of --ports, a list and --diff, the first that is asked for replaces the topology. A cache file \
holds a whole discovery for later use, by this command, iblinkinfo and ibqueryerrors, or by those \
of rdma-core. In a comparison, `<` marks what the cache holds and `>` what is there now.",
    examples: &[
        Example("", "Print the topology."),
        Example("-p", "One line for each port, with the node at its other end."),
        Example("--cache good.cache", "Also save the fabric while it is in good order."),
        Example("--diff good.cache", "Which nodes and cables have changed since?"),
    ],
    options: Options::augment_args,
    without: &[Common::ADDRESSING, Common::SM_PORT, Common::SHOW_KEYS],
    extras: &[Common::NAME_MAP, Common::OUTSTANDING],
    run,
    ..Tool::LEGACY
};

const LISTS: [&str; 4] = ["list", "adapters", "switches", "routers"];

#[derive(Args)]
struct Options {
    /// Add the raw speed, width and lane codes to each cable
    #[arg(short, long)]
    full: bool,
    /// First show each probe, and the node that answered it
    #[arg(short, long)]
    show: bool,
    /// List the nodes
    #[arg(short, long, overrides_with_all = LISTS)]
    list: bool,
    /// Group the nodes by chassis
    #[arg(short, long)]
    grouping: bool,
    /// List the adapters
    #[arg(short = 'H', long = "Hca_list", overrides_with_all = LISTS)]
    adapters: bool,
    /// List the switches
    #[arg(short = 'S', long = "Switch_list", overrides_with_all = LISTS)]
    switches: bool,
    /// List the routers
    #[arg(short = 'R', long = "Router_list", overrides_with_all = LISTS)]
    routers: bool,
    /// Also save the fabric in this cache file
    #[arg(long, value_name = "FILE")]
    cache: Option<PathBuf>,
    /// Read this cache file instead of the fabric
    #[arg(long, value_name = "FILE")]
    load_cache: Option<PathBuf>,
    /// Show what has changed since this cache file was saved
    #[arg(long, value_name = "FILE")]
    diff: Option<PathBuf>,
    /// What --diff compares, separated by commas
    #[arg(long, value_name = "KEYS", value_delimiter = ',', ignore_case = true)]
    #[arg(action = clap::ArgAction::Set, default_value = "sw,ca,router,port")]
    diffcheck: Vec<Key>,
    /// List the ports, each with the other end of its cable
    #[arg(short, long)]
    ports: bool,
    /// Say how long the longest route was, and how many packets were sent
    #[arg(short, long = "max_hops")]
    max_hops: bool,
    /// Write to this file instead of standard output
    #[arg(value_name = "TOPOLOGY_FILE")]
    output: Vec<PathBuf>,
}

impl Options {
    fn listed_kinds(&self) -> Vec<NodeType> {
        let kinds = [
            (self.adapters, NodeType::Adapter),
            (self.switches, NodeType::Switch),
            (self.routers, NodeType::Router),
        ];
        kinds.into_iter().filter(|&(asked, _)| asked || self.list).map(|(_, kind)| kind).collect()
    }
}

fn run(ctx: &Context) -> Outcome {
    let options: Options = ctx.args.options()?;
    let old = options.diff.as_deref().map(scan::load_cache).transpose();
    let old = old.iberror("loading cached fabric for diff failed\n")?;
    let (topology, packets_sent) = match &options.load_cache {
        Some(path) => (scan::load_cache(path).iberror("loading cached fabric failed\n")?, 0),
        None => {
            let fabric = ctx.connection.fabric(Needs::Smps).iberror("discover failed\n")?;
            (ctx.connection.discover(&fabric)?, fabric.packets_sent())
        }
    };

    if options.show && options.load_cache.is_none() {
        ctx.output.text(|out| lists::write_probes(out, &topology, &ctx.connection.scope()))?;
    }
    let effort = options.max_hops.then(|| Effort {
        max_hops: Walk::over(&topology, &ctx.connection.scope()).max_hops(),
        packets_sent,
    });
    present(ctx, &options, &topology, old.as_ref(), effort)?;

    if let Some(path) = &options.cache {
        write_atomically(path, |out| out.write_all(&cache::write(&topology)))
            .iberror("caching ibnetdiscover data failed\n")?;
    }
    Ok(Status::SUCCESS)
}

fn present(
    ctx: &Context,
    options: &Options,
    topology: &Topology,
    old: Option<&Topology>,
    effort: Option<Effort>,
) -> Result<(), Failure> {
    let names = ctx.args.names();
    let text = NodeText { full: options.full, ..NodeText::plain(topology, names) };
    let nodes = NodeJson { topology, names };
    let kinds = options.listed_kinds();

    if options.ports {
        // This report has always gone to standard output, even when a file is named.
        deliver(ctx, options, |_| Ok(()), || lists::ports_json(nodes))?;
        Ok(ctx.output.text(|out| lists::write_ports(out, topology, names))?)
    } else if !kinds.is_empty() {
        let write = |out: &mut dyn Write| lists::write_nodes(out, topology, names, &kinds);
        deliver(ctx, options, write, || lists::nodes_json(nodes, &kinds))
    } else if let Some(old) = old {
        let diff = Diff::new(old, text, &options.diffcheck);
        deliver(ctx, options, |out| diff.write(out), || diff.json())
    } else {
        let grouping = options.grouping.then(|| Grouping::of(topology));
        let file = TopologyFile { text: NodeText { grouping: grouping.as_ref(), ..text }, effort };
        deliver(ctx, options, |out| file.write(out), || file.json())
    }
}

/// The text goes to the file, if one is named; the JSON always to standard output.
fn deliver(
    ctx: &Context,
    options: &Options,
    text: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    json: impl FnOnce() -> Value,
) -> Result<(), Failure> {
    let Some(path) = options.output.first() else {
        return Ok(ctx.output.report_value(|out| text(out), json)?);
    };
    write_atomically(path, text)
        .iberror(format_args!("can't open file {} for writing", path.display()))?;
    Ok(ctx.output.report_value(|_| Ok(()), json)?)
}
