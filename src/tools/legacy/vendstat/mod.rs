//! vendstat: Mellanox's vendor class.
//!
//! `general` tells what a device is, and `settings` reads and writes how it is set up.

mod general;
mod settings;
#[cfg(test)]
mod tests;

use clap::Args;

use super::shared::agent::{self, Agent};
use crate::cli::{Common, Context, Example, Failure, Needs, Outcome, Purpose, Status, Tool};
use crate::wire::Method;

pub static TOOL: Tool = Tool {
    name: "vendstat",
    purpose: Purpose::Query,
    summary: "Read a Mellanox device's firmware version, counter groups and configuration space",
    description: "\
Talks to the vendor's own agent in a Mellanox or NVIDIA switch or adapter. -N is the everyday use: \
it shows the firmware version and the PSID, which names the board. The other options serve \
InfiniScale III and IV switches, and the vendor's support staff.

Only one job is done in a run: -i comes first, then -c, then -R and -W, then -N and -w. \
-c and -W change the device, and a wrong -W can stop it: try them with --dry-run first.",
    examples: &[
        Example("-N 3", "Which firmware does the adapter with LID 3 run?"),
        Example(
            "--dry-run -c 0,1 3 1",
            "The Set that makes port 1 count sent data by service level.",
        ),
    ],
    options: Options::augment_args,
    without: &[Common::DIRECTED, Common::SHOW_KEYS, Common::M_KEY],
    extras: &[Common::SURPLUS],
    run,
    ..Tool::LEGACY
};

#[derive(Args)]
struct Options {
    /// Show the hardware, firmware and software versions
    #[arg(short = 'N', long = "N")]
    versions: bool,
    /// Show the transmit wait of each port of an InfiniScale III
    #[arg(short = 'w', long = "w")]
    transmit_wait: bool,
    /// Show what a port's counter groups can count
    #[arg(short = 'i', long = "i")]
    group_info: bool,
    /// Choose what they count: 0,1 for data sent by service level, or 2,8 for data received
    #[arg(short = 'c', long = "c", value_name = "GROUP0,GROUP1")]
    groups: Option<String>,
    /// Read a word of configuration space, in hexadecimal; up to 18 times
    #[arg(short = 'R', long = "Read", value_name = "ADDRESS[,MASK]")]
    reads: Vec<String>,
    /// Write a word of configuration space, in hexadecimal; up to 18 times
    #[arg(short = 'W', long = "Write", value_name = "ADDRESS,VALUE[,MASK]")]
    writes: Vec<String>,
    /// The node to ask [default: the local port]
    address: Option<String>,
    /// The port's number or label, for -i and -c [default: 0]
    port: Option<String>,
}

fn run(Context { args, output, connection, .. }: &Context) -> Outcome {
    let options: Options = args.options()?;
    // Every option is checked, also those that another takes precedence over.
    let groups = options.groups.as_ref().map(|text| settings::groups(args, text)).transpose()?;
    let (reads, writes) = settings::records(&options, output)?;
    let port = options.port.as_ref().map(|text| args.port_name(text)).transpose()?;
    let target = options.address.as_ref().map(|text| args.target(text)).transpose()?;
    let has_records = !reads.is_empty() || !writes.is_empty();
    let describes = options.versions || options.transmit_wait;
    if !(options.group_info || groups.is_some() || has_records || describes) {
        let failure = Failure::invalid("nothing was asked for").advice("-N shows the firmware");
        return Err(failure.iberror("at least one of -N and -w must be specified"));
    }

    let will_change = !options.group_info && (groups.is_some() || !writes.is_empty());
    let fabric = agent::open(connection, Needs::GmpsOnly, will_change)?;
    let agent = Agent::find(connection, fabric, target, port)?;
    output.member("address", agent.address)?;
    if options.group_info {
        settings::show_groups(&agent, output)?;
    } else if let Some(groups) = groups {
        settings::set_groups(&agent, output, &groups)?;
    } else if has_records {
        let read = settings::access(&agent, output, Method::GET, &reads);
        settings::access(&agent, output, Method::SET, &writes).and(read)?;
    } else {
        general::describe(&agent, output, &options)?;
    }
    Ok(Status::SUCCESS)
}
