//! ibhosts, ibswitches, ibrouters and ibnodes: the heading of each record of a topology file.

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::{Value, json};

use crate::cli::{
    Common, Context, Example, Failure, Needs, Outcome, Purpose, ResultExt, Status, Style, Tool,
};
use crate::formats::node_text::{NodeText, Words, newest_first};
use crate::formats::{FileError, ParseError, numbered_lines, read_text};
use crate::text::sanitize;
use crate::wire::smp::NodeType;
use crate::wire::{Guid, Lid};

const TOPOLOGY_FILE_LIMIT: u64 = 256 << 20;
const UNREADABLE_FILE: Status = Status(1);

pub static IBHOSTS: Tool = Tool {
    name: "ibhosts",
    purpose: Purpose::Topology,
    style: Style::Script,
    summary: "List the adapters",
    description: "\
Prints the node GUID, number of ports and description of each channel adapter, from the fabric or \
from a file that ibnetdiscover wrote.",
    examples: &[
        Example("", "Discover the fabric and list them."),
        Example("fabric.topo", "List those in a topology file."),
    ],
    options: Options::augment_args,
    without: &[Common::ADDRESSING, Common::SM_PORT, Common::SHOW_KEYS, Common::PKEY_INDEX],
    extras: &[Common::NAME_MAP],
    run: |ctx| run(ctx, &[NodeType::Adapter]),
    ..Tool::LEGACY
};

pub static IBSWITCHES: Tool = Tool {
    name: "ibswitches",
    summary: "List the switches",
    description: "\
Prints the node GUID, number of ports, name and LID of each switch, from the fabric or from a file \
that ibnetdiscover wrote.",
    run: |ctx| run(ctx, &[NodeType::Switch]),
    ..IBHOSTS
};

pub static IBROUTERS: Tool = Tool {
    name: "ibrouters",
    summary: "List the routers",
    description: "\
Prints the node GUID, number of ports and description of each router, from the fabric or from a \
file that ibnetdiscover wrote.",
    run: |ctx| run(ctx, &[NodeType::Router]),
    ..IBHOSTS
};

pub static IBNODES: Tool = Tool {
    name: "ibnodes",
    summary: "List the adapters, then the switches",
    description: "\
Prints what ibhosts prints and then what ibswitches prints, from one discovery or from a file that \
ibnetdiscover wrote. Routers are left to ibrouters.",
    run: |ctx| run(ctx, &[NodeType::Adapter, NodeType::Switch]),
    ..IBHOSTS
};

#[derive(Args)]
struct Options {
    /// Read this output of ibnetdiscover instead of the fabric
    topology_file: Option<PathBuf>,
}

struct Heading {
    kind: NodeType,
    guid: Guid,
    port_count: u8,
    /// The quoted name, and after that of a switch its port 0.
    comment: String,
    name: Option<String>,
    lid: Option<Lid>,
}

fn run(ctx: &Context, kinds: &[NodeType]) -> Outcome {
    let options: Options = ctx.args.options()?;
    let headings = match &options.topology_file {
        Some(path) => from_file(ctx, path, kinds).status(UNREADABLE_FILE)?,
        None => from_fabric(ctx, kinds)?,
    };
    ctx.output.report_value(
        |out| {
            headings.iter().try_for_each(|Heading { kind, guid, port_count, comment, .. }| {
                let word = Words::of(*kind).record;
                writeln!(out, "{word}\t: {guid} ports {port_count} {}", sanitize(comment))
            })
        },
        || json!({"nodes": headings.iter().map(Heading::json).collect::<Value>()}),
    )?;
    Ok(Status::SUCCESS)
}

fn from_fabric(ctx: &Context, kinds: &[NodeType]) -> Result<Vec<Heading>, Failure> {
    let discovered =
        ctx.connection.fabric(Needs::Smps).and_then(|fabric| ctx.connection.discover(&fabric));
    let topology = discovered.iberror("discover failed")?;
    let text = NodeText::plain(&topology, ctx.args.names());
    let nodes = kinds.iter().flat_map(|&kind| newest_first(&topology, kind));
    let headings = nodes.map(|(id, node)| Heading {
        kind: node.kind(),
        guid: node.guid(),
        port_count: node.info.port_count(),
        comment: text.comment(id).to_string(),
        name: ctx.args.names().text_of(node).map(String::from),
        lid: node.lid(node.info.local_port()).filter(|_| node.is_switch()),
    });
    Ok(headings.collect())
}

