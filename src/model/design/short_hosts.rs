//! Hosts with fewer adapters than their like.

use super::hosts::{HostId, Hosts};
use super::places::{LackingAdapter, Places};
use super::rails::{Rail, Rails};
use super::tree::Tree;
use crate::model::PortId;
use crate::model::sets::{group, tally};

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
            let is_seated = places.are_seats(&lacking);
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
    short.extend(nameless_hosts(tree, hosts, rails, &places));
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

/// Adapters without a name on the same port of most leaves of a group, and nothing on the rest.
fn nameless_hosts(tree: &Tree, hosts: &Hosts, rails: &Rails, places: &Places) -> Vec<ShortHost> {
    let seated = hosts.nameless.iter().filter(|port| places.is_seat(port.number));
    let seats =
        group(seated.filter_map(|&port| Some(((rails.group_of([port])?, port.number), port))));
    let (all, mut short) = (rails.all(), Vec::new());
    for ((group, number), present) in seats {
        let place = |&rail: &Rail| LackingAdapter {
            name: None,
            rail: Some(rail),
            switch_port: rails.groups[group].get(&rail).map(|leaf| leaf.port(number)),
        };
        let is_empty = |it: &LackingAdapter| it.switch_port.is_none_or(|port| tree.is_free(port));
        let lacking: Vec<_> = all.iter().map(place).filter(is_empty).collect();
        if !lacking.is_empty()
            && lacking.len() < present.len()
            && present.len() + lacking.len() == all.len()
        {
            let (usual, compared) = (all.len(), places.whole);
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
