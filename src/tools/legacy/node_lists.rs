//! ibhosts, ibswitches, ibrouters and ibnodes: the heading of each record of a topology file.

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::Args;
use serde::Serialize;

use crate::cli::{
    Common, Context, Example, Failure, Outcome, Output, Purpose, ResultExt, Status, Style, Tool,
};
use crate::formats::node_text::{KINDS, Words, heading_comment, newest_first};
use crate::formats::{FileError, ParseError, numbered_lines, read_text};
use crate::model::{NameMap, NamedNode, Node};
use crate::text::sanitize;
use crate::tools::legacy::shared::scan;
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

#[derive(Clone, Serialize)]
struct Heading {
    #[serde(flatten)]
    node: NamedNode,
    node_type: NodeType,
    port_count: u8,
    lid: Option<Lid>,
    /// The quoted name, and after that of a switch its port 0.
    #[serde(skip)]
    comment: String,
}

fn run(Context { args, output, connection, .. }: &Context, kinds: &[NodeType]) -> Outcome {
    if let Options { topology_file: Some(path) } = args.options()? {
        let headings = read(output, &path).status(UNREADABLE_FILE)?;
        let of_kind = |&kind| headings.iter().filter(move |heading| heading.node_type == kind);
        return report(output, kinds.iter().flat_map(of_kind).cloned());
    }
    let topology = scan::discover(connection).iberror("discover failed")?;
    report(
        output,
        newest_first(&topology, kinds).map(|id| Heading::of(&topology[id], args.names())),
    )
}

fn report(output: &Output, headings: impl Iterator<Item = Heading>) -> Outcome {
    output.array("nodes")?;
    for heading in headings {
        let Heading { node: NamedNode { node_guid, .. }, port_count, .. } = heading;
        let (word, comment) = (Words::of(heading.node_type).record, sanitize(&heading.comment));
        output.text(|out| writeln!(out, "{word}\t: {node_guid} ports {port_count} {comment}"))?;
        output.element("nodes", &heading)?;
    }
    Ok(Status::SUCCESS)
}

fn read(output: &Output, path: &Path) -> Result<Vec<Heading>, Failure> {
    let text = read_text(path, TOPOLOGY_FILE_LIMIT)?;
    let (mut headings, mut errors) = (Vec::new(), Vec::new());
    for (number, line) in numbered_lines(&text) {
        let Some((kind, rest)) = record_start(line) else { continue };
        match Heading::parse(kind, rest) {
            Some(heading) => headings.push(heading),
            None => errors.push(ParseError::at(number, "a node needs a port count and a GUID")),
        }
    }
    output.warn_of_lines(path, errors);
    if headings.is_empty() {
        output.warn(FileError::new(path, "it names no node; is it the output of ibnetdiscover?"));
    }
    Ok(headings)
}

/// The kind of node whose heading this line is, and the rest of it. In a capture of a terminal,
/// the tab between the two may be lost.
fn record_start(line: &str) -> Option<(NodeType, &str)> {
    KINDS.into_iter().find_map(|kind| {
        let rest = line.strip_prefix(Words::of(kind).record)?.trim_start();
        rest.starts_with(|c: char| c.is_ascii_digit()).then_some((kind, rest))
    })
}

impl Heading {
    fn of(node: &Node, names: &NameMap) -> Self {
        Self {
            node: NamedNode::new(node, names),
            node_type: node.kind(),
            port_count: node.info.port_count(),
            lid: if node.is_switch() { node.lid(node.main_port()) } else { None },
            comment: heading_comment(node, names),
        }
    }

    /// From `12 "S-0c42a10300010000" # "leaf1" enhanced port 0 lid 20 lmc 0`.
    fn parse(node_type: NodeType, text: &str) -> Option<Self> {
        let (port_count, text) = text.split_once('"')?;
        let (id, text) = text.split_once('"')?;
        let comment = text.split_once('#').map_or("", |(_, comment)| comment.trim_start());
        let quoted = comment.strip_prefix('"').and_then(|rest| rest.rsplit_once('"'));
        let lid = quoted.and_then(|(_, rest)| rest.split_once(" lid ")?.1.split(' ').next());
        let node_guid = Guid(u64::from_str_radix(id.split_once('-')?.1, 16).ok()?);
        Some(Self {
            node: NamedNode { node_guid, name: quoted.map(|(name, _)| name.to_owned()) },
            node_type,
            port_count: port_count.trim().parse().ok()?,
            lid: lid.and_then(|lid| Lid(lid.parse().ok()?).assigned()),
            comment: comment.to_owned(),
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
