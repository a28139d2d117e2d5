//! The findings as text.

use std::io::{self, Write};

use serde::Serialize;

use super::amount::Amount;
use super::inspect::{Criteria, Excess, NodeReport, PortReport, Subject};
use crate::cli::Text;
use crate::formats::link_text::{LinkText, NO_FAR_END};
use crate::model::{Counter, NameMap, Node, PortId, Topology};
use crate::wire::{Guid, PortNumber};

pub struct Report<'a> {
    pub topology: &'a Topology,
    pub names: &'a NameMap,
    pub criteria: &'a Criteria,
    /// Present if each port's link is to be described.
    pub links: Option<LinkText<'a>>,
    pub nodes: &'a [NodeReport],
}

#[derive(Serialize)]
pub struct Summary {
    nodes_checked: usize,
    nodes_with_errors: usize,
    ports_checked: usize,
    pub ports_with_errors: usize,
    failed_queries: usize,
}

impl Report<'_> {
    pub fn summary(&self) -> Summary {
        let nodes = self.nodes.iter();
        let ports = nodes.clone().flat_map(|node| &node.ports);
        let has_errors = |port: &PortReport| !port.errors.is_empty();
        Summary {
            nodes_checked: nodes.len(),
            nodes_with_errors: nodes
                .clone()
                .filter(|node| node.ports.iter().any(has_errors))
                .count(),
            ports_checked: nodes.clone().map(|node| node.ports_checked).sum(),
            ports_with_errors: ports.filter(|port| has_errors(port) && !is_sum(port)).count(),
            failed_queries: nodes.map(|node| node.unread.len()).sum(),
        }
    }

    pub fn write_text(&self, out: &mut Text) -> io::Result<()> {
        for report in self.nodes.iter().filter(|report| !report.ports.is_empty()) {
            let node = &self.topology[report.id];
            let (name, guid) = (self.names.legacy_of(node), self.guid(node, PortNumber::ALL));
            match self.criteria.subject {
                Subject::Traffic => writeln!(out, "Data Counters for {guid:#x} \"{name}\""),
                _ if node.is_switch() => writeln!(out, "Errors for {guid:#x} \"{name}\""),
                _ => writeln!(out, "Errors for \"{name}\""),
            }?;
            for port in report.ports.iter().filter(|port| node.is_switch() || !is_sum(port)) {
                self.write_port(out, node, port)?;
                if let Some(links) = &self.links
                    && !is_sum(port)
                {
                    write_link(out, links, report.id.port(port.number))?;
                }
            }
        }
        self.write_summary(out)
    }

    /// The GUID that the text shows: the node's with traffic, and a port's with errors.
    fn guid(&self, node: &Node, port: PortNumber) -> Guid {
        if self.criteria.subject == Subject::Traffic { node.guid() } else { port_guid(node, port) }
    }

    fn write_port(&self, out: &mut Text, node: &Node, port: &PortReport) -> io::Result<()> {
        let guid = self.guid(node, port.number);
        match port.number {
            PortNumber::ALL => write!(out, "   GUID {guid:#x} port ALL:"),
            number => write!(out, "   GUID {guid:#x} port {number}:"),
        }?;
        for Excess { counter, value, details } in &port.errors {
            if counter.is_extended(port.reading.capabilities) {
                write_amount(out, *counter, *value)?;
            } else {
                write!(out, " [{} == {value}]", counter.label())?;
            }
            details
                .iter()
                .try_for_each(|(field, count)| write!(out, " [{} == {count}]", field.label))?;
        }
        let shows_zeros = self.criteria.subject == Subject::Traffic;
        for (counter, value) in self.traffic(port).filter(|&(_, value)| shows_zeros || value != 0) {
            write_amount(out, counter, value)?;
        }
        writeln!(out)
    }

    pub(super) fn traffic(&self, port: &PortReport) -> impl Iterator<Item = (Counter, u64)> {
        let shown = if self.criteria.subject == Subject::Errors { &[] } else { Counter::traffic() };
        shown.iter().filter_map(|&counter| Some((counter, port.reading.value(counter)?)))
    }

    /// QP1Dropped has a threshold for other commands' sake, but is never checked here.
    pub(super) fn thresholds(&self) -> impl Iterator<Item = (Counter, u64)> {
        self.criteria.thresholds.entries().filter(|&(counter, _)| counter != Counter::Qp1Dropped)
    }

    fn write_summary(&self, out: &mut Text) -> io::Result<()> {
        let Summary {
            nodes_checked,
            nodes_with_errors,
            ports_checked,
            ports_with_errors,
            failed_queries,
        } = self.summary();
        writeln!(
            out,
            "\n## Summary: {nodes_checked} nodes checked, {nodes_with_errors} bad nodes found"
        )?;
        write!(out, "##          {ports_checked} ports checked, ")?;
        writeln!(out, "{ports_with_errors} ports have errors beyond threshold")?;
        write!(out, "## Thresholds: ")?;
        self.thresholds()
            .try_for_each(|(counter, most)| write!(out, "[{} = {most}]", counter.label()))?;
        writeln!(out)?;
        if failed_queries > 0 {
            writeln!(out, "##          {failed_queries} PMA query failures")?;
        }
        write!(out, "## Suppressed:")?;
        self.criteria
            .suppressed
            .iter()
            .try_for_each(|counter| write!(out, " {}", counter.label()))?;
        writeln!(out)
    }
}

pub fn is_sum(port: &PortReport) -> bool {
    port.number == PortNumber::ALL
}

pub fn port_guid(node: &Node, port: PortNumber) -> Guid {
    node.port(port).map_or(node.info.port_guid(), |port| port.guid)
}

fn write_amount(out: &mut Text, counter: Counter, value: u64) -> io::Result<()> {
    // A large fabric has 100,000 of these, and `write!` takes several times as long.
    let mut digits = itoa::Buffer::new();
    for piece in [" [", counter.label(), " == ", digits.format(value), " ("] {
        out.write_all(piece.as_bytes())?;
    }
    Amount(counter, value).write(out)?;
    out.write_all(b")]")
}

fn write_link(out: &mut Text, links: &LinkText, port: PortId) -> io::Result<()> {
    let topology = links.topology;
    let lid = topology[port.node].reported_lid(port.number);
    write!(out, "       Link info: {lid:6}{} =={}==>  ", links.socket(port), links.state(port))?;
    match topology.peer(port).zip(links.far_end(port)) {
        Some((peer, far_end)) => {
            writeln!(out, "{} {far_end}", port_guid(&topology[peer.node], peer.number))
        }
        None => writeln!(out, "{NO_FAR_END}"),
    }
}
