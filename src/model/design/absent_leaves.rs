//! A leaf that is absent leaves a gap on each of its spines, and its hosts a rail short.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use super::hosts::Hosts;
use super::pattern::Pattern;
use super::pods::Pod;
use super::rails::{Rail, Rails};
use super::short_hosts::{ShortHost, take_lacking};
use super::shortfall::Shortfall;
use super::tree::{Tree, Wiring, open_gaps};
use crate::model::sets::{commonest, group, in_most, percentile};
use crate::model::{NodeId, PortId};
use crate::wire::PortNumber;

/// With fewer, a gap may as well be how the ports were shared out.
const FEWEST_LEAVES: usize = 3;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AbsentLeaf {
    /// The spines' ports that would lead to it, if they are known.
    pub ports: Vec<PortId>,
    /// The leaves on the ports before and after those.
    pub beside: Vec<NodeId>,
    /// The rail that its hosts lack, if they have others.
    pub rail: Option<Rail>,
    pub hosts: Vec<ShortHost>,
    /// How many more hosts it has, whose adapters have no name.
    pub nameless: usize,
    /// Whether it is one of so many that their ports may as well be kept for later.
    pub is_one_of_many: bool,
}

/// Takes the hosts that it explains from `short_hosts`.
pub fn of(
    tree: &Tree,
    pods: &[Pod],
    shortfalls: &[Shortfall],
    hosts: &Hosts,
    rails: &Rails,
    short_hosts: &mut Vec<ShortHost>,
) -> Vec<AbsentLeaf> {
    let cables = shortfalls.iter().flat_map(|it| &it.missing);
    let claimed = group(cables.filter_map(|it| it.far_end).map(|end| (end.switch, end.port)));
    let rows: Vec<_> = pods.iter().filter_map(|pod| SpineRow::of(tree, pod, &claimed)).collect();
    let usual = commonest(rows.iter().map(|row| &row.ports));
    // A last pod is often part-filled, but not one pod among many full ones.
    let full = usual.filter(|&(_, pods)| pods >= 3 && 4 * pods >= 3 * rows.len()).map(|it| it.0);
    let last = rows.iter().filter_map(SpineRow::position).max();

    let mut found: Vec<(&Pod, AbsentLeaf)> = Vec::new();
    for row in &rows {
        let leaves = row.in_gaps().or_else(|| row.by_traffic()).or_else(|| row.beside(full?, last));
        found.extend(leaves.into_iter().flatten().map(|leaf| (row.pod, leaf)));
    }
    let mut without_gap = Vec::new();
    for (group, rail) in rails.absent() {
        // A pod holds whole groups, or one rail of several groups.
        let fit = |pod: &Pod| {
            let has_group = rails.groups[group].values().any(|leaf| pod.lower.contains(leaf));
            (has_group, pod.lower.iter().any(|&leaf| rails.of_leaf(leaf) == Some(rail)))
        };
        let open = found
            .iter_mut()
            .filter(|(pod, leaf)| leaf.rail.is_none() && fit(pod) != (false, false));
        let gap = open.rev().max_by_key(|(pod, _)| fit(pod));
        // With no gap to show for it, the group's hosts may be of another kind.
        let with_rail = rails.groups.iter().filter(|it| it.contains_key(&rail)).count();
        let lacks_only_this = rails.count() > 2 && rails.groups[group].len() + 1 == rails.count();
        if gap.is_none() && !(lacks_only_this && 2 * with_rail >= rails.groups.len()) {
            continue;
        }
        let mut named = take_lacking(short_hosts, group, rail);
        named.retain(|it| it.host.is_some());
        let nameless_on = |&leaf: &NodeId| hosts.nameless_on(leaf).count();
        let nameless = rails.groups[group].values().map(nameless_on).min().unwrap_or(0);
        let lacking =
            AbsentLeaf { rail: Some(rail), hosts: named, nameless, ..AbsentLeaf::default() };
        match gap {
            Some((_, leaf)) => {
                *leaf = AbsentLeaf {
                    ports: take(&mut leaf.ports),
                    beside: take(&mut leaf.beside),
                    ..lacking
                }
            }
            None if lacking.hosts.len() >= 2 => without_gap.push(lacking),
            None => short_hosts.extend(lacking.hosts),
        }
    }
    found.into_iter().map(|(_, leaf)| leaf).chain(without_gap).collect()
}

