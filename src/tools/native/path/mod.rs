//! path: the links between two ports, in both directions.

mod report;
mod survey;
#[cfg(test)]
mod tests;

use clap::Args;

use self::report::Report;
use self::survey::Survey;
use crate::cli::{Common, Context, Example, Needs, Outcome, Purpose, Status, Tool};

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

fn run(ctx: &Context) -> Outcome {
    let options: Options = ctx.args.options()?;
    let (a, b) = (ctx.args.target(&options.a)?, ctx.args.target(&options.b)?);
    let fabric = &ctx.connection.fabric(Needs::Smps)?;
    let survey = fabric.block_on(async {
        let lids = [
            ctx.connection.resolve_lid(fabric, &a).await?,
            ctx.connection.resolve_lid(fabric, &b).await?,
        ];
        let known = match a.is_name() || b.is_name() {
            true => Some(ctx.connection.surveyed(fabric).await?),
            false => None,
        };
        Survey::make(fabric, lids, known, ctx.args.common.vendor_port_info).await
    })?;
    ctx.connection.warn_of_unread(&survey.topology, &survey.counters);

    let report = Report { survey: &survey, names: ctx.args.names() };
    ctx.output
        .report_value(|out| report.write(out, ctx.output.terminals.colour), || report.json())?;
    Ok(if survey.is_whole() { Status::SUCCESS } else { BROKEN })
}
