//! snapshot: the whole fabric in one file.

#[cfg(test)]
mod tests;

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::{Value, json};

use crate::cli::{Common, Context, Example, Needs, Outcome, Purpose, Status, Tool};
use crate::formats::{self, write_atomically};
use crate::model::{Adapter, Nameplate, Parts, Snapshot};

const MOST_NODES_NAMED: usize = 20;

pub static TOOL: Tool = Tool {
    name: "snapshot",
    purpose: Purpose::Save,
    summary: "Save the fabric to a file that every other command can read",
    description: "\
Sweeps the fabric once, changes nothing, and saves every node's attributes, the forwarding tables, \
P_Keys, counters and subnet managers, with the time and with whatever did not answer. Any command \
that only reads can then be run on the file with --fabric, anywhere and at any time.

The file is compressed and holds no M_Key or other key. It replaces an earlier one only when it is \
complete. The exit status is 0 if it was written, even if some nodes did not answer, and \
otherwise 2.",
    examples: &[
        Example(
            "monday.snap",
            "Save the fabric; `ibdiag --fabric monday.snap iblinkinfo` reads it.",
        ),
        Example("--full monday.snap", "Save the quality of service tables and firmware too."),
    ],
    options: Options::augment_args,
    without: &[Common::ADDRESSING],
    run,
    ..Tool::NATIVE
};

#[derive(Args)]
struct Options {
    /// Add the SL-to-VL, arbitration and GUID tables and the firmware, which take much longer
    #[arg(long)]
    full: bool,
    /// The file to write
    file: PathBuf,
}

fn run(ctx: &Context) -> Outcome {
    let Options { full, file } = ctx.args.options()?;
    let parts = if full { Parts::all() } else { Parts::all() - Parts::COSTLY };
    let fabric = ctx.connection.fabric(Needs::Smps)?;
    let mut snapshot =
        ctx.connection.snapshot(&fabric, ctx.connection.discover(&fabric)?, parts)?;
    snapshot.nameplate = nameplate(ctx, &snapshot).unwrap_or_default();
    write_atomically(&file, |out| formats::snapshot::write(&snapshot, out))?;
    warn_of_silence(ctx, &snapshot);
    if file != Path::new("/dev/stdout") {
        report(ctx, &snapshot, &file)?;
    }
    Ok(Status::SUCCESS)
}

fn nameplate(ctx: &Context, snapshot: &Snapshot) -> Option<Nameplate> {
    let devices = ctx.connection.local_devices().ok()?;
    let device = devices.iter().find(|device| Some(device.name()) == snapshot.device.as_deref())?;
    let Adapter { model, firmware_version, hardware_version, .. } = device.describe();
    Some(Nameplate { model, firmware_version, hardware_version })
}

fn warn_of_silence(ctx: &Context, snapshot: &Snapshot) {
    let unanswered = snapshot.unanswered();
    for (&id, requests) in unanswered.iter().take(MOST_NODES_NAMED) {
        let node = &snapshot.topology[id];
        let (name, guid) = (ctx.args.names().label(node), node.guid());
        ctx.output
            .warn(format_args!("{name} ({guid}) left {requests} of its attributes unanswered"));
    }
    if let more @ 1.. = unanswered.len().saturating_sub(MOST_NODES_NAMED) {
        ctx.output.warn(format_args!("so did {more} more nodes, which --json lists"));
    }
}

fn report(ctx: &Context, snapshot: &Snapshot, file: &Path) -> std::io::Result<()> {
    let topology = &snapshot.topology;
    let (nodes, switches) = (topology.node_count(), topology.switches().count());
    let links = topology.links().count();
    let unanswered = |(id, requests)| {
        let node = &topology[id];
        json!({"node_guid": node.guid(), "name": ctx.args.names().text_of(node), "attributes": requests})
    };
    let file = file.display().to_string();
    ctx.output.report_value(
        |out| {
            writeln!(
                out,
                "Saved {file}: {nodes} nodes, {switches} of them switches, and {links} links"
            )
        },
        || {
            let parts = snapshot.parts.iter_names().map(|(name, _)| name.to_lowercase());
            json!({
                "file": file,
                "time": snapshot.taken.map(|time| format!("{time:.0}")),
                "parts": parts.collect::<Value>(),
                "nodes": nodes,
                "switches": switches,
                "links": links,
                "unanswered": snapshot.unanswered().into_iter().map(unanswered).collect::<Value>(),
            })
        },
    )
}
