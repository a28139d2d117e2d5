//! What the legacy `--diff` options count as a difference from a cache file, and how they show it.

use std::io::{self, Write};

use serde::Serialize;

use crate::formats::node_json::NodeJson;
use crate::formats::node_text::{NodeLines, port_guid};
use crate::model::{NameMap, Node, NodeId, PortId, Topology};
use crate::wire::PortNumber;

/// What goes before a line from the cache file, and before one from the fabric.
const OLD: &str = "< ";
const NEW: &str = "> ";

bitflags::bitflags! {
    /// What is compared, under the names that `--diffcheck` takes: kinds of node, then details.
    #[derive(Clone, Copy, Default)]
    pub struct Checks: u8 {
        const SW = 1;
        const CA = 1 << 1;
        const ROUTER = 1 << 2;
        const PORT = 1 << 3;
        const STATE = 1 << 4;
        const LID = 1 << 5;
        const NODEDESC = 1 << 6;
    }
}

pub enum Difference {
    Removed(NodeId),
    Added(NodeId),
    Changed(ChangedNode),
}

pub struct ChangedNode {
    old: NodeId,
    new: NodeId,
    /// Whether its description differs, or as a switch its LID.
    in_heading: bool,
    /// The old and new numbers of ports, if they differ. Then no ports are compared.
    port_counts: Option<[u8; 2]>,
    ports: Vec<PortNumber>,
}

#[derive(Serialize)]
pub struct DifferenceJson {
    change: &'static str,
    old: Option<NodeJson>,
    new: Option<NodeJson>,
}

impl Difference {
    pub fn write<L: NodeLines>(&self, out: &mut dyn Write, old: &L, new: &L) -> io::Result<()> {
        let node = match self {
            Self::Removed(id) => return old.write_node(out, *id, OLD),
            Self::Added(id) => return new.write_node(out, *id, NEW),
            Self::Changed(node) => node,
        };
        old.write_identity(out, node.old, "")?;
        old.write_heading(out, node.old, if node.in_heading { OLD } else { "" })?;
        if node.in_heading {
            new.write_heading(out, node.new, NEW)?;
        }
        if let Some([before, after]) = node.port_counts {
            writeln!(out, "{OLD}numports = {before}\n{NEW}numports = {after}")?;
        }
        for &port in &node.ports {
            old.write_port(out, node.old.port(port), OLD)?;
            new.write_port(out, node.new.port(port), NEW)?;
        }
        Ok(())
    }
}

pub struct Comparison<'a> {
    pub old: &'a Topology,
    pub new: &'a Topology,
    pub checks: Checks,
    /// Whether a port's own GUID and LID count, or only those at the far end of its cable.
    pub near_ends: bool,
}

impl Comparison<'_> {
    /// The chosen nodes that have gone or changed, then those that are new; each newest first.
    pub fn differences(&self, chosen: impl Fn(&Node) -> bool) -> Vec<Difference> {
        let old = self.old.nodes().rev().filter(|(_, node)| chosen(node));
        let gone_or_changed = old.filter_map(|(id, node)| match self.new.by_guid(node.guid()) {
            Some(new) => self.compare(id, new).map(Difference::Changed),
            None => Some(Difference::Removed(id)),
        });
        let is_new = |node: &Node| chosen(node) && self.old.by_guid(node.guid()).is_none();
        let added = self.new.nodes().rev().filter(|(_, node)| is_new(node));
        gone_or_changed.chain(added.map(|(id, _)| Difference::Added(id))).collect()
    }

    fn compare(&self, old: NodeId, new: NodeId) -> Option<ChangedNode> {
        let switch_lid = |node: &Node| node.reported_lid(PortNumber::MANAGEMENT);
        let has_new_lid = switch_lid(&self.old[old]) != switch_lid(&self.new[new]);
        let in_heading =
            self.checks.contains(Checks::LID) && has_new_lid || self.is_renamed(old, new);
        let mut node = ChangedNode { old, new, in_heading, port_counts: None, ports: Vec::new() };
        let counts = [self.old[old].info.port_count(), self.new[new].info.port_count()];
        let details = self.checks - (Checks::SW | Checks::CA | Checks::ROUTER);
        if counts[0] != counts[1] && !details.is_empty() {
            return Some(ChangedNode { port_counts: Some(counts), ..node });
        }
        let ports = PortNumber::external(counts[0]);
        node.ports.extend(ports.filter(|&port| self.differs(old.port(port), new.port(port))));
        (in_heading || !node.ports.is_empty()).then_some(node)
    }

    fn is_renamed(&self, old: NodeId, new: NodeId) -> bool {
        let [before, after] =
            [&self.old[old], &self.new[new]].map(|node| node.description.unwrap_or_default());
        self.checks.contains(Checks::NODEDESC) && before.raw() != after.raw()
    }

    fn differs(&self, old: PortId, new: PortId) -> bool {
        let (Some(before), Some(after)) = (self.old.port(old), self.new.port(new)) else {
            return self.checks.contains(Checks::PORT)
                && self.old.port(old).or(self.new.port(new)).is_some();
        };
        let states = [before, after].map(|port| port.info.map(|info| info.state()));
        let far_end_differs = match (before.peer, after.peer) {
            (Some(old), Some(new)) => {
                self.is_readdressed(old, new) || self.is_renamed(old.node, new.node)
            }
            (old, new) => old.is_some() != new.is_some(),
        };
        self.checks.contains(Checks::STATE) && states[0] != states[1]
            || self.checks.contains(Checks::PORT) && far_end_differs
            || self.near_ends && self.is_readdressed(old, new)
    }

    fn is_readdressed(&self, old: PortId, new: PortId) -> bool {
        let lid = |topology: &Topology, port: PortId| topology[port.node].reported_lid(port.number);
        self.checks.contains(Checks::PORT) && port_guid(self.old, old) != port_guid(self.new, new)
            || self.checks.contains(Checks::LID) && lid(self.old, old) != lid(self.new, new)
    }

    /// Of a changed node, only the ports that differ are listed.
    pub fn json(&self, names: &NameMap, difference: &Difference) -> DifferenceJson {
        let (change, old, new, ports) = match difference {
            Difference::Removed(id) => ("removed", Some(*id), None, None),
            Difference::Added(id) => ("added", None, Some(*id), None),
            Difference::Changed(it) => ("changed", Some(it.old), Some(it.new), Some(&it.ports)),
        };
        let shown = |port: PortId| ports.is_none_or(|ports| ports.contains(&port.number));
        let old = old.map(|id| NodeJson::with_ports(self.old, names, id, shown));
        let new = new.map(|id| NodeJson::with_ports(self.new, names, id, shown));
        DifferenceJson { change, old, new }
    }
}
