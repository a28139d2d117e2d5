//! The subnet management agent.

use super::{Failure, Outcome, Subnet, Visit, lacking};
use crate::model::{Answer, Missing, Node, PortId};
use crate::wire::smp::{
    GuidBlock, MlnxExtPortInfo, MulticastBlock, NodeDescription, NodeInfo, PKeyBlock, PortInfo,
    PortInfoExtended, SlToVlTable, SmInfo, SwitchInfo, UnicastBlock, VlArbitrationBlock,
};
use crate::wire::{Attribute, Layout, Lid, PortNumber};

pub fn answer(subnet: &mut Subnet, visit: Visit) -> Outcome {
    let reply = Agent { subnet, visit }.get()?;
    if !visit.is_set() {
        return Ok(reply);
    }
    set(subnet, visit)?;
    Agent { subnet, visit }.get()
}

/// Applies a Set whose modifier a Get has accepted.
fn set(subnet: &mut Subnet, visit: Visit) -> Result<(), Failure> {
    let Visit { request, agent, .. } = visit;
    let (port, index) = Agent { subnet, visit }.subject()?;
    match request.attribute_id() {
        PortInfo::ID => subnet.set_port_info(port, &request.attribute()).ok_or(Failure::INVALID)?,
        SwitchInfo::ID => subnet.snapshot.topology[agent.node].switch = Some(request.attribute()),
        UnicastBlock::ID => {
            let table = subnet.snapshot.unicast.entry(agent.node).or_default();
            table.set_block(index as usize, &request.attribute());
        }
        SmInfo::ID => subnet.control_manager(agent, index).ok_or(Failure::INVALID)?,
        NodeInfo::ID | NodeDescription::ID | MulticastBlock::ID => {
            return Err(Failure::UNSUPPORTED);
        }
        _ => {
            let answer = Answer::from_bytes(request.payload());
            subnet.snapshot.answers.insert(visit.question(port, index), answer);
        }
    }
    Ok(())
}

struct Agent<'a> {
    subnet: &'a Subnet,
    visit: Visit<'a>,
}

