//! sample: what some ports move, at intervals or during a job.

mod job;
mod ports;
mod record;
#[cfg(test)]
mod tests;

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use self::ports::{Choice, Ports};
use self::record::{Format, Record};
use crate::cli::{Context, Example, Outcome, Purpose, Status, Text, Tool};
use crate::sys::signals::Stop;

pub static TOOL: Tool = Tool {
    name: "sample",
    purpose: Purpose::Watch,
    summary: "Measure the traffic and errors of some ports, at intervals or during a job",
    description: "\
Prints how many bytes, packets, errors and ticks of transmit wait each port counted in each \
interval, and their rates. No counter is ever reset. If someone else resets one, or it reaches its \
maximum, the figure is marked as a lower bound. A port is followed when its LID changes, and what \
it moves while it does not answer is counted when it answers again.

A target is a LID or a name, which may be followed by / and a port. Without a port it means an \
adapter's own port, or every port of a switch. Without any target it means the local port.

With a command after --, it runs the command, reports once on standard error what the ports moved \
meanwhile, and returns the command's status. Trouble with the fabric never keeps the command from \
running. Without a command, the status is 1 if some port could never be measured.",
    examples: &[
        Example("", "The local port, each second."),
        Example(
            "--interval 10 --count 6 --csv 20/9 3",
            "Port 9 of LID 20, and LID 3, for a minute.",
        ),
        Example("--peer", "This host's traffic, as its switch counts it."),
        Example("--json --output job.json -- mpirun ./solver", "What a job moved."),
    ],
    options: Options::augment_args,
    run,
    ..Tool::NATIVE
};

const UNMEASURED: Status = Status(1);

#[derive(Args)]
struct Options {
    /// The time from one reading to the next
    #[arg(long, value_name = "SECONDS", default_value = "1")]
    interval: String,
    /// Stop after this many intervals
    #[arg(long, value_name = "N", conflicts_with = "command")]
    count: Option<String>,
    /// Read the port at the cable's other end, and swap its transmit and receive
    #[arg(long)]
    peer: bool,
    /// Print comma-separated values
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    /// Write the report on the command to this file, instead of standard error
    #[arg(long, value_name = "FILE", requires = "command")]
    output: Option<PathBuf>,
    /// The ports to read, each as ADDRESS or ADDRESS/PORT [default: the local port]
    #[arg(value_name = "TARGET")]
    targets: Vec<String>,
    /// The job to run and measure
    #[arg(last = true)]
    command: Vec<OsString>,
}

fn run(ctx: &Context) -> Outcome {
    let options: Options = ctx.args.options()?;
    let interval = ctx.args.interval(&options.interval)?;
    let count =
        options.count.map(|text| ctx.args.number_in("count", &text, 1..=u64::MAX)).transpose()?;
    let choice = Choice::parse(ctx, &options.targets, options.peer)?;
    let format = match (ctx.output.is_json(), options.csv) {
        (true, _) => Format::Json,
        (_, true) => Format::Csv,
        _ => Format::Text,
    };
    match options.command.split_first() {
        Some((program, arguments)) => {
            let job = job::Job { program, arguments, format, output: options.output.as_deref() };
            job.run(ctx, &choice, interval)
        }
        None => stream(ctx, &choice, interval, count.unwrap_or(u64::MAX), format),
    }
}

fn stream(
    ctx: &Context,
    choice: &Choice,
    interval: Duration,
    count: u64,
    format: Format,
) -> Outcome {
    let mut ports = Ports::open(ctx, choice, interval)?;
    let stop = Stop::on_signals()?;
    let width =
        ports.labels.iter().map(|label| label.to_string().chars().count()).max().unwrap_or(0);
    ctx.output.text(|out| format.write_heading(out, width).and_then(|()| out.flush()))?;
    ports.advance(|| stop.is_requested());
    for _ in 0..count {
        let Some(steps) = ports.advance(|| stop.is_requested()) else { return Ok(Status::SUCCESS) };
        let time = jiff::Timestamp::now();
        for (label, step) in ports.labels.iter().zip(&steps) {
            let record = Record { time, label, step };
            let text = |out: &mut Text| match format {
                Format::Csv => record.write_csv(out),
                _ => record.write_row(out, width),
            };
            ctx.output.stream_value(text, || record.json())?;
        }
    }
    let mut status = Status::SUCCESS;
    for (label, _) in
        ports.labels.iter().zip(&ports.totals).filter(|(_, all)| all.step.movement.is_none())
    {
        ctx.output.note(format_args!("{label} could not be measured"));
        status = UNMEASURED;
    }
    Ok(status)
}
