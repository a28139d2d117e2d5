//! The simulated subnet manager: it activates ports, and routes by fewest hops.

use std::collections::{BTreeMap, VecDeque};

use rustc_hash::FxHashMap;

use super::{Subnet, devices};
use crate::model::{MulticastTable, NodeId, PortId, Topology, UnicastTable};
use crate::wire::smp::{Capabilities, PortState, SmInfo, SmState, UnicastBlock};
use crate::wire::{Layout, Lid, PortNumber};

impl Subnet {
    /// Starts a subnet manager on an end port. All ports point at the last master started.
    pub fn start_manager(&mut self, port: PortId, state: SmState, priority: u8) {
        let mut info = SmInfo::default();
        info.set_port_guid(self.gid(port).guid());
        info.set_activity_count(86_400);
        info.set_priority(priority);
        info.set_state(state);
        self.snapshot.answers.set(port, 0, &info);
        devices::change(&mut self.snapshot, port, |info| {
            info.set_capability_mask(info.capability_mask() | Capabilities::IS_SM.bits() as u32);
        });
        if state == SmState::Master {
            let lid = self.topology().lid(port).unwrap_or_default();
            let end_ports: Vec<_> = self.topology().end_ports().map(|(id, _)| id).collect();
            for id in end_ports {
                devices::change(&mut self.snapshot, id, |info| info.set_sm_lid(lid));
            }
        }
    }

    /// Obeys the modifier of a Set of SMInfo; `None` if it is no command.
    pub(in crate::simulator) fn control_manager(
        &mut self,
        port: PortId,
        command: u32,
    ) -> Option<()> {
        let [handover, acknowledge, disable, standby, discover] = [1, 2, 3, 4, 5];
        let states = [
            (handover, SmState::Master),
            (acknowledge, SmState::Standby),
            (disable, SmState::NotActive),
            (standby, SmState::Standby),
            (discover, SmState::Discovering),
        ];
        let mut info: SmInfo = self.snapshot.answers.get(port, 0)?;
        info.set_state(states.into_iter().find(|(code, _)| *code == command)?.1);
        self.snapshot.answers.set(port, 0, &info);
        Some(())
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

/// The links from one switch to others: our port, and theirs.
fn trunks(topology: &Topology, switch: NodeId) -> impl Iterator<Item = (PortId, PortId)> {
    let links = topology[switch].ports();
    links
        .filter_map(move |(number, port)| Some((switch.port(number), port.peer?)))
        .filter(|(_, peer)| topology[peer.node].is_switch())
}

/// The switch port that leads to an end port, which for a switch is its own port 0.
fn last_hop(topology: &Topology, end: PortId) -> Option<PortId> {
    let port = if end.number == PortNumber::MANAGEMENT { end } else { topology.peer(end)? };
    topology[port.node].is_switch().then_some(port)
}

/// For each switch that can reach `target`, the ports that lead there by fewest hops, in order.
fn ways_to(topology: &Topology, target: NodeId) -> BTreeMap<NodeId, Vec<PortNumber>> {
    let mut hops = FxHashMap::from_iter([(target, 0)]);
    let mut ways = BTreeMap::<_, Vec<_>>::new();
    let mut queue = VecDeque::from([(target, 0)]);
    while let Some((switch, distance)) = queue.pop_front() {
        for (_, peer) in trunks(topology, switch) {
            let known = *hops.entry(peer.node).or_insert_with(|| {
                queue.push_back((peer.node, distance + 1));
                distance + 1
            });
            if known > distance {
                ways.entry(peer.node).or_default().push(peer.number);
            }
        }
    }
    ways.values_mut().for_each(|ports| ports.sort());
    ways
}

fn unicast_tables(topology: &Topology, top: Lid) -> BTreeMap<NodeId, UnicastTable> {
    let mut empty = UnicastTable::default();
    for block in 0..=usize::from(top.0) / UnicastBlock::ENTRIES {
        let nowhere = [UnicastBlock::NO_ROUTE; UnicastBlock::ENTRIES];
        empty.set_block(block, &UnicastBlock::from_bytes(&nowhere));
    }
    let mut tables: BTreeMap<_, _> =
        topology.switches().map(|(id, _)| (id, empty.clone())).collect();
    let mut route = |out: PortId, lid| tables.entry(out.node).or_default().set(lid, out.number);

    let mut exits = BTreeMap::<_, BTreeMap<_, _>>::new();
    for (lid, owner) in topology.lid_owners() {
        if let Some(exit) = last_hop(topology, owner) {
            exits.entry(exit.node).or_default().insert(lid, exit);
        }
    }
    let mut load = FxHashMap::<PortId, u32>::default();
    for (target, exits) in exits {
        let ways = ways_to(topology, target);
        for (lid, exit) in exits {
            route(exit, lid);
            // Spreading the routes between spines over several leaves would make a credit loop.
            let is_spread = exit.number != PortNumber::MANAGEMENT;
            for (switch, numbers) in &ways {
                let ports = numbers.iter().map(|&number| switch.port(number));
                let cost = |port: &PortId| load.get(port).copied().filter(|_| is_spread);
                let Some(out) = ports.min_by_key(cost) else { continue };
                if is_spread {
                    *load.entry(out).or_default() += 1;
                }
                route(out, lid);
            }
        }
    }
    tables
}

/// Each group's tree joins its members to the switch of the first.
fn multicast_tables(
    topology: &Topology,
    groups: &BTreeMap<Lid, Vec<PortId>>,
) -> BTreeMap<NodeId, MulticastTable> {
    let mut tables: BTreeMap<_, _> =
        topology.switches().map(|(id, _)| (id, MulticastTable::new())).collect();
    for (&lid, members) in groups {
        let exits: Vec<_> = members.iter().filter_map(|&port| last_hop(topology, port)).collect();
        let Some(root) = exits.first() else { continue };
        let ways = ways_to(topology, root.node);
        let mut forward = |port: PortId| {
            tables.entry(port.node).or_default().entry(lid).or_default().insert(port.number);
        };
        for &exit in &exits {
            forward(exit);
            let mut at = exit.node;
            while let Some(up) = ways.get(&at).map(|numbers| at.port(numbers[0]))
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
