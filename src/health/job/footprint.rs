//! What a finding bears on, in the terms in which routes are followed.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use super::members::{MemberId, Members};
use crate::health::finding::Reach;
use crate::health::routing::{Channel, Network};
use crate::health::{Check, Finding, Inputs, Severity};
use crate::model::sets::group;
use crate::model::{NamedPort, NodeId, PortId, folded};
use crate::wire::{Guid, PortNumber};

#[derive(Default)]
pub struct Footprint {
    /// Both ways of each of its links.
    pub channels: BTreeSet<Channel>,
    /// The uplinks that must do the work of one that it tells is down. They count only if no route
    /// takes one of the `channels`.
    pub detours: BTreeSet<Channel>,
    /// The job's ports that it is about.
    pub members: BTreeSet<MemberId>,
    /// Whether it is about the whole of a switch that has a host of the job.
    pub is_at_leaf: bool,
    /// Whether it is about an unknown node, while hosts of the job have not been found.
    pub may_hide_members: bool,
}

pub struct Surveyor<'a> {
    inputs: &'a Inputs<'a>,
    network: &'a Network,
    members: &'a Members<'a>,
    /// By each plane of either end of their links.
    by_port: BTreeMap<PortId, Vec<MemberId>>,
    /// Those out of sight, by their own GUID and by that of a silent switch.
    by_guid: BTreeMap<Guid, Vec<MemberId>>,
    /// Those that nothing is known of, by their folded names.
    by_name: BTreeMap<String, Vec<MemberId>>,
    /// By tier and port number.
    leads_down: RefCell<BTreeMap<(Option<usize>, PortNumber), bool>>,
}

impl<'a> Surveyor<'a> {
    pub fn new(inputs: &'a Inputs<'a>, members: &'a Members<'a>) -> Self {
        let (mut by_port, mut by_guid, mut by_name) = (Vec::new(), Vec::new(), Vec::new());
        for id in members.ids() {
            let member = &members[id];
            let ends = member.port.into_iter().chain(member.switch_port);
            by_port.extend(ends.flat_map(|end| members.planes.planes_of(end)).map(|end| (end, id)));
            match &member.place {
                Some(_) if member.port.is_some() => {}
                Some(place) => {
                    let guids = [place.node_guid].into_iter().chain(member.silent_switch);
                    by_guid.extend(guids.map(|guid| (guid, id)));
                }
                None => by_name.push((folded(members.machine_name(id)), id)),
            }
        }
        Self {
            inputs,
            network: &inputs.routing().network,
            members,
            by_port: group(by_port),
            by_guid: group(by_guid),
            by_name: group(by_name),
            leads_down: RefCell::default(),
        }
    }

    pub fn footprint(&self, finding: &Finding) -> Footprint {
        let mut footprint = Footprint::default();
        let places = match &finding.reach {
            Reach::Ports | Reach::Subnet => &finding.ports[..],
            Reach::OtherPorts(places) => places,
            Reach::Uplinks(switches) => {
                let switches = switches.iter().filter_map(|&it| self.inputs.topology().by_guid(it));
                footprint.channels.extend(switches.flat_map(|switch| self.uplinks(switch)));
                &[]
            }
            Reach::Broken(_) => &[],
        };
        let mut short_of_uplinks = BTreeSet::new();
        for place in places {
            let Some(port) = self.inputs.topology().by_key((place.node_guid, place.port)) else {
                self.add_unseen(&mut footprint, place);
                continue;
            };
            // A host's traffic is spread over the planes of a link.
            for port in self.members.planes.planes_of(port) {
                self.add_port(&mut footprint, port);
                if finding.severity != Severity::Info && self.may_be_lost_uplink(port) {
                    short_of_uplinks.insert(port.node);
                }
            }
        }
        footprint.detours.extend(short_of_uplinks.into_iter().flat_map(|it| self.uplinks(it)));
        footprint.may_hide_members = !self.by_name.is_empty()
            && finding.check == Check::Unresponsive
            && places.iter().any(|place| self.may_hide_a_host(place));
        footprint
    }

    fn add_unseen(&self, footprint: &mut Footprint, place: &NamedPort) {
        let by_name = self.by_name.get(&folded(&place.host()));
        footprint
            .members
            .extend(self.by_guid.get(&place.node_guid).or(by_name).into_iter().flatten());
    }

    fn add_port(&self, footprint: &mut Footprint, port: PortId) {
        let topology = self.inputs.topology();
        if port.number == PortNumber::MANAGEMENT && topology[port.node].is_switch() {
            for chip in self.members.planes.chips(port.node) {
                let ports = topology[chip].ports().map(|(number, _)| chip.port(number));
                footprint.channels.extend(ports.filter_map(|port| self.network.channel(port)));
                let all = chip.port(PortNumber::MANAGEMENT)..=chip.port(PortNumber(u8::MAX));
                footprint.is_at_leaf |= self.by_port.range(all).next().is_some();
            }
            return;
        }
        footprint.members.extend(self.by_port.get(&port).into_iter().flatten());
        footprint.channels.extend(self.both_ways(port));
    }

    fn both_ways(&self, port: PortId) -> impl Iterator<Item = Channel> {
        self.inputs.topology().link_ends(port).filter_map(|end| self.network.channel(end))
    }

    /// Where there is no tier above, as in a mesh, links within the tier do their work.
    fn uplinks(&self, switch: NodeId) -> Vec<Channel> {
        let (topology, tiers) = (self.inputs.topology(), self.inputs.tiers());
        let links =
            self.members.planes.chips(switch).into_iter().flat_map(|it| topology.links_of(it));
        let up = links.filter(|&(port, peer)| {
            topology[peer.node].is_switch() && !tiers.is_above(port.node, peer.node)
        });
        up.flat_map(|(port, _)| self.both_ways(port)).collect()
    }

    /// Whether a switch's port has no peer, and neither it nor its like are known to lead down.
    fn may_be_lost_uplink(&self, port: PortId) -> bool {
        let (inputs, topology) = (self.inputs, self.inputs.topology());
        if !topology[port.node].is_switch()
            || port.number == PortNumber::MANAGEMENT
            || topology.peer(port).is_some()
            || inputs.last_seen.get(&port).is_some_and(|seen| !seen.is_switch())
        {
            return false;
        }
        let is_below = |own: NodeId, peer: NodeId| {
            !topology[peer].is_switch() || inputs.tiers().is_above(own, peer)
        };
        let mut leads_down = self.leads_down.borrow_mut();
        let kind = (inputs.tiers().tier(port.node), port.number);
        !*leads_down.entry(kind).or_insert_with(|| inputs.usually_leads_to(port, is_below))
    }

    fn may_hide_a_host(&self, place: &NamedPort) -> bool {
        let topology = self.inputs.topology();
        let Some(port) = topology.by_key((place.node_guid, place.port)) else { return false };
        let is_other_host = self.inputs.last_seen.get(&port).is_some_and(|seen| !seen.is_switch());
        topology[port.node].description.is_none()
            || topology.may_lead_further(port) && !is_other_host
    }
}