/// The spines of a pod, and their ports for leaves.
struct SpineRow<'a> {
    tree: &'a Tree<'a>,
    pod: &'a Pod,
    pattern: Pattern,
    /// By spine: its ports that have, or should have, a cable to a leaf that is there.
    used: BTreeMap<NodeId, BTreeSet<PortNumber>>,
    /// Those that most spines use.
    ports: BTreeSet<PortNumber>,
    /// By spine: how many more of its ports such leaves may have.
    unplaced: BTreeMap<NodeId, usize>,
}

impl<'a> SpineRow<'a> {
    fn of(
        tree: &'a Tree,
        pod: &'a Pod,
        claimed: &BTreeMap<NodeId, Vec<Option<PortNumber>>>,
    ) -> Option<Self> {
        if pod.tier != 0 || !pod.is_regular {
            return None;
        }
        let pattern = Pattern::of(&pod.lower.iter().map(|&it| tree.wiring(it)).collect::<Vec<_>>());
        let mut used = BTreeMap::new();
        let claims_on = |spine| claimed.get(&spine).map_or(&[][..], Vec::as_slice);
        for &spine in &pattern.uppers {
            // A switch on the side of the tree is often on the last ports.
            let is_in_row =
                |peer: &PortId| 2 * tree.wiring(peer.node).bundles.len() >= pattern.uppers.len();
            let cabled = tree.wiring(spine).down.iter().filter(|(_, peer)| is_in_row(peer));
            let ports =
                cabled.map(|(&number, _)| number).chain(claims_on(spine).iter().flatten().copied());
            used.insert(spine, ports.collect::<BTreeSet<_>>());
        }
        let ports = in_most(used.values().map(|it| it.iter().copied()));

        // A leaf with fewer cables, by design or not, may have left its ports free.
        let is_in_run = |peer: &PortId| Some(&peer.number) <= ports.last();
        let leaves = pod.lower.iter().map(|&it| tree.wiring(it));
        let leaves: Vec<_> = leaves.filter(|leaf| leaf.up.values().any(is_in_run)).collect();
        let least = pattern.uplinks / pattern.uppers.len().max(1);
        let mut unplaced = BTreeMap::new();
        for &spine in &pattern.uppers {
            let lacking = |leaf: &&Wiring| least.saturating_sub(leaf.bundle(spine));
            let lacking = leaves.iter().map(lacking).sum::<usize>().max(claims_on(spine).len());
            unplaced.insert(spine, lacking - claims_on(spine).iter().flatten().count());
        }
        Some(Self { tree, pod, pattern, used, ports, unplaced })
    }

    /// Where the pod is cabled on the tier above.
    fn position(&self) -> Option<PortNumber> {
        let cables = self.used.keys().flat_map(|&spine| self.tree.wiring(spine).up.values());
        cables.map(|peer| peer.number).max()
    }

    /// Free ports among those for leaves, or before the first, on nearly every spine.
    fn in_gaps(&self) -> Option<Vec<AbsentLeaf>> {
        let (leaves, bundle) = (self.pod.lower.len(), self.pattern.bundle());
        if self.is_in_two_halves() {
            return None;
        }
        let mut holes = BTreeMap::new();
        for (&spine, used) in &self.used {
            let mut numbers = BTreeSet::from_iter(open_gaps(used, |it| self.is_for_hosts(it)));
            let first = used.first().filter(|first| first.index() <= bundle + 1);
            numbers.extend(first.into_iter().flat_map(|first| (1..first.0).map(PortNumber)));
            numbers.retain(|&number| {
                self.tree.is_free(spine.port(number)) && !self.is_for_hosts(number)
            });
            if numbers.len() > self.unplaced[&spine] {
                holes.insert(spine, numbers);
            }
        }
        let total: usize = holes.iter().map(|(spine, it)| it.len() - self.unplaced[spine]).sum();
        let usual = self.pattern.uplinks.max(1);
        let absent = (total + usual / 2) / usual;
        let is_whole_leaves = 4 * total.abs_diff(absent * usual) <= usual;
        let is_everywhere = 4 * holes.len() >= 3 * self.used.len() && holes.len() >= 2;
        let is_few = leaves >= FEWEST_LEAVES && (1..=(leaves / 3).max(1)).contains(&absent);
        (is_whole_leaves && is_everywhere && is_few).then(|| self.share_out(&holes, absent))
    }

