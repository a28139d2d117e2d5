//! topology: the fabric for Slurm, for Graphviz, or as a picture.

#[cfg(test)]
mod tests;

use clap::{Args, ValueEnum};
use serde::Serialize;

use crate::cli::{Common, Context, Example, Failure, Needs, Outcome, Purpose, Status, Tool};
use crate::formats::json::Array;
use crate::formats::map::{self, Marks};
use crate::formats::node_json::NodeJson;
use crate::formats::{dot, slurm::SlurmTree};
use crate::model::{NamedPort, Tiers};
use crate::wire::Rate;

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

#[derive(Serialize)]
struct RankedNode {
    #[serde(flatten)]
    node: NodeJson,
    tier: Option<usize>,
}

#[derive(Serialize)]
struct LinkJson {
    ports: [NamedPort; 2],
    rate: Option<Rate>,
}

fn run(Context { args, output, connection, .. }: &Context) -> Outcome {
    let Options { format } = args.options()?;
    if format.is_none() && !output.is_json() {
        return Err(Failure::usage("choose --format slurm, dot or svg"));
    }
    let topology = &connection.discover(&connection.fabric(Needs::Smps)?)?;
    let names = args.names();
    if format == Some(Format::Slurm) {
        let tree = SlurmTree::of(topology, names);
        tree.notes().for_each(|note| output.note(note));
        output.text(|out| tree.write(out))?;
        output.members(tree)?;
    } else if output.is_json() {
        let tiers = Tiers::of(topology);
        let node =
            |id| RankedNode { node: NodeJson::new(topology, names, id), tier: tiers.tier(id) };
        output.member("nodes", Array(|| topology.node_ids().map(node)))?;
        let port = |id| NamedPort::new(topology, names, id);
        let link = |(a, b)| LinkJson { ports: [port(a), port(b)], rate: topology.rate(a) };
        output.member("links", Array(|| topology.links().map(link)))?;
    } else if format == Some(Format::Svg) {
        output.text(|out| map::write_svg(out, topology, names, &Marks::default()))?;
    } else {
        output.text(|out| dot::write(out, topology, names))?;
    }
    Ok(Status::SUCCESS)
}
