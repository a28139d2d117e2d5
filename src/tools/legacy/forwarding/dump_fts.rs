//! dump_fts, and its older names dump_lfts and dump_mfts: the forwarding tables of every switch.

use std::collections::BTreeMap;
use std::io::Write;

use clap::Args;

use super::{TableOptions, read_table, report_tables};
use crate::cli::{Common, Context, Example, Failure, Needs, Outcome, Purpose, ResultExt, Tool};
use crate::collect::join_with_progress;
use crate::formats::forwarding::Dialect;

pub static TOOL: Tool = Tool {
    name: "dump_fts",
    purpose: Purpose::Routes,
    summary: "List the forwarding tables of all switches",
    description: "\
Discovers the fabric, and lists each switch's unicast forwarding table as ibroute would, or with -M \
its multicast table. It changes nothing, and uses only directed routes, so it works however the \
tables are broken.

OpenSM's file routing engine, check_lft_balance and --fabric-routes all read the unicast listing.",
    examples: &[
        Example("", "Every switch's route to every LID."),
        Example("3 3", "The port by which each switch sends to LID 3."),
        Example("-M", "Every switch's multicast groups."),
    ],
    options: TableOptions::augment_args,
    without: &[Common::ADDRESSING, Common::SM_PORT, Common::SHOW_KEYS],
    extras: &[Common::NAME_MAP, Common::SURPLUS],
    run: |ctx| dump(ctx, ctx.args.options()?),
    ..Tool::LEGACY
};

pub static UNICAST: Tool = Tool {
    name: "dump_lfts",
    aliases: &["dump_lfts.sh"],
    summary: "The older name of dump_fts",
    description: "Does what dump_fts does, and then says that dump_fts has replaced it.",
    examples: &[Example("", "Every switch's route to every LID.")],
    run: |ctx| dump_as_replaced(ctx, ctx.args.options()?, ""),
    ..TOOL
};

pub static MULTICAST: Tool = Tool {
    name: "dump_mfts",
    aliases: &["dump_mfts.sh"],
    summary: "The older name of dump_fts -M",
    description: "Does what dump_fts -M does, and then says that dump_fts has replaced it.",
    examples: &[Example("", "Every switch's multicast groups.")],
    run: |ctx| {
        dump_as_replaced(ctx, TableOptions { multicast: true, ..ctx.args.options()? }, " -M")
    },
    ..TOOL
};

fn dump(ctx: &Context, options: TableOptions) -> Outcome {
    let selection = options.selection(ctx)?;
    let fabric = &ctx.connection.fabric(Needs::Smps).or_fail(Failure::without_iberror)?;
    let topology = ctx.connection.discover(fabric).or_fail(Failure::without_iberror)?;

    let reads = topology.switches().rev().map(|(_, node)| read_table(fabric, node, selection));
    let progress = ctx.output.progress_bar("Reading tables");
    let switches = fabric.block_on(join_with_progress(reads, progress));
    let is_named = !(selection.brief || selection.multicast);
    let destinations = if is_named { topology.destinations() } else { BTreeMap::new() };
    report_tables(ctx, &switches, &destinations, Dialect::DumpFts)
}

fn dump_as_replaced(ctx: &Context, options: TableOptions, flag: &str) -> Outcome {
    let status = dump(ctx, options)?;
    let notice = "*** WARNING ***: this command has been replaced by dump_fts";
    ctx.output.text(|out| writeln!(out, "\n{notice}{flag}\n\n"))?;
    Ok(status)
}

#[cfg(test)]
mod tests {
    use crate::cli::testing::{run, run_on};
    use crate::simulator::{Builder, Fault, Faulty};
    use crate::wire::smp::UnicastBlock;

    #[test]
    fn the_old_names_list_the_same_tables() {
        for (old, new) in [("dump_lfts.sh", "dump_fts"), ("dump_mfts", "dump_fts -M")] {
            let tables = run(&format!("--demo {new}")).stdout;
            assert_eq!(tables.matches(" of switch ").count(), 6);
            let notice =
                format!("\n*** WARNING ***: this command has been replaced by {new}\n\n\n");
            assert_eq!(run(&format!("--demo {old}")).stdout, tables + &notice);
        }
    }

    #[test]
    fn a_switch_that_gives_no_table_is_named_and_the_rest_are_listed() {
        let faulty = Faulty::new(Builder::fat_tree(1, 1, 1).build());
        let spine = faulty.subnet(|subnet| subnet.node("spine001"));
        faulty.rule(move |sent| {
            (sent.node == Some(spine) && sent.is::<UnicastBlock>()).then_some(Fault::Lose)
        });
        let dumped = run_on(faulty, "dump_fts --json");
        assert!(dumped.status == 0 && dumped.stderr.contains("spine001"), "{dumped:#?}");
        let json = dumped.json();
        let count = |switch: usize, key| json["switches"][switch][key].as_array().unwrap().len();
        assert_eq!([count(0, "entries"), count(0, "unread"), count(1, "entries")], [0, 1, 3]);
        assert!(json["gaps"].is_array());
    }
}
