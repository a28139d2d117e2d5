//! `--diff`: the lines of the topology file that have changed.

use std::io::{self, Write};

use clap::ValueEnum;
use serde_json::Value;

use super::topology_file::write_record;
use crate::formats::cache::diff::{Change, Checks, Comparison, Difference, NEW, OLD};
use crate::formats::node_text::NodeText;
use crate::model::Topology;
use crate::wire::smp::NodeType;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
#[value(rename_all = "lower")]
pub enum Key {
    Sw,
    Ca,
    Router,
    Port,
    Lid,
    NodeDesc,
    // What a doubled or trailing comma leaves.
    #[value(name = "", hide = true)]
    Nothing,
}

const KINDS: [(Key, NodeType); 3] =
    [(Key::Sw, NodeType::Switch), (Key::Ca, NodeType::Adapter), (Key::Router, NodeType::Router)];
const CHECKS: [(Key, Checks); 3] =
    [(Key::Port, Checks::CABLES), (Key::Lid, Checks::LIDS), (Key::NodeDesc, Checks::DESCRIPTIONS)];

pub struct Diff<'a> {
    comparison: Comparison<'a>,
    differences: Vec<Difference>,
    old: NodeText<'a>,
    new: NodeText<'a>,
}

impl<'a> Diff<'a> {
    pub fn new(old: &'a Topology, new: NodeText<'a>, keys: &[Key]) -> Self {
        let checks = CHECKS.iter().filter(|(key, _)| keys.contains(key)).map(|(_, check)| *check);
        let comparison =
            Comparison { old, new: new.topology, checks: checks.collect(), near_ends: true };
        let differences = KINDS
            .iter()
            .filter(|(key, _)| keys.contains(key))
            .flat_map(|(_, kind)| comparison.differences(|node| node.kind() == *kind))
            .collect();
        Self { comparison, differences, old: NodeText { topology: old, ..new }, new }
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        self.differences.iter().try_for_each(|difference| match difference {
            Difference::Removed(id) => write_record(out, self.old, *id, OLD, None),
            Difference::Added(id) => write_record(out, self.new, *id, NEW, None),
            Difference::Changed(change) => self.write_change(out, change),
        })
    }

    fn write_change(&self, out: &mut dyn Write, change: &Change) -> io::Result<()> {
        let sides = [(OLD, self.old, change.old), (NEW, self.new, change.new)];
        writeln!(out, "\n{}", self.old.identity(change.old, "", None))?;
        if change.in_heading {
            sides
                .iter()
                .try_for_each(|(mark, text, id)| writeln!(out, "{mark}{}", text.heading(*id)))?;
        } else {
            writeln!(out, "{}", self.old.heading(change.old))?;
        }
        write!(out, "{}", change.port_counts_text())?;
        for &port in &change.ports {
            for (mark, text, id) in sides {
                text.cable(id.port(port)).map_or(Ok(()), |cable| writeln!(out, "{mark}{cable}"))?;
            }
        }
        Ok(())
    }

    pub fn json(&self) -> Value {
        self.comparison.json(self.new.names, &self.differences)
    }
}
