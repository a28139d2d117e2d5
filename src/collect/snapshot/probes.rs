//! The requests whose answers are kept as they come.

use super::Plan;
use crate::model::{Node, Parts, PortId, Question, Snapshot};
use crate::wire::smp::{
    Capabilities, GuidBlock, MlnxExtPortInfo, PKeyBlock, PortInfo, PortInfoExtended, SlToVlTable,
    SmInfo, VlArbitrationBlock,
};
use crate::wire::{Address, Attribute, Class, ClassPortInfo, Method, PortNumber, Request};

pub struct Probe {
    pub question: Question,
    pub name: &'static str,
    modifier: u32,
}

impl Probe {
    pub fn new<A: Attribute>(port: PortId, index: u32, modifier: u32) -> Self {
        Self { question: Question::of::<A>(port, index), name: A::NAME, modifier }
    }

    pub fn class_port_info(agent: PortId, class: Class) -> Self {
        let question = Question::class_port_info(agent, class);
        Self { question, name: "ClassPortInfo", modifier: 0 }
    }

    pub fn request(&self, to: Address) -> Request {
        let Question { port, class, attribute, .. } = self.question;
        let request = Request::new(to, class, Method::GET, attribute, self.modifier);
        if class == Class::PERF && attribute != ClassPortInfo::ID {
            return request.with_payload(&[0, port.number.0]);
        }
        request
    }
}

/// The SMPs for an end port: on a switch, for all its ports.
pub fn by_directed_route(known: &Snapshot, agent: PortId, plan: &Plan) -> Vec<Probe> {
    let node = &known.topology[agent.node];
    let mut list = List { known, node, agent, probes: Vec::new() };
    for part in known.parts {
        match part {
            Parts::SUBNET_MANAGERS => list.subnet_manager(),
            Parts::PKEYS => list.each_port(|list, port| {
                if !plan.only_enforced_pkeys || known.topology.is_enforced(port) {
                    list.pkeys(port);
                }
            }),
            Parts::PORT_EXTRAS => {
                list.each_port(|list, port| list.port_extras(port, plan.vendor_port_info));
                list.unplugged_ports();
            }
            Parts::SL_TO_VL => list.each_port(List::sl_to_vl),
            Parts::ARBITRATION => list.each_port(List::arbitration),
            Parts::GUIDS => list.guids(),
            _ => {}
        }
    }
    list.probes
}

struct List<'a> {
    known: &'a Snapshot,
    node: &'a Node,
    agent: PortId,
    probes: Vec<Probe>,
}

impl List<'_> {
    fn add<A: Attribute>(&mut self, port: PortId, index: u32, modifier: u32) {
        self.probes.push(Probe::new::<A>(port, index, modifier));
    }

    fn each_port(&mut self, add: impl Fn(&mut Self, PortId)) {
        self.known.topology.ports_served_by(self.agent).for_each(|port| add(self, port));
    }

    fn offers(&self, capability: Capabilities) -> bool {
        self.node.capabilities(self.agent.number).contains(capability)
    }

    fn subnet_manager(&mut self) {
        if self.offers(Capabilities::IS_SM) {
            self.add::<SmInfo>(self.agent, 0, 0);
        }
    }

    fn pkeys(&mut self, port: PortId) {
        for block in 0..self.known.pkey_capacity(port).div_ceil(PKeyBlock::ENTRIES) {
            self.add::<PKeyBlock>(port, block as u32, PKeyBlock::modifier(port.number, block));
        }
    }

    fn port_extras(&mut self, port: PortId, vendor_port_info: bool) {
        if self.offers(Capabilities::PORT_INFO_EXTENDED) {
            self.add::<PortInfoExtended>(port, 0, port.number.into());
        }
        let is_read = self.node.port(port.number).is_some_and(|port| port.vendor.is_some());
        if vendor_port_info && self.node.info.has_vendor_port_info() && !is_read {
            self.add::<MlnxExtPortInfo>(port, 0, port.number.into());
        }
    }

    /// Those of an adapter that are down or on another subnet, which discovery does not see.
    fn unplugged_ports(&mut self) {
        if self.node.is_switch() || self.node.info.local_port() != self.agent.number {
            return;
        }
        for number in PortNumber::external(self.node.info.port_count()) {
            if self.node.port(number).is_none() {
                self.add::<PortInfo>(self.agent.node.port(number), 0, number.into());
            }
        }
    }

    fn sl_to_vl(&mut self, output: PortId) {
        if !self.node.is_switch() {
            return self.add::<SlToVlTable>(output, 0, 0);
        }
        for input in (0..=self.node.info.port_count()).map(PortNumber) {
            let modifier = SlToVlTable::modifier(input, output.number);
            self.add::<SlToVlTable>(output, input.into(), modifier);
        }
    }

    fn arbitration(&mut self, port: PortId) {
        let Some(info) = self.node.port_info(port.number) else { return };
        let is_enhanced = self.node.switch.is_some_and(|switch| switch.enhanced_port0());
        if port.number == PortNumber::MANAGEMENT && !is_enhanced {
            return;
        }
        for (first, capacity) in [
            (VlArbitrationBlock::LOW, info.vl_arbitration_low_capacity()),
            (VlArbitrationBlock::HIGH, info.vl_arbitration_high_capacity()),
        ] {
            let blocks = usize::from(capacity).div_ceil(VlArbitrationBlock::ENTRIES);
            for block in [first, first + 1].into_iter().take(blocks) {
                let modifier = VlArbitrationBlock::modifier(port.number, block);
                self.add::<VlArbitrationBlock>(port, block.into(), modifier);
            }
        }
    }

    fn guids(&mut self) {
        let capacity = self.node.port_info(self.agent.number).map_or(0, PortInfo::guid_capacity);
        for block in 0..u32::from(capacity).div_ceil(GuidBlock::ENTRIES as u32) {
            self.add::<GuidBlock>(self.agent, block, block);
        }
    }
}
