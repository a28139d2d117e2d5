//! Hosts with fewer adapters than their like.

use std::collections::{BTreeMap, BTreeSet};

use super::hosts::{Host, HostId, Hosts, Kind};
use super::rails::{Rail, Rails};
use super::tree::Tree;
use crate::model::sets::{group, majority, tally};
use crate::model::{NodeId, PortId};
use crate::wire::PortNumber;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ShortHost {
    /// `None` for one whose adapters name no host, and are only on the same port of each leaf.
    pub host: Option<HostId>,
    /// The switches' ports of the adapters that it has.
    pub present: Vec<PortId>,
    pub usual: usize,
    /// How many hosts have them all.
    pub compared: usize,
    pub lacking: Vec<LackingAdapter>,
    group: Option<usize>,
    /// Whether it is in the row of ports that whole hosts have on every rail, if they keep one.
    is_seated: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LackingAdapter {
    pub name: Option<String>,
    pub rail: Option<Rail>,
    /// Where its like have it. Port 0 stands for a port that is not known.
    pub switch_port: Option<PortId>,
}

pub fn of(tree: &Tree, hosts: &Hosts, rails: &Rails) -> Vec<ShortHost> {
    let places = Places::of(tree, hosts, rails);
    let mut short = Vec::new();
    for (id, host) in hosts.iter() {
        let Some(kind) = hosts.kind_of(host).filter(|it| host.cables.len() < it.adapters.len())
        else {
            continue;
        };
        let mut present: Vec<_> = host.cables.iter().map(|it| it.switch_port).collect();
        let group = rails.group_of(present.iter().copied());
        let mut lacking = match rails.of_kind(host).zip(group) {
            Some((by_name, group)) => places.lacking_rails(host, kind, by_name, group),
            None => places.lacking_anywhere(host, kind),
        };
        // An adapter that has no name, or does not answer, may be the one.
        let explained = lacking.extract_if(.., |it| places.is_explained(it, &present));
        let explained: Vec<_> = explained.filter_map(|it| it.switch_port).collect();
        present.extend(explained.into_iter().filter(|it| hosts.nameless.contains(it)));
        if !lacking.is_empty() {
            let (usual, compared) = (kind.adapters.len(), kind.whole.len());
            let is_in_row = |it: &LackingAdapter| {
                it.switch_port.is_some_and(|port| places.is_seat(port.number))
            };
            let is_known = !places.seats.is_empty()
                && lacking.iter().all(|it| {
                    it.rail.is_some()
                        && it.switch_port.is_some_and(|port| port.number != PortNumber::MANAGEMENT)
                });
            let is_seated = is_known.then(|| lacking.iter().all(is_in_row));
            short.push(ShortHost {
                host: Some(id),
                present,
                usual,
                compared,
                lacking,
                group,
                is_seated,
            });
        }
    }
    short.extend(places.nameless_hosts());
    short
}

/// Takes the hosts of a group that lack a rail. One that lacks more stays too, for the rest.
pub fn take_lacking(short: &mut Vec<ShortHost>, group: usize, rail: Rail) -> Vec<ShortHost> {
    let mut taken = Vec::new();
    for host in short.iter_mut().filter(|it| it.group == Some(group)) {
        let lacking: Vec<_> = host.lacking.extract_if(.., |it| it.rail == Some(rail)).collect();
        if !lacking.is_empty() {
            taken.push(ShortHost { lacking, ..host.clone() });
        }
    }
    short.retain(|host| !host.lacking.is_empty());
    taken
}

/// Many hosts that lack the same adapters were built so, and so were a few that lack half or more.
pub fn retain_unusual(hosts: &Hosts, short: &mut Vec<ShortHost>) {
    let has_most = |it: &ShortHost| 2 * it.present.len() > it.usual;
    let build = |it: &ShortHost| {
        let host = &hosts[it.host?];
        Some((host.kind, host.cables.len(), has_most(it).then(|| host.adapters())))
    };
    let alike = tally(short.iter().filter_map(build));
    short.retain(|host| {
        let Some(&same) = build(host).and_then(|it| alike.get(&it)) else { return true };
        let is_rare = |one_in: usize| same < 3 || same * one_in <= host.compared;
        match (has_most(host), host.is_seated) {
            // Its place on its rail is free.
            (true, Some(_)) if host.lacking.len() == 1 => true,
            (true, _) => is_rare(4),
            (false, Some(true)) => is_rare(8),
            (false, Some(false)) => false,
            (false, None) => is_rare(20),
        }
    });
}

/// Where hosts have their adapters.
struct Places<'a> {
    tree: &'a Tree<'a>,
    hosts: &'a Hosts,
    rails: &'a Rails,
    /// The numbers of the ports that hosts have, if each has the same on all its leaves.
    seats: BTreeSet<PortNumber>,
    /// How many hosts have every rail.
    whole: usize,
}

