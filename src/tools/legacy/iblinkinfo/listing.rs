//! iblinkinfo's lines.

use std::io::{self, Write};

use clap::Args;

use crate::formats::link_text::{LinkText, NO_FAR_END};
use crate::formats::node_json::NodeJson;
use crate::formats::node_text::{NodeLines, Words, port_guid};
use crate::model::{NodeId, PortId, Topology};
use crate::wire::PortNumber;
use crate::wire::smp::PortState;

#[derive(Args, Clone, Copy)]
pub struct Layout {
    /// Print only ports that are down
    #[arg(short, long)]
    down: bool,
    /// Name the node on each line, instead of in a heading
    #[arg(short, long)]
    line: bool,
    /// Add each port's head-of-queue lifetime and stall count
    #[arg(short = 'p', long)]
    additional: bool,
}

pub struct Listing<'a> {
    pub links: LinkText<'a>,
    pub layout: Layout,
    /// Ports that are down here too are of no interest.
    pub known_down: Option<&'a Topology>,
}

impl Listing<'_> {
    fn is_down(&self, port: PortId) -> bool {
        self.links.info(port).state() == PortState::Down
    }

    /// Those of a node's ports that earn it a heading.
    fn ports(&self, id: NodeId) -> impl Iterator<Item = PortId> {
        let known = self.links.topology[id].ports().map(move |(number, _)| id.port(number));
        known.filter(|&port| {
            port.number != PortNumber::MANAGEMENT && (!self.layout.down || self.is_down(port))
        })
    }

    fn is_filtered_out(&self, port: PortId) -> bool {
        let Some(earlier) = self.known_down else { return false };
        let node = earlier.by_guid(self.links.topology[port.node].guid());
        let info = node.and_then(|node| earlier[node].port_info(port.number));
        info.is_some_and(|info| info.state() == PortState::Down) && self.is_down(port)
    }

    /// `None` if it has no port to show.
    pub fn json(&self, id: NodeId) -> Option<NodeJson> {
        let shown: Vec<_> = self.ports(id).filter(|&port| !self.is_filtered_out(port)).collect();
        let LinkText { topology, names, .. } = self.links;
        (!shown.is_empty())
            .then(|| NodeJson::with_ports(topology, names, id, |port| shown.contains(&port)))
    }
}

impl NodeLines for Listing<'_> {
    fn write_node(&self, out: &mut dyn Write, id: NodeId, mark: &str) -> io::Result<()> {
        if self.ports(id).next().is_some() {
            self.write_heading(out, id, mark)?;
        }
        self.ports(id).try_for_each(|port| self.write_port(out, port, mark))
    }

    fn write_heading(&self, out: &mut dyn Write, id: NodeId, mark: &str) -> io::Result<()> {
        if self.layout.line {
            return Ok(());
        }
        let node = &self.links.topology[id];
        write!(out, "{mark}{}: ", Words::of(node.kind()).heading)?;
        if node.is_switch() {
            let port0 = node.port(PortNumber::MANAGEMENT);
            write!(out, "{} ", port0.map_or(node.info.port_guid(), |port| port.guid))?;
        }
        writeln!(out, "{}:", self.links.names.legacy_of(node))
    }

    fn write_port(&self, out: &mut dyn Write, id: PortId, mark: &str) -> io::Result<()> {
        let Self { links, layout, .. } = self;
        let node = &links.topology[id.node];
        let port = match node.port(id.number) {
            Some(port) if !self.is_filtered_out(id) => port,
            _ => return Ok(()),
        };
        if layout.line {
            write!(out, "{mark}{} \"{}\" ", port.guid, padded(&links.names.legacy_of(node)))?;
        } else if node.is_switch() {
            write!(out, "{mark}      ")?;
        } else {
            write!(out, "{mark}      {} ", port.guid)?;
        }
        let lid = node.reported_lid(id.number);
        write!(out, "{lid:6} {} =={}", links.socket(id), links.state(id))?;
        if layout.additional && !self.is_down(id) {
            let info = links.info(id);
            write!(out, " (HOQ:{} VL_Stall:{})", info.hoq_life(), info.vl_stall_count())?;
        }
        write!(out, "==>  ")?;
        match port.peer.zip(links.far_end(id)) {
            Some((peer, end)) if layout.line => {
                writeln!(out, "{} {end}", port_guid(links.topology, peer))
            }
            Some((_, end)) => writeln!(out, "{end}"),
            None if self.is_down(id) => writeln!(out, "{NO_FAR_END}"),
            None => writeln!(out, "    \"Port not available\""),
        }
    }
}

/// To 30 bytes, not characters: a name map may hold UTF-8.
fn padded(name: &str) -> String {
    " ".repeat(30_usize.saturating_sub(name.len())) + name
}
