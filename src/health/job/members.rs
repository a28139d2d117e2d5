//! A job's ports, in sight or not, and the machines that they are in.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Index;

use rustc_hash::FxHashMap;

use super::Job;
use crate::health::Inputs;
use crate::health::routing::Sender;
use crate::health::unresponsive::{last_seen, usually_leads_to_host};
use crate::model::sets::{group, tally};
use crate::model::{
    LastSeen, NamedPort, NodeId, Planes, PortId, SilentPort, Topology, folded, host_name,
};
use crate::text::sanitize;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct MemberId(usize);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default)]
pub struct MachineId(usize);

/// A port with all its planes, or a name that nothing has.
#[derive(Default)]
pub struct Member {
    pub machine: MachineId,
    pub place: Option<NamedPort>,
    /// For people.
    pub name: String,
    /// If it has answered.
    pub port: Option<PortId>,
    /// If its switch has.
    pub switch_port: Option<PortId>,
    /// If it has not, the other end of its cable as that was last seen.
    pub last_peer: Option<NamedPort>,
    /// Whether its routes can be followed: it is active, with a LID of its own.
    is_routed: bool,
}

pub struct Members<'a> {
    pub planes: Planes<'a>,
    all: Vec<Member>,
    /// By machine.
    names: Vec<String>,
    /// By folded name.
    machines: BTreeMap<String, MachineId>,
    pairs: Pairs,
    routed_pairs: Pairs,
}

impl<'a> Members<'a> {
    pub fn new(inputs: &Inputs<'a>, job: &Job) -> Self {
        let topology = inputs.topology();
        let mut members = Self {
            planes: Planes::of(topology),
            all: Vec::new(),
            names: Vec::new(),
            machines: BTreeMap::new(),
            pairs: Pairs::default(),
            routed_pairs: Pairs::default(),
        };
        let hosts = inputs.routing().network.hosts.iter();
        let routed = BTreeSet::from_iter(hosts.map(|host| topology.first_plane(host.port)));
        for place in &job.answering {
            let port = topology.by_key(place.port_key());
            let member = members.add_place(place);
            member.port = port.filter(|&it| topology.port(it).is_some());
            member.switch_port = port.and_then(|port| topology.peer(port));
            member.is_routed = port.is_some_and(|port| routed.contains(&port));
        }
        let (mut silent, mut unidentified) = (job.silent.clone(), Vec::new());
        for port in job.silent_links.iter().filter_map(|&key| topology.by_key(key)) {
            let peer = Some(LastSeen::new(topology, inputs.names, port));
            match last_seen(inputs, port) {
                Some(own) if !own.is_switch() => silent.push(SilentPort { own, peer }),
                None if usually_leads_to_host(inputs, port) => unidentified.push(port),
                _ => {}
            }
        }
        let mut seen = BTreeSet::new();
        for silent in silent.iter().filter(|it| seen.insert(it.own.place.port_key())) {
            let member = members.add_place(&silent.own.place);
            member.switch_port = silent.behind(topology);
            member.last_peer = silent.peer.clone().map(|peer| peer.place);
        }
        for port in unidentified {
            let name = format!("behind {}", inputs.place(port));
            members.add(&name, &name).switch_port = Some(port);
        }
        let mut seen = BTreeSet::new();
        for name in job.unknown.iter().filter(|name| seen.insert(folded(name))) {
            let name = sanitize(name);
            let machine = name.split('/').next().unwrap_or(&name);
            members.add(&name, host_name(machine).unwrap_or(machine));
        }
        members.pairs = Pairs::of(members.all.iter());
        members.routed_pairs = Pairs::of(members.all.iter().filter(|it| it.is_routed));
        members
    }

    fn add_place(&mut self, place: &NamedPort) -> &mut Member {
        let member = self.add(&place.node(), &place.machine());
        member.place = Some(place.clone());
        member
    }

    fn add(&mut self, name: &str, machine: &str) -> &mut Member {
        let machine = *self.machines.entry(folded(machine)).or_insert_with(|| {
            self.names.push(machine.to_owned());
            MachineId(self.names.len() - 1)
        });
        self.all.push_mut(Member { machine, name: name.to_owned(), ..Member::default() })
    }

