//! Switches with fewer uplinks than their like.

use std::collections::BTreeSet;

use super::finding::{Draft, Findings, Skipped, subject};
use super::planes::with_merged;
use super::{Check, Inputs, Severity};
use crate::model::sets::{commonest, group};
use crate::model::{NamedPort, NodeId, PortId};
use crate::text::{count, excerpt, list, numbered};
use crate::wire::PortNumber;

struct Switch {
    id: NodeId,
    uplinks: Vec<PortNumber>,
    /// Where its uplinks lead.
    above: BTreeSet<NodeId>,
}

impl Switch {
    fn new(inputs: &Inputs, id: NodeId) -> Self {
        // A link within a tier counts, since a spine with a host of its own passes for a leaf.
        let is_up = |peer: PortId| {
            inputs.topology()[peer.node].is_switch() && !inputs.tiers().is_above(id, peer.node)
        };
        let uplinks = inputs.topology().links_of(id).filter(|&(_, peer)| is_up(peer));
        let (uplinks, above) = uplinks.map(|(port, peer)| (port.number, peer.node)).unzip();
        Self { id, uplinks, above }
    }

    /// Whether it is in a tree at all, rather than a ring, a mesh or the top of one.
    fn has_tier_above(&self, inputs: &Inputs) -> bool {
        self.above.iter().any(|&peer| inputs.tiers().is_above(peer, self.id))
    }
}

/// A switch with fewer uplinks than its like.
struct Shortfall {
    switch: NodeId,
    uplinks: usize,
    usual: usize,
    /// How many of its like have all their uplinks.
    whole: usize,
    /// Its ports without a link, where most of those have an uplink.
    empty_ports: Vec<PortId>,
    suspect: Suspect,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Suspect {
    CablesOf(NodeId),
    /// No switch that leads to these has all its uplinks, so one more of these is missing.
    TierOf(BTreeSet<NodeId>),
}

pub fn check(inputs: &Inputs, found: &mut Findings) -> Result<(), Skipped> {
    with_merged(inputs, |inputs| find_shortfalls(inputs, found));
    Ok(())
}

fn find_shortfalls(inputs: &Inputs, found: &mut Findings) {
    let served = hosts_served(inputs);
    let switches = inputs.topology().switches().filter(|(id, _)| served[id.index()] > 0);
    let by_kind = switches.map(|(id, node)| {
        let model = (node.info.vendor_id(), node.info.device_id(), node.info.port_count());
        ((model, inputs.tiers().tier(id), served[id.index()]), Switch::new(inputs, id))
    });
    let by_kind = group(by_kind.filter(|(_, switch)| switch.has_tier_above(inputs)));
    let shortfalls = by_kind.values().flat_map(|alike| compare(inputs, found, alike));
    for together in group(shortfalls.map(|short| (short.suspect.clone(), short))).values() {
        found.add(draft(inputs, together, &served));
    }
}

/// By node: the hosts that are reached from it by going down alone.
fn hosts_served(inputs: &Inputs) -> Vec<usize> {
    let (topology, tiers) = (inputs.topology(), inputs.tiers());
    let own_hosts = topology.host_counts();
    // The switches with hosts, at or beneath each.
    let mut beneath = vec![Vec::new(); topology.node_count()];
    for switch in tiers.rows().concat() {
        let lower = topology.neighbours(switch).filter(|&peer| tiers.is_above(switch, peer));
        let mut all: Vec<_> = lower.flat_map(|peer| &beneath[peer.index()]).copied().collect();
        all.extend((own_hosts[switch.index()] > 0).then_some(switch));
        all.sort_unstable();
        all.dedup();
        beneath[switch.index()] = all;
    }
    beneath.iter().map(|all| all.iter().map(|id| own_hosts[id.index()]).sum()).collect()
}

fn compare(inputs: &Inputs, found: &Findings, alike: &[Switch]) -> Vec<Shortfall> {
    let Some((usual, _)) = commonest(alike.iter().map(|switch| switch.uplinks.len())) else {
        return Vec::new();
    };
    let (whole, short): (Vec<_>, Vec<_>) = alike.iter().partition(|s| s.uplinks.len() >= usual);
    let short =
        short.into_iter().filter(|s| s.uplinks.len() + excused(inputs, found, s.id) < usual);
    let above_the_whole = whole.iter().flat_map(|switch| &switch.above).copied().collect();
    let is_usually_up = |number: &PortNumber| {
        whole.iter().filter(|switch| switch.uplinks.contains(number)).count() * 2 > whole.len()
    };
    let shortfall = |switch: &Switch| {
        let ports = PortNumber::external(inputs.topology()[switch.id].info.port_count());
        let ports = ports.filter(is_usually_up).map(|number| switch.id.port(number));
        Shortfall {
            switch: switch.id,
            uplinks: switch.uplinks.len(),
            usual,
            whole: whole.len(),
            empty_ports: ports.filter(|&port| inputs.topology().peer(port).is_none()).collect(),
            suspect: if switch.above.is_disjoint(&above_the_whole) {
                Suspect::TierOf(switch.above.clone())
            } else {
                Suspect::CablesOf(switch.id)
            },
        }
    };
    short.map(shortfall).collect()
}

/// How many of a switch's links may be uplinks that are unknown or already reported as lost.
fn excused(inputs: &Inputs, found: &Findings, switch: NodeId) -> usize {
    let topology = inputs.topology();
    let is_excused = |port: PortId| {
        let is_reported = inputs.is_blamed(found, &[Check::Changed, Check::Cabling], port);
        topology.may_lead_further(port) || topology.peer(port).is_none() && is_reported
    };
    let ports = PortNumber::external(topology[switch].info.port_count());
    ports.filter(|&number| is_excused(switch.port(number))).count()
}

impl Shortfall {
    fn describe(&self, inputs: &Inputs) -> String {
        let (switch, uplinks) = (inputs.label(self.switch), count(self.uplinks, "uplink"));
        format!("{switch} has {uplinks}, where others have {}", self.usual)
    }

