//! Which switches have fewer uplinks than their like, and not by design.

use std::collections::BTreeSet;

use super::absent_uppers::{self, AbsentUpper, Fuller};
use super::far_end::{self, FarEnd};
use super::pattern::Pattern;
use super::pods::Pod;
use super::tree::{Tree, Wiring};
use crate::model::sets::{group, tally};
use crate::model::{NodeId, PortId};
use crate::wire::PortNumber;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shortfall {
    pub switch: NodeId,
    pub uplinks: usize,
    pub usual: usize,
    /// How many switches it was compared with.
    pub compared: usize,
    pub missing: Vec<MissingCable>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MissingCable {
    /// On the lower switch, if its like agree on their ports.
    pub port: Option<PortId>,
    pub far_end: Option<FarEnd>,
}

/// A pod's lower switches of one model.
struct Peers<'a> {
    pod: &'a Pod,
    /// The tier and the model.
    class: (usize, u16, u8),
    members: Vec<&'a Wiring>,
    pattern: Pattern,
}

pub fn of(tree: &Tree, pods: &[Pod]) -> (Vec<Shortfall>, Vec<AbsentUpper>) {
    let mut all = Vec::new();
    for pod in pods {
        let by_class = pod.lower.iter().map(|&id| {
            let info = &tree.topology[id].info;
            ((pod.tier, info.device_id(), info.port_count()), tree.wiring(id))
        });
        for (class, members) in group(by_class) {
            all.push(Peers { pod, class, pattern: Pattern::of(&members), members });
        }
    }
    let (mut shortfalls, mut absent) = (Vec::new(), Vec::new());
    for class in group(all.iter().map(|peers| (peers.class, peers))).values() {
        let forms = forms(class);
        for peers in class {
            let elsewhere = elsewhere(&forms, &peers.pattern);
            let (own, is_regular) = (&peers.pattern, peers.pod.is_regular);
            let fuller =
                is_regular.then(|| absent_uppers::fuller(tree, &peers.members, own, elsewhere));
            let mut members = peers.members.clone();
            if let Some(fuller) = fuller.flatten() {
                absent.extend(peers.take_absent(tree, &fuller, &mut members, &mut shortfalls));
            }
            // So few cannot say what is usual.
            let borrowed = elsewhere.filter(|_| peers.members.len() < 3);
            shortfalls.extend(peers.compare(tree, &members, borrowed));
        }
    }
    (shortfalls, absent)
}

/// Each way in which the pods of a class use their ports, and how many pods do so.
fn forms<'a>(class: &[&'a Peers]) -> Vec<(&'a Pattern, usize)> {
    let patterns = class.iter().map(|peers| &peers.pattern);
    let forms = group(patterns.map(|it| ((it.uplinks, &it.ports), it)));
    forms.into_values().map(|same| (same[0], same.len())).collect()
}

/// The pattern of other pods, if they have uplinks on the same ports and more, and are no fewer.
fn elsewhere<'a>(forms: &[(&'a Pattern, usize)], own: &Pattern) -> Option<&'a Pattern> {
    let alike = forms.iter().filter(|(it, _)| it.uplinks == own.uplinks && it.ports == own.ports);
    let own_pods: usize = alike.map(|(_, pods)| pods).sum();
    let fuller = forms.iter().filter(|(it, pods)| {
        *pods >= own_pods && it.uplinks > own.uplinks && it.ports.is_superset(&own.ports)
    });
    fuller.max_by_key(|(_, pods)| *pods).map(|(pattern, _)| *pattern)
}

impl<'a> Peers<'a> {
    /// Takes from `members` those that follow the fuller pattern. A cable of theirs for which no
    /// far end can be found led to the absent switch.
    fn take_absent(
        &self,
        tree: &Tree,
        fuller: &Fuller,
        members: &mut Vec<&'a Wiring>,
        shortfalls: &mut Vec<Shortfall>,
    ) -> Option<AbsentUpper> {
        let usual = fuller.ports.len();
        let follows = |it: &mut &Wiring| {
            it.up.keys().all(|number| fuller.ports.contains(number))
                && 3 * it.up.len() >= 2 * self.pattern.uplinks
        };
        let mut ports = Vec::new();
        for member in members.extract_if(.., follows) {
            let mut missing = Vec::new();
            let free = free_among(tree, member, &fuller.ports);
            for &port in &free {
                match far_end::by_twins(tree, member, port.number, &free) {
                    None => ports.push(port),
                    far_end => missing.push(MissingCable { port: Some(port), far_end }),
                }
            }
            if !missing.is_empty() {
                let (switch, uplinks, compared) =
                    (member.switch, member.up.len(), self.members.len() - 1);
                shortfalls.push(Shortfall { switch, uplinks, usual, compared, missing });
            }
        }
        (!ports.is_empty()).then_some(AbsentUpper {
            switches: fuller.absent,
            ports,
            usual,
            sign: fuller.sign,
        })
    }

