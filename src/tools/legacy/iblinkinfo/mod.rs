//! iblinkinfo: the state, width and speed of every link.

mod listing;
#[cfg(test)]
mod tests;

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};

use self::listing::{Layout, Listing};
use crate::cli::{
    Common, Context, Example, Failure, Needs, Outcome, Purpose, ResultExt, Status, Tool,
};
use crate::collect::Scope;
use crate::collect::routes::{Stop, trace};
use crate::error::ErrorKind;
use crate::fabric::Fabric;
use crate::formats::cache::diff::{Checks, Comparison, Difference};
use crate::formats::link_text::LinkText;
use crate::model::{Node, Topology};
use crate::tools::legacy::shared::scan;
use crate::wire::smp::NodeType;
use crate::wire::{DirectedPath, Guid, Route};

pub static TOOL: Tool = Tool {
    name: "iblinkinfo",
    purpose: Purpose::Topology,
    summary: "Show the state, width and speed of every link",
    description: "\
Discovers the fabric, and prints a line for each port: its LID and number, the link's width, speed \
and state, and the port at the other end. \"Could be\" marks a link that is narrower or slower than \
both its ends support. It changes nothing, and needs no subnet manager.

With -S or -D it scans only around one node, and prints that node alone unless -a is given. Cache \
files come from `ibnetdiscover --cache`. In a comparison, `<` marks what the cache holds and `>` \
what is there now.",
    examples: &[
        Example("-l --switches-only", "Each switch port on a line of its own, for grep."),
        Example("-D 0,1", "The links of the switch that local port 1 is cabled to."),
        Example("-d --filterdownports good.cache", "Which ports have gone down since then?"),
    ],
    options: Options::augment_args,
    without: &[Common::ADDRESSING, Common::SHOW_KEYS, Common::DEBUG],
    extras: &[Common::NAME_MAP, Common::OUTSTANDING],
    run,
    ..Tool::LEGACY
};

/// The legacy tool ends so when it has no fabric to show, and prints no `iberror` line.
const NO_FABRIC: Status = Status(1);

#[derive(Args)]
struct Options {
    /// Scan around the port with this GUID
    #[arg(short = 'S', long, value_name = "PORT_GUID", overrides_with = "port_guid")]
    switch: Option<String>,
    /// The same as -S
    #[arg(short = 'G', long, value_name = "PORT_GUID", overrides_with = "switch")]
    port_guid: Option<String>,
    /// Scan around the node at this directed route
    #[arg(short = 'D', long = "Direct", value_name = "ROUTE")]
    route: Option<String>,
    /// Print every node that such a scan finds
    #[arg(short, long)]
    all: bool,
    /// Scan this many hops from the start [default: 1 with -S or -D, else no limit]
    #[arg(short = 'n', long, value_name = "N")]
    hops: Option<String>,
    #[command(flatten)]
    layout: Layout,
    /// Read this cache file instead of the fabric
    #[arg(long, value_name = "FILE")]
    load_cache: Option<PathBuf>,
    /// Show what has changed since this cache file was saved
    #[arg(long, value_name = "FILE")]
    diff: Option<PathBuf>,
    /// What --diff compares, separated by commas
    #[arg(long, value_name = "KEYS", value_delimiter = ',', ignore_case = true)]
    #[arg(action = clap::ArgAction::Set, default_value = "port,state")]
    diffcheck: Vec<Key>,
    /// Leave out down ports that are down in this cache file too
    #[arg(long, value_name = "FILE")]
    filterdownports: Option<PathBuf>,
    /// Print only switches
    #[arg(long, overrides_with = "cas_only")]
    switches_only: bool,
    /// Print only adapters
    #[arg(long, overrides_with = "switches_only")]
    cas_only: bool,
    #[arg(hide = true)]
    surplus: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
#[value(rename_all = "lower")]
enum Key {
    Port,
    State,
    Lid,
    NodeDesc,
    // What a doubled or trailing comma leaves.
    #[value(name = "", hide = true)]
    Nothing,
}

impl Options {
    fn wants(&self, node: &Node) -> bool {
        (!self.switches_only || node.is_switch())
            && (!self.cas_only || node.kind() == NodeType::Adapter)
    }

    fn checks(&self) -> Checks {
        let check = |key: &Key| match key {
            Key::Port => Checks::CABLES,
            Key::State => Checks::STATES,
            Key::Lid => Checks::LIDS,
            Key::NodeDesc => Checks::DESCRIPTIONS,
            Key::Nothing => Checks::empty(),
        };
        self.diffcheck.iter().map(check).collect()
    }
}

/// Where a partial scan starts, and how far any scan goes.
struct Reach {
    path: Option<DirectedPath>,
    port_guid: Option<Guid>,
    hop_limit: Option<NonZeroU32>,
}

impl Reach {
    fn parse(ctx: &Context, options: &Options) -> Result<Self, Failure> {
        let path =
            options.route.as_deref().map(str::parse).transpose().map_err(Failure::invalid)?;
        let guid = options.switch.as_deref().or(options.port_guid.as_deref());
        let hops = options.hops.as_deref().map(|text| ctx.args.number("hops", text)).transpose()?;
        if path.is_some() && options.load_cache.is_some() {
            let message = "-D needs a live fabric; in a cache file, choose a node with -S";
            return Err(Failure::invalid(message).status(NO_FABRIC));
        }
        Ok(Self {
            path,
            port_guid: guid.map(|text| ctx.args.number("port GUID", text).map(Guid)).transpose()?,
            hop_limit: hops.and_then(NonZeroU32::new),
        })
    }