fn from_file(ctx: &Context, path: &Path, kinds: &[NodeType]) -> Result<Vec<Heading>, Failure> {
    let text = read_text(path, TOPOLOGY_FILE_LIMIT)?;
    let (mut headings, mut faults) = (Vec::new(), Vec::new());
    for (number, line) in numbered_lines(&text) {
        let Some((kind, rest)) = record_start(line) else { continue };
        match Heading::parse(kind, rest) {
            Some(heading) => headings.push(heading),
            None => {
                faults.push(ParseError::at(number, "a node needs a number of ports and a GUID"))
            }
        }
    }
    ctx.output.warn_of_lines(path, faults);
    if headings.is_empty() {
        ctx.output
            .warn(FileError::new(path, "it names no node; is it the output of ibnetdiscover?"));
    }
    let rank = |heading: &Heading| kinds.iter().position(|&kind| kind == heading.kind);
    headings.retain(|heading| rank(heading).is_some());
    headings.sort_by_key(rank);
    Ok(headings)
}

/// The kind of node whose heading this line is, and the rest of it. In a capture of a terminal,
/// the tab between the two may be lost.
fn record_start(line: &str) -> Option<(NodeType, &str)> {
    [NodeType::Adapter, NodeType::Switch, NodeType::Router].into_iter().find_map(|kind| {
        let rest = line.strip_prefix(Words::of(kind).record)?.trim_start();
        rest.starts_with(|c: char| c.is_ascii_digit()).then_some((kind, rest))
    })
}

impl Heading {
    /// From `12 "S-0c42a10300010000" # "leaf1" enhanced port 0 lid 20 lmc 0`.
    fn parse(kind: NodeType, text: &str) -> Option<Self> {
        let (port_count, text) = text.split_once('"')?;
        let (id, text) = text.split_once('"')?;
        let comment = text.split_once('#').map_or("", |(_, comment)| comment.trim_start());
        let quoted = comment.strip_prefix('"').and_then(|rest| rest.rsplit_once('"'));
        let lid = quoted.and_then(|(_, rest)| rest.split_once(" lid ")?.1.split(' ').next());
        Some(Self {
            kind,
            guid: Guid(u64::from_str_radix(id.split_once('-')?.1, 16).ok()?),
            port_count: port_count.trim().parse().ok()?,
            comment: comment.to_owned(),
            name: quoted.map(|(name, _)| name.to_owned()),
            lid: lid.and_then(|lid| Lid(lid.parse().ok()?).assigned()),
        })
    }

    fn json(&self) -> Value {
        json!({
            "node_guid": self.guid,
            "node_type": self.kind,
            "name": self.name,
            "port_count": self.port_count,
            "lid": self.lid,
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::cli::testing::{Run, run, run_on};
    use crate::simulator::{Builder, Faulty};

    const NAME: &str = "base port 0 # \"enhanced\" \\c";

    fn live(line: &str) -> Run {
        run_on(Faulty::new(Builder::new().switch(NAME, 2).host("a", (NAME, 1)).build()), line)
    }

    fn on_file(content: &str, line: &str) -> Run {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, content).unwrap();
        run(&format!("{line} {}", file.path().display()))
    }

    #[test]
    fn a_name_may_look_like_the_rest_of_its_line() {
        assert_eq!(
            live("ibnodes").stdout,
            format!(
                "Ca\t: 0xb8599f0300000100 ports 1 \"a\"\n\
                 Switch\t: 0x0c42a10300000100 ports 2 \"{NAME}\" enhanced port 0 lid 2 lmc 0\n"
            )
        );
        assert_eq!(
            live("ibswitches --json").json()["nodes"],
            json!([{
                "node_guid": "0x0c42a10300000100", "node_type": "switch", "name": NAME,
                "port_count": 2, "lid": 2,
            }])
        );
    }

    #[test]
    fn a_file_or_a_capture_of_it_lists_as_the_fabric_does() {
        let clean = live("ibnetdiscover").stdout;
        let capture =
            format!("\u{feff}$ ibnetdiscover\n{clean}$").replace('\t', "").replace('\n', "\r\n");
        for content in [clean, capture] {
            assert_eq!(on_file(&content, "ibnodes").stdout, live("ibnodes").stdout);
            let nodes = |run: Run| run.json()["nodes"].take();
            assert_eq!(nodes(on_file(&content, "ibnodes --json")), nodes(live("ibnodes --json")));
        }
    }

    #[test]
    fn what_is_no_topology_is_named() {
        let listed = on_file("hello\nCa 2 \"H-zz\"\n", "ibhosts");
        assert!(listed.stderr.contains("line 2: ") && listed.stderr.contains("names no node"));
        assert_eq!(run("ibhosts one two").status, 255);
    }
}
