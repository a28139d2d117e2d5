//! A spine or a core that is absent leaves every switch beneath it equally short, so comparing
//! those with each other shows nothing. These are the other signs.

use std::collections::BTreeSet;

use super::pattern::Pattern;
use super::tree::{Tree, Wiring, gaps, open_gaps, step};
use crate::model::sets::commonest;
use crate::model::{NodeId, PortId};
use crate::wire::PortNumber;

/// With fewer upper switches, one short of 1:1 is a likely taper.
const FEWEST_FOR_RATIO: usize = 6;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AbsentUpper {
    pub switches: usize,
    /// The lower switches' ports that would lead to them.
    pub ports: Vec<PortId>,
    /// How many uplinks each lower switch should have.
    pub usual: usize,
    pub sign: Sign,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    /// The same switches of other pods have uplinks on those ports.
    OtherPods,
    /// The ports are among their uplinks.
    Gap,
    /// The ports are beside their uplinks, and have all carried traffic.
    Traffic,
    /// With those ports, each would have as many uplinks as it has cables downward.
    Ratio,
}

/// The uplinks that switches would have with the absent ones.
pub struct Fuller {
    pub ports: BTreeSet<PortNumber>,
    pub absent: usize,
    pub sign: Sign,
}

impl AbsentUpper {
    pub fn lower_switches(&self) -> BTreeSet<NodeId> {
        self.ports.iter().map(|port| port.node).collect()
    }
}

/// `other_pods` is the pattern of the same switches elsewhere, if it has more uplinks.
pub fn fuller(
    tree: &Tree,
    members: &[&Wiring],
    own: &Pattern,
    other_pods: Option<&Pattern>,
) -> Option<Fuller> {
    if let Some(other) = other_pods {
        let absent = other.uppers.len().checked_sub(own.uppers.len())?;
        return explains(own, other.uplinks, absent).then(|| Fuller {
            ports: other.ports.clone(),
            absent,
            sign: Sign::OtherPods,
        });
    }
    if members.len() < 2 {
        return None;
    }
    // Where the cables do not divide evenly, each switch lacks other ports.
    if members.iter().all(|it| it.up.len() < own.ports.len()) {
        return (gaps(&own.ports).is_empty() && explains(own, own.ports.len(), 1))
            .then(|| Fuller { ports: own.ports.clone(), absent: 1, sign: Sign::Gap });
    }
    let slots = Slots::of(tree, members, own)?;
    slots.in_gaps().or_else(|| slots.at_an_end())
}

/// Whether a few more upper switches, cabled like the others, would give that many uplinks.
fn explains(own: &Pattern, uplinks: usize, absent: usize) -> bool {
    let (present, all) = (own.uppers.len(), own.uppers.len() + absent);
    let is_bundle_the_same = (uplinks * present).abs_diff(own.uplinks * all) < present * all;
    (1..=(all / 3).max(1)).contains(&absent) && is_bundle_the_same
}

/// The places where the cables to one more upper switch could be.
struct Slots<'a> {
    tree: &'a Tree<'a>,
    members: &'a [&'a Wiring],
    own: &'a Pattern,
    /// The ports of one bundle, counted from its first.
    shape: Vec<u8>,
}

