//! Links that are slower than others like them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::{Inputs, half_width};
use crate::model::sets::{commonest, group};
use crate::model::{Facts, PortId, Topology};
use crate::text::count;
use crate::wire::{Rate, Speed, Width};

pub type Link = (PortId, PortId);

pub struct Odd {
    pub rate: Rate,
    pub usual: Rate,
    /// How many links run at the usual rate.
    pub count: usize,
    /// What they have in common with it.
    pub likeness: &'static str,
    /// Whether one end may be an older model at its best, for all that is known.
    pub may_be_older: bool,
}

impl fmt::Display for Odd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = if self.count == 1 { "runs" } else { "run" };
        write!(f, "{} {} {verb} at {}", count(self.count, "other link"), self.likeness, self.usual)
    }
}

pub fn odd_ones_out(inputs: &Inputs, rates: &[(Link, Rate)]) -> BTreeMap<Link, Odd> {
    let facts = inputs.snapshot.facts;
    let mut odd_ones = if facts.contains(Facts::MODELS) {
        by_models(inputs, rates)
    } else {
        without_models(inputs, rates)
    };
    // With details, the widths that are enabled tell a split port from a fault.
    if !facts.contains(Facts::DETAILS) {
        for (link, odd) in half_width::fallen(inputs, rates) {
            if odd_ones.get(&link).is_none_or(|known| known.may_be_older) {
                odd_ones.insert(link, odd);
            }
        }
    }
    odd_ones
}

/// Whether so few links differ from the `usual` ones that they are faults, and no generation.
pub fn is_few(odd: usize, usual: usize, all: usize) -> bool {
    odd * 3 <= usual && odd <= (all / 10).max(2)
}

fn by_models(inputs: &Inputs, rates: &[(Link, Rate)]) -> BTreeMap<Link, Odd> {
    let topology = inputs.topology();
    let model = |end: PortId| {
        let info = &topology[end.node].info;
        (info.node_type(), info.vendor_id(), info.device_id())
    };
    let models = |(a, b): Link| [(model(a).min(model(b)), model(a).max(model(b)))];
    slower_than_usual(topology, rates, "between the same two models", models).into_iter().collect()
}

/// Links are compared with those between the same kinds of node, on the same switch and then
/// anywhere. One that may lead to an older device counts only if it is odd on its own switch.
fn without_models(inputs: &Inputs, rates: &[(Link, Rate)]) -> BTreeMap<Link, Odd> {
    let topology = inputs.topology();
    let kind = |end: PortId| topology[end.node].kind();
    let on_switches = |(a, b): Link| [(a.node, kind(b)), (b.node, kind(a))];
    let anywhere = |(a, b): Link| [(kind(a).min(kind(b)), kind(a).max(kind(b)))];
    let abilities = Abilities::of(topology, rates);
    let at_their_best = of_uniform_hosts(inputs, rates);
    let mut odd_ones = BTreeMap::new();
    for (link, mut odd) in
        slower_than_usual(topology, rates, "of its kind on that switch", on_switches)
    {
        odd.may_be_older = !abilities.show_a_fault(topology, link, &odd);
        if !odd.may_be_older {
            odd_ones.insert(link, odd);
        } else if !at_their_best.contains(&link) {
            odd_ones.entry(link).or_insert(odd);
        }
    }
    for (link, odd) in slower_than_usual(topology, rates, "of its kind", anywhere) {
        if abilities.show_a_fault(topology, link, &odd) {
            odd_ones.insert(link, odd);
        }
    }
    odd_ones
}

/// The links of hosts that have several, all at one rate. Cables seldom fail alike.
fn of_uniform_hosts(inputs: &Inputs, rates: &[(Link, Rate)]) -> BTreeSet<Link> {
    let rates = BTreeMap::from_iter(rates.iter().copied());
    let mut uniform = BTreeSet::new();
    for host in inputs.hosts() {
        let links = links_of_host(inputs.topology(), host, &rates);
        if links.len() > 1 && links.iter().all(|(_, rate)| *rate == links[0].1) {
            uniform.extend(links.iter().map(|(link, _)| *link));
        }
    }
    uniform
}

