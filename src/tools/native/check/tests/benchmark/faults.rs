//! Planting one fault in a fabric, and knowing what a check may then say.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use crate::health::Check;
use crate::model::design::Design;
use crate::model::sets::{commonest, group};
use crate::model::{NameMap, NodeId, PortId, PortKey, Tiers, Topology};
use crate::wire::smp::{PhysicalState, PortState};
use crate::wire::{PortNumber, Rate, Width};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// Only hosts are off.
    None,
    LostUplinks,
    NarrowLink,
    LostAdapter,
    CrossedRails,
    AbsentSwitch,
}

/// A fabric with a fault.
pub struct Planted {
    pub topology: Topology,
    pub check: Check,
    /// A finding of that check must name one of these.
    pub at: BTreeSet<PortKey>,
    /// It may name these too.
    pub near: BTreeSet<PortKey>,
}

/// A fabric as it was found, and where faults can go.
pub struct Site<'a> {
    topology: &'a Topology,
    tiers: Tiers,
    has_rails: bool,
    /// The ports of each host that has a name.
    hosts: Vec<Vec<PortId>>,
    usual_adapters: usize,
}

impl<'a> Site<'a> {
    pub fn new(topology: &'a Topology) -> Self {
        let names = NameMap::default();
        let adapters = topology.nodes().filter(|(_, node)| node.is_host());
        let named = adapters.filter_map(|(id, node)| Some((names.host_name(node).ok()?, id)));
        let ports = |ids: Vec<NodeId>| {
            ids.into_iter().flat_map(|id| topology.links_of(id)).map(|it| it.0).collect()
        };
        let hosts: Vec<Vec<_>> = group(named).into_values().map(ports).collect();
        let Design { tiers, rails, .. } = Design::of(topology, &names, &BTreeSet::new());
        let usual_adapters = commonest(hosts.iter().map(Vec::len)).map_or(0, |it| it.0);
        Self { topology, tiers, has_rails: rails.count() > 0, hosts, usual_adapters }
    }

    pub fn can_have(&self, fault: Fault) -> bool {
        match fault {
            Fault::None | Fault::NarrowLink => true,
            Fault::LostUplinks | Fault::AbsentSwitch => self.tiers.rows().len() > 1,
            Fault::LostAdapter => self.usual_adapters > 1,
            Fault::CrossedRails => self.has_rails,
        }
    }

    /// `None` if the place that was drawn cannot have the fault.
    pub fn plant(&self, fault: Fault, percent_off: usize, rng: &mut Rng) -> Option<Planted> {
        let mut hosts: Vec<_> = self.hosts.iter().collect();
        rng.shuffle(&mut hosts);
        let off = hosts.drain(..hosts.len() * percent_off / 100);
        let mut draft = Draft { topology: self.topology.clone(), at: Vec::new(), near: Vec::new() };
        off.flatten().for_each(|&port| unplug(&mut draft.topology, port));
        let host = hosts.iter().find(|ports| ports.len() == self.usual_adapters);
        let check = match fault {
            Fault::None => Check::Uplinks,
            Fault::LostUplinks => self.lose_uplinks(&mut draft, rng)?,
            Fault::NarrowLink => draft.narrow(rng)?,
            Fault::LostAdapter => draft.lose_adapter(host?, rng)?,
            Fault::CrossedRails => draft.cross(host?, rng)?,
            Fault::AbsentSwitch => self.lose_switch(&mut draft, rng)?,
        };
        let keys = |ports: &[PortId]| ports.iter().map(|&it| self.topology.key(it)).collect();
        let (at, near) = (keys(&draft.at), keys(&draft.near));
        Some(Planted { topology: largest_part(&draft.topology), check, at, near })
    }

    /// One as a rule, and otherwise up to three quarters of a switch's.
    fn lose_uplinks(&self, draft: &mut Draft, rng: &mut Rng) -> Option<Check> {
        let switch = rng.choice(self.topology.switch_ids().collect::<Vec<_>>())?;
        let links = self.topology.links_of(switch);
        let mut uplinks: Vec<_> =
            links.filter(|(_, peer)| self.tiers.is_above(peer.node, switch)).collect();
        let most = Some(uplinks.len() * 3 / 4).filter(|&most| most > 0)?;
        rng.shuffle(&mut uplinks);
        uplinks.truncate(if rng.bool() { 1 } else { rng.usize(1..=most) });
        for (port, peer) in uplinks {
            unplug(&mut draft.topology, port);
            draft.at.extend([port, whole(switch)]);
            draft.near.extend([peer, whole(peer.node)]);
        }
        Some(Check::Uplinks)
    }

