//! The simulated subnet manager: it activates ports, keeps groups, and routes by fewest hops.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{Subnet, devices};
use crate::model::{MulticastTable, NodeId, PortId, Topology, UnicastTable};
use crate::wire::smp::{Capabilities, PortState, SmInfo, SmState};
use crate::wire::{Lid, PortNumber};

impl Subnet {
    /// Starts a subnet manager on an end port. All ports point at the last master started.
    pub fn start_manager(&mut self, port: PortId, state: SmState, priority: u8) {
        let mut info = SmInfo::default();
        info.set_port_guid(self.gid(port).guid());
        info.set_activity_count(86_400);
        info.set_priority(priority);
        info.set_state(state);
        for plane in self.topology().adapter_planes(port) {
            self.snapshot.answers.set(plane, 0, &info);
            devices::change(&mut self.snapshot, plane, |info| {
                info.set_capability_mask(
                    info.capability_mask() | Capabilities::IS_SM.bits() as u32,
                );
            });
        }
        if state == SmState::Master {
            let lid = self.topology().lid(port).unwrap_or_default();
            let end_ports: Vec<_> = self.topology().end_ports().map(|(id, _)| id).collect();
            for id in end_ports {
                devices::change(&mut self.snapshot, id, |info| info.set_sm_lid(lid));
            }
        }
    }

    /// Obeys the modifier of a Set of SMInfo; `None` if it is no command.
    pub fn control_manager(&mut self, port: PortId, command: u32) -> Option<()> {
        let mut info: SmInfo = self.snapshot.answers.get(port, 0)?;
        info.set_state(match command {
            1 => SmState::Master,      // Handover
            2 | 4 => SmState::Standby, // Acknowledge, and standby
            3 => SmState::NotActive,   // Disable
            5 => SmState::Discovering,
            _ => return None,
        });
        self.snapshot.answers.set(port, 0, &info);
        Some(())
    }

    /// Each multicast group with its members; `None` for a saved fabric, which records none.
    pub fn groups(&self) -> Option<impl Iterator<Item = (Lid, &[PortId])>> {
        let groups = self.simulation.as_ref()?.groups.iter();
        Some(groups.map(|(&lid, members)| (lid, members.as_slice())))
    }

    /// Joins or leaves a multicast group, which is routed afresh at once.
    pub fn set_membership(&mut self, group: Lid, port: PortId, is_member: bool) {
        let members = self.simulation_mut().groups.entry(group).or_default();
        members.retain(|&member| member != port);
        members.extend(is_member.then_some(port));
        self.sweep();
    }

    /// Activates the links that have come up and routes afresh, if there is a master.
    pub fn sweep(&mut self) {
        self.index();
        if !self.snapshot.subnet_managers().any(|(_, info)| info.state() == SmState::Master) {
            return;
        }
        let ports: Vec<_> = self.topology().ports().map(|(id, _)| id).collect();
        for port in ports {
            devices::change(&mut self.snapshot, port, |info| {
                if info.is_link_up() {
                    info.set_state(PortState::Active);
                }
            });
        }
        let groups = self.simulation_mut().groups.clone();
        let topology = &mut self.snapshot.topology;
        let top = topology.lid_owners().into_keys().max().unwrap_or_default();
        let multicast_top = groups.keys().max().copied().unwrap_or(Lid::LAST_UNICAST);
        self.snapshot.unicast = unicast_tables(topology, top);
        self.snapshot.multicast = multicast_tables(topology, &groups);
        for &id in self.snapshot.unicast.keys() {
            if let Some(switch) = &mut topology[id].switch {
                switch.set_unicast_top(top);
                switch.set_multicast_top(multicast_top);
            }
        }
    }
}

/// For each switch that can reach one of `targets`, the ports that lead there by fewest hops, in order.
fn ways_to(topology: &Topology, targets: &[NodeId]) -> BTreeMap<NodeId, Vec<PortId>> {
    let hops = topology.switch_distances(targets.iter().copied());
    let mut ways = BTreeMap::<_, Vec<_>>::new();
    for (port, peer) in topology.switch_ids().flat_map(|switch| topology.links_of(switch)) {
        if hops[peer.node.index()].is_some_and(|far| Some(far) < hops[port.node.index()]) {
            ways.entry(port.node).or_default().push(port);
        }
    }
    ways
}

/// The switch ports that lead to an end port: one for each of its planes.
fn last_exits(topology: &Topology, port: PortId) -> Vec<PortId> {
    topology.adapter_planes(port).into_iter().filter_map(|it| topology.last_exit(it)).collect()
}

/// A chip's nearest way to an adapter is in its own plane, as long as that plane has one.
fn unicast_tables(topology: &Topology, top: Lid) -> BTreeMap<NodeId, UnicastTable> {
    let mut empty = UnicastTable::default();
    empty.complete(top);
    let mut tables: BTreeMap<_, _> = topology.switch_ids().map(|id| (id, empty.clone())).collect();
    let mut route = |out: PortId, lid| tables.entry(out.node).or_default().set(lid, out.number);

    let mut exits = BTreeMap::<_, BTreeMap<_, _>>::new();
    for (lid, owner) in topology.lid_owners() {
        let last = last_exits(topology, owner);
        let targets: Vec<_> = last.iter().map(|exit| exit.node).collect();
        exits.entry(targets).or_default().insert(lid, last);
    }
    let mut load = FxHashMap::<PortId, u32>::default();
    for (targets, exits) in exits {
        let ways = ways_to(topology, &targets);
        for (lid, last) in exits {
            last.iter().for_each(|&exit| route(exit, lid));
            // Spreading the routes between spines over several leaves would make a credit loop.
            let is_spread = last.iter().all(|exit| exit.number != PortNumber::MANAGEMENT);
            for ports in ways.values() {
                let mut out = ports[0];
                if is_spread {
                    out = *ports.iter().min_by_key(|port| load.get(port)).unwrap_or(&out);
                    *load.entry(out).or_default() += 1;
                }
                route(out, lid);
            }
        }
    }
    tables
}

/// Each group's tree joins its members to the switch of the first, in each plane by itself.
fn multicast_tables(
    topology: &Topology,
    groups: &BTreeMap<Lid, Vec<PortId>>,
) -> BTreeMap<NodeId, MulticastTable> {
    let mut tables: BTreeMap<_, _> =
        topology.switch_ids().map(|id| (id, MulticastTable::new())).collect();
    for (&lid, members) in groups {
        let exits: Vec<_> = members.iter().flat_map(|&port| last_exits(topology, port)).collect();
        let mut trees = BTreeMap::new();
        let mut forward = |port: PortId| {
            tables.entry(port.node).or_default().entry(lid).or_default().insert(port.number);
        };
        for &exit in &exits {
            let plane = topology[exit.node].plane();
            let ways = trees.entry(plane).or_insert_with(|| ways_to(topology, &[exit.node]));
            forward(exit);
            let mut at = exit.node;
            while let Some(up) = ways.get(&at).map(|ports| ports[0])
                && let Some(down) = topology.peer(up)
            {
                forward(up);
                forward(down);
                at = down.node;
            }
        }
    }
    tables
}
