//! ibccconfig: changing congestion control settings.

use clap::Args;
use serde_json::{Value, json};

use super::setting::Setting;
use super::{Agent, Options, ensure_port};
use crate::cli::{Common, Context, Example, Failure, Outcome, Purpose, Status, Tool};
use crate::wire::Layout;
use crate::wire::cc::PortSettingBlock;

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

SwitchPortCongestionSetting (SP): the port; whether the setting is valid (0 or 1); the control \
type (0 or 1); the threshold (0 to 15); the packet size; and the marking rate.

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
    operations: &[
        "CongestionKeyInfo",
        "SwitchCongestionSetting",
        "SwitchPortCongestionSetting",
        "CACongestionSetting",
        "CongestionControlTable",
    ],
    options: Options::augment_args,
    without: &[Common::DIRECTED, Common::SHOW_KEYS],
    run,
    ..Tool::LEGACY
};

fn run(ctx: &Context) -> Outcome {
    let options: Options = ctx.args.options()?;
    let operation = options.operation(&TOOL)?;
    let (key, target) = (options.key()?, options.target(ctx)?);
    let setting = options.in_operation(Setting::parse(ctx, operation, &options.values))?;

    let fabric = ctx.connection.fabric_to_change(operation.needs())?;
    let agent = Agent { ctx, address: options.resolve(ctx, &fabric, &target)?, fabric, key };
    let held = options.in_operation(agent.fabric.block_on(agent.apply(setting)))?;
    ctx.output.report_value(|_| Ok(()), || json!({"address": agent.address, "setting": held}))?;
    Ok(Status::SUCCESS)
}

impl Agent<'_> {
    /// Gives what the node then holds.
    async fn apply(&self, setting: Setting) -> Result<Value, Failure> {
        let keys = self.ctx.args.common.keys;
        Ok(match setting {
            Setting::Key(new) => self.set(0, &new, "congestion key info").await?.json(keys).into(),
            Setting::Switch(new) => json!(self.set(0, &new, "switch congestion setting").await?),
            Setting::Adapter(new) => json!(self.set(0, &new, "ca congestion setting").await?),
            Setting::Table { block, count, new } => {
                let held = self.set(block, &new, "congestion control table").await?;
                let entries: Vec<_> = held.entries().take(count).collect();
                json!({"last_index": held.last_index(), "block": block, "entries": entries})
            }
            Setting::Port(port, new) => {
                const WHAT: &str = "switch port congestion setting";
                ensure_port(port, self.last_port("config").await?)?;
                let number = PortSettingBlock::modifier(port);
                let mut block: PortSettingBlock = self.get(number, WHAT).await?;
                let mut setting = block.port(port);
                setting.copy_fields(&new);
                block.set_port(port, setting);
                json!(self.set(number, &block, WHAT).await?.port(port))
            }
        })
    }
}