    pub fn machine_named(&self, name: &str) -> Option<MachineId> {
        self.machines.get(&folded(name)).copied()
    }

    pub fn ids(&self) -> impl Iterator<Item = MemberId> + use<> {
        (0..self.all.len()).map(MemberId)
    }

    /// The names of the machines that these are in, in natural order.
    pub fn machines_of(&self, ids: impl IntoIterator<Item = MemberId>) -> Vec<String> {
        let machines = BTreeSet::from_iter(ids.into_iter().map(|id| self[id].machine));
        let mut names: Vec<_> = machines.iter().map(|it| self.names[it.0].clone()).collect();
        alphanumeric_sort::sort_str_slice(&mut names);
        names
    }

    pub fn senders<'n>(&self, inputs: &'n Inputs) -> Vec<Sender<'n, MachineId>> {
        let machines: FxHashMap<_, _> =
            self.all.iter().filter_map(|it| Some((it.port?, it.machine))).collect();
        let hosts = inputs.routing().network.hosts.iter();
        let machine = |port| machines.get(&inputs.topology().first_plane(port)).copied();
        hosts.filter_map(|host| Some(Sender { host, machine: machine(host.port)? })).collect()
    }

    /// The ordered pairs of ports in different machines, of which both are routed.
    pub fn routed_pairs(&self) -> u64 {
        self.routed_pairs.all
    }

    /// Those of which both have answered.
    pub fn answering_pairs(&self) -> u64 {
        Pairs::of(self.all.iter().filter(|it| it.port.is_some())).all
    }

    /// Those of which one or both are not routed.
    pub fn unrouted_pairs(&self) -> u64 {
        self.pairs.all - self.routed_pairs.all
    }

    /// Those of them that have two of these ports.
    pub fn unrouted_pairs_within(&self, ids: &[MemberId]) -> u64 {
        let members = || ids.iter().map(|&id| &self[id]);
        Pairs::of(members()).all - Pairs::of(members().filter(|it| it.is_routed)).all
    }

    /// By the switch that they are cabled to, if it has answered.
    pub fn by_leaf(&self, topology: &Topology) -> BTreeMap<NodeId, Vec<MemberId>> {
        group(self.ids().filter_map(|id| {
            let port = self[id].switch_port.filter(|it| topology[it.node].is_switch())?;
            Some((self.planes.whole_node(port.node), id))
        }))
    }

    /// The unrouted pairs that have one of these ports in them.
    pub fn unrouted_pairs_of(&self, ids: &BTreeSet<MemberId>) -> u64 {
        let members = || ids.iter().map(|&id| &self[id]);
        self.pairs.with(members()) - self.routed_pairs.with(members().filter(|it| it.is_routed))
    }
}

impl Index<MemberId> for Members<'_> {
    type Output = Member;

    fn index(&self, id: MemberId) -> &Member {
        &self.all[id.0]
    }
}

/// The ordered pairs of some ports, less those within a machine.
#[derive(Default)]
struct Pairs {
    all: u64,
    ports: u64,
    by_machine: BTreeMap<MachineId, usize>,
}

impl Pairs {
    fn of<'m>(members: impl Iterator<Item = &'m Member>) -> Self {
        let by_machine = tally(members.map(|it| it.machine));
        let sizes = || by_machine.values().map(|&ports| ports as u64);
        let ports: u64 = sizes().sum();
        Self { all: sizes().map(|own| own * (ports - own)).sum(), ports, by_machine }
    }

    /// Those that have one of these ports, which are among the ports of `self`.
    fn with<'m>(&self, members: impl Iterator<Item = &'m Member>) -> u64 {
        let some = Self::of(members);
        let partners = |machine| self.ports - self.by_machine[machine] as u64;
        let sent: u64 =
            some.by_machine.iter().map(|(it, &ports)| ports as u64 * partners(it)).sum();
        // As many are received, and those among them have been counted twice.
        2 * sent - some.all
    }
}
