//! sminfo: a subnet manager's state, read or changed.

use std::io::{self, Write};

use clap::Args;

use super::shared::agent;
use crate::cli::{
    Common, Context, Example, Needs, Outcome, Purpose, ResultExt, Status, Text, Tool,
};
use crate::wire::smp::{SmInfo, SmState};
use crate::wire::{Address, Layout, Route};

pub static TOOL: Tool = Tool {
    name: "sminfo",
    purpose: Purpose::Query,
    summary: "Show a subnet manager's state, or tell it to change",
    description: "\
Shows the GUID, priority and state of a subnet manager, and its activity count, which rises for as \
long as it works. With no address it asks the one that configured the local port.

With a modifier it sends a Set instead, such as subnet managers send each other: 1 hands over, \
2 acknowledges, 3 disables, 4 puts on standby and 5 starts discovery. That can leave the fabric \
with no master, so try it with --dry-run first.",
    examples: &[
        Example("", "Is a subnet manager running, and where?"),
        Example("--dry-run 1 3", "What would be sent to disable the subnet manager at LID 1."),
    ],
    options: Options::augment_args,
    without: &[Common::SM_PORT, Common::SHOW_KEYS],
    extras: &[Common::SURPLUS],
    run,
    ..Tool::LEGACY
};

#[derive(Args)]
struct Options {
    /// The state that a Set claims: 0 not active, 1 discovering, 2 standby, 3 master
    #[arg(short, long, default_value = "2")]
    state: String,
    /// The priority that a Set claims, from 0 to 15
    #[arg(short, long, default_value = "0")]
    priority: String,
    /// The activity count that a Set claims
    #[arg(short, long, value_name = "COUNT", default_value = "0")]
    activity: String,
    /// The subnet manager's port [default: the master's]
    address: Option<String>,
    /// What to tell it, in decimal; 0 only reads
    #[arg(default_value = "0")]
    modifier: String,
}

fn run(Context { args, output, connection, .. }: &Context) -> Outcome {
    let options: Options = args.options()?;
    let mut claim = SmInfo::default();
    claim.set_state(args.number_in::<u8>("state", &options.state, 0..=15)?.into());
    claim.set_priority(args.number_in("priority", &options.priority, 0..=15)?);
    claim.set_activity_count(args.number("activity count", &options.activity)?);
    let modifier = args.decimal("modifier", &options.modifier)?;
    let target = options.address.map(|text| args.target(&text)).transpose()?;

    let is_set = modifier != 0;
    let fabric = agent::open(connection, Needs::Smps, is_set)?;
    let address = match target {
        Some(target) => fabric.block_on(connection.resolve(&fabric, &target))?,
        // A port that knows of no subnet manager may still have one starting on itself.
        None => fabric.local_port()?.sm_lid.assigned().map_or(Route::LOCAL, Route::Lid).into(),
    };
    let reply = if is_set {
        fabric.block_on(fabric.set(address, modifier, &claim))
    } else {
        fabric.block_on(fabric.get(address, 0))
    };
    let advice = "no subnet manager may be running on that port; `saquery -s` lists those that are";
    let info = reply.or_fail(|failure| failure.iberror("query").advice(advice))?;
    if !(is_set && args.is_dry_run()) {
        output.text(|out| write_info(out, address, &info))?;
        output.member("address", address)?;
        output.member("sm_info", info.json(args.common.keys))?;
    }
    Ok(Status::SUCCESS)
}

fn write_info(out: &mut Text, address: Address, info: &SmInfo) -> io::Result<()> {
    let state_name = match info.state() {
        SmState::NotActive => "SMINFO_NOTACT",
        SmState::Discovering => "SMINFO_DISCOVER",
        SmState::Standby => "SMINFO_STANDBY",
        SmState::Master => "SMINFO_MASTER",
        SmState::Unknown(_) => "???",
    };
    writeln!(
        out,
        "sminfo: sm lid {} sm guid {:#x}, activity count {} priority {} state {} {state_name}",
        address.route.lid().unwrap_or_default(),
        info.port_guid(),
        info.activity_count(),
        info.priority(),
        u8::from(info.state()),
    )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::cli::testing::{run, run_on};
    use crate::simulator::{Builder, Faulty};

    #[test]
    fn the_json_has_the_state_and_no_key() {
        let mut json = run("--demo --json sminfo").json();
        assert!(json["sm_info"]["activity_count"].take().is_u64());
        let info = json!({"port_guid": "0xb8599f0300000101", "sm_key": null, "activity_count": null, "priority": 14, "state": "master"});
        assert_eq!(json, json!({"address": {"lid": 1, "directed_route": null}, "sm_info": info}));
    }

    #[test]
    fn a_doubtful_set_and_a_dry_run_send_nothing() {
        for (arguments, status) in [
            ("1 0x3", 255),
            ("1 3x", 255),
            ("-p 16 1 3", 255),
            ("-p 010 1 3", 255),
            ("--dry-run 1 3", 0),
        ] {
            let fabric = Faulty::new(Builder::fat_tree(1, 1, 1).build());
            let run = run_on(fabric.clone(), &format!("sminfo {arguments}"));
            assert_eq!((run.status, fabric.sent().len()), (status, 0), "{arguments}");
        }
    }
}
