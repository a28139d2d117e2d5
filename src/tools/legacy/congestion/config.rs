//! ibccconfig: changing congestion control settings.

use clap::Args;
use serde::Serialize;

use super::setting::{OPERATIONS, Reader, Setting};
use super::{Exchange, Options, ensure_port};
use crate::cli::{Common, Connection, Context, Example, Failure, Outcome, Purpose, Status, Tool};
use crate::tools::legacy::shared::operation::{self, Operation};
use crate::wire::Layout;
use crate::wire::cc::{ControlEntry, PortSettingBlock};

pub static TOOL: Tool = Tool {
    name: "ibccconfig",
    purpose: Purpose::Change,
    summary: "Change a node's congestion control settings",
    description: "\
Sets one attribute of one node's congestion control agent. A wrong setting can throttle a whole \
fabric, so look with --dry-run first. A value that does not fit its field is refused before \
anything is sent.

The operations, in any letter case, with their short names and their values:

CongestionKeyInfo (CK): the new CC_Key; its protect bit; its lease in seconds; and 0 to clear the \
count of violations, or 1 to keep it.

SwitchCongestionSetting (SS): the control map; the masks of victim ports and of credit ports, in \
hexadecimal; the threshold (0 to 15); the packet size; the credit starvation threshold (0 to 15); \
its return delay, as SHIFT:MULTIPLIER; and the marking rate.

SwitchPortCongestionSetting (SP): the port's number or label; whether the setting is valid (0 or \
1); the control type (0 or 1); the threshold (0 to 15); the packet size; and the marking rate.

CACongestionSetting (CS): the port control; the mask of service levels to change; and for those \
the timer, the increase, the trigger threshold and the least index.

CongestionControlTable (CT): the index of the last entry given, or 0; the block; and up to 64 \
entries, each SHIFT:MULTIPLIER with a shift up to 3 and a multiplier up to 16383.",
    examples: &[
        Example(
            "--dry-run SP 101 8 1 0 15 8 10",
            "See what would make port 8 of a switch mark packets early.",
        ),
        Example("CS 3 0 0x3 150 1 0 0", "Set how an adapter slows down on service levels 0 and 1."),
        Example("CT 3 2 0 0:0 0:10 0:20", "Give it a control table of three entries."),
    ],
    operations: &operation::names(&OPERATIONS),
    options: Options::augment_args,
    without: &[Common::DIRECTED, Common::SHOW_KEYS],
    run,
    ..Tool::LEGACY
};

fn run(ctx: &Context) -> Outcome {
    let args = &ctx.args;
    let options: Options = args.options()?;
    let Operation(name, _, parse) = operation::find(&OPERATIONS, &options.operation)?;
    let destination = options.destination(args)?;
    let setting = options.in_operation(parse(Reader { args, values: &options.values }))?;

    let exchange = options.connect(ctx, name, destination, true)?;
    let held = options.in_operation(apply(&ctx.connection, &exchange, setting))?;
    ctx.output.member("address", exchange.agent.address)?;
    ctx.output.member("setting", held)?;
    Ok(Status::SUCCESS)
}

/// What the node holds afterwards.
#[derive(Serialize)]
#[serde(untagged)]
enum Held {
    Fields(serde_json::Map<String, serde_json::Value>),
    Table { last_index: u16, block: u32, entries: Vec<ControlEntry> },
}

fn apply(connection: &Connection, exchange: &Exchange, setting: Setting) -> Result<Held, Failure> {
    Ok(match setting {
        Setting::Key(new) => Held::Fields(exchange.set(0, &new)?.json(exchange.keys)),
        Setting::Switch(new) => Held::Fields(exchange.set(0, &new)?.json(exchange.keys)),
        Setting::Adapter(new) => Held::Fields(exchange.set(0, &new)?.json(exchange.keys)),
        Setting::Port(port, new) => {
            let port = exchange.port_number(connection, &port)?;
            ensure_port(port, exchange.last_port("config")?)?;
            let number = PortSettingBlock::modifier(port);
            let mut block: PortSettingBlock = exchange.get(number)?;
            let mut setting = block.port(port);
            setting.copy_fields(&new);
            block.set_port(port, setting);
            Held::Fields(exchange.set(number, &block)?.port(port).json(exchange.keys))
        }
        Setting::Table { block, count, new } => {
            let held = exchange.set(block, &new)?;
            let entries = held.entries().take(count).collect();
            Held::Table { last_index: held.last_index(), block, entries }
        }
    })
}