    fn lose_switch(&self, draft: &mut Draft, rng: &mut Rng) -> Option<Check> {
        let switch = rng.choice(self.topology.switch_ids().collect::<Vec<_>>())?;
        for (port, peer) in self.topology.links_of(switch) {
            unplug(&mut draft.topology, port);
            draft.at.push(peer);
            // Where only its hosts show that a leaf is absent, their other leaves are named.
            let own = self.hosts.iter().filter(|ports| ports.contains(&peer)).flatten();
            draft.at.extend(own.filter_map(|&it| self.topology.peer(it)).map(|it| whole(it.node)));
        }
        Some(Check::Uplinks)
    }
}

struct Draft {
    topology: Topology,
    at: Vec<PortId>,
    near: Vec<PortId>,
}

impl Draft {
    /// To one lane, or to half its lanes.
    fn narrow(&mut self, rng: &mut Rng) -> Option<Check> {
        let (a, b) = rng.choice(self.topology.external_links().collect::<Vec<_>>())?;
        let rate = self.topology.link_rate(a)?;
        let widths = Width::BY_BIT
            .into_iter()
            .filter(|it| it.lanes() < rate.width.lanes() && it.lanes() <= 2);
        let width = rng.choice(widths.collect::<Vec<_>>())?;
        for end in [a, b] {
            self.topology[end.node]
                .port_entry(end.number)?
                .info
                .as_mut()?
                .set_rate(Rate { width, ..rate });
        }
        self.at.extend([a, b]);
        Some(Check::LinkDegraded)
    }

    fn lose_adapter(&mut self, host: &[PortId], rng: &mut Rng) -> Option<Check> {
        let lost = *rng.choice(host)?;
        let place = self.topology.peer(lost)?;
        unplug(&mut self.topology, lost);
        self.at.extend(host);
        self.near.push(place);
        Some(Check::Adapters)
    }

    fn cross(&mut self, host: &[PortId], rng: &mut Rng) -> Option<Check> {
        let (a, b) = (*rng.choice(host)?, *rng.choice(host)?);
        let (at_a, at_b) = (self.topology.peer(a)?, self.topology.peer(b)?);
        if at_a.node == at_b.node {
            return None;
        }
        self.topology.connect(a, at_b);
        self.topology.connect(b, at_a);
        self.at.extend([a, b]);
        self.near.extend([at_a, at_b]);
        Some(Check::Rails)
    }
}

fn whole(switch: NodeId) -> PortId {
    switch.port(PortNumber::MANAGEMENT)
}

fn unplug(topology: &mut Topology, port: PortId) {
    for end in topology.link_ends(port) {
        if let Some(info) =
            topology[end.node].port_entry(end.number).and_then(|it| it.info.as_mut())
        {
            info.set_state(PortState::Down);
            info.set_physical_state(PhysicalState::Polling);
        }
    }
    topology.disconnect(port);
}

/// What a discovery would find from the best-connected switch.
fn largest_part(topology: &Topology) -> Topology {
    let hub = topology.switch_ids().max_by_key(|&id| topology.neighbour_switches(id).count());
    let distances = topology.switch_distances(hub);
    let is_reached = |id: NodeId| topology.neighbours(id).any(|it| distances[it.index()].is_some());
    let mut part = Topology::default();
    let mut ids = BTreeMap::new();
    for (id, node) in topology.nodes().filter(|&(id, _)| is_reached(id)) {
        let mut node = node.clone();
        if !node.is_switch() {
            node.retain_ports(|_, port| port.peer.is_some());
        }
        node.ports_mut().for_each(|(_, port)| port.peer = None);
        ids.insert(id, part.add(node).unwrap());
    }
    for (a, b) in
        topology.links().filter(|(a, b)| ids.contains_key(&a.node) && ids.contains_key(&b.node))
    {
        part.connect(ids[&a.node].port(a.number), ids[&b.node].port(b.number));
    }
    part.labels = topology.labels.clone();
    part
}
