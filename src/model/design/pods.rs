//! The switches that share their upper switches.

use petgraph::unionfind::UnionFind;

use super::tree::{Tree, Wiring};
use crate::model::NodeId;
use crate::model::sets::{commonest, group, percentile};

/// Leaves and their spines; or, a tier higher, the spines that share some cores.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pod {
    /// That of its lower switches.
    pub tier: usize,
    pub lower: Vec<NodeId>,
    pub upper: Vec<NodeId>,
    /// If not, it stands for all the switches of its tier whose uplinks follow no rule.
    pub is_regular: bool,
}

pub fn of(tree: &Tree) -> Vec<Pod> {
    let members = || tree.wirings().filter(|wiring| !wiring.up.is_empty());
    // Sharing one switch is not enough: a stray cable must not make one pod of two.
    let mut alike = UnionFind::<usize>::new(tree.topology.node_count());
    for member in members() {
        let uppers: Vec<_> = member.bundles.keys().copied().collect();
        for pair in uppers.windows(2).chain(uppers.windows(3)) {
            let (a, b) = (pair[0], pair[pair.len() - 1]);
            if !alike.equiv(a.index(), b.index()) && share_most(tree, a, b) {
                alike.union(a.index(), b.index());
            }
        }
    }
    let home = |member: &Wiring| {
        let (root, _) = commonest(member.up.values().map(|peer| alike.find(peer.node.index())))?;
        Some((tree.tiers.tier(member.switch)?, root))
    };
    let uppers = group(tree.wirings().map(|it| (alike.find(it.switch.index()), it.switch)));
    let (mut pods, mut irregular) = (Vec::new(), Vec::new());
    for ((tier, root), lower) in group(members().filter_map(|it| Some((home(it)?, it)))) {
        let share_at_home = |member: &&Wiring| {
            let at_home = member.up.values().filter(|it| alike.find(it.node.index()) == root);
            100 * at_home.count() / member.up.len()
        };
        let is_regular = percentile(50, lower.iter().map(share_at_home)) >= Some(75);
        let lower = lower.iter().map(|member| member.switch);
        if is_regular {
            let upper = uppers[&root].clone();
            pods.push(Pod { tier, lower: lower.collect(), upper, is_regular });
        } else {
            irregular.extend(lower.map(|switch| (tier, switch)));
        }
    }
    for (tier, lower) in group(irregular) {
        let mut upper: Vec<_> =
            lower.iter().flat_map(|&it| tree.wiring(it).bundles.keys().copied()).collect();
        upper.sort_unstable();
        upper.dedup();
        pods.push(Pod { tier, lower, upper, is_regular: false });
    }
    pods
}

/// Whether most of the switches beneath the emptier of two are beneath the other too.
fn share_most(tree: &Tree, a: NodeId, b: NodeId) -> bool {
    let (few, many) =
        if tree.wiring(a).down.len() <= tree.wiring(b).down.len() { (a, b) } else { (b, a) };
    let beneath = tree.wiring(few).down.values().map(|peer| tree.wiring(peer.node));
    2 * beneath.filter(|it| it.bundles.contains_key(&many)).count() > tree.wiring(few).down.len()
}
