//! Telling a switch that was built with fewer uplinks from one that has lost some. Cables fail one
//! by one, anywhere, and leave gaps on the upper switches. A design leaves out many, in an orderly way.

use super::far_end::Twins;
use super::pattern::Pattern;
use super::tree::{Tree, Wiring};
use crate::model::sets::tally;

pub struct Comparison<'a> {
    pub tree: &'a Tree<'a>,
    pub switch: &'a Wiring,
    /// Those with as many uplinks, itself among them.
    pub same: &'a [&'a Wiring],
    pub pattern: &'a Pattern,
}

impl Comparison<'_> {
    pub fn is_by_design(&self) -> bool {
        // Several may have been tapered after their other ports were in use.
        if self.copies() == 1 && self.has_had_all_uplinks() {
            return false;
        }
        self.is_small()
            || if self.has_left_gaps() { self.is_taper_with_gaps() } else { self.is_taper() }
    }

    /// Whether it has as many cables to each of the pattern's upper switches.
    pub fn is_even(&self) -> bool {
        self.is_balanced(self.switch) && self.switch.unevenness() == 0
    }

    fn has_had_all_uplinks(&self) -> bool {
        let free = self.tree.free_among(self.switch.switch, &self.pattern.ports);
        !free.is_empty() && free.into_iter().all(|port| self.tree.was_used(port))
    }

    /// How many have uplinks on just its ports.
    fn copies(&self) -> usize {
        self.same.iter().filter(|it| it.up.keys().eq(self.switch.up.keys())).count()
    }

    fn is_far_short(&self) -> bool {
        let (count, usual) = (self.switch.up.len(), self.pattern.uplinks);
        2 * count <= usual || usual - count >= 2 && 4 * count <= 3 * usual
    }

    fn is_overloaded(&self) -> bool {
        self.switch.load() * self.pattern.uplinks > self.pattern.load * self.switch.up.len()
    }

    fn is_balanced(&self, switch: &Wiring) -> bool {
        self.pattern.uppers.len() >= 2
            && switch.bundles.keys().eq(&self.pattern.uppers)
            && switch.unevenness() <= usize::from(self.is_far_short())
    }

    /// With uplinks for the few hosts that it has, or cabled to a plan of its own.
    fn is_small(&self) -> bool {
        let Self { tree, switch, pattern, .. } = *self;
        if !self.is_far_short() {
            return false;
        }
        let steps = switch.up.keys().zip(switch.up.keys().skip(1)).map(|(a, b)| b.0 - a.0);
        if tally(steps).len() <= 1 && !self.is_overloaded() {
            return true;
        }
        if pattern.is_cabled_alike {
            !(pattern.is_layout_of(switch) && Twins::of(tree, switch).are_followed())
        } else {
            2 * switch.down.len() <= pattern.downlinks
        }
    }

    /// Whether most of the switches to which it has too few cables have free ports in their rows.
    fn has_left_gaps(&self) -> bool {
        let uppers = self.pattern.uppers.iter().copied();
        let thin: Vec<_> =
            uppers.filter(|&it| self.switch.bundle(it) < self.pattern.bundle()).collect();
        2 * thin.iter().filter(|&&it| !self.tree.holes(it).is_empty()).count() > thin.len()
    }

    fn is_taper(&self) -> bool {
        let (count, usual) = (self.switch.up.len(), self.pattern.uplinks);
        let balanced = self.same.iter().filter(|it| self.is_balanced(it)).count();
        // Of two bundles, each may well have lost a cable.
        let is_no_chance =
            self.pattern.uppers.len() > 2 || 2 * count <= usual || !self.is_overloaded();
        self.is_balanced(self.switch) && balanced >= 2
            || self.is_even() && is_no_chance
            || self.is_own_kind(2)
    }

    /// Ports may have been kept for more cables, but then only copies show that it is meant.
    fn is_taper_with_gaps(&self) -> bool {
        let is_unlikely_damage = self.is_even() && self.pattern.uppers.len() > 2;
        let is_in_place = self.is_overloaded() && self.pattern.is_layout_of(self.switch);
        let unreached = self.pattern.uppers.iter().filter(|&&it| self.switch.bundle(it) == 0);
        self.is_balanced(self.switch) && self.copies() >= if is_unlikely_damage { 2 } else { 3 }
            || is_unlikely_damage && !is_in_place
            || self.is_own_kind(3) && unreached.count() != 1
    }

    fn is_own_kind(&self, fewest: usize) -> bool {
        self.is_far_short()
            && 3 * self.switch.up.len() <= 2 * self.pattern.uplinks
            && self.copies() >= fewest
    }
}