    /// A port that has a management host on one spine may be kept for that on all.
    fn is_for_hosts(&self, number: PortNumber) -> bool {
        let topology = self.tree.topology;
        let mut peers = self.used.keys().filter_map(|spine| topology.peer(spine.port(number)));
        peers.any(|peer| topology[peer.node].is_host())
    }

    /// Whether both halves of the spines' panels are filled from their starts, equally far.
    fn is_in_two_halves(&self) -> bool {
        let Some(half) = self.used.keys().next().map(|&it| self.tree.sockets(it) / 2) else {
            return false;
        };
        let (left, right): (Vec<u8>, Vec<u8>) =
            self.ports.iter().map(|it| it.0).partition(|&it| it <= half);
        let is_from_start = left.iter().zip(1..).all(|(&number, place)| number == place);
        is_from_start && left.len() < half.into() && left.iter().map(|it| it + half).eq(right)
    }

    /// Free ports that have carried traffic, as many on each spine as a leaf has.
    fn by_traffic(&self) -> Option<Vec<AbsentLeaf>> {
        let mut holes = BTreeMap::new();
        for (&spine, used) in &self.used {
            let all = PortNumber::external(self.tree.topology[spine].info.port_count());
            let is_hole =
                |it: &PortNumber| !used.contains(it) && self.tree.was_used(spine.port(*it));
            holes.insert(spine, all.filter(is_hole).collect::<BTreeSet<_>>());
        }
        // On a spine with uplinks, such ports may have led to a core.
        let is_top = self.used.keys().all(|&spine| self.tree.wiring(spine).up.is_empty());
        let next = self.ports.last()?.0.checked_add(1).map(PortNumber)?;
        let is_next = holes.values().all(|it| it.contains(&next));
        let usual = percentile(50, holes.values().map(BTreeSet::len))?;
        let is_one_leaf = usual == self.pattern.bundle() && holes.values().all(|it| !it.is_empty());
        (is_one_leaf && holes.len() >= 2 && (is_top || is_next)).then(|| self.share_out(&holes, 1))
    }

    /// One leaf's ports, which the spines of nearly all other pods use.
    fn beside(
        &self,
        full: &BTreeSet<PortNumber>,
        last: Option<PortNumber>,
    ) -> Option<Vec<AbsentLeaf>> {
        let lacking: BTreeSet<_> = full.difference(&self.ports).copied().collect();
        let is_end_of_last = self.position() == last && lacking.last() == full.last();
        let are_free = |spine: &NodeId| lacking.iter().all(|&it| self.tree.is_free(spine.port(it)));
        let is_one_leaf = lacking.len() == self.pattern.bundle() && self.ports.is_subset(full);
        if !is_one_leaf || is_end_of_last || !self.used.keys().all(are_free) {
            return None;
        }
        Some(self.share_out(&self.used.keys().map(|&spine| (spine, lacking.clone())).collect(), 1))
    }

    /// Gives each of the absent leaves its share of each spine's holes, in order.
    fn share_out(
        &self,
        holes: &BTreeMap<NodeId, BTreeSet<PortNumber>>,
        absent: usize,
    ) -> Vec<AbsentLeaf> {
        let is_one_of_many = absent > (self.pod.lower.len() / 8).max(1);
        let mut leaves = vec![AbsentLeaf { is_one_of_many, ..AbsentLeaf::default() }; absent];
        for (spine, numbers) in holes {
            for (index, &number) in numbers.iter().enumerate() {
                leaves[index * absent / numbers.len()].ports.push(spine.port(number));
            }
        }
        leaves.retain(|leaf| !leaf.ports.is_empty());
        for leaf in &mut leaves {
            let neighbours = |port: &PortId| {
                let down = &self.tree.wiring(port.node).down;
                let ends =
                    [down.range(..port.number).next_back(), down.range(port.number..).next()];
                ends.into_iter().flatten().map(|(_, peer)| peer.node).collect::<Vec<_>>()
            };
            leaf.beside =
                commonest(leaf.ports.iter().map(neighbours)).map_or(Vec::new(), |it| it.0);
        }
        leaves
    }
}