    fn evidence(&self, inputs: &Inputs, hosts_served: usize) -> Vec<String> {
        let compared = format!(
            "compared with {} of the same model and tier, serving {} each",
            count(self.whole, "switch"),
            count(hosts_served, "host"),
        );
        let numbers = self.empty_ports.iter().map(|&it| inputs.topology().number_and_label(it));
        let empty = format!("no link on {}, where they have uplinks", numbered("port", numbers));
        [compared].into_iter().chain((!self.empty_ports.is_empty()).then_some(empty)).collect()
    }

    fn places(&self, inputs: &Inputs) -> Vec<NamedPort> {
        match self.empty_ports[..] {
            [] => vec![inputs.switch_place(self.switch)],
            _ => inputs.ends(self.empty_ports.iter().copied()),
        }
    }
}

fn draft(inputs: &Inputs, together: &[Shortfall], served: &[usize]) -> Draft {
    let switches: Vec<_> = together.iter().map(|short| inputs.switch_place(short.switch)).collect();
    let (message, evidence, suspect) = match together {
        [only] => (
            only.describe(inputs),
            only.evidence(inputs, served[only.switch.index()]),
            "Look for a cable that is loose, failed or was never plugged in",
        ),
        all => (
            format!("{} have fewer uplinks than their like", list(&switches)),
            excerpt(all.iter().map(|short| short.describe(inputs))),
            "A switch above them is probably off",
        ),
    };
    let guid = switches[0].node_guid;
    Draft {
        severity: Severity::Warning,
        subject: subject(&switches),
        message,
        ports: together.iter().flat_map(|short| short.places(inputs)).collect(),
        evidence,
        advice: format!(
            "{suspect}. `ibdiag iblinkinfo {}-S {guid}` lists the ports.",
            inputs.local_port_options
        ),
        ..Draft::BARE
    }
}
