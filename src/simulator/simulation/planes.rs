//! Fabrics with planes, for tests: Q3400 switches and ConnectX-8 adapters.

use super::{Builder, End, Subnet, devices};
use crate::model::{NodeId, Plane, PortId};
use crate::wire::smp::NodeType;
use crate::wire::{PortNumber, Rate, Speed, Width};

const PLANE_RATE: Rate = Rate { width: Width::X1, speed: Speed::Xdr };
const RING_RATE: Rate = Rate { width: Width::X1, speed: Speed::Sdr };

fn chip_name(switch: &str, plane: u8) -> String {
    format!("MF0;{switch}:Q3400_RA/U{plane}")
}

impl Builder {
    /// Two levels of Q3400s: `leaf001`…, then `spine001`…. Each leaf has `hosts` hosts on its first
    /// ports, `node00001`…, and on the next ones a cable to each spine.
    pub fn planar_tree(leaves: u8, spines: u8, hosts: u8) -> Self {
        let leaves: Vec<_> = (1..=leaves).map(|number| format!("leaf{number:03}")).collect();
        let spines: Vec<_> = (1..=spines).map(|number| format!("spine{number:03}")).collect();
        let mut builder = leaves.iter().chain(&spines).fold(Self::new(), |it, name| it.q3400(name));
        for (row, leaf) in (0..).zip(&leaves) {
            for port in 1..=hosts {
                let name = format!("node{:05} mlx5_0", row * hosts + port);
                builder = builder.planar_host(&name, (leaf, port));
            }
            for (port, spine) in (hosts + 1..).zip(&spines) {
                builder = builder.planar_cable((leaf, port), (spine, row + 1));
            }
        }
        builder
    }

    /// Four chips, `MF0;name:Q3400_RA/U1` to `/U4`, in a ring. The first has a router.
    pub fn q3400(mut self, name: &str) -> Self {
        let mut add = |plane| self.add(NodeType::Switch, &chip_name(name, plane), 149);
        let chips: Vec<NodeId> = (1..=Plane::COUNT).map(&mut add).collect();
        let system = self.snapshot.topology[chips[0]].guid();
        for (&chip, &next) in chips.iter().zip(chips.iter().cycle().skip(1)) {
            self.snapshot.topology[chip].info.set_system_guid(system);
            self.snapshot.topology[chip].info.set_device_id(0xd2f4);
            self.join_at(chip.port(PortNumber(145)), next.port(PortNumber(146)), RING_RATE);
        }
        let router = self.add(NodeType::Router, &format!("MF0;{name}:Q3400_RA/RT"), 1);
        self.join_at(chips[0].port(PortNumber(149)), router.port(PortNumber(1)), RING_RATE);
        self
    }

    /// An adapter with one port of four planes, cabled to a port of a [`q3400`](Self::q3400).
    pub fn planar_host(mut self, description: &str, (switch, number): End) -> Self {
        let host = self.add(NodeType::Adapter, description, Plane::COUNT);
        let node = &mut self.snapshot.topology[host];
        let guid = node.guid();
        node.info.set_device_id(0x1023);
        node.ports_mut().for_each(|(_, port)| port.guid = guid);
        for plane in 1..=Plane::COUNT {
            let far = self.port((&chip_name(switch, plane), number));
            self.join_at(host.port(PortNumber(plane)), far, PLANE_RATE);
        }
        self
    }

    /// A cable of four planes between two [`q3400`](Self::q3400)s.
    pub fn planar_cable(mut self, a: End, b: End) -> Self {
        for plane in 1..=Plane::COUNT {
            let [a, b] = [a, b].map(|(name, number)| self.port((&chip_name(name, plane), number)));
            self.join_at(a, b, PLANE_RATE);
        }
        self
    }

    fn join_at(&mut self, a: PortId, b: PortId, rate: Rate) {
        for end in [a, b] {
            devices::change(&mut self.snapshot, end, |info| info.support(rate));
        }
        self.join(a, b);
    }
}

impl Subnet {
    /// One plane of a port of a Q3400. To [`unplug`](Self::unplug) it takes that plane down.
    pub fn plane(&self, (switch, number): End, plane: u8) -> PortId {
        self.port((&chip_name(switch, plane), number))
    }

    /// Removes the cable from a port of a Q3400, with all its planes.
    pub fn unplug_planes(&mut self, end: End) {
        (1..=Plane::COUNT).for_each(|plane| self.unplug(self.plane(end, plane)));
    }

    /// Takes down every link of one chip.
    pub fn lose_chip(&mut self, switch: &str, plane: u8) {
        let chip = self.node(&chip_name(switch, plane));
        let ports: Vec<_> = self.topology().links_of(chip).map(|(port, _)| port).collect();
        ports.into_iter().for_each(|port| self.unplug(port));
    }
}
