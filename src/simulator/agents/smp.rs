//! The subnet management agent.

use super::{NoAttribute, Outcome, Subnet, Visit, lacking};
use crate::model::{Answer, Missing, Node, Question};
use crate::wire::smp::{
    MlnxExtPortInfo, MulticastBlock, NodeDescription, NodeInfo, PortInfo, SmInfo, SwitchInfo,
    UnicastBlock,
};
use crate::wire::{Attribute, Layout, Lid, Topic};

pub fn answer(subnet: &mut Subnet, visit: Visit) -> Outcome {
    let reply = Agent { subnet, visit }.get()?;
    if !visit.is_set() {
        return Ok(reply);
    }
    set(subnet, visit)?;
    Agent { subnet, visit }.get()
}

/// Applies a Set whose modifier a Get has accepted.
fn set(subnet: &mut Subnet, visit: Visit) -> Result<(), NoAttribute> {
    let Visit { request, agent, .. } = visit;
    let index = request.modifier();
    match request.attribute_id() {
        PortInfo::ID => {
            let port = visit.asked(subnet, &[Topic::of::<PortInfo>()])?.port;
            subnet.set_port_info(port, &request.attribute()).ok_or(NoAttribute::INVALID)?;
        }
        SwitchInfo::ID => subnet.snapshot.topology[agent.node].switch = Some(request.attribute()),
        UnicastBlock::ID => {
            let table = subnet.snapshot.unicast.entry(agent.node).or_default();
            table.set_block(index as usize, &request.attribute());
        }
        SmInfo::ID => subnet.control_manager(agent, index).ok_or(NoAttribute::INVALID)?,
        NodeInfo::ID | NodeDescription::ID | MulticastBlock::ID => {
            return Err(NoAttribute::UNSUPPORTED);
        }
        _ => {
            let question = visit.asked_before(subnet)?;
            subnet.snapshot.answers.insert(question, Answer::from_bytes(request.payload()));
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
        let index = self.visit.request.modifier();
        match self.visit.request.attribute_id() {
            NodeInfo::ID => self.node_info(),
            NodeDescription::ID => self.discovered(self.node().description, Missing::Description),
            PortInfo::ID => self.port_info(),
            MlnxExtPortInfo::ID => self.vendor_port_info(),
            SwitchInfo::ID | UnicastBlock::ID | MulticastBlock::ID if !self.node().is_switch() => {
                Err(NoAttribute::UNSUPPORTED)
            }
            SwitchInfo::ID => self.discovered(self.node().switch, Missing::SwitchInfo),
            UnicastBlock::ID => self.unicast(index),
            MulticastBlock::ID => self.multicast(index),
            SmInfo::ID => self.sm_info(),
            _ => self.visit.recall(self.subnet),
        }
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
                Err(NoAttribute::Silent)
            }
            None => Err(lacking(self.subnet, agent, L::NAME)),
        }
    }

    fn port_info(&self) -> Outcome {
        let port = self.visit.asked(self.subnet, &[Topic::of::<PortInfo>()])?.port;
        let mut gaps = self.subnet.topology().gaps.iter();
        match self.subnet.snapshot.port_info(port) {
            Some(mut info) => {
                info.set_local_port(self.visit.arrival.number);
                self.visit.reply(&info)
            }
            None if gaps.any(|gap| gap.port == port && gap.missing == Missing::PortInfo) => {
                Err(NoAttribute::Silent)
            }
            None => self.visit.recall(self.subnet),
        }
    }

    fn vendor_port_info(&self) -> Outcome {
        let question @ Question { port, .. } =
            self.visit.asked(self.subnet, &[Topic::of::<MlnxExtPortInfo>()])?;
        let discovered = || self.subnet.topology().port(port)?.vendor.as_deref();
        self.visit
            .repeat(self.subnet, question)
            .or_else(|| Some(self.visit.reply(discovered()?)))
            .unwrap_or_else(|| Err(lacking(self.subnet, port, MlnxExtPortInfo::NAME)))
    }

    fn sm_info(&self) -> Outcome {
        // The modifier is what a Set is to do.
        let recalled = self.visit.repeat(self.subnet, self.visit.question(self.visit.agent, 0));
        let mut info: SmInfo = recalled
            .ok_or_else(|| lacking(self.subnet, self.visit.agent, SmInfo::NAME))??
            .attribute();
        let seconds = self.subnet.age().as_secs() as u32;
        info.set_activity_count(info.activity_count().wrapping_add(seconds));
        self.visit.reply(&info)
    }

    fn unicast(&self, block: u32) -> Outcome {
        const LAST_BLOCK: u32 = Lid::LAST_UNICAST.0 as u32 / UnicastBlock::ENTRIES as u32;
        if block > LAST_BLOCK {
            return Err(NoAttribute::INVALID);
        }
        let agent = self.visit.agent;
        let table = self.subnet.snapshot.unicast.get(&agent.node);
        if let Some(entries) = table.and_then(|table| table.block(block as usize)) {
            return self.visit.reply(&entries);
        }
        if self.subnet.is_simulated() {
            return self.visit.reply_with(&[UnicastBlock::NO_ROUTE; UnicastBlock::ENTRIES]);
        }
        let recalled = self.visit.repeat(self.subnet, self.visit.question(agent, block));
        recalled.ok_or_else(|| lacking(self.subnet, agent, "the forwarding table"))?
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