    fn scan(&self, ctx: &Context) -> Result<Topology, Failure> {
        let fabric = ctx.connection.fabric(Needs::Smps)?;
        let start = self.path.map(Route::Directed).or_else(|| {
            let route = fabric.block_on(route_to(&fabric, self.port_guid?));
            let warn =
                |error: &Failure| ctx.output.warn(format!("{}; scanning it all", error.message()));
            route.inspect_err(warn).ok()
        });
        if let Some(start) = start {
            return scan::discover_around(
                ctx,
                &fabric,
                start,
                self.hop_limit.unwrap_or(NonZeroU32::MIN),
            );
        }
        let topology = ctx
            .connection
            .survey(&fabric, &Scope { hop_limit: self.hop_limit, ..ctx.connection.scope() })?;
        ctx.connection.report_gaps(&topology)?;
        Ok(topology)
    }

    fn names_a_node(&self) -> bool {
        self.path.is_some() || self.port_guid.is_some()
    }

    /// The node GUID of that node. That it is not there is no failure to the legacy tool, unless
    /// its route led nowhere.
    fn find_node(
        &self,
        ctx: &Context,
        topology: &Topology,
        options: &Options,
    ) -> Result<Option<Guid>, Failure> {
        if let Some(path) = self.path.filter(|_| topology.origin.is_none()) {
            let message = format!("no node answers at the directed route {path}");
            return Err(Failure::new(ErrorKind::Timeout, message).status(NO_FABRIC));
        }
        let port = self.port_guid.map_or(topology.origin, |guid| topology.by_port_guid(guid));
        let node = port.map(|port| &topology[port.node]).filter(|node| options.wants(node));
        if node.is_none() {
            let message = "that port is not in the fabric, or not on the kind of node asked for";
            if ctx.output.is_json() {
                return Err(Failure::new(ErrorKind::NotFound, message));
            }
            ctx.output.warn(message);
        }
        Ok(node.map(Node::guid))
    }
}

/// A directed route where one can be traced, since no scan goes on from an adapter's LID.
async fn route_to(fabric: &Fabric, port_guid: Guid) -> Result<Route, Failure> {
    let address = fabric
        .resolve_guid(port_guid)
        .await
        .context(format!("no path to port GUID {port_guid}"))?;
    let (Some(lid), Ok(here)) = (address.route.lid(), Stop::at(fabric, DirectedPath::LOCAL).await)
    else {
        return Ok(address.route);
    };
    let traced = trace(fabric, here, lid).await;
    Ok(if traced.broken.is_none() { Route::Directed(traced.last().path) } else { address.route })
}

fn run(ctx: &Context) -> Outcome {
    let options: Options = ctx.args.options()?;
    ctx.output.warn_of_surplus(&options.surplus);
    let reach = Reach::parse(ctx, &options)?;
    let old = load_for("diff", options.diff.as_deref())?;
    let known_down = load_for("filterdownports", options.filterdownports.as_deref())?;
    let topology = match &options.load_cache {
        Some(path) => scan::load_cache(path),
        None => reach.scan(ctx),
    };
    let topology = topology.or_fail(|failure| failure.without_iberror().status(NO_FABRIC))?;

    let is_single = reach.names_a_node() && !options.all;
    let single = if is_single { reach.find_node(ctx, &topology, &options)? } else { None };
    let chosen =
        |node: &Node| if is_single { single == Some(node.guid()) } else { options.wants(node) };

    let listing = |topology| Listing {
        links: LinkText::new(topology, ctx.args.names()),
        layout: options.layout,
        known_down: known_down.as_ref(),
    };
    let new = listing(&topology);
    if let Some(old) = &old {
        let checks = options.checks();
        let comparison = Comparison { old, new: &topology, checks, near_ends: false };
        let mut differences = comparison.differences(chosen);
        if is_single && !ctx.output.is_json() {
            keep_as_legacy(ctx, &mut differences);
        }
        ctx.output.report_value(
            |out| new.write_differences(out, &listing(old), &differences),
            || comparison.json(ctx.args.names(), &differences),
        )?;
    } else {
        let nodes = || topology.nodes().rev().filter(|(_, node)| chosen(node)).map(|(id, _)| id);
        ctx.output.report_value(
            |out| nodes().try_for_each(|id| new.write(out, id, "")),
            || new.json(nodes()),
        )?;
    }
    Ok(Status::SUCCESS)
}

fn load_for(option: &str, path: Option<&Path>) -> Result<Option<Topology>, Failure> {
    let loaded = path.map(scan::load_cache).transpose();
    loaded.iberror(format_args!("loading cached fabric for {option} failed\n"))
}

/// The legacy tool compares a single node with itself, and so shows it only if it is new.
fn keep_as_legacy(ctx: &Context, differences: &mut Vec<Difference>) {
    if differences.pop_if(|difference| matches!(difference, Difference::Changed(_))).is_some() {
        ctx.output.warn("the node has changed; to see how, add --json, or leave out -S and -D");
    }
}
