//! Multicast trees that loop or are disconnected.

use std::collections::{BTreeMap, BTreeSet};

use super::finding::{Draft, Findings, Skipped, subject};
use super::sets::{DisjointSets, group};
use super::{Inputs, Severity};
use crate::model::{DataKind, NodeId, PortId, PortSet};
use crate::text::{count, excerpt, list, numbered};
use crate::wire::{Lid, PortNumber};

/// Groups that have the same fault share a finding.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Fault {
    /// One end of each link around the loop.
    Loop(Vec<PortId>),
    /// The switches with members that the greater part of the group does not reach.
    CutOff(Vec<NodeId>),
}

pub fn check(inputs: &Inputs, found: &mut Findings) -> Result<(), Skipped> {
    let tables = &inputs.snapshot.multicast;
    if tables.is_empty() && !inputs.snapshot.kinds.contains(DataKind::MULTICAST) {
        return Err(Skipped("the multicast groups and their tables could not be read"));
    }
    let entries = tables
        .iter()
        .flat_map(|(&switch, table)| table.iter().map(move |(&lid, ports)| (lid, (switch, ports))));
    let unread: BTreeSet<_> = inputs
        .topology()
        .switches()
        .map(|(id, _)| id)
        .filter(|id| !tables.contains_key(id))
        .collect();
    let mut faults = Vec::new();
    for (lid, entries) in group(entries) {
        let tree = Tree { inputs, unread: &unread, entries: entries.into_iter().collect() };
        faults.extend(tree.faults().into_iter().map(|fault| (fault, lid)));
    }
    for (fault, groups) in group(faults) {
        found.add(match fault {
            Fault::Loop(links) => looping(inputs, &links, &groups),
            Fault::CutOff(switches) => cut_off(inputs, &switches, &groups),
        });
    }
    if !tables.is_empty() && !unread.is_empty() {
        let switches = count(unread.len(), "switch");
        found.leave_out(format!("the multicast tables of {switches} could not be read"));
    }
    Ok(())
}

/// One group's entries in every switch.
struct Tree<'a> {
    inputs: &'a Inputs<'a>,
    unread: &'a BTreeSet<NodeId>,
    entries: BTreeMap<NodeId, &'a PortSet>,
}

impl Tree<'_> {
    fn forwards(&self, port: PortId) -> bool {
        self.entries.get(&port.node).is_some_and(|ports| ports.contains(port.number))
    }

    fn ports(&self) -> impl Iterator<Item = PortId> {
        self.entries.iter().flat_map(|(switch, ports)| ports.iter().map(|port| switch.port(port)))
    }

    fn faults(&self) -> Vec<Fault> {
        let topology = self.inputs.topology();
        let links = self.ports().filter_map(|port| Some((port, topology.peer(port)?)));
        let (two_way, one_way): (Vec<_>, Vec<_>) =
            links.partition(|&(_, peer)| self.forwards(peer));
        let mut sets = DisjointSets::new(topology.node_count() + 1);
        let (branches, mut closing): (Vec<_>, Vec<_>) = two_way
            .into_iter()
            .filter(|(port, peer)| port <= peer)
            .partition(|(port, peer)| sets.join(port.node.index(), peer.node.index()));
        // A packet that re-enters its own tree comes round again, even if it cannot go back.
        closing.extend(
            one_way.iter().filter(|(port, peer)| {
                sets.find(port.node.index()) == sets.find(peer.node.index())
            }),
        );
        let looping = closing.first().map(|&link| Fault::Loop(around(link, &branches)));
        looping.into_iter().chain(self.cut_off(sets).map(Fault::CutOff)).collect()
    }

    fn cut_off(&self, mut sets: DisjointSets) -> Option<Vec<NodeId>> {
        let topology = self.inputs.topology();
        // Whatever leads where nothing could be read may well be joined there.
        let unknown = topology.node_count();
        let mut members = Vec::new();
        for port in self.ports() {
            let is_up = || self.inputs.info(port).is_some_and(|info| info.is_link_up());
            match topology.peer(port) {
                _ if port.number == PortNumber::MANAGEMENT => members.push(port.node),
                Some(peer) if !topology[peer.node].is_switch() => members.push(port.node),
                Some(peer) if self.unread.contains(&peer.node) => {
                    sets.join(port.node.index(), unknown);
                }
                None if is_up() => _ = sets.join(port.node.index(), unknown),
                _ => {}
            }
        }
        let islands = group(members.into_iter().map(|switch| (sets.find(switch.index()), switch)));
        let mut islands: Vec<_> = islands.into_values().collect();
        islands.sort_by_key(|island| (island.len(), topology[island[0]].guid()));
        islands.pop();
        let switches: BTreeSet<_> = islands.into_iter().flatten().collect();
        (!switches.is_empty()).then(|| switches.into_iter().collect())
    }
}

/// The loop that a link closes: that link, and the branches from its far end back to it.
fn around((port, peer): (PortId, PortId), branches: &[(PortId, PortId)]) -> Vec<PortId> {
    let both_ways = branches.iter().flat_map(|&(a, b)| [(a.node, b), (b.node, a)]);
    let neighbours = group(both_ways);
    let mut way_back = BTreeMap::new();
    let mut reached = vec![port.node];
    while let Some(switch) = reached.pop() {
        for &entry in neighbours.get(&switch).into_iter().flatten() {
            if entry.node != port.node && !way_back.contains_key(&entry.node) {
                way_back.insert(entry.node, (entry, switch));
                reached.push(entry.node);
            }
        }
    }
    let steps = std::iter::successors(way_back.get(&peer.node), |(_, next)| way_back.get(next));
    [port].into_iter().chain(steps.map(|(exit, _)| *exit)).collect()
}

fn name(groups: &[Lid]) -> String {
    numbered("multicast group", groups.iter().map(|lid| format!("{lid:#x}")))
}

fn advice(inputs: &Inputs, switch: NodeId) -> String {
    let address = inputs.address(switch.port(PortNumber::MANAGEMENT));
    format!(
        "Have the subnet manager route again: send opensm SIGHUP. \
         `ibdiag ibroute -M {address}` shows a switch's table."
    )
}

fn looping(inputs: &Inputs, links: &[PortId], groups: &[Lid]) -> Draft {
    let ports = inputs.ends(links.iter().copied());
    let switches = list(links.iter().map(|port| inputs.label(port.node)));
    Draft {
        severity: Severity::Error,
        subject: format!("loop:{}", subject(&ports)),
        message: format!("Packets of {} loop through {switches}", name(groups)),
        ports,
        evidence: links.iter().map(|&port| inputs.cable(port).to_string()).collect(),
        advice: advice(inputs, links[0].node),
    }
}

fn cut_off(inputs: &Inputs, switches: &[NodeId], groups: &[Lid]) -> Draft {
    let ports: Vec<_> = switches.iter().map(|&switch| inputs.switch_place(switch)).collect();
    let line = |switch: &NodeId| {
        let ports = inputs.snapshot.multicast[switch][&groups[0]].iter();
        format!(
            "{} forwards {:#x} to {}",
            inputs.label(*switch),
            groups[0],
            numbered("port", ports)
        )
    };
    Draft {
        severity: Severity::Error,
        subject: format!("disconnected:{}", subject(&ports)),
        message: format!(
            "The tree of {} is disconnected: the members on {} are cut off",
            name(groups),
            list(&ports)
        ),
        ports,
        evidence: excerpt(switches.iter().map(line)),
        advice: advice(inputs, switches[0]),
    }
}
