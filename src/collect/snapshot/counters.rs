//! Counters. Unlike a sweep, a snapshot takes the basic attribute even where the extended one
//! holds everything, since a later command may ask for either.

use super::Recorder;
use super::probes::Probe;
use crate::model::{Answer, Counter, Parts, PortId, PortReading, Question};
use crate::wire::perf::{
    PerfCapabilities, PortCounters, PortCountersExtended, PortRcvErrorDetails,
    PortXmitDiscardDetails,
};
use crate::wire::{Address, Attribute, Class, ClassPortInfo, Layout, PortNumber};

impl Recorder<'_> {
    pub(super) async fn counters(&self, agent: PortId, address: Address) {
        if !self.wants(Parts::COUNTERS) {
            return;
        }
        let Some(capabilities) = self.perf_capabilities(agent, address).await else { return };
        let ports = || self.known.topology.ports_served_by(agent);
        let probes: Vec<_> = ports().flat_map(|port| main_counters(port, capabilities)).collect();
        self.ask(address, &probes, |question, bytes| self.keep(question, bytes, capabilities))
            .await;

        let mut probes: Vec<_> = ports().flat_map(|port| self.details(port)).collect();
        if capabilities.contains(PerfCapabilities::ALL_PORTS) {
            probes.extend(main_counters(agent.node.port(PortNumber::ALL), capabilities));
        }
        // An agent that has stopped answering is not waited for a second time.
        if ports().any(|port| self.found.borrow().counters.contains_key(&port)) {
            self.record(address, &probes).await;
        }
    }

    /// `None` if the agent is silent. One that refuses the question still has the basic counters.
    async fn perf_capabilities(&self, agent: PortId, address: Address) -> Option<PerfCapabilities> {
        let probe = Probe::class_port_info(agent, Class::PERF);
        let question = probe.question;
        self.record(address, &[probe]).await;
        let found = self.found.borrow();
        let answer = found.answers.answer(question).filter(|answer| **answer != Answer::Silent)?;
        Some(PerfCapabilities::from(&answer.layout::<ClassPortInfo>().unwrap_or_default()))
    }

    fn keep(&self, question: Question, bytes: &[u8], capabilities: PerfCapabilities) {
        let counters = &mut self.found.borrow_mut().counters;
        let blank = PortReading { capabilities, ..PortReading::default() };
        let reading = counters.entry(question.port).or_insert(blank);
        match question.attribute {
            PortCounters::ID => reading.basic = Some(PortCounters::from_bytes(bytes)),
            _ => reading.extended = Some(Box::new(PortCountersExtended::from_bytes(bytes))),
        }
    }

    /// The attributes that say why, of a port that has discarded packets or received bad ones.
    fn details(&self, port: PortId) -> impl Iterator<Item = Probe> + use<> {
        let counters = &self.found.borrow().counters;
        let has =
            |counter| counters.get(&port).and_then(|reading| reading.value(counter)) > Some(0);
        let discards = Probe::new::<PortXmitDiscardDetails>(port, 0, 0);
        let errors = Probe::new::<PortRcvErrorDetails>(port, 0, 0);
        let discards = has(Counter::TransmitDiscards).then_some(discards);
        discards.into_iter().chain(has(Counter::ReceiveErrors).then_some(errors))
    }
}

fn main_counters(port: PortId, capabilities: PerfCapabilities) -> impl Iterator<Item = Probe> {
    let extended = Probe::new::<PortCountersExtended>(port, 0, 0);
    std::iter::once(Probe::new::<PortCounters>(port, 0, 0))
        .chain(capabilities.has_extended().then_some(extended))
}
