//! A node's agents, one for each management class.

mod congestion;
mod perf;
mod sa;
mod services;
mod smp;
mod vendor;

use super::Subnet;
use crate::model::{Answer, PortId, Question};
use crate::wire::{Class, Layout, Mad, MadStatus, Method};

/// Why a request gets no attribute in reply.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    Refused(MadStatus),
    Silent,
    /// The text is what the saved fabric lacks.
    NotRecorded(String),
}

impl Failure {
    const UNSUPPORTED: Self = Self::Refused(MadStatus::UNSUPPORTED_ATTRIBUTE);
    const INVALID: Self = Self::Refused(MadStatus::INVALID_VALUE);
}

type Outcome = Result<Mad, Failure>;

/// A request at its destination. Only a simulated fabric sees any that is not a read.
#[derive(Clone, Copy)]
struct Visit<'a> {
    request: &'a Mad,
    /// The port by which it came in.
    arrival: PortId,
    /// The end port whose agent answers: `arrival`, or on a switch port 0.
    agent: PortId,
}

impl Visit<'_> {
    fn is_set(&self) -> bool {
        self.request.method() == Method::SET
    }

    /// The question that this request asks about `port`.
    fn question(&self, port: PortId, index: u32) -> Question {
        let class = Some(self.request.class()).filter(|class| !class.is_smp());
        let attribute = self.request.attribute_id();
        Question { port, class: class.unwrap_or(Class::SMP), attribute, index }
    }

    /// A good reply whose payload is these bytes and then zeros.
    fn reply_with(&self, payload: &[u8]) -> Outcome {
        let mut reply = self.request.reply(MadStatus::OK);
        reply.set_payload(&[0; Mad::SIZE]);
        reply.set_payload(payload);
        Ok(reply)
    }

    fn reply(&self, attribute: &impl Layout) -> Outcome {
        self.reply_with(attribute.bytes())
    }

    /// Answers as the agent answered before; `None` if it was never asked.
    fn repeat(&self, subnet: &Subnet, question: Question) -> Option<Outcome> {
        Some(match subnet.snapshot.answers.answer(question)? {
            Answer::Given(bytes) => self.reply_with(bytes),
            Answer::Refused(status) => Err(Failure::Refused(*status)),
            Answer::Silent => Err(Failure::Silent),
        })
    }

    /// [`repeat`](Self::repeat), for an attribute that there is nowhere else to look for.
    fn recall(&self, subnet: &Subnet, question: Question, what: &str) -> Outcome {
        self.repeat(subnet, question).unwrap_or_else(|| Err(lacking(subnet, question.port, what)))
    }

    /// The failure for an attribute that the agent does not know.
    fn unknown(&self, subnet: &Subnet) -> Failure {
        let (class, attribute) = (self.request.class().0, self.request.attribute_id().0);
        lacking(subnet, self.agent, &format!("attribute {attribute:#x} in class {class:#x}"))
    }
}

/// What a simulated device lacks, it does not support. Of a real one, nobody knows.
fn lacking(subnet: &Subnet, port: PortId, what: &str) -> Failure {
    if subnet.is_simulated() {
        return Failure::UNSUPPORTED;
    }
    Failure::NotRecorded(format!("{what} of {}", subnet.label(port)))
}

pub fn answer(subnet: &mut Subnet, arrival: PortId, request: &Mad) -> Outcome {
    let visit = Visit { request, arrival, agent: subnet.snapshot.topology.end_port(arrival) };
    match (request.class(), request.method()) {
        (Class::SA, _) => sa::answer(subnet, visit),
        (Class::SMP, Method::TRAP) => {
            // The subnet manager takes another look, and nobody waits for its acknowledgement.
            subnet.sweep();
            Err(Failure::Silent)
        }
        (_, method) if method != Method::GET && method != Method::SET => {
            Err(Failure::Refused(MadStatus::UNSUPPORTED_METHOD))
        }
        (Class::SMP | Class::SMP_DIRECTED, _) => smp::answer(subnet, visit),
        (Class::PERF, _) => perf::answer(subnet, visit),
        (Class::CONGESTION, _) if subnet.is_simulated() => congestion::answer(subnet, visit),
        (Class::MELLANOX, _) => vendor::answer(subnet, visit),
        (Class::PING | Class::SYSSTAT, _) => services::answer(subnet, visit),
        _ => Err(visit.unknown(subnet)),
    }
}
