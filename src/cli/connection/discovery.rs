//! Discovery as commands use it: with a progress bar, and a summary of what it could not learn.

use std::fmt::Display;

use serde::Serialize;

use super::Connection;
use crate::cli::{Failure, ResultExt};
use crate::collect::counters::CounterSweep;
use crate::collect::{self, Scope};
use crate::fabric::Fabric;
use crate::formats::json::Array;
use crate::model::{Gap, Missing, NameMap, NamedNode, Node, Parts, Snapshot, Topology};
use crate::wire::{Guid, PortNumber};

impl Connection {
    /// The whole fabric. Its gaps are summed up on standard error, and added to the JSON.
    pub fn discover(&self, fabric: &Fabric) -> Result<Topology, Failure> {
        let topology = self.survey(fabric, &self.scope())?;
        self.report_gaps(&topology)?;
        Ok(topology)
    }

    /// The whole fabric, as the configuration would have it read.
    pub fn scope(&self) -> Scope {
        Scope { vendor_port_info: self.args.common.vendor_port_info, ..Scope::default() }
    }

    /// Discovery with its progress bar alone, for a command that presents the gaps itself.
    pub fn survey(&self, fabric: &Fabric, scope: &Scope) -> Result<Topology, Failure> {
        let progress = self.output.progress_bar("Discovering");
        fabric
            .block_on(collect::discover(fabric, scope, &progress))
            .context("discovery failed")
            .iberror("discover failed\n")
    }

    /// Adds `parts` to a topology that has just been discovered.
    pub fn snapshot(
        &self,
        fabric: &Fabric,
        topology: Topology,
        parts: Parts,
    ) -> Result<Snapshot, Failure> {
        let vendor_port_info = self.args.common.vendor_port_info;
        let plan = collect::Plan { parts, vendor_port_info, ..Default::default() };
        let progress = self.output.progress_bar("Reading");
        Ok(fabric.block_on(collect::snapshot(fabric, topology, &plan, &progress))?)
    }

    pub fn report_gaps(&self, topology: &Topology) -> Result<(), Failure> {
        self.output.warn_of_each("part of the fabric could not be read", self.gap_lines(topology));
        let names = self.args.names();
        let gaps = || topology.gaps.iter().map(|gap| GapJson::new(topology, names, gap));
        Ok(self.output.member("gaps", Array(gaps))?)
    }

    /// A line for each node and kind of gap.
    fn gap_lines(&self, topology: &Topology) -> Vec<String> {
        let mut gaps = topology.gaps.clone();
        let kind = |gap: &Gap| (gap.port.node, gap.missing);
        gaps.sort_by_key(kind);
        let line = |alike: &[Gap]| {
            let (node, missing) = kind(&alike[0]);
            line_about(
                self.args.names(),
                &topology[node],
                alike.iter().map(|gap| gap.port.number),
                missing,
            )
        };
        gaps.chunk_by(|a, b| kind(a) == kind(b)).map(line).collect()
    }

    /// Says in one line why some counters are unknown.
    pub fn warn_of_unread(&self, topology: &Topology, counters: &CounterSweep) {
        let Some((port, cause)) = counters.failures.first_key_value() else { return };
        let others = match counters.failures.len() - 1 {
            0 => String::new(),
            count => format!(" (and of {count} more)"),
        };
        let name = self.args.names().label(&topology[port.node]);
        self.output.warn(format_args!(
            "the counters of {name} port {}{others} are unknown: {cause}",
            port.number
        ));
    }
}

/// A line of a summary: a node, some of its ports, and what is wrong with them.
pub fn line_about(
    names: &NameMap,
    node: &Node,
    ports: impl Iterator<Item = impl Display>,
    fault: impl Display,
) -> String {
    let mut ports: Vec<_> = ports.map(|port| port.to_string()).collect();
    ports.dedup();
    let plural = if ports.len() > 1 { "s" } else { "" };
    let (name, guid, ports) = (names.label(node), node.guid(), ports.join(", "));
    format!("{name} ({guid}) port{plural} {ports}: {fault}")
}

#[derive(Serialize)]
struct GapJson {
    #[serde(flatten)]
    node: NamedNode,
    port: PortNumber,
    missing: &'static str,
    duplicate_node_guid: Option<Guid>,
}

impl GapJson {
    fn new(topology: &Topology, names: &NameMap, &Gap { port, missing }: &Gap) -> Self {
        let node = NamedNode::new(&topology[port.node], names);
        let duplicate_node_guid =
            if let Missing::DuplicateGuid(guid) = missing { Some(guid) } else { None };
        Self { node, port: port.number, missing: missing.kind(), duplicate_node_guid }
    }
}