impl<'a> Places<'a> {
    fn of(tree: &'a Tree, hosts: &'a Hosts, rails: &'a Rails) -> Self {
        let whole = hosts.kinds.iter().flat_map(|kind| &kind.whole).map(|&id| &hosts[id]);
        let numbers =
            |host: &Host| majority(3, 4, host.cables.iter().map(|it| it.switch_port.number));
        let seats: Vec<_> =
            whole.filter(|host| rails.of_kind(host).is_some()).map(numbers).collect();
        let are_kept = 10 * seats.iter().flatten().count() >= 9 * seats.len();
        let whole = seats.len();
        let seats = if are_kept { seats.into_iter().flatten().collect() } else { BTreeSet::new() };
        Self { tree, hosts, rails, seats, whole }
    }

    /// The rails, not the names, say which are lacking, as the rest may have been renumbered.
    fn lacking_rails(
        &self,
        host: &Host,
        kind: &Kind,
        by_name: &BTreeMap<String, Rail>,
        group: usize,
    ) -> Vec<LackingAdapter> {
        let mut wanted: Vec<_> = by_name.iter().collect();
        let mut unmatched = Vec::new();
        for cable in &host.cables {
            let rail = self.rails.of_leaf(cable.switch_port.node);
            match wanted.iter().position(|&(name, it)| *name == cable.name && Some(*it) == rail) {
                Some(index) => _ = wanted.remove(index),
                None => unmatched.push(rail),
            }
        }
        for rail in unmatched {
            if let Some(index) = wanted.iter().position(|(_, it)| Some(**it) == rail) {
                wanted.remove(index);
            }
        }
        if wanted.len() + host.cables.len() != kind.adapters.len() {
            // Some are off their rails. With few, that is a host of another kind.
            let has_most = 2 * host.cables.len() > kind.adapters.len();
            return if has_most { self.lacking_anywhere(host, kind) } else { Vec::new() };
        }
        let seat = majority(2, 3, host.cables.iter().map(|it| it.switch_port.number));
        let seat = seat.filter(|_| !self.seats.is_empty()).unwrap_or(PortNumber::MANAGEMENT);
        let lacking = |(name, rail): (&String, &Rail)| LackingAdapter {
            name: Some(name.clone()).filter(|it| !it.is_empty()),
            rail: Some(*rail),
            switch_port: self.rails.groups[group].get(rail).map(|leaf| {
                let is_another_hosts = self.is_named(leaf.port(seat));
                leaf.port(if is_another_hosts { PortNumber::MANAGEMENT } else { seat })
            }),
        };
        wanted.into_iter().map(lacking).collect()
    }

    fn is_seat(&self, number: PortNumber) -> bool {
        self.seats.first() <= Some(&number) && Some(&number) <= self.seats.last()
    }

    fn is_named(&self, port: PortId) -> bool {
        self.tree.topology.peer(port).is_some() && !self.hosts.nameless.contains(&port)
    }

    fn lacking_anywhere(&self, host: &Host, kind: &Kind) -> Vec<LackingAdapter> {
        let Some(names) = kind.lacking_in(host) else {
            return vec![LackingAdapter::default(); kind.adapters.len() - host.cables.len()];
        };
        let lacking = |name: &str| LackingAdapter {
            name: Some(name.to_owned()).filter(|it| !it.is_empty()),
            rail: None,
            switch_port: self.beside_the_others(host, kind, name),
        };
        names.into_iter().map(lacking).collect()
    }

