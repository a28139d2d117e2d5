//! diff: what has changed in a fabric since it was saved.

mod report;
#[cfg(test)]
mod tests;

use std::io::Write;
use std::path::PathBuf;

use clap::Args;
use serde_json::{Value, json};

use self::report::Report;
use crate::cli::{Common, Context, Example, Needs, Outcome, Purpose, Status, Tool};
use crate::collect::Wanted;
use crate::formats::load_fabric;
use crate::model::{DataKind, Snapshot, diff};

const CHANGED: Status = Status(1);
/// What may be lacking, as JSON and as text call it.
const PART_NAMES: [(DataKind, &str); 3] = [
    (DataKind::SUBNET_MANAGERS, "subnet_managers"),
    (DataKind::COUNTERS, "errors"),
    (DataKind::UNICAST, "routes"),
];

pub static TOOL: Tool = Tool {
    name: "diff",
    purpose: Purpose::Save,
    summary: "Show what has changed since a fabric was saved",
    description: "\
Compares a saved fabric with the live one, or with another saved one. It lists the nodes and \
cables that came, went or moved, replaced devices, changes of speed, width, name, LID and subnet \
manager, the errors counted since, and the number of routes changed. Traffic is not a change. \
Either file may be of any kind that --fabric takes; what one of them lacks is not compared, and \
standard error says so.

The exit status is 0 for no change, 1 for changes and 2 for trouble.",
    examples: &[
        Example("monday.snap", "What has happened to the fabric since Monday?"),
        Example("before.snap after.snap", "What did the maintenance change?"),
    ],
    options: Options::augment_args,
    without: &[Common::ADDRESSING],
    run,
    ..Tool::NATIVE
};

#[derive(Args)]
struct Options {
    /// The earlier state
    old: PathBuf,
    /// The later state [default: the live fabric]
    new: Option<PathBuf>,
}

fn run(ctx: &Context) -> Outcome {
    let options: Options = ctx.args.options()?;
    let old = load_fabric(&options.old)?;
    let new = match &options.new {
        Some(path) => load_fabric(path)?,
        None => {
            let fabric = ctx.connection.fabric(Needs::Smps)?;
            let held = diff::KINDS.into_iter().filter(|&kind| old.kinds.contains(kind));
            ctx.connection.read(
                &fabric,
                ctx.connection.discover(&fabric)?,
                &Wanted::for_replay(held),
            )?
        }
    };
    let lacking = PART_NAMES
        .iter()
        .filter(|&&(kind, _)| !old.kinds.contains(kind) || !new.kinds.contains(kind));
    let not_compared: Vec<&str> = lacking.map(|(_, name)| *name).collect();
    if !not_compared.is_empty() {
        ctx.output.note(format_args!(
            "not recorded, so not compared: {}",
            not_compared.join(", ").replace('_', " ")
        ));
    }
    warn_of_silence(ctx, &old, "earlier");
    warn_of_silence(ctx, &new, "later");

    let changes = diff::changes(&old, &new, ctx.args.names());
    let report = Report { old: &old.topology, new: &new.topology, names: ctx.args.names() };
    let time = |time: Option<jiff::Timestamp>| time.map(|time| format!("{time:.0}"));
    ctx.output.report_value(
        |out| match changes.is_empty() {
            true => writeln!(out, "No changes."),
            false => changes.iter().try_for_each(|change| writeln!(out, "{}", report.entry(change))),
        },
        || {
            let changes: Value = changes.iter().map(|change| json!(report.entry(change))).collect();
            json!({"old_time": time(old.taken), "new_time": time(new.taken), "not_compared": not_compared, "changes": changes})
        },
    )?;
    Ok(if changes.is_empty() { Status::SUCCESS } else { CHANGED })
}

fn warn_of_silence(ctx: &Context, snapshot: &Snapshot, which: &str) {
    let unanswered = snapshot.unanswered();
    if let Some((&id, _)) = unanswered.first_key_value() {
        ctx.output.warn(format_args!(
            "in the {which} state {} of the nodes, such as {}, left some requests unanswered; \
             their errors or routes may have changed unseen",
            unanswered.len(),
            ctx.args.names().label(&snapshot.topology[id])
        ));
    }
}
