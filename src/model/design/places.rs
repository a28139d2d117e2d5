//! Where a host's like have the adapters that it lacks.

use std::collections::{BTreeMap, BTreeSet};

use super::hosts::{Host, HostId, Hosts, Kind};
use super::rails::{Rail, Rails};
use super::tree::Tree;
use crate::model::sets::majority;
use crate::model::{NodeId, PortId};
use crate::wire::PortNumber;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LackingAdapter {
    pub name: Option<String>,
    pub rail: Option<Rail>,
    /// Where its like have it. Port 0 stands for a port that is not known.
    pub switch_port: Option<PortId>,
}

pub struct Places<'a> {
    tree: &'a Tree<'a>,
    hosts: &'a Hosts,
    rails: &'a Rails,
    /// The numbers of the ports that hosts have, if each has the same on all its leaves.
    seats: BTreeSet<PortNumber>,
    /// How many hosts have every rail.
    pub whole: usize,
}

impl<'a> Places<'a> {
    pub fn of(tree: &'a Tree, hosts: &'a Hosts, rails: &'a Rails) -> Self {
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
    pub fn lacking_rails(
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

    /// Whether these places are in the row of ports that whole hosts have, if that can be said.
    pub fn are_seats(&self, lacking: &[LackingAdapter]) -> Option<bool> {
        let mut are_all = true;
        for adapter in lacking {
            let port = adapter.rail.and(adapter.switch_port)?;
            if self.seats.is_empty() || port.number == PortNumber::MANAGEMENT {
                return None;
            }
            are_all &= self.is_seat(port.number);
        }
        Some(are_all)
    }

    pub fn is_seat(&self, number: PortNumber) -> bool {
        self.seats.first() <= Some(&number) && Some(&number) <= self.seats.last()
    }

    fn is_named(&self, port: PortId) -> bool {
        self.tree.topology.peer(port).is_some() && !self.hosts.nameless.contains(&port)
    }

    pub fn lacking_anywhere(&self, host: &Host, kind: &Kind) -> Vec<LackingAdapter> {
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
    pub fn is_explained(&self, lacking: &LackingAdapter, present: &[PortId]) -> bool {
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
}
