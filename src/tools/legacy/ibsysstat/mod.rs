//! ibsysstat: another host's name and processors, and the server that tells them.

use std::io::Write;

use clap::Args;

use super::shared::agent::Agent;
use super::shared::serve::{ServiceOptions, serve};
use crate::cli::{Common, Context, Example, Failure, Needs, Outcome, Purpose, Status, Tool};
use crate::fabric::{self, Cause};
use crate::formats::json::Array;
use crate::text::sanitize;
use crate::wire::services::{self, Cpu};
use crate::wire::{Address, Class, Method, Request};

pub static TOOL: Tool = Tool {
    name: "ibsysstat",
    purpose: Purpose::Test,
    summary: "Ask another host for its name or its processors",
    description: "\
Asks one question of a host over InfiniBand alone, with no IP: `ping` whether it answers, `host` \
for its name, and `cpu` for the model and clock of each processor.

The other host must run the server, `ibsysstat -S`: either this one or that of infiniband-diags. \
Our server waits for a port that is down, attaches again when its device returns, and can run as \
the service ibsysstat@DEVICE:PORT.",
    examples: &[
        Example("3 host", "What is the name of the host with LID 3?"),
        Example("3 cpu", "List its processors."),
        Example("-S -C mlx5_0 -P 1", "Answer such questions on this port."),
    ],
    operations: &["ping", "host", "cpu"],
    options: Options::augment_args,
    without: &[Common::DIRECTED, Common::SHOW_KEYS, Common::M_KEY],
    run,
    ..Tool::LEGACY
};

#[derive(Args)]
struct Options {
    #[command(flatten)]
    service: ServiceOptions,
    /// The host to ask
    #[arg(required_unless_present = "server")]
    address: Option<String>,
    /// What to ask
    #[arg(value_enum, default_value = "ping")]
    operation: Operation,
    #[arg(hide = true)]
    ignored: Vec<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Operation {
    Ping,
    Host,
    Cpu,
}

fn run(ctx: &Context) -> Outcome {
    let Context { args, output, connection, .. } = ctx;
    let Options { service, address, operation, .. } = args.options()?;
    let oui = service.oui(args)?;
    let (Some(address), false) = (address, service.server) else {
        return serve(ctx, Class::SYSSTAT, oui, "can't serve class 51");
    };
    let target = args.target(&address)?;

    let agent = Agent::find(connection, connection.fabric(Needs::GmpsOnly)?, Some(target), None)?;
    let address = agent.address;
    let (name, attribute) = match operation {
        Operation::Ping => ("Ping", services::SYSSTAT_PING),
        Operation::Host => ("HostInfo", services::SYSSTAT_HOST),
        Operation::Cpu => ("CpuInfo", services::SYSSTAT_CPUS),
    };
    let request = Request::new(address, Class::SYSSTAT, Method::GET, attribute, 0).with_oui(oui);
    let reply = agent.without_retries().request(name, request);
    let text = services::text(&reply.map_err(|error| failure(error, address))?.mad);

    let shown = if let Operation::Ping = operation { "sysstat ping succeeded" } else { &text };
    output
        .text(|out| shown.split('\n').try_for_each(|line| writeln!(out, "{}", sanitize(line))))?;
    output.member("address", address)?;
    match operation {
        Operation::Ping => output.member("answered", true),
        Operation::Host => output.member("host", text),
        Operation::Cpu => output.member("cpus", Array(|| text.lines().filter_map(Cpu::from_line))),
    }?;
    Ok(Status::SUCCESS)
}

fn failure(error: fabric::Error, address: Address) -> Failure {
    let reason = match error.cause() {
        Cause::Transport(_) if !error.is_not_recorded() => return error.into(),
        Cause::Transport(_) | Cause::Timeout => "Connection timed out",
        Cause::Status(_) | Cause::WrongAttribute => "Input/output error",
    };
    let is_local = error.is_local();
    let failure = Failure::from(error).iberror(format_args!("ibsystat to {address}: {reason}"));
    let advice = "check that `ibsysstat -S` runs there, on that port and with the same OUI";
    if is_local { failure } else { failure.advice(advice) }
}

#[cfg(test)]
mod tests;
