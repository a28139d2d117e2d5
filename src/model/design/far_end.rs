//! Where a missing cable would lead. A switch's twins are those whose ports lead where its own do.

use std::collections::BTreeSet;

use super::pods::Pod;
use super::shortfall::MissingCable;
use super::tree::{Tree, Wiring};
use crate::model::sets::commonest;
use crate::model::{NodeId, PortId};
use crate::wire::PortNumber;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FarEnd {
    pub switch: NodeId,
    pub port: Option<PortNumber>,
}

impl FarEnd {
    /// Port 0 stands for a port that is not known.
    pub fn place(self) -> PortId {
        self.switch.port(self.port.unwrap_or(PortNumber::MANAGEMENT))
    }
}

/// A cable for each of `ports`, which are `None` where it is only known that one is missing.
pub fn of_each(
    tree: &Tree,
    pod: &Pod,
    switch: &Wiring,
    ports: &[Option<PortId>],
) -> Vec<MissingCable> {
    let known: Vec<_> = ports.iter().flatten().copied().collect();
    let cable = |&port: &Option<PortId>| MissingCable {
        port,
        far_end: port.and_then(|port| by_twins(tree, switch, port.number, &known)),
    };
    let mut cables: Vec<_> = ports.iter().map(cable).collect();
    let mut wanting = thin_bundles(tree, pod, switch);
    for known in cables.iter().filter_map(|cable| cable.far_end) {
        if let Some(index) = wanting.iter().position(|&upper| upper == known.switch) {
            wanting.remove(index);
        }
    }
    let mut unknown: Vec<_> = cables.iter_mut().filter(|cable| cable.far_end.is_none()).collect();
    // With several ports and several switches, which belongs to which is not known.
    let is_unambiguous =
        unknown.iter().all(|it| it.port.is_none()) || wanting.windows(2).all(|it| it[0] == it[1]);
    if wanting.len() == unknown.len() && is_unambiguous {
        for (cable, upper) in unknown.iter_mut().zip(wanting) {
            cable.far_end = Some(FarEnd { switch: upper, port: only_hole(tree, upper) });
        }
    }
    cables
}

/// The upper switches, once for each cable that they have fewer of to this one than to others.
fn thin_bundles(tree: &Tree, pod: &Pod, switch: &Wiring) -> Vec<NodeId> {
    let mut wanting = Vec::new();
    for &upper in pod.upper.iter().filter(|_| pod.is_regular) {
        let usual = commonest(pod.lower.iter().map(|&lower| tree.wiring(lower).bundle(upper)));
        let lacking = usual.map_or(0, |(usual, _)| usual.saturating_sub(switch.bundle(upper)));
        wanting.extend(std::iter::repeat_n(upper, lacking));
    }
    wanting
}

fn only_hole(tree: &Tree, upper: NodeId) -> Option<PortNumber> {
    match tree.holes(upper)[..] {
        [only] => Some(only.number),
        _ => None,
    }
}

/// Where that port leads on the switch's twins. `missing` are all its ports that lack a cable.
pub fn by_twins(
    tree: &Tree,
    switch: &Wiring,
    number: PortNumber,
    missing: &[PortId],
) -> Option<FarEnd> {
    let twins = twins(tree, switch);
    let Some((upper, _)) = commonest(twins.iter().filter_map(|it| Some(it.up.get(&number)?.node)))
    else {
        return within_bundle(tree, switch, number);
    };
    // The cables of a bundle are in the same order at both ends, as a rule.
    let ports_to_upper: BTreeSet<_> = twins
        .iter()
        .flat_map(|twin| &twin.up)
        .filter(|(at, peer)| peer.node == upper && missing.contains(&switch.switch.port(**at)))
        .map(|(&at, _)| at)
        .collect();
    let free = free_ports_for(tree, switch, upper);
    let port = if free.len() == ports_to_upper.len() {
        ports_to_upper.iter().zip(free).find(|(at, _)| **at == number).map(|(_, port)| port)
    } else {
        only_hole(tree, upper)
    };
    Some(FarEnd { switch: upper, port })
}

/// A port between two cables of one bundle, whose far ends have the same gap.
fn within_bundle(tree: &Tree, switch: &Wiring, number: PortNumber) -> Option<FarEnd> {
    let (before, peer) = switch.up.range(..number).next_back()?;
    let (after, next) = switch.up.range(number..).next()?;
    let port = PortNumber(peer.number.0.checked_add(number.0 - before.0)?);
    let is_one_run = peer.node == next.node
        && next.number.0.checked_sub(peer.number.0) == Some(after.0 - before.0);
    (is_one_run && tree.is_free(peer.node.port(port)))
        .then_some(FarEnd { switch: peer.node, port: Some(port) })
}

/// Whether its few uplinks are on the ports of a fuller switch's, and in the upper switches' rows
/// of ports for such switches.
pub fn follows_twins(tree: &Tree, switch: &Wiring) -> bool {
    const REACH: u8 = 4;
    let is_in_row = |peer: &PortId| {
        let mut others =
            tree.wiring(peer.node).down.iter().filter(|(_, it)| it.node != switch.switch);
        others.any(|(number, _)| number.0.abs_diff(peer.number.0) <= REACH)
    };
    let agrees = |twin: &&Wiring| {
        agreement(switch, twin) == switch.up.len() && twin.up.len() > switch.up.len()
    };
    switch.up.values().all(is_in_row) && twins(tree, switch).iter().any(agrees)
}

fn twins<'a>(tree: &'a Tree, switch: &Wiring) -> Vec<&'a Wiring> {
    let uppers = switch.bundles.keys().map(|&upper| tree.wiring(upper));
    let siblings: BTreeSet<_> =
        uppers.flat_map(|it| it.down.values()).map(|peer| peer.node).collect();
    let is_twin = |other: &&Wiring| {
        let shared = switch.up.keys().filter(|number| other.up.contains_key(number)).count();
        other.switch != switch.switch && shared > 0 && 4 * agreement(switch, other) >= 3 * shared
    };
    siblings.into_iter().map(|id| tree.wiring(id)).filter(is_twin).collect()
}

/// On how many ports two switches lead to the same one.
fn agreement(a: &Wiring, b: &Wiring) -> usize {
    let agrees =
        |(number, peer): &(_, &PortId)| b.up.get(*number).is_some_and(|it| it.node == peer.node);
    a.up.iter().filter(agrees).count()
}

/// The free ports of `upper` on which its own twins have this switch.
fn free_ports_for(tree: &Tree, switch: &Wiring, upper: NodeId) -> BTreeSet<PortNumber> {
    let own = &tree.wiring(upper).down;
    let is_twin = |other: NodeId| {
        let down = &tree.wiring(other).down;
        let same =
            own.iter().filter(|(at, peer)| down.get(at).is_some_and(|it| it.node == peer.node));
        other != upper && 4 * same.count() >= 3 * own.len()
    };
    let twins: BTreeSet<_> = switch.bundles.keys().copied().filter(|&it| is_twin(it)).collect();
    let ports = switch.up.values().filter(|peer| twins.contains(&peer.node));
    ports.map(|peer| peer.number).filter(|&number| tree.is_free(upper.port(number))).collect()
}
