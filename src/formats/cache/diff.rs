//! What the legacy `--diff` options count as a difference from a cache file.

use std::fmt;

use serde_json::{Value, json};

use crate::formats::node_json::NodeJson;
use crate::model::{NameMap, Node, NodeId, PortId, Topology};
use crate::wire::PortNumber;

/// What goes before a line from the cache file, and before one from the fabric.
pub const OLD: &str = "< ";
pub const NEW: &str = "> ";

bitflags::bitflags! {
    /// What is compared, besides which nodes there are.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Checks: u8 {
        const CABLES = 1;
        const STATES = 1 << 1;
        const LIDS = 1 << 2;
        const DESCRIPTIONS = 1 << 3;
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Difference {
    Removed(NodeId),
    Added(NodeId),
    Changed(Change),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub old: NodeId,
    pub new: NodeId,
    /// Whether its description differs, or as a switch its LID.
    pub in_heading: bool,
    /// The old and new numbers of ports, if they differ. Then no ports are compared.
    pub port_counts: Option<[u8; 2]>,
    pub ports: Vec<PortNumber>,
}

impl Change {
    /// Two lines, or nothing.
    pub fn port_counts_text(&self) -> impl fmt::Display {
        fmt::from_fn(|f| match self.port_counts {
            Some([old, new]) => writeln!(f, "{OLD}numports = {old}\n{NEW}numports = {new}"),
            None => Ok(()),
        })
    }
}

#[derive(Clone, Copy)]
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
            Some(new) => self.change(id, new).map(Difference::Changed),
            None => Some(Difference::Removed(id)),
        });
        let is_new = |node: &Node| chosen(node) && self.old.by_guid(node.guid()).is_none();
        let added = self.new.nodes().rev().filter(|(_, node)| is_new(node));
        gone_or_changed.chain(added.map(|(id, _)| Difference::Added(id))).collect()
    }

    fn change(&self, old: NodeId, new: NodeId) -> Option<Change> {
        let (before, after) = (&self.old[old], &self.new[new]);
        let switch_lid = |node: &Node| node.reported_lid(PortNumber::MANAGEMENT);
        let in_heading = self.checks.contains(Checks::LIDS)
            && switch_lid(before) != switch_lid(after)
            || self.is_renamed(before, after);
        let counts = [before, after].map(|node| node.info.port_count());
        let port_counts = (counts[0] != counts[1] && !self.checks.is_empty()).then_some(counts);
        let ports: Vec<_> = PortNumber::external(counts[0])
            .filter(|&port| port_counts.is_none() && self.differs(old.port(port), new.port(port)))
            .collect();
        (in_heading || port_counts.is_some() || !ports.is_empty()).then_some(Change {
            old,
            new,
            in_heading,
            port_counts,
            ports,
        })
    }

    fn is_renamed(&self, before: &Node, after: &Node) -> bool {
        let [before, after] = [before, after].map(|node| node.description.unwrap_or_default());
        self.checks.contains(Checks::DESCRIPTIONS) && before.raw() != after.raw()
    }

    fn differs(&self, old: PortId, new: PortId) -> bool {
        let checks = |check| self.checks.contains(check);
        let (before, after) = match (self.old.port(old), self.new.port(new)) {
            (Some(before), Some(after)) => (before, after),
            (before, after) => {
                return checks(Checks::CABLES) && before.is_some() != after.is_some();
            }
        };
        let states = [before, after].map(|port| port.info.map(|info| info.state()));
        let far_end_differs = match (before.peer, after.peer) {
            (Some(old), Some(new)) => {
                self.is_readdressed(old, new)
                    || self.is_renamed(&self.old[old.node], &self.new[new.node])
            }
            (old, new) => old.is_some() != new.is_some(),
        };
        checks(Checks::STATES) && states[0] != states[1]
            || checks(Checks::CABLES) && far_end_differs
            || self.near_ends && self.is_readdressed(old, new)
    }

    fn is_readdressed(&self, old: PortId, new: PortId) -> bool {
        let ends = [(self.old, old), (self.new, new)];
        let guids = ends.map(|(topology, id)| topology.port(id).map(|port| port.guid));
        let lids = ends.map(|(topology, id)| topology[id.node].reported_lid(id.number));
        self.checks.contains(Checks::CABLES) && guids[0] != guids[1]
            || self.checks.contains(Checks::LIDS) && lids[0] != lids[1]
    }

    /// Of a changed node, only the ports that differ are listed.
    pub fn json(&self, names: &NameMap, differences: &[Difference]) -> Value {
        let [old, new] = [self.old, self.new].map(|topology| NodeJson { topology, names });
        let entries = differences.iter().map(|difference| match difference {
            Difference::Removed(id) => {
                json!({"change": "removed", "old": old.whole(*id), "new": null})
            }
            Difference::Added(id) => json!({"change": "added", "old": null, "new": new.whole(*id)}),
            Difference::Changed(change) => json!({
                "change": "changed",
                "old": old.with_ports(change.old, change.ports.iter().copied()),
                "new": new.with_ports(change.new, change.ports.iter().copied()),
            }),
        });
        json!({"differences": entries.collect::<Value>()})
    }
}
