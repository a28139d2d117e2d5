//! check: one sweep, and what is wrong with the fabric.

mod html;
mod options;
mod report;
#[cfg(test)]
mod tests;

use clap::Args;

use self::options::{Options, Request};
use self::report::{Report, Verdict};
use crate::cli::{Common, Context, Example, Failure, Needs, Outcome, Purpose, Style, Tool};
use crate::collect;
use crate::error::ErrorKind;
use crate::formats::write_atomically;
use crate::health::{self, Check, Inputs};
use crate::model::{DataKind, Topology};

pub static TOOL: Tool = Tool {
    name: "check",
    purpose: Purpose::Diagnose,
    style: Style::Native { trouble: Verdict::Unknown.status() },
    summary: "Say what is wrong with the fabric, and where",
    description: "\
Sweeps the fabric once, changes nothing, and reports its findings, worst first. Each names the \
nodes and ports, gives the evidence, and says what to do next. One cause is one finding.

It looks at nodes that do not answer, addresses, subnet managers, the state and rate of links, \
uplinks, error and wait counters, partitions, firmware, every route between hosts, credit loops \
and multicast trees; and, if given them, it compares the fabric with a baseline and a cabling \
plan. A check that lacks its data is skipped, and says so.

The exit status is that of a monitoring plugin: 0 healthy, 1 warnings, 2 errors, and 3 if the \
fabric could not be checked, or a check that --only names was skipped.",
    examples: &[
        Example("", "Check everything."),
        Example("--expect 4xHDR --interval 10", "Also require 4xHDR, and watch counters for 10 s."),
        Example("--baseline monday.snapshot --ignore known.txt", "What is new since Monday?"),
        Example("--only cabling --plan hosts.ndt", "Is the fabric cabled as planned?"),
        Example("--html report.html", "Also write a page with a map, to send to a colleague."),
    ],
    options: Options::augment_args,
    without: &[Common::ADDRESSING],
    run,
    ..Tool::NATIVE
};

fn run(ctx: &Context) -> Outcome {
    let request = Request::new(ctx, ctx.args.options()?)?;
    let fabric = ctx.connection.fabric(Needs::Smps)?;
    let (collector, names) = (ctx.connection.collector(), ctx.args.names());
    if request.checks.iter().any(|check| check.needs() == Some(DataKind::COUNTERS)) {
        collector.paths.ask_for_all(&fabric);
    }
    let topology = ctx.connection.survey(&fabric, &ctx.connection.scope())?;
    ensure_connected(&topology)?;
    let (checks, interval) = (&request.checks, request.interval);
    let progress = ctx.output.progress_bar("Checking");
    let evidence =
        collect::evidence(&collector, &fabric, &topology, names, checks, interval, &progress);
    let evidence = fabric.block_on(evidence)?;
    drop(progress);

    let mut inputs = Inputs::new(&evidence.snapshot, names);
    inputs.expected_rate = request.expected_rate;
    inputs.baseline = request.baseline.as_ref();
    inputs.plan = request.plan.as_ref();
    inputs.thresholds = request.thresholds.entries().collect();
    inputs.movements = evidence.movements;
    inputs.last_seen = evidence.last_seen;
    if request.checks.contains(&Check::CreditLoop) {
        inputs.virtual_lanes =
            fabric.block_on(collect::virtual_lanes(&fabric, &topology, inputs.routing()));
    }

    let report = Report::new(&inputs, &request, health::diagnose(&inputs, &request.checks));
    // The page comes first, so that "Healthy" never goes with the status of a failure.
    if let Some(path) = &request.html {
        write_atomically(path, |out| html::page(&report).write(out))?;
    }
    report.print(&ctx.output)?;
    Ok(report.summary.verdict.status())
}

/// A fabric that cannot be seen is not a healthy one.
fn ensure_connected(topology: &Topology) -> Result<(), Failure> {
    let is_alone = topology.node_count() == 1 && topology.gaps.is_empty();
    if is_alone && topology.switches().next().is_none() {
        let failure =
            Failure::new(ErrorKind::PortDown, "the local port has no link, so no fabric to check");
        return Err(failure.advice("check its cable, or choose another port with -C and -P"));
    }
    Ok(())
}
