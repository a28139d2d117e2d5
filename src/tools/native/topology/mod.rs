//! topology: the fabric for Slurm, for Graphviz, or as a picture.

#[cfg(test)]
mod tests;

use clap::{Args, ValueEnum};
use serde_json::{Value, json};

use crate::cli::{Common, Context, Example, Failure, Needs, Outcome, Purpose, Status, Tool};
use crate::formats::map::{self, Marks};
use crate::formats::node_json::NodeJson;
use crate::formats::{dot, slurm::SlurmTree};
use crate::model::{NameMap, Tiers, Topology};

pub static TOOL: Tool = Tool {
    name: "topology",
    purpose: Purpose::Save,
    summary: "Export the fabric as Slurm's topology.conf, a Graphviz graph or a map",
    description: "\
Writes the fabric's layout on standard output.

For Slurm, each host appears once, named by the first word of its description. Aggregation nodes \
and adapters that still have a factory name are left out, with a note. The Graphviz graph has a \
node for each device and an edge for each cable. The SVG map shows the switches by tier and the \
hosts as small squares beneath them, and stays readable with hundreds of switches.",
    examples: &[
        Example("--format slurm > topology.conf", "Tell Slurm which hosts are near each other."),
        Example("--format svg > fabric.svg", "Draw a map to open in a browser."),
        Example("--format dot | dot -Tpdf > fabric.pdf", "Draw a small fabric with Graphviz."),
    ],
    options: Options::augment_args,
    without: &[Common::ADDRESSING, Common::SM_PORT, Common::PKEY_INDEX],
    run,
    ..Tool::NATIVE
};

#[derive(Args)]
struct Options {
    /// What to write; with --json it may be left out
    #[arg(long)]
    format: Option<Format>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Slurm,
    Dot,
    Svg,
}

fn run(ctx: &Context) -> Outcome {
    let Options { format } = ctx.args.options()?;
    if format.is_none() && !ctx.output.is_json() {
        return Err(Failure::usage("choose --format slurm, dot or svg"));
    }
    let (topology, names) =
        (ctx.connection.discover(&ctx.connection.fabric(Needs::Smps)?)?, ctx.args.names());
    let graph = || graph_json(&topology, names);
    match format {
        Some(Format::Slurm) => {
            let tree = SlurmTree::of(&topology, names);
            tree.notes().for_each(|note| ctx.output.note(note));
            ctx.output.report_value(|out| tree.write(out), || json!(tree))?;
        }
        Some(Format::Svg) => ctx
            .output
            .report_value(|out| map::write_svg(out, &topology, names, &Marks::default()), graph)?,
        Some(Format::Dot) | None => {
            ctx.output.report_value(|out| dot::write(out, &topology, names), graph)?
        }
    }
    Ok(Status::SUCCESS)
}

fn graph_json(topology: &Topology, names: &NameMap) -> Value {
    let (tiers, json) = (Tiers::of(topology), NodeJson { topology, names });
    let node = |(id, _)| {
        let mut node = json.summary(id);
        node["tier"] = json!(tiers.tier(id));
        node
    };
    let link = |(a, b)| json!({"ports": [json.end(a), json.end(b)], "rate": topology.rate(a)});
    json!({"nodes": topology.nodes().map(node).collect::<Value>(), "links": topology.links().map(link).collect::<Value>()})
}
