//! The performance agent.

use super::{NoAttribute, Outcome, Subnet, Visit, lacking};
use crate::model::{Counter, PortId, PortReading, Question};
use crate::wire::perf::{
    PerfCapabilities, PortCounters, PortCountersExtended, PortRcvDataSL, PortXmitDataSL,
};
use crate::wire::{Attribute, AttributeId, Class, ClassPortInfo, Field, Layout, PortNumber, Topic};

/// Where every counter attribute selects its port.
const PORT_SELECT: usize = 1;

pub fn answer(subnet: &mut Subnet, visit: Visit) -> Outcome {
    if visit.request.attribute_id() == ClassPortInfo::ID {
        return visit
            .repeat(subnet, visit.question(visit.agent, 0))
            .unwrap_or_else(|| Err(lacking(subnet, visit.agent, "the counters")));
    }
    let usual = Topic::usual(Class::PERF, visit.request.attribute_id());
    let question =
        visit.asked(subnet, [&usual].into_iter().chain(subnet.snapshot.answers.by_topic.keys()))?;
    if question.port.number == PortNumber::ALL
        && !offers(subnet, visit, PerfCapabilities::ALL_PORTS)
    {
        return Err(NoAttribute::INVALID);
    }
    let selected = visit.request.attribute::<PortCounters>().port_select();
    let mut reply = if subnet.is_simulated() {
        simulated(subnet, visit, question)
    } else {
        saved(subnet, visit, question)
    }?;
    reply.write_at(PortCounters::OFFSET + PORT_SELECT, &[selected.0]);
    Ok(reply)
}

/// True too if the agent's capabilities are unknown.
fn offers(subnet: &Subnet, visit: Visit, any_of: PerfCapabilities) -> bool {
    let info = subnet.snapshot.perf_class_port_info(visit.agent);
    info.is_none_or(|info| PerfCapabilities::from(&info).intersects(any_of))
}

fn saved(subnet: &Subnet, visit: Visit, question: Question) -> Outcome {
    let reading = subnet.snapshot.counters.get(&question.port);
    if let Some(bytes) = reading.and_then(|reading| held(reading, visit.request.attribute_id())) {
        return visit.reply_with(bytes);
    }
    if let Some(outcome) = visit.repeat(subnet, question) {
        return outcome;
    }
    match visit.repeat(subnet, Question::class_port_info(visit.agent, Class::PERF)) {
        // An agent that ignored its first request was asked nothing more.
        Some(outcome @ Err(NoAttribute::Silent)) => outcome,
        _ => Err(lacking(subnet, question.port, "these counters")),
    }
}

fn held(reading: &PortReading, attribute: AttributeId) -> Option<&[u8]> {
    match attribute {
        PortCounters::ID => reading.basic.as_ref().map(Layout::bytes),
        PortCountersExtended::ID => reading.extended.as_deref().map(Layout::bytes),
        _ => None,
    }
}

fn simulated(subnet: &mut Subnet, visit: Visit, question: Question) -> Outcome {
    let port = question.port;
    let has_extended = PerfCapabilities::EXTENDED | PerfCapabilities::EXTENDED_TOTALS;
    match visit.request.attribute_id() {
        PortCounters::ID => total::<PortCounters>(subnet, visit, port),
        PortCountersExtended::ID if offers(subnet, visit, has_extended) => {
            total::<PortCountersExtended>(subnet, visit, port)
        }
        PortXmitDataSL::ID => by_level(subnet, visit, port, Counter::TransmitDataWords),
        PortRcvDataSL::ID => by_level(subnet, visit, port, Counter::ReceiveDataWords),
        // The other optional attributes, which count things that never happen here.
        AttributeId(0x10 | 0x11 | 0x15..=0x1c | 0x1f | 0x30..=0x35) => {
            visit.repeat(subnet, question).unwrap_or_else(|| visit.reply_with(&[]))
        }
        _ => visit.recall(subnet),
    }
}

/// Data by service level, which has one layout in both directions. It all travels on level 0.
fn by_level(subnet: &mut Subnet, visit: Visit, port: PortId, counter: Counter) -> Outcome {
    let words = subnet.counters(port).and_then(|reading| reading.value(counter)).unwrap_or(0);
    let mut levels = [0; 16];
    levels[0] = words.try_into().unwrap_or(u32::MAX);
    let mut data = PortXmitDataSL::default();
    data.set_transmit_data_words_by_sl(levels);
    visit.reply(&data)
}

/// The counters of one port, or the sums over all, after any reset that the request asks for.
fn total<A: Registers>(subnet: &mut Subnet, visit: Visit, port: PortId) -> Outcome {
    let is_selected = |number| port.number == number || port.number == PortNumber::ALL;
    let numbers = subnet.topology()[port.node].ports().map(|(number, _)| number);
    let numbers: Vec<_> = numbers.filter(|&number| is_selected(number)).collect();
    let request: A = visit.request.attribute();
    let mut total = A::default();
    for number in numbers {
        let registers = subnet.counters(port.node.port(number)).and_then(A::of);
        let registers = registers.ok_or(NoAttribute::UNSUPPORTED)?.bytes_mut();
        for (counter, field) in Counter::ALL.into_iter().filter_map(|c| Some((c, A::field(c)?))) {
            if visit.is_set() && request.selects(counter) {
                field.write(registers, 0);
            }
            let sum = field.read(total.bytes()).saturating_add(field.read(registers));
            field.write(total.bytes_mut(), sum.min(field.maximum()));
        }
    }
    visit.reply(&total)
}

/// One of the two attributes that hold the main counters.
trait Registers: Attribute {
    fn of(reading: &mut PortReading) -> Option<&mut Self>;
    fn field(counter: Counter) -> Option<&'static Field>;
    /// Whether a Set of this attribute resets the counter.
    fn selects(&self, counter: Counter) -> bool;
}

impl Registers for PortCounters {
    fn of(reading: &mut PortReading) -> Option<&mut Self> {
        reading.basic.as_mut()
    }

    fn field(counter: Counter) -> Option<&'static Field> {
        counter.basic_field()
    }

    fn selects(&self, counter: Counter) -> bool {
        let bit = match counter {
            Counter::TransmitWait => 16,
            Counter::Qp1Dropped => 17,
            _ if counter.is_error() => counter as u32,
            _ => 12 + counter as u32 - Counter::TransmitDataWords as u32,
        };
        (u32::from(self.counter_select2()) << 16 | u32::from(self.counter_select())) >> bit & 1 != 0
    }
}

impl Registers for PortCountersExtended {
    fn of(reading: &mut PortReading) -> Option<&mut Self> {
        reading.extended.as_deref_mut()
    }

    fn field(counter: Counter) -> Option<&'static Field> {
        Some(counter.extended_field())
    }

    fn selects(&self, counter: Counter) -> bool {
        let bit = match counter {
            Counter::TransmitWait => 16 + 12,
            Counter::Qp1Dropped => 16 + 13,
            _ if counter.is_error() => 16 + counter as u32,
            _ => counter as u32 - Counter::TransmitDataWords as u32,
        };
        (self.counter_select2() << 16 | u32::from(self.counter_select())) >> bit & 1 != 0
    }
}
