//! ibroute and dump_fts, which list forwarding tables, and what they share: the options, the
//! reading of one switch, and the report. Each finds its switches and their destinations itself.

pub mod dump_fts;
pub mod ibroute;

use std::collections::BTreeMap;

use clap::Args;

use crate::cli::{Context, Failure, Needs, Outcome, Status};
use crate::collect::routes::{self, Fetched};
use crate::fabric::Fabric;
use crate::formats::forwarding::{DestinationJson, Dialect, Listing, Selection, Switch};
use crate::formats::json::Array;
use crate::model::{Destination, Node};
use crate::wire::Lid;

#[derive(Args)]
struct TableOptions {
    /// List the entries that lead nowhere too
    #[arg(short, long)]
    all: bool,
    /// Leave out who has each LID; with -M, show the ports as masks
    #[arg(short = 'n', long = "no_dests")]
    brief: bool,
    /// List the multicast table instead of the unicast one
    #[arg(short = 'M', long = "Multicast")]
    multicast: bool,
    /// The first LID to list [default: the start of the table]
    first: Option<String>,
    /// The last LID to list [default: the end of the table]
    last: Option<String>,
}

impl TableOptions {
    fn selection(&self, ctx: &Context) -> Result<Selection, Failure> {
        let Self { all, brief, multicast, .. } = *self;
        let lid = |what, text: &Option<String>| {
            ctx.connection.lid_value(what, text.as_deref().unwrap_or("0"), Needs::Smps)
        };
        let (first, last) = (lid("first LID", &self.first)?, lid("last LID", &self.last)?);
        if multicast && first != Lid(0) && first < Lid::FIRST_MULTICAST {
            ctx.output.warn(format_args!("multicast LIDs start at 0xc000, not at {first:#x}"));
        }
        Ok(Selection { multicast, first, last, all, brief, verbose: ctx.args.common.verbosity > 0 })
    }
}

/// Reads as much of a switch's table as is selected.
async fn read_table<'a>(fabric: &Fabric, node: &'a Node, selection: Selection) -> Switch<'a> {
    let lids = selection.lids(node);
    if selection.multicast {
        let Fetched { table, unread } =
            routes::multicast(fabric, node.route, node.info.port_count(), lids.iter()).await;
        return Switch { node, selection, unicast: Default::default(), multicast: table, unread };
    }
    let Fetched { table, unread } = routes::unicast(fabric, node.route, lids).await;
    Switch { node, selection, unicast: table, multicast: Default::default(), unread }
}

/// Gives the tables, and then says what they lack. As in the legacy tools, a switch that does
/// not answer is no failure; a local port or a file that cannot is one.
fn report_tables(
    Context { args, output, .. }: &Context,
    switches: &[Switch],
    destinations: &BTreeMap<Lid, Destination>,
    dialect: Dialect,
) -> Outcome {
    let names = args.names();
    let listing = Listing::new(names, dialect, destinations);
    let mut complaints = Vec::new();
    output.array("switches")?;
    for switch @ Switch { node, unread, .. } in switches {
        // A table that was not recorded is not an empty one.
        if unread.iter().any(|(_, error)| error.is_not_recorded()) {
            continue;
        }
        output.text(|out| listing.write(out, switch))?;
        output.element("switches", switch.json(names))?;
        if let Some((_, error)) = unread.first() {
            let (name, guid, count) = (names.legacy_of(node), node.guid(), unread.len());
            complaints.push(format!("{name} ({guid}), {count} of its blocks: {error}"));
        }
    }
    let json = || destinations.iter().map(|(&lid, it)| DestinationJson::new(names, lid, it));
    output.member("destinations", Array(json))?;

    let mut unread = switches.iter().flat_map(|switch| &switch.unread);
    if let Some((_, error)) = unread.find(|(_, error)| error.is_local()) {
        return Err(error.clone().into());
    }
    output.warn_of_each("some tables could not be read in full", complaints);
    Ok(Status::SUCCESS)
}