    /// Goes from the most uplinks to the fewest. Switches that have fewer by design become a
    /// pattern themselves, with which those after them may be compared.
    fn compare(
        &self,
        tree: &Tree,
        members: &[&Wiring],
        borrowed: Option<&Pattern>,
    ) -> Vec<Shortfall> {
        let mut patterns = Vec::from_iter(borrowed.cloned());
        let mut shortfalls = Vec::new();
        for (count, same) in group(members.iter().map(|&it| (it.up.len(), it))).into_iter().rev() {
            if patterns.is_empty() {
                // One or two may have an uplink more than the design asks for.
                let is_common = same.len() >= 2 && 4 * same.len() >= self.members.len();
                let are_even = same.len() >= 2 && same.iter().all(|it| it.unevenness() == 0);
                let has_same_uppers = same[0].bundles.keys().eq(&self.pattern.uppers);
                if count <= self.pattern.uplinks {
                    patterns.push(self.pattern.clone());
                } else if is_common || are_even && has_same_uppers && self.pattern.uppers.len() > 1
                {
                    patterns.push(Pattern::of(&same));
                }
            }
            let mut tapered = Vec::new();
            for &member in &same {
                let Some(pattern) = closest(&patterns, member) else { continue };
                let free = free_among(tree, member, &pattern.ports);
                let has_traffic = !free.is_empty() && free.iter().all(|&port| tree.was_used(port));
                if has_traffic && is_lone(member, &same)
                    || !is_by_design(tree, member, &same, pattern)
                {
                    shortfalls.extend(self.shortfall(tree, member, pattern, free));
                } else {
                    tapered.push(member);
                }
            }
            if tapered.len() >= 2 {
                patterns.push(Pattern::of(&tapered));
            }
        }
        shortfalls
    }

    fn shortfall(
        &self,
        tree: &Tree,
        member: &Wiring,
        pattern: &Pattern,
        free: Vec<PortId>,
    ) -> Option<Shortfall> {
        // A link that is up may be an uplink, though its peer is silent or in the same tier.
        let is_unknown = |&port: &PortId| match tree.topology.peer(port) {
            None => tree.topology.may_lead_further(port),
            Some(peer) => tree.tiers.tier(peer.node) == tree.tiers.tier(port.node),
        };
        let all = PortNumber::external(tree.topology[member.switch].info.port_count());
        let usable = all.filter(|it| pattern.ports.contains(it) || !pattern.is_layout_of(member));
        let unknown = usable.map(|number| member.switch.port(number)).filter(is_unknown).count();
        let lacking =
            pattern.uplinks.checked_sub(member.up.len() + unknown).filter(|&it| it > 0)?;
        let ports: Vec<_> = if free.len() == lacking {
            free.into_iter().map(Some).collect()
        } else {
            vec![None; lacking]
        };
        Some(Shortfall {
            switch: member.switch,
            uplinks: member.up.len(),
            usual: pattern.uplinks,
            compared: pattern.whole,
            missing: far_end::of_each(tree, self.pod, member, &ports),
        })
    }
}

fn free_among(tree: &Tree, switch: &Wiring, ports: &BTreeSet<PortNumber>) -> Vec<PortId> {
    let ports = ports.iter().map(|&number| switch.switch.port(number));
    ports.filter(|&port| tree.is_free(port)).collect()
}

/// Of the patterns with more uplinks, the smallest that has all the switch's ports, or else the
/// commonest. `None` if one has as many as the switch.
fn closest<'a>(patterns: &'a [Pattern], switch: &Wiring) -> Option<&'a Pattern> {
    if patterns.iter().any(|it| it.uplinks <= switch.up.len()) {
        return None;
    }
    let fitting = patterns.iter().rev().find(|it| it.has_ports_of(switch));
    fitting.or_else(|| patterns.iter().max_by_key(|it| it.whole))
}

/// Whether no other has just its uplinks. Several that do were made so, though their other ports
/// may have been in use before.
fn is_lone(switch: &Wiring, same: &[&Wiring]) -> bool {
    same.iter().filter(|it| it.up.keys().eq(switch.up.keys())).count() == 1
}

/// Cables fail one by one, anywhere. A design leaves out many, and in an orderly way.
fn is_by_design(tree: &Tree, switch: &Wiring, same: &[&Wiring], pattern: &Pattern) -> bool {
    let (count, usual) = (switch.up.len(), pattern.uplinks);
    let is_far_short = 2 * count <= usual || usual - count >= 2 && 4 * count <= 3 * usual;
    let is_overloaded = switch.load() * usual > pattern.load * count;
    let reaches_all =
        |it: &Wiring| pattern.uppers.len() >= 2 && it.bundles.keys().eq(&pattern.uppers);

    // A taper: fewer cables to each upper switch.
    let is_tapered = |it: &Wiring| reaches_all(it) && it.unevenness() <= usize::from(is_far_short);
    if is_tapered(switch) && same.iter().filter(|it| is_tapered(it)).count() >= 2 {
        return true;
    }
    if is_tapered(switch) && switch.unevenness() == 0 {
        let has_room = |upper: &NodeId| !tree.holes(*upper).is_empty();
        return !(is_overloaded
            && pattern.is_layout_of(switch)
            && pattern.uppers.iter().all(has_room));
    }
    if 3 * count <= 2 * usual && is_far_short && !is_lone(switch, same) {
        return true;
    }
    // A small switch: with uplinks for the few hosts that it has, or on the side of the tree.
    let is_orderly = tally(steps(switch)).len() <= 1;
    let is_aside = 2 * switch.down.len() <= pattern.load
        && !(pattern.is_layout_of(switch) && far_end::follows_twins(tree, switch));
    is_far_short && (is_orderly && !is_overloaded || is_aside)
}

/// The distances from each of its uplink ports to the next.
fn steps(switch: &Wiring) -> impl Iterator<Item = u8> {
    switch.up.keys().zip(switch.up.keys().skip(1)).map(|(a, b)| b.0 - a.0)
}
