//! Where a missing cable would lead.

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
    let twins = Twins::of(tree, switch);
    let known: Vec<_> = ports.iter().flatten().copied().collect();
    let cable = |&port: &Option<PortId>| MissingCable {
        port,
        far_end: port.and_then(|port| twins.far_end(port.number, &known)),
    };
    let mut cables: Vec<_> = ports.iter().map(cable).collect();
    // A port can take only one of them.
    let mut taken = BTreeSet::new();
    for end in cables.iter_mut().filter_map(|it| it.far_end.as_mut()) {
        let switch = end.switch;
        end.port.take_if(|port| !taken.insert(switch.port(*port)));
    }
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
        for (cable, &upper) in unknown.iter_mut().zip(&wanting) {
            let is_alone = wanting.iter().filter(|&&it| it == upper).count() == 1;
            cable.far_end = Some(FarEnd {
                switch: upper,
                port: is_alone.then(|| only_hole(tree, upper)).flatten(),
            });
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

/// The switches whose ports lead where one's own do.
pub struct Twins<'a> {
    tree: &'a Tree<'a>,
    switch: &'a Wiring,
    all: Vec<&'a Wiring>,
}

impl<'a> Twins<'a> {
    pub fn of(tree: &'a Tree, switch: &'a Wiring) -> Self {
        // Any twin shares nearly all its upper switches, and so one of the first few.
        let uppers = switch.bundles.keys().take(4).map(|&upper| tree.wiring(upper));
        let siblings: BTreeSet<_> =
            uppers.flat_map(|it| it.down.values()).map(|peer| peer.node).collect();
        let is_twin = |other: &&Wiring| {
            let shared = switch.up.keys().filter(|number| other.up.contains_key(number)).count();
            other.switch != switch.switch
                && 2 * shared > switch.up.len()
                && 4 * agreement(switch, other) >= 3 * shared
        };
        Self {
            tree,
            switch,
            all: siblings.into_iter().map(|id| tree.wiring(id)).filter(is_twin).collect(),
        }
    }

    /// Where that port leads on them. `missing` are all the switch's ports that lack a cable.
    pub fn far_end(&self, number: PortNumber, missing: &[PortId]) -> Option<FarEnd> {
        let Self { tree, switch, .. } = *self;
        let Some(upper) = self.upper_at(number) else { return within_bundle(tree, switch, number) };
        let to_same = missing.iter().filter(|it| self.upper_at(it.number) == Some(upper));
        let hole = || if to_same.count() == 1 { only_hole(tree, upper) } else { None };
        Some(FarEnd { switch: upper, port: self.port_at(upper, number).or_else(hole) })
    }

    /// The switch's cables end so many ports from a twin's on one upper switch as on another.
    fn port_at(&self, upper: NodeId, number: PortNumber) -> Option<PortNumber> {
        const ENOUGH: usize = 8;
        let guides = self
            .all
            .iter()
            .filter_map(|it| Some((it, it.up.get(&number).filter(|end| end.node == upper)?)));
        let mut votes = Vec::new();
        for (twin, end) in guides.take(ENOUGH) {
            for (at, own) in self.switch.up.iter().take(ENOUGH) {
                let Some(other) = twin.up.get(at).filter(|it| it.node == own.node) else {
                    continue;
                };
                let port =
                    (end.number.index() + own.number.index()).checked_sub(other.number.index());
                let port = port.and_then(|it| u8::try_from(it).ok()).map(PortNumber);
                votes.extend(port.filter(|&it| self.tree.is_free(upper.port(it))));
            }
        }
        commonest(votes).map(|(port, _)| port)
    }

    fn upper_at(&self, number: PortNumber) -> Option<NodeId> {
        let upper_of = |twin: &&Wiring| {
            let upper = twin.up.get(&number)?.node;
            (self.switch.bundle(upper) < twin.bundle(upper)).then_some(upper)
        };
        commonest(self.all.iter().filter_map(upper_of)).map(|(upper, _)| upper)
    }

    /// Whether the switch's few uplinks are on the ports of a fuller one's, and in the upper
    /// switches' rows of ports for such switches.
    pub fn are_followed(&self) -> bool {
        const REACH: u8 = 4;
        let Self { tree, switch, .. } = *self;
        let is_in_row = |peer: &PortId| {
            let mut others =
                tree.wiring(peer.node).down.iter().filter(|(_, it)| it.node != switch.switch);
            others.any(|(number, _)| number.0.abs_diff(peer.number.0) <= REACH)
        };
        let agrees = |twin: &&Wiring| {
            agreement(switch, twin) == switch.up.len() && twin.up.len() > switch.up.len()
        };
        switch.up.values().any(is_in_row) && self.all.iter().any(agrees)
    }
}

/// A port between two cables of one bundle, whose far ends have the same gap.
fn within_bundle(tree: &Tree, switch: &Wiring, number: PortNumber) -> Option<FarEnd> {
    let (before, peer) = switch.up.range(..number).next_back()?;
    let (after, next) = switch.up.range(number..).next()?;
    let port = PortNumber(peer.number.0.checked_add(number.0 - before.0)?);
    let is_one_run = peer.node == next.node
        && switch.bundles.len() <= 2
        && next.number.0.checked_sub(peer.number.0) == Some(after.0 - before.0);
    (is_one_run && tree.is_free(peer.node.port(port)))
        .then_some(FarEnd { switch: peer.node, port: Some(port) })
}

/// On how many ports two switches lead to the same one.
fn agreement(a: &Wiring, b: &Wiring) -> usize {
    let agrees =
        |(number, peer): &(_, &PortId)| b.up.get(*number).is_some_and(|it| it.node == peer.node);
    a.up.iter().filter(agrees).count()
}
