//! path: the links between two ports, in both directions.

mod report;

#[cfg(test)]
mod tests;

use clap::Args;

use self::report::Report;
use crate::cli::{Common, Context, Example, Failure, Needs, Outcome, Purpose, Status, Tool};
use crate::collect::routes::RoundTrip;
use crate::error::ErrorKind;

pub static TOOL: Tool = Tool {
    name: "path",
    purpose: Purpose::Diagnose,
    summary: "Show each link between two hosts, both ways, and the bottleneck",
    description: "\
Follows the switches' forwarding tables from A to B, and then from B to A, since the way back \
often crosses other switches. For each link it shows the rate, the errors counted at both ends, \
and the transmit wait: the ticks for which the sender had data but no room to send it. Counters \
run from their last reset; `ibdiag top` shows which of them are moving now.

It ends by naming the slowest link, or the place where a route breaks and why. Given LIDs, it \
asks only the nodes on the two routes and on the way from here to A. Names take a discovery. \
Under adaptive routing, packets may also take other routes than the one in the tables.

The status is 0 if both routes are whole, 1 if one is broken, and 2 if they could not be followed.",
    examples: &[
        Example("node00014 node00001", "Why is traffic between these two slow?"),
        Example("--json 3 27", "The same by LID, for a script."),
    ],
    options: Options::augment_args,
    without: &[Common::DIRECTED, Common::SHOW_KEYS],
    run,
    ..Tool::NATIVE
};

const BROKEN: Status = Status(1);

#[derive(Args)]
struct Options {
    /// One end: a name, a LID, or with -G a port GUID
    a: String,
    /// The other end
    b: String,
}

fn run(Context { args, output, connection, .. }: &Context) -> Outcome {
    let options: Options = args.options()?;
    let (a, b) = (args.target(&options.a)?, args.target(&options.b)?);
    let fabric = &connection.fabric(Needs::Smps)?;
    let trip = fabric.block_on(async {
        let lids =
            [connection.resolve_lid(fabric, &a).await?, connection.resolve_lid(fabric, &b).await?];
        if !fabric.local_port()?.lid.is_unicast() {
            return Err(Failure::new(
                ErrorKind::NoSubnetManager,
                "no subnet manager has set up routes",
            )
            .advice("start one; `ibdiag find` and `ibdiag check` work without"));
        }
        let known = if a.is_name() || b.is_name() {
            Some(connection.surveyed(fabric).await?)
        } else {
            None
        };
        Ok(RoundTrip::follow(&connection.collector(), fabric, lids, known).await?)
    })?;
    connection.warn_of_unread(&trip.snapshot, |_| true);

    let report = Report { trip: &trip, topology: &trip.snapshot.topology, names: args.names() };
    output.text(|out| report.write(out, output.terminals.colour))?;
    output.member("there", report.json(&trip.ways[0]))?;
    output.member("back", report.json(&trip.ways[1]))?;
    Ok(if trip.is_whole() { Status::SUCCESS } else { BROKEN })
}
