//! How a fabric is meant to be built, worked out from its own regularity, and what it lacks of that.
//!
//! `pods` divides the tree into switches that share their upper switches. `pattern` says what is
//! usual among those, `shortfall` and `by_design` which of them lack cables, and `far_end` where
//! each cable would lead. `absent_uppers` and `absent_leaves` find the gaps that a whole switch
//! leaves. `hosts` puts adapters together, `rails` gives each its leaf, `short_hosts` finds those
//! that lack some, and `places` where those belong.
//!
//! Nothing here reads a switch's name. The topology is the [merged](Topology::merged) one.

mod absent_leaves;
mod absent_uppers;
mod by_design;
mod capacity;
mod far_end;
mod hosts;
mod pattern;
mod places;
mod pods;
mod rails;
mod short_hosts;
mod shortfall;
mod tree;

use std::collections::BTreeSet;

pub use absent_leaves::AbsentLeaf;
pub use absent_uppers::{AbsentUpper, Sign};
pub use capacity::{Oversubscription, TierCapacity};
pub use far_end::FarEnd;
pub use hosts::Hosts;
pub use places::LackingAdapter;
pub use pods::Pod;
pub use rails::{Crossing, Misplaced, Rail, Rails};
pub use short_hosts::ShortHost;
pub use shortfall::{MissingCable, Shortfall};

use super::{NameMap, PortId, Tiers, Topology};
use tree::Tree;

pub struct Design {
    pub tiers: Tiers,
    /// If not, it has no pods, and lacks no switch and no uplink.
    pub is_tree: bool,
    pub pods: Vec<Pod>,
    pub shortfalls: Vec<Shortfall>,
    pub absent_uppers: Vec<AbsentUpper>,
    pub absent_leaves: Vec<AbsentLeaf>,
    pub hosts: Hosts,
    pub rails: Rails,
    /// But for those that an absent leaf explains.
    pub short_hosts: Vec<ShortHost>,
}

impl Design {
    /// `once_used` are the switches' ports that are down, and have carried traffic.
    pub fn of(topology: &Topology, names: &NameMap, once_used: &BTreeSet<PortId>) -> Self {
        let tiers = Tiers::of(topology);
        let tree = Tree::new(topology, &tiers, once_used);
        let is_tree = tree.is_tree();
        let pods = if is_tree { pods::of(&tree) } else { Vec::new() };
        let (shortfalls, absent_uppers) = shortfall::of(&tree, &pods);

        let hosts = Hosts::of(topology, names);
        let rails = Rails::of(&hosts);
        let mut short_hosts = short_hosts::of(&tree, &hosts, &rails);
        let absent_leaves =
            absent_leaves::of(&tree, &pods, &shortfalls, &hosts, &rails, &mut short_hosts);
        short_hosts::retain_unusual(&hosts, &mut short_hosts);
        Self {
            tiers,
            is_tree,
            pods,
            shortfalls,
            absent_uppers,
            absent_leaves,
            hosts,
            rails,
            short_hosts,
        }
    }
}