    /// Where an adapter is, if its like have it on the same leaf as another, so many ports away.
    fn beside_the_others(&self, host: &Host, kind: &Kind, name: &str) -> Option<PortId> {
        const SAMPLE: usize = 32;
        let anchor = host.cables.first()?;
        let offset = |&id: &HostId| {
            let port = |name: &str| {
                Some(self.hosts[id].cables.iter().find(|it| it.name == name)?.switch_port)
            };
            let (from, to) = (port(&anchor.name)?, port(name)?);
            (from.node == to.node).then(|| i16::from(to.number.0) - i16::from(from.number.0))
        };
        let offsets: Vec<_> = kind.whole.iter().take(SAMPLE).map(offset).collect();
        if !majority(3, 4, offsets.iter().map(Option::is_some))? {
            return None;
        }
        let leaf = anchor.switch_port.node;
        let number =
            majority(3, 4, offsets).flatten().map(|it| it + i16::from(anchor.switch_port.number.0));
        let port = number.and_then(|it| u8::try_from(it).ok()).map(|it| leaf.port(PortNumber(it)));
        let is_possible = |port: &PortId| {
            port.number.0 <= self.tree.topology[leaf].info.port_count() && !self.is_named(*port)
        };
        Some(port.filter(is_possible).unwrap_or(leaf.port(PortNumber::MANAGEMENT)))
    }

    /// Whether something is where the adapter should be, of which nobody can say whose it is.
    fn is_explained(&self, lacking: &LackingAdapter, present: &[PortId]) -> bool {
        let topology = self.tree.topology;
        let mut unknown = self.hosts.nameless.iter().copied().chain(topology.silent_links());
        match lacking.switch_port {
            Some(port) if port.number != PortNumber::MANAGEMENT => !self.tree.is_free(port),
            Some(leaf) => {
                // Hosts without any name have as many adapters on its other leaves.
                let nameless = |leaf: NodeId| self.hosts.nameless_on(leaf).count();
                let others = present.iter().map(|it| it.node).filter(|&it| it != leaf.node);
                let is_full = |other: NodeId| {
                    self.tree.wiring(other).down.len() <= self.tree.wiring(leaf.node).down.len()
                };
                let are_spoken_for =
                    |other: NodeId| nameless(other) >= nameless(leaf.node) && !is_full(other);
                let is_own_possible =
                    lacking.rail.is_none() || !others.into_iter().all(are_spoken_for);
                nameless(leaf.node) > 0 && is_own_possible
                    || topology.silent_links().any(|port| port.node == leaf.node)
            }
            // Its leaf is absent, unless it has only hung.
            None if lacking.rail.is_some() => {
                topology.silent_links().any(|port| self.tree.tiers.tier(port.node) > Some(0))
            }
            None if present.len() > 1 && present.iter().all(|it| it.node == present[0].node) => {
                unknown.any(|port| port.node == present[0].node)
            }
            None => {
                let model =
                    |port: PortId| topology.peer(port).map(|it| topology[it.node].info.device_id());
                unknown.any(|port| model(port).is_none() || model(port) == model(present[0]))
            }
        }
    }

    /// Adapters without a name on the same port of most leaves of a group, and nothing on the rest.
    fn nameless_hosts(&self) -> Vec<ShortHost> {
        let seated = self.hosts.nameless.iter().filter(|port| self.is_seat(port.number));
        let seats = group(
            seated.filter_map(|&port| Some(((self.rails.group_of([port])?, port.number), port))),
        );
        let (all, mut short) = (self.rails.all(), Vec::new());
        for ((group, number), present) in seats {
            let place = |&rail: &Rail| LackingAdapter {
                name: None,
                rail: Some(rail),
                switch_port: self.rails.groups[group].get(&rail).map(|leaf| leaf.port(number)),
            };
            let is_empty =
                |it: &LackingAdapter| it.switch_port.is_none_or(|port| self.tree.is_free(port));
            let lacking: Vec<_> = all.iter().map(place).filter(is_empty).collect();
            if !lacking.is_empty()
                && lacking.len() < present.len()
                && present.len() + lacking.len() == all.len()
            {
                let (usual, compared) = (all.len(), self.whole);
                short.push(ShortHost {
                    host: None,
                    present,
                    usual,
                    compared,
                    lacking,
                    group: Some(group),
                    is_seated: Some(true),
                });
            }
        }
        short
    }
}