/// Those among `rates` that end at these ports.
pub fn links_of_host(
    topology: &Topology,
    ports: &[PortId],
    rates: &BTreeMap<Link, Rate>,
) -> Vec<(Link, Rate)> {
    let ends = ports.iter().filter_map(|&port| Some((port, topology.peer(port)?)));
    let links = ends.flat_map(|(a, b)| [(a, b), (b, a)]);
    links.filter_map(|link| Some((link, *rates.get(&link)?))).collect()
}

/// The links that have fallen back from the usual rate of a group, or are among few below it.
/// `groups` gives those of a link.
fn slower_than_usual<K: Ord, const N: usize>(
    topology: &Topology,
    rates: &[(Link, Rate)],
    likeness: &'static str,
    groups: impl Fn(Link) -> [K; N],
) -> Vec<(Link, Odd)> {
    // A split port runs at 2x by design, so it compares only with other such ports here.
    let members = rates.iter().flat_map(|&(link, rate)| {
        groups(link).map(|key| ((key, rate.width == Width::X2), (link, rate)))
    });
    let mut odd_ones = Vec::new();
    for alike in group(members).values() {
        let Some((usual, count)) = usual_rate(topology, alike) else { continue };
        let slower = alike.iter().filter(|(_, rate)| {
            rate.signalling_bits_per_second() < usual.signalling_bits_per_second()
        });
        for same in group(slower.map(|&(link, it)| ((it.speed, it.width), (link, it)))).values() {
            let is_rare = is_few(same.len(), count, alike.len());
            for &(link, rate) in same {
                if is_rare || count > 1 && has_fallen_back(topology, link, rate, usual) {
                    odd_ones
                        .push((link, Odd { rate, usual, count, likeness, may_be_older: false }));
                }
            }
        }
    }
    odd_ones
}

/// The commonest rate, and how many links have it. Those that have fallen back set no standard.
fn usual_rate(topology: &Topology, alike: &[(Link, Rate)]) -> Option<(Rate, usize)> {
    let commonest_of = |links: &[(Link, Rate)]| {
        let ((speed, width), count) = commonest(links.iter().map(|(_, it)| (it.speed, it.width)))?;
        Some((Rate { width, speed }, count))
    };
    let mut rest = alike.to_vec();
    rest.retain(|(_, rate)| rate.width != Width::X1 && rate.speed != Speed::Sdr);
    let Some((sound, 2..)) = commonest_of(&rest) else { return commonest_of(alike) };
    let mut rest = alike.to_vec();
    rest.retain(|&(link, rate)| !has_fallen_back(topology, link, rate, sound));
    commonest_of(&rest)
}

pub fn has_fallen_back(topology: &Topology, (a, b): Link, rate: Rate, usual: Rate) -> bool {
    is_fallback(rate, usual, topology.plane(a).is_some() || topology.plane(b).is_some())
}

/// One lane and SDR are what a link falls back to when it cannot train, and no generation of
/// cables. A plane has one lane by design, and so may a newer link.
pub fn is_fallback(rate: Rate, usual: Rate, is_plane: bool) -> bool {
    if rate.speed == Speed::Sdr && usual.speed > Speed::Ddr {
        return true;
    }
    rate.width == Width::X1 && usual.width > Width::X1 && rate.speed <= usual.speed && !is_plane
}

/// By node, the best speed at which it is seen to run, or another whose description has its model.
pub struct Abilities(Vec<Speed>);

impl Abilities {
    pub fn of(topology: &Topology, rates: &[(Link, Rate)]) -> Self {
        let mut best = vec![Speed::Sdr; topology.node_count()];
        for &((a, b), rate) in rates {
            for node in [a.node.index(), b.node.index()] {
                best[node] = best[node].max(rate.speed);
            }
        }
        let models = topology.nodes().filter_map(|(id, it)| Some((it.description?.model()?, id)));
        for alike in group(models).values() {
            let speed = alike.iter().map(|id| best[id.index()]).fold(Speed::Sdr, Speed::max);
            alike.iter().for_each(|id| best[id.index()] = speed);
        }
        Self(best)
    }

    pub fn allow(&self, (a, b): Link, speed: Speed) -> bool {
        self.0[a.node.index()] >= speed && self.0[b.node.index()] >= speed
    }

    /// Whether no older device would explain the link's rate.
    fn show_a_fault(&self, topology: &Topology, link: Link, odd: &Odd) -> bool {
        has_fallen_back(topology, link, odd.rate, odd.usual)
            || odd.rate.speed < odd.usual.speed && self.allow(link, odd.usual.speed)
    }
}
