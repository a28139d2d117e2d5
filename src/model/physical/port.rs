//! All that a port's registers say.

use serde::Serialize;

use super::module::{LanePair, PowerUnit};
use super::{Bin, BitErrors, Module, device_text};
use crate::model::{PortId, Snapshot};
use crate::wire::vendor::registers::{
    BitCounters, CoarseModulePage, DiagnosisPage, DownReason, DownSide, Fec, LaneMapping,
    LinkDownPage, LinkEvents, ModuleInfo, ModulePage, ModuleType, OperationPage, PhyState,
    PortMapping,
};
use crate::wire::{Attribute, Rate, Topic, Width};

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct PhysicalPort {
    pub phy_state: Option<PhyState>,
    /// As the firmware has it, where the topology has PortInfo's.
    pub phy_rate: Option<Rate>,
    pub fec: Option<Fec>,
    /// Whether the cage holds a module.
    pub is_plugged: Option<bool>,
    pub module: Option<Module>,
    pub bit_errors: Option<BitErrors>,
    pub fec_histogram: Option<Vec<Bin>>,
    pub diagnosis: Option<Diagnosis>,
    pub last_down: Option<LastDown>,
    pub link_downs: Option<u32>,
    pub recoveries: Option<u32>,
}

/// What the firmware thinks of the link, in its own words.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Diagnosis {
    pub opcode: u16,
    pub message: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct LastDown {
    pub side: DownSide,
    pub reason: DownReason,
    pub reason_code: u8,
}

/// The answers about one port, which are filed under its agent and its local port.
struct Registers<'a> {
    snapshot: &'a Snapshot,
    port: PortId,
    agent: PortId,
    local_port: u32,
}

impl Snapshot {
    /// What a port's registers said. It is all `None` if they were not read.
    pub fn physical(&self, port: PortId) -> PhysicalPort {
        self.registers(port).map(|registers| registers.decode()).unwrap_or_default()
    }

    /// Of [`physical`](Self::physical), the bit errors alone.
    pub fn bit_errors(&self, port: PortId) -> Option<BitErrors> {
        self.registers(port)?.bit_errors()
    }

    /// Of [`physical`](Self::physical), the module alone.
    pub fn module(&self, port: PortId) -> Option<Module> {
        self.registers(port)?.module()
    }

    /// Whether any port was asked for its module or its bit errors.
    pub fn has_port_registers(&self) -> bool {
        let topics = [Topic::of::<ModulePage>(), Topic::of::<BitCounters>()];
        topics.iter().any(|topic| self.answers.by_topic.contains_key(topic))
    }

    fn registers(&self, port: PortId) -> Option<Registers<'_>> {
        let agent = self.topology.end_port(port);
        let local_port = if self.topology[port.node].is_switch() {
            let is_it = |mapping: PortMapping| mapping.ib_port() == u16::from(port.number.0);
            let mut mappings = self.answers.blocks::<PortMapping>(agent);
            mappings.find(|(_, answer)| agent != port && answer.layout().is_some_and(is_it))?.0
        } else {
            port.number.into()
        };
        Some(Registers { snapshot: self, port, agent, local_port })
    }
}

impl Registers<'_> {
    fn get<A: Attribute>(&self) -> Option<A> {
        self.snapshot.answers.get(self.agent, self.local_port)
    }

    fn decode(&self) -> PhysicalPort {
        let operation = self.get::<OperationPage>();
        let running = operation.filter(|page| page.rate().is_some());
        let events = self.get::<LinkEvents>();
        let histogram = self.get().zip(self.get());
        let module = self.module();
        let is_empty = self.module_info().is_some_and(|it| it.kind() == ModuleType::Unplugged);
        PhysicalPort {
            phy_state: operation.map(|page| page.state()),
            phy_rate: running.and_then(|page| page.rate()),
            fec: running.map(|page| page.fec()),
            is_plugged: (is_empty || module.is_some()).then_some(!is_empty),
            module,
            bit_errors: self.bit_errors(),
            fec_histogram: histogram.and_then(|(bins, counts)| Bin::all(&bins, &counts)),
            diagnosis: self.get::<DiagnosisPage>().map(|page| Diagnosis {
                opcode: page.opcode(),
                message: device_text(page.message().as_bytes()),
            }),
            last_down: self.get::<LinkDownPage>().and_then(|page| {
                let reason = page.reason()?;
                Some(LastDown { side: page.side(), reason, reason_code: reason.into() })
            }),
            link_downs: events.map(|events| events.link_downs()),
            recoveries: events.map(|events| events.recoveries()),
        }
    }

    /// The link's, or while it is down as many as it could have.
    fn lane_count(&self) -> usize {
        let reported = self.get::<OperationPage>().and_then(|page| page.rate());
        let active = reported.or(self.snapshot.topology.rate(self.port)).map(|it| it.width.lanes());
        let mapped = self.get::<LaneMapping>().map(|it| it.width()).filter(|&width| width > 0);
        active.or(mapped).unwrap_or(Width::X4.lanes()).into()
    }

    fn bit_errors(&self) -> Option<BitErrors> {
        let is_edr_chip = self.snapshot.topology[self.port.node].info.is_edr_chip();
        BitErrors::new(&self.get::<BitCounters>()?, self.lane_count(), is_edr_chip)
    }

    fn module_info(&self) -> Option<ModuleInfo> {
        Some(self.get::<ModulePage>()?.module())
    }

    fn module(&self) -> Option<Module> {
        let info = self.module_info()?;
        let unit = self.power_unit().or(info.has_microwatts().then_some(PowerUnit::Microwatts));
        let cage = self.get::<LaneMapping>().map(|mapping| mapping.lanes()[0].module());
        Some(Module { cage, ..Module::new(&info, unit, &self.module_lanes(&info))? })
    }

    /// Without a mapping, a port that may share its module has no lanes that are known to be its own.
    fn module_lanes(&self, info: &ModuleInfo) -> Vec<LanePair> {
        let count = self.lane_count();
        let Some(mapping) = self.get::<LaneMapping>().filter(|it| it.width() > 0) else {
            let is_switch = self.snapshot.topology[self.port.node].is_switch();
            let known = if is_switch && info.form_factor().has_eight_lanes() { 0 } else { count };
            return (0..known).map(|lane| LanePair { receive: lane, transmit: lane }).collect();
        };
        let mut pairs = Vec::new();
        for lane in mapping.lanes().iter().take(count.min(mapping.width().into())) {
            let receive =
                if mapping.has_receive_lanes() { lane.receive() } else { lane.transmit() };
            pairs.push(LanePair { receive: receive.into(), transmit: lane.transmit().into() });
        }
        pairs
    }

    /// Firmware that ignores the request for µW gives the same powers both ways. Its own module
    /// decides, or else any other of the device.
    fn power_unit(&self) -> Option<PowerUnit> {
        let answers = &self.snapshot.answers;
        let unit_at = |local_port: u32| {
            let fine = answers.get::<ModulePage>(self.agent, local_port)?.module();
            let coarse = answers.get::<CoarseModulePage>(self.agent, local_port)?.module();
            let (fine, coarse) = (fine.power_signature()?, coarse.power_signature());
            Some(if Some(fine) == coarse { PowerUnit::WholeDbm } else { PowerUnit::Microwatts })
        };
        let mut asked = answers.blocks::<CoarseModulePage>(self.agent);
        unit_at(self.local_port).or_else(|| asked.find_map(|(local_port, _)| unit_at(local_port)))
    }
}
