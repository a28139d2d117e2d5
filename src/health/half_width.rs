//! Links that have fallen to 2x, in a file that does not say which widths are enabled. Split ports
//! and some adapters run so by design, and only the links around one can show which it is.

use std::collections::BTreeMap;

use super::Inputs;
use super::odd_links::{Link, Odd, is_few};
use crate::model::sets::group;
use crate::model::{Facts, Node, NodeId, PortId};
use crate::wire::{PortNumber, Rate, Width};

/// What links have in common.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
    TrunksOf(NodeId),
    HostsOn(NodeId),
    Host(String),
    /// The adapter of this name, in hosts with this many links.
    Adapter(String, usize),
    /// Hosts whose names differ only in their numbers.
    Family(String),
    /// The hosts at this port of any switch.
    Socket(PortNumber),
}

/// The links that have one likeness.
#[derive(Default)]
struct Alike {
    all: usize,
    narrow: usize,
    /// Those at 4x: the adapter's model if it is known, their rate, and how many there are.
    wide: Vec<(Option<u16>, Rate, usize)>,
}

impl Alike {
    fn add(&mut self, model: Option<u16>, rate: Rate) {
        self.all += 1;
        if rate.width == Width::X2 {
            self.narrow += 1;
        } else if rate.width == Width::X4 {
            match self.wide.iter_mut().find(|it| (it.0, it.1) == (model, rate)) {
                Some((.., count)) => *count += 1,
                None => self.wide.push((model, rate, 1)),
            }
        }
    }

    /// Cables seldom fail alike.
    fn is_narrow_by_design(&self) -> bool {
        self.narrow > 1 && self.narrow * 2 > self.all
    }

    /// The commonest rate at 4x that such a link could have, and how many have it. Another model or
    /// generation, as 4xEDR is to 2xHDR, shows nothing.
    fn wider(&self, model: Option<u16>, rate: Rate) -> Option<(Rate, usize)> {
        let is_comparable = |&&(other, wide, _): &&(_, Rate, _)| {
            other == model
                && (wide.speed == rate.speed || model.is_some() && wide.speed > rate.speed)
        };
        let comparable = self.wide.iter().filter(is_comparable);
        comparable.map(|&(_, wide, count)| (wide, count)).max_by_key(|&(_, count)| count)
    }
}

struct Member {
    link: Link,
    rate: Rate,
    /// That of its adapter.
    model: Option<u16>,
    /// The closest first.
    likenesses: Vec<Likeness>,
}

pub fn fallen(inputs: &Inputs, rates: &[(Link, Rate)]) -> Vec<(Link, Odd)> {
    let topology = inputs.topology();
    let is_suspect = |(a, b): Link, rate: Rate| {
        let is_unsplit = |end: PortId| {
            topology[end.node].is_switch() && !topology.front_panel(end.node).is_split()
        };
        rate.width == Width::X2
            && (is_unsplit(a) || is_unsplit(b))
            && topology.plane(a).is_none()
            && topology.plane(b).is_none()
    };
    if !rates.iter().any(|&(link, rate)| is_suspect(link, rate)) {
        return Vec::new();
    }
    let members = members(inputs, rates);
    let mut groups = BTreeMap::<_, Alike>::new();
    for member in &members {
        for likeness in &member.likenesses {
            groups.entry(likeness).or_default().add(member.model, member.rate);
        }
    }
    let suspects = members.iter().filter(|member| is_suspect(member.link, member.rate));
    suspects.filter_map(|member| Some((member.link, judge(member, &groups)?))).collect()
}

fn judge(member: &Member, groups: &BTreeMap<&Likeness, Alike>) -> Option<Odd> {
    if member.likenesses.iter().any(|likeness| groups[likeness].is_narrow_by_design()) {
        return None;
    }
    for likeness in &member.likenesses {
        let alike = &groups[likeness];
        let Some((usual, count)) = alike.wider(member.model, member.rate) else { continue };
        let is_rare = is_few(alike.narrow, count, alike.all) || alike.narrow == 1 && count > 1;
        let (likeness, may_be_older) = match likeness {
            Likeness::Host(_) if count >= alike.narrow => ("of that host", false),
            // Two on one switch may as well be a pair of servers with slower adapters.
            Likeness::HostsOn(_) if is_rare => ("to hosts on that switch", alike.narrow > 1),
            Likeness::TrunksOf(_) if is_rare => ("between switches there", false),
            _ => continue,
        };
        return Some(Odd { rate: member.rate, usual, count, likeness, may_be_older });
    }
    None
}

fn members(inputs: &Inputs, rates: &[(Link, Rate)]) -> Vec<Member> {
    let topology = inputs.topology();
    let (mut members, mut to_hosts) = (Vec::new(), Vec::new());
    for &(link @ (a, b), rate) in rates {
        let (socket, adapter) = match [a, b].map(|end| topology[end.node].is_switch()) {
            [true, true] => {
                let likenesses = vec![Likeness::TrunksOf(a.node), Likeness::TrunksOf(b.node)];
                members.push(Member { link, rate, model: None, likenesses });
                continue;
            }
            [true, false] => (a, &topology[b.node]),
            [false, true] => (b, &topology[a.node]),
            [false, false] => continue,
        };
        let host = inputs.names.host_name(adapter).unwrap_or_else(|_| adapter.guid().to_string());
        to_hosts.push((host, (link, rate, socket, adapter)));
    }
    let has_models = inputs.snapshot.facts.contains(Facts::MODELS);
    for (host, links) in group(to_hosts) {
        for &(link, rate, socket, adapter) in &links {
            let mut likenesses = vec![
                Likeness::Host(host.clone()),
                Likeness::HostsOn(socket.node),
                Likeness::Socket(socket.number),
            ];
            likenesses.extend(by_name(inputs, adapter, links.len()));
            let model = has_models.then(|| adapter.info.device_id());
            members.push(Member { link, rate, model, likenesses });
        }
    }
    members
}

fn by_name(inputs: &Inputs, adapter: &Node, links: usize) -> impl Iterator<Item = Likeness> {
    let family = inputs.names.host_name(adapter).map(|host| host.replace(char::is_numeric, ""));
    let role = inputs.names.adapter_name(adapter).map(|name| Likeness::Adapter(name, links));
    family.ok().map(Likeness::Family).into_iter().chain(role)
}
