//! ibsysstat: another host's name and processors, and the server that tells them.

use std::io::{self, Write};

use clap::Args;
use serde_json::json;

use crate::cli::{Common, Context, Example, Failure, Needs, Outcome, Purpose, Status, Text, Tool};
use crate::engine::RetryPolicy;
use crate::fabric::{self, Cause};
use crate::text::sanitize;
use crate::tools::legacy::shared::serve::{Service, ServiceOptions};
use crate::wire::services::{self, Cpu};
use crate::wire::{Address, AttributeId, Class, Method, Request};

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

impl Operation {
    fn attribute(self) -> (&'static str, AttributeId) {
        match self {
            Self::Ping => ("Ping", services::SYSSTAT_PING),
            Self::Host => ("HostInfo", services::SYSSTAT_HOST),
            Self::Cpu => ("CpuInfo", services::SYSSTAT_CPUS),
        }
    }
}

fn run(ctx: &Context) -> Outcome {
    let Options { service, address, operation, .. } = ctx.args.options()?;
    let oui = service.oui(ctx)?;
    let Some(address) = address.filter(|_| !service.server) else {
        let complaint = "can't serve class 51";
        return Service { class: Class::SYSSTAT, oui, complaint }.serve(ctx);
    };
    let target = ctx.args.target(&address)?;

    let fabric = ctx.connection.fabric(Needs::GmpsOnly)?;
    let address = fabric.block_on(ctx.connection.resolve(&fabric, &target))?;
    let (name, attribute) = operation.attribute();
    let request = Request::new(address, Class::SYSSTAT, Method::GET, attribute, 0).with_oui(oui);
    let once = fabric.with_retry_policy(RetryPolicy { sends: 1, ..fabric.settings().retry_policy });
    let reply = fabric.block_on(once.request(name, request));
    let text = services::text(&reply.map_err(|error| failure(error, address))?.mad);

    ctx.output.report_value(
        |out| match operation {
            Operation::Ping => writeln!(out, "sysstat ping succeeded"),
            Operation::Host | Operation::Cpu => write_harmless(out, &text),
        },
        || match operation {
            Operation::Ping => json!({"address": address, "answered": true}),
            Operation::Host => json!({"address": address, "host": text}),
            Operation::Cpu => {
                let cpus: Vec<_> = text.lines().filter_map(Cpu::from_line).collect();
                json!({"address": address, "cpus": cpus})
            }
        },
    )?;
    Ok(Status::SUCCESS)
}

fn write_harmless(out: &mut Text, text: &str) -> io::Result<()> {
    text.split('\n').try_for_each(|line| writeln!(out, "{}", sanitize(line)))
}

fn failure(error: fabric::Error, address: Address) -> Failure {
    const NO_REPLY: &str = "Connection timed out";
    let reason = match error.cause() {
        Cause::Transport(_) if error.is_not_recorded() => {
            return Failure::from(error).iberror(format_args!("ibsystat to {address}: {NO_REPLY}"));
        }
        Cause::Transport(_) => return error.into(),
        Cause::Timeout => NO_REPLY,
        Cause::Status(_) | Cause::WrongAttribute => "Input/output error",
    };
    Failure::from(error)
        .advice("check that `ibsysstat -S` runs there, on that port and with the same OUI")
        .iberror(format_args!("ibsystat to {address}: {reason}"))
}

#[cfg(test)]
mod tests;
