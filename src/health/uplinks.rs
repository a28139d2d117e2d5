//! Switches with fewer uplinks than their like.

use std::collections::BTreeSet;

use super::finding::{Draft, Findings, Lacking, subject};
use super::sets::{commonest, group};
use super::tree::cables;
use super::words::{count, list, numbered};
use super::{Case, Check, Severity};
use crate::model::{NodeId, PortId};
use crate::wire::PortNumber;

struct Switch {
    id: NodeId,
    uplinks: Vec<PortNumber>,
    /// Where its uplinks lead, in order.
    above: Vec<NodeId>,
}

impl Switch {
    fn new(case: &Case, id: NodeId) -> Self {
        // A link within a tier counts, since a spine with a host of its own passes for a leaf.
        let is_up = |peer: PortId| {
            case.topology()[peer.node].is_switch() && !case.tree().is_above(id, peer.node)
        };
        let uplinks = cables(case.topology(), id).filter(|&(_, peer)| is_up(peer));
        let (uplinks, mut above): (Vec<_>, Vec<_>) =
            uplinks.map(|(port, peer)| (port.number, peer.node)).unzip();
        above.sort_unstable();
        Self { id, uplinks, above }
    }

    /// Whether it is in a tree at all, rather than a ring, a mesh or the top of one.
    fn has_tier_above(&self, case: &Case) -> bool {
        self.above.iter().any(|&peer| case.tree().is_above(peer, self.id))
    }
}

pub fn check(case: &Case, found: &mut Findings) -> Result<(), Lacking> {
    let tree = case.tree();
    let switches = case.topology().switches().filter(|(id, _)| tree.hosts_served(*id) > 0);
    let by_kind = switches.map(|(id, node)| {
        let model = (node.info.vendor_id(), node.info.device_id(), node.info.port_count());
        ((model, tree.tier(id), tree.hosts_served(id)), Switch::new(case, id))
    });
    for mut alike in group(by_kind).into_values() {
        alike.retain(|switch| switch.has_tier_above(case));
        for draft in compare(case, found, &alike) {
            found.add(draft);
        }
    }
    Ok(())
}

fn compare(case: &Case, found: &Findings, alike: &[Switch]) -> Vec<Draft> {
    let Some((usual, _)) = commonest(alike.iter().map(|switch| switch.uplinks.len())) else {
        return Vec::new();
    };
    let (whole, short): (Vec<_>, Vec<_>) = alike.iter().partition(|s| s.uplinks.len() >= usual);
    let short = short.into_iter().filter(|s| s.uplinks.len() + excused(case, found, s.id) < usual);
    let above_the_whole: BTreeSet<_> = whole.iter().flat_map(|switch| &switch.above).collect();
    let mut drafts = Vec::new();
    for (above, switches) in group(short.map(|switch| (&switch.above, switch))) {
        // When all the switches of a pod lack the same, the cause is in the tier above them.
        let is_pod = above.iter().all(|upper| !above_the_whole.contains(upper));
        for together in switches.chunks(if is_pod { switches.len() } else { 1 }) {
            drafts.push(draft(case, together, &whole, usual));
        }
    }
    drafts
}

/// How many of a switch's links may be uplinks that are unknown or already reported as lost.
fn excused(case: &Case, found: &Findings, switch: NodeId) -> usize {
    let topology = case.topology();
    let is_excused = |port: PortId| {
        topology.peer(port).is_none()
            && (case.info(port).is_none_or(|info| info.is_link_up())
                || case.is_blamed(found, &[Check::Changed, Check::Cabling], port))
    };
    let ports = PortNumber::external(topology[switch].info.port_count());
    ports.filter(|&number| is_excused(switch.port(number))).count()
}

fn draft(case: &Case, short: &[&Switch], whole: &[&Switch], usual: usize) -> Draft {
    let first = short[0];
    let is_usually_up = |number: &PortNumber| {
        whole.iter().filter(|switch| switch.uplinks.contains(number)).count() * 2 > whole.len()
    };
    let empty_ports = |switch: NodeId| {
        let ports = PortNumber::external(case.topology()[switch].info.port_count());
        let ports = ports.filter(is_usually_up).map(move |number| switch.port(number));
        ports.filter(|&port| case.topology().peer(port).is_none())
    };
    let switches: Vec<_> = short.iter().map(|switch| case.switch_place(switch.id)).collect();
    let mut ports = case.ends(short.iter().flat_map(|switch| empty_ports(switch.id)));
    let mut evidence = vec![format!(
        "compared with {} of the same model and tier, serving {} each",
        count(whole.len(), "switch"),
        count(case.tree().hosts_served(first.id), "host"),
    )];
    if ports.is_empty() {
        ports.clone_from(&switches);
    } else {
        let numbers: BTreeSet<_> = ports.iter().map(|place| place.port).collect();
        evidence.push(format!("no link on {}, where they have uplinks", numbered("port", numbers)));
    }
    let (verb, suspect) = match short {
        [_] => ("has", "Look for a cable that is loose, failed or was never plugged in"),
        _ => ("each have", "A switch above them is probably off"),
    };
    let (uplinks, address) =
        (count(first.uplinks.len(), "uplink"), case.topology()[first.id].guid());
    Draft {
        severity: Severity::Warning,
        subject: subject(&switches),
        message: format!("{} {verb} {uplinks}, where others have {usual}", list(&switches)),
        ports,
        evidence,
        advice: format!("{suspect}. `ibdiag iblinkinfo -S {address}` lists the ports."),
    }
}
