//! ibroute and dump_fts, which list forwarding tables, and what they share.

pub mod dump_fts;
pub mod ibroute;

use clap::Args;

use crate::cli::{Context, Failure, Needs, Outcome, Status};
use crate::collect::routes;
use crate::fabric::Fabric;
use crate::formats::forwarding::{Listing, Selection, Switch, Table};
use crate::model::Node;
use crate::wire::Lid;

#[derive(Args)]
pub struct TableOptions {
    /// List the entries that lead nowhere too
    #[arg(short, long)]
    all: bool,
    /// Leave out who has each LID; with -M, show the ports as masks
    #[arg(short = 'n', long = "no_dests")]
    brief: bool,
    /// List the multicast table instead of the unicast one
    #[arg(short = 'M', long = "Multicast")]
    pub multicast: bool,
    /// The first LID to list [default: the start of the table]
    first: Option<String>,
    /// The last LID to list [default: the end of the table]
    last: Option<String>,
    #[arg(hide = true)]
    surplus: Vec<String>,
}

impl TableOptions {
    pub fn selection(&self, ctx: &Context) -> Result<Selection, Failure> {
        let Self { all, brief, multicast, .. } = *self;
        let lid = |what, text: &Option<String>| {
            text.as_ref()
                .map_or(Ok(Lid(0)), |text| ctx.connection.lid_value(what, text, Needs::Smps))
        };
        let (first, last) = (lid("first LID", &self.first)?, lid("last LID", &self.last)?);
        if multicast && first != Lid(0) && first < Lid::FIRST_MULTICAST {
            ctx.output.warn(format_args!("multicast LIDs start at 0xc000, not at {first:#x}"));
        }
        ctx.output.warn_of_surplus(&self.surplus);
        Ok(Selection { multicast, first, last, all, brief, verbose: ctx.args.common.verbosity > 0 })
    }
}

/// Reads as much of a switch's table as is selected.
async fn read_table(fabric: &Fabric, switch: &Node, selection: &Selection) -> Switch {
    let (route, node, info) = (switch.route, switch.info, switch.switch.unwrap_or_default());
    let lids = selection.lids(&info);
    let (table, unread) = if selection.multicast {
        let fetched = routes::multicast(fabric, route, node.port_count(), lids.iter()).await;
        (Table::Multicast(fetched.table), fetched.unread)
    } else {
        let fetched = routes::unicast(fabric, route, lids).await;
        (Table::Unicast(fetched.table), fetched.unread)
    };
    Switch { route, node, description: switch.description.unwrap_or_default(), info, table, unread }
}

/// Gives the tables, and then says what they lack. As in the legacy tools, a switch that does
/// not answer is no failure; a local port or a file that cannot is one.
fn report_tables(ctx: &Context, mut listing: Listing) -> Outcome {
    let mut unread = listing.switches.iter().flat_map(|switch| &switch.unread);
    let failure = unread.find(|(_, error)| error.is_local()).map(|(_, error)| error.clone());
    // A table that was not recorded is not an empty one.
    listing
        .switches
        .retain(|switch| !switch.unread.iter().any(|(_, error)| error.is_not_recorded()));
    let complaints = listing.switches.iter().filter_map(|switch| {
        let ((_, error), count) = (switch.unread.first()?, switch.unread.len());
        let guid = switch.node.node_guid();
        let name = listing.names.legacy(guid, &switch.description);
        Some(format!("{name} ({guid}), {count} of its blocks: {error}"))
    });
    let complaints = complaints.collect();

    ctx.output.text(|out| listing.write_text(out))?;
    ctx.output.members(&listing)?;
    if let Some(error) = failure {
        return Err(error.into());
    }
    ctx.output.warn_of_each("some tables could not be read in full", complaints);
    Ok(Status::SUCCESS)
}