impl Agent<'_> {
    fn node(&self) -> &Node {
        &self.subnet.topology()[self.visit.agent.node]
    }

    fn get(&self) -> Outcome {
        let (port, index) = self.subject()?;
        let recall = |what| self.visit.recall(self.subnet, self.visit.question(port, index), what);
        match self.visit.request.attribute_id() {
            NodeInfo::ID => self.node_info(),
            NodeDescription::ID => self.discovered(self.node().description, Missing::Description),
            PortInfo::ID => self.port_info(port),
            MlnxExtPortInfo::ID => self.vendor_port_info(port),
            SwitchInfo::ID | UnicastBlock::ID | MulticastBlock::ID if !self.node().is_switch() => {
                Err(Failure::UNSUPPORTED)
            }
            SwitchInfo::ID => self.discovered(self.node().switch, Missing::SwitchInfo),
            UnicastBlock::ID => self.unicast(index),
            MulticastBlock::ID => self.multicast(index),
            SmInfo::ID => self.sm_info(),
            PortInfoExtended::ID => recall(PortInfoExtended::NAME),
            PKeyBlock::ID => recall("the partition table"),
            GuidBlock::ID => recall("the GUID table (see `snapshot --full`)"),
            SlToVlTable::ID => recall("the SL-to-VL table (see `snapshot --full`)"),
            VlArbitrationBlock::ID => recall("the arbitration table (see `snapshot --full`)"),
            _ => Err(self.visit.unknown(self.subnet)),
        }
    }

    /// The port and the index that the modifier selects.
    fn subject(&self) -> Result<(PortId, u32), Failure> {
        let modifier = self.visit.request.modifier();
        let (high, low) = (modifier >> 16, modifier & 0xffff);
        Ok(match self.visit.request.attribute_id() {
            PortInfo::ID | PortInfoExtended::ID | MlnxExtPortInfo::ID => {
                (self.port(modifier & !PortInfo::KNOWS_EXTENDED_SPEEDS)?, 0)
            }
            PKeyBlock::ID => (self.switch_port(high)?, low),
            VlArbitrationBlock::ID => (self.switch_port(low)?, high),
            SlToVlTable::ID if self.node().is_switch() => {
                (self.port(low & 0xff)?, self.port(low >> 8)?.number.into())
            }
            SlToVlTable::ID => (self.visit.agent, 0),
            _ => (self.visit.agent, modifier),
        })
    }

    fn port(&self, number: u32) -> Result<PortId, Failure> {
        match u8::try_from(number) {
            Ok(0) => Ok(self.visit.agent),
            Ok(number) if number <= self.node().info.port_count() => {
                Ok(self.visit.agent.node.port(PortNumber(number)))
            }
            _ => Err(Failure::INVALID),
        }
    }

    /// For the tables of which an adapter shows only that of the port at which it is asked.
    fn switch_port(&self, number: u32) -> Result<PortId, Failure> {
        self.port(if self.node().is_switch() { number } else { 0 })
    }

    fn node_info(&self) -> Outcome {
        let mut info = self.node().info;
        info.set_local_port(self.visit.arrival.number);
        if let Some(port) = self.subnet.topology().port(self.visit.agent) {
            info.set_port_guid(port.guid);
        }
        self.visit.reply(&info)
    }

    /// An attribute of the node that discovery reads.
    fn discovered<L: Layout>(&self, attribute: Option<L>, missing: Missing) -> Outcome {
        let agent = self.visit.agent;
        let mut gaps = self.subnet.topology().gaps.iter();
        match attribute {
            Some(attribute) => self.visit.reply(&attribute),
            None if gaps.any(|gap| gap.port.node == agent.node && gap.missing == missing) => {
                Err(Failure::Silent)
            }
            None => Err(lacking(self.subnet, agent, L::NAME)),
        }
    }

    fn port_info(&self, port: PortId) -> Outcome {
        let mut gaps = self.subnet.topology().gaps.iter();
        match self.subnet.snapshot.port_info(port) {
            Some(mut info) => {
                info.set_local_port(self.visit.arrival.number);
                self.visit.reply(&info)
            }
            None if gaps.any(|gap| gap.port == port && gap.missing == Missing::PortInfo) => {
                Err(Failure::Silent)
            }
            None => self.visit.recall(self.subnet, self.visit.question(port, 0), PortInfo::NAME),
        }
    }

    fn vendor_port_info(&self, port: PortId) -> Outcome {
        let discovered = || self.subnet.topology().port(port)?.vendor.as_deref();
        self.visit
            .repeat(self.subnet, self.visit.question(port, 0))
            .or_else(|| Some(self.visit.reply(discovered()?)))
            .unwrap_or_else(|| Err(lacking(self.subnet, port, MlnxExtPortInfo::NAME)))
    }

    fn sm_info(&self) -> Outcome {
        let question = self.visit.question(self.visit.agent, 0);
        let mut info: SmInfo = self.visit.recall(self.subnet, question, SmInfo::NAME)?.attribute();
        let seconds = self.subnet.age().as_secs() as u32;
        info.set_activity_count(info.activity_count().wrapping_add(seconds));
        self.visit.reply(&info)
    }

    fn unicast(&self, block: u32) -> Outcome {
        const LAST_BLOCK: u32 = Lid::LAST_UNICAST.0 as u32 / UnicastBlock::ENTRIES as u32;
        if block > LAST_BLOCK {
            return Err(Failure::INVALID);
        }
        let agent = self.visit.agent;
        let table = self.subnet.snapshot.unicast.get(&agent.node);
        if let Some(entries) = table.and_then(|table| table.block(block as usize)) {
            return self.visit.reply(&entries);
        }
        if self.subnet.is_simulated() {
            return self.visit.reply_with(&[UnicastBlock::NO_ROUTE; UnicastBlock::ENTRIES]);
        }
        self.visit.recall(self.subnet, self.visit.question(agent, block), "the forwarding table")
    }

    fn multicast(&self, modifier: u32) -> Outcome {
        let agent = self.visit.agent;
        if let Some(outcome) = self.visit.repeat(self.subnet, self.visit.question(agent, modifier))
        {
            return outcome;
        }
        let table = self.subnet.snapshot.multicast.get(&agent.node);
        let table = table.ok_or_else(|| lacking(self.subnet, agent, "the multicast table"))?;
        let (position, block) = (modifier as usize >> 28, (modifier & 0x1ff) as u16);
        let first = Lid::FIRST_MULTICAST.0 + block * MulticastBlock::ENTRIES as u16;
        let masks = (0..MulticastBlock::ENTRIES as u16)
            .map(|entry| table.get(&Lid(first + entry)).map_or(0, |ports| ports.0[position]));
        self.visit.reply_with(&masks.flat_map(u16::to_be_bytes).collect::<Vec<_>>())
    }
}