impl<'a> Slots<'a> {
    fn of(tree: &'a Tree, members: &'a [&'a Wiring], own: &'a Pattern) -> Option<Self> {
        let whole = members.iter().find(|it| it.up.keys().eq(&own.ports))?;
        let shape = |upper: &NodeId| {
            let ports = whole.up.iter().filter(|(_, peer)| peer.node == *upper);
            let ports: Vec<_> = ports.map(|(number, _)| number.0).collect();
            ports.iter().map(|number| number - ports[0]).collect::<Vec<_>>()
        };
        let (shape, count) = commonest(whole.bundles.keys().map(shape))?;
        (2 * count > whole.bundles.len()).then_some(Self { tree, members, own, shape })
    }

    /// Each way to put a bundle so that one of its cables is on `number`, with all its ports free
    /// on most of the switches.
    fn through(&self, number: PortNumber) -> impl Iterator<Item = Vec<PortNumber>> {
        let firsts = self.shape.iter().filter_map(move |offset| number.0.checked_sub(*offset));
        let slot = |first: u8| -> Option<Vec<_>> {
            self.shape.iter().map(|offset| first.checked_add(*offset).map(PortNumber)).collect()
        };
        firsts.filter_map(slot).filter(|slot| self.on_most(slot, |port| self.tree.is_free(port)))
    }

    fn on_most(&self, slot: &[PortNumber], test: impl Fn(PortId) -> bool) -> bool {
        let passes = |it: &&&Wiring| slot.iter().all(|&number| test(it.switch.port(number)));
        2 * self.members.iter().filter(passes).count() > self.members.len()
    }

    fn in_gaps(&self) -> Option<Fuller> {
        let (mut ports, mut absent) = (self.own.ports.clone(), 0);
        while let Some(&gap) = self.open_gaps(&ports).first() {
            let with = |slot: Vec<PortNumber>| ports.iter().copied().chain(slot).collect();
            let unused = self.through(gap).filter(|slot| slot.iter().all(|it| !ports.contains(it)));
            // Of two ends that it could be at, the likelier is that of a whole panel.
            let rank = |it: &BTreeSet<_>| (self.open_gaps(it).len(), !self.is_aligned(it));
            ports = unused.map(with).min_by_key(rank)?;
            absent += 1;
        }
        let is_likely = self.own.uppers.len() >= 2 && explains(self.own, ports.len(), absent);
        is_likely.then_some(Fuller { ports, absent, sign: Sign::Gap })
    }

    /// The gaps, but for those in which there are hosts: uplinks may be in blocks on either side.
    fn open_gaps(&self, ports: &BTreeSet<PortNumber>) -> Vec<PortNumber> {
        open_gaps(ports, |number| self.leads_down(number))
    }

    fn leads_down(&self, number: PortNumber) -> bool {
        self.members.iter().any(|it| it.down.contains_key(&number))
    }

    /// Whether the ports start in the middle of the switch, or end at its end.
    fn is_aligned(&self, ports: &BTreeSet<PortNumber>) -> bool {
        let sockets = self.tree.sockets(self.members[0].switch);
        ports.contains(&PortNumber(sockets))
            || ports.first().is_some_and(|first| [1, sockets / 2 + 1].contains(&first.0))
    }

    fn at_an_end(&self) -> Option<Fuller> {
        let ports = &self.own.ports;
        let beside =
            [ports.first()?.0.checked_sub(step(ports)), ports.last()?.0.checked_add(step(ports))];
        let slots = beside.into_iter().flatten().flat_map(|it| self.through(PortNumber(it)));
        // A port for hosts has carried traffic too, and some leaf is likely to use it still.
        let is_spare = |it: &PortNumber| {
            it.0 <= self.tree.sockets(self.members[0].switch) && !self.leads_down(*it)
        };
        let mut candidates = Vec::new();
        for slot in slots {
            let all: BTreeSet<_> = ports.iter().chain(&slot).copied().collect();
            if gaps(&all).is_empty() && slot.iter().all(is_spare) {
                candidates.push((self.on_most(&slot, |port| self.tree.was_used(port)), all));
            }
        }
        let (was_used, ports) = candidates
            .into_iter()
            .max_by_key(|(was_used, all)| (*was_used, self.is_aligned(all)))?;
        let sign = if was_used && self.members.len() >= 3 {
            Sign::Traffic
        } else if self.own.uppers.len() >= FEWEST_FOR_RATIO && ports.len() == self.own.load {
            Sign::Ratio
        } else {
            return None;
        };
        Some(Fuller { ports, absent: 1, sign })
    }
}
