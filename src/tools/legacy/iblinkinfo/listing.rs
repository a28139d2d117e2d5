//! iblinkinfo's lines.

use std::io::{self, Write};

use clap::Args;
use serde_json::{Value, json};

use crate::cli::Text;
use crate::formats::cache::diff::{Change, Difference, NEW, OLD};
use crate::formats::link_text::{LinkText, NO_FAR_END};
use crate::formats::node_json::NodeJson;
use crate::formats::node_text::Words;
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
        let earlier_state = |earlier: &Topology| {
            let node = earlier.by_guid(self.links.topology[port.node].guid())?;
            Some(earlier[node].port_info(port.number)?.state())
        };
        self.known_down.and_then(earlier_state) == Some(PortState::Down) && self.is_down(port)
    }

    /// A node's heading and ports, each line after `mark`.
    pub fn write(&self, out: &mut Text, id: NodeId, mark: &str) -> io::Result<()> {
        if self.ports(id).next().is_some() {
            self.write_heading(out, id, mark)?;
        }
        self.ports(id).try_for_each(|port| self.write_port(out, port, mark))
    }

    fn write_heading(&self, out: &mut Text, id: NodeId, mark: &str) -> io::Result<()> {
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

    fn write_port(&self, out: &mut Text, id: PortId, mark: &str) -> io::Result<()> {
        let Self { links, layout, .. } = self;
        let node = &links.topology[id.node];
        let Some(port) = node.port(id.number).filter(|_| !self.is_filtered_out(id)) else {
            return Ok(());
        };
        match (layout.line, node.is_switch()) {
            (true, _) => {
                write!(out, "{mark}{} \"{}\" ", port.guid, padded(&links.names.legacy_of(node)))
            }
            (false, true) => write!(out, "{mark}      "),
            (false, false) => write!(out, "{mark}      {} ", port.guid),
        }?;
        write!(
            out,
            "{:6} {} =={}",
            node.reported_lid(id.number),
            links.socket(id),
            links.state(id)
        )?;
        if layout.additional && !self.is_down(id) {
            let info = links.info(id);
            write!(out, " (HOQ:{} VL_Stall:{})", info.hoq_life(), info.vl_stall_count())?;
        }
        write!(out, "==>  ")?;
        if let Some(far) =
            port.peer.and_then(|peer| links.topology.port(peer)).filter(|_| layout.line)
        {
            write!(out, "{} ", far.guid)?;
        }
        match links.far_end(id) {
            Some(far_end) => writeln!(out, "{far_end}"),
            None if self.is_down(id) => writeln!(out, "{NO_FAR_END}"),
            None => writeln!(out, "    \"Port not available\""),
        }
    }

    pub fn write_differences(
        &self,
        out: &mut Text,
        old: &Self,
        differences: &[Difference],
    ) -> io::Result<()> {
        differences.iter().try_for_each(|difference| match difference {
            Difference::Removed(id) => old.write(out, *id, OLD),
            Difference::Added(id) => self.write(out, *id, NEW),
            Difference::Changed(change) => self.write_change(out, old, change),
        })
    }

    fn write_change(&self, out: &mut Text, old: &Self, change: &Change) -> io::Result<()> {
        if change.in_heading {
            old.write_heading(out, change.old, OLD)?;
            self.write_heading(out, change.new, NEW)?;
        } else {
            old.write_heading(out, change.old, "")?;
        }
        write!(out, "{}", change.port_counts_text())?;
        change.ports.iter().try_for_each(|&port| {
            old.write_port(out, change.old.port(port), OLD)?;
            self.write_port(out, change.new.port(port), NEW)
        })
    }

    /// The nodes that have a port to show.
    pub fn json(&self, nodes: impl Iterator<Item = NodeId>) -> Value {
        let json = NodeJson { topology: self.links.topology, names: self.links.names };
        let shown = |id| self.ports(id).filter(|&port| !self.is_filtered_out(port));
        let nodes = nodes
            .filter(|&id| shown(id).next().is_some())
            .map(|id| json.with_ports(id, shown(id).map(|port| port.number)));
        json!({"nodes": nodes.collect::<Value>()})
    }
}

/// To 30 bytes, not characters: a name map may hold UTF-8.
fn padded(name: &str) -> String {
    " ".repeat(30_usize.saturating_sub(name.len())) + name
}
