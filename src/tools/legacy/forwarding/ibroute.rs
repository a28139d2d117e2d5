//! ibroute: one switch's forwarding table.

use std::collections::BTreeMap;

use clap::Args;

use super::{TableOptions, read_table, report_tables};
use crate::cli::{Common, Context, Example, Failure, Needs, Outcome, Purpose, ResultExt, Tool};
use crate::collect::routes;
use crate::fabric::Fabric;
use crate::formats::forwarding::Dialect;
use crate::model::Node;
use crate::wire::Address;
use crate::wire::smp::{NodeDescription, NodeInfo};

pub static TOOL: Tool = Tool {
    name: "ibroute",
    purpose: Purpose::Routes,
    summary: "List a switch's forwarding table",
    description: "\
Lists the port out of which one switch sends each unicast LID, and asks each of those LIDs who \
has it. With -M it lists the ports of each multicast group instead. It changes nothing.

Ports are printed with leading zeros. Leave those out when you pass a port to another command, \
where 010 is octal for 8.",
    examples: &[
        Example("20", "Where does the switch with LID 20 send each LID?"),
        Example("-n 20 3 8", "The same for LIDs 3 to 8, asking nobody but the switch."),
        Example("-M -D 0,1", "The multicast groups on the switch that local port 1 is cabled to."),
    ],
    options: Options::augment_args,
    without: &[Common::SHOW_KEYS],
    extras: &[Common::NAME_MAP, Common::SURPLUS],
    run,
    ..Tool::LEGACY
};

#[derive(Args)]
struct Options {
    /// The switch to ask
    address: String,
    #[command(flatten)]
    table: TableOptions,
}

fn run(ctx: &Context) -> Outcome {
    let options: Options = ctx.args.options()?;
    let selection = options.table.selection(ctx)?;
    let target = ctx.args.target(&options.address)?;
    let fabric = &ctx.connection.fabric(Needs::Smps)?;
    fabric.block_on(async {
        let address = ctx.connection.resolve(fabric, &target).await?;
        let node = identify(fabric, address).await?;
        let switch = read_table(fabric, &node, selection).await;
        let lids = if selection.brief { Vec::new() } else { switch.routed_lids() };
        let (mut destinations, mut errors) = (BTreeMap::new(), Vec::new());
        for (lid, answer) in routes::destinations(fabric, &lids, fabric.local_port()?.lmc).await {
            match answer {
                Ok(destination) => _ = destinations.insert(lid, destination),
                Err(error) => errors.push(error),
            }
        }
        if let (count, Some(first)) = (errors.len(), errors.first()) {
            let message =
                format!("{count} of the LIDs did not say who has them; the first: {first}");
            ctx.output.warn(message);
        }
        report_tables(ctx, &[switch], &destinations, Dialect::Ibroute)
    })
}

async fn identify(fabric: &Fabric, address: Address) -> Result<Node, Failure> {
    let node: NodeInfo =
        fabric.get(address, 0).await.iberror("dump tables: node info failed: valid addr?")?;
    let description: NodeDescription =
        fabric.get(address, 0).await.iberror("dump tables: node desc failed")?;
    if !node.is_switch() {
        let (name, kind) = (description.text(), node.node_type());
        return Err(Failure::invalid(format_args!("\"{name}\" is a {kind}, not a switch"))
            .advice("only switches have forwarding tables; `ibswitches` lists them")
            .iberror("dump tables: not a switch"));
    }
    let info = fabric.get(address, 0).await;
    let mut switch = Node::new(node, address.route);
    switch.description = Some(description);
    switch.switch = Some(info.iberror("dump tables: switch info failed: is a switch node?")?);
    Ok(switch)
}

#[cfg(test)]
mod tests {
    use crate::cli::testing::{run, run_on};
    use crate::simulator::{Builder, Faulty};

    #[test]
    fn the_entry_of_the_top_lid_is_listed() {
        for top in [63, 64, 127] {
            let builder = Builder::new().switch("leaf", 200).host("a", ("leaf", 200));
            let faulty = Faulty::new(builder.lid(("a", 1), top).build());
            let listed = run_on(faulty, "ibroute -n leaf").stdout;
            assert!(
                listed.ends_with(&format!("{top:#06x} 200 \n2 valid lids dumped \n")),
                "{listed}"
            );
        }
    }

    #[test]
    fn a_host_that_has_hung_is_listed_as_unknown() {
        let listed = run("--demo ibroute 101 17 17");
        assert!(listed.stdout.contains(" : (unknown node and type)\n"), "{listed:#?}");
        assert!(listed.status == 0 && listed.stderr.contains("at LID 17"), "{listed:#?}");
    }

    #[test]
    fn a_bad_range_is_refused_by_name() {
        let refused = run("--demo ibroute 101 3-8");
        assert!(refused.status == 255 && refused.stderr.contains("first LID \"3-8\""));
    }
}
