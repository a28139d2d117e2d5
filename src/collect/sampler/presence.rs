//! Why an agent gave no counters: it has hung, or has another LID, or only ignores the requests.

use crate::error::ErrorKind;
use crate::fabric::Fabric;
use crate::model::{Answer, DataKind, PortId, Question, Snapshot, Unread};
use crate::wire::smp::PortInfo;
use crate::wire::{Class, Lid};

const IGNORED: &str = "it is up, but ignores requests for its counters; \
    the local port may be a limited member of the partition";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Presence {
    Silent,
    /// It answers SMPs, and has the LID that it had.
    Unchanged,
    /// It answers SMPs, and now has this LID.
    Renumbered(Option<Lid>),
}

/// Whether an agent gave no counters, and yet did not say that it has none.
pub(super) fn has_failed(snapshot: &Snapshot, agent: PortId) -> bool {
    snapshot.why_unread(DataKind::COUNTERS, agent).is_some_and(|why| !why.is_refusal())
}

/// It has been waited for already, so this is brief.
pub(super) async fn presence(fabric: &Fabric, snapshot: &Snapshot, agent: PortId) -> Presence {
    let route = snapshot.topology.directed_route(agent);
    match fabric.briefly().get::<PortInfo>(route.into(), agent.number.into()).await {
        Ok(info) if info.lid().assigned() == snapshot.topology.lid(agent) => Presence::Unchanged,
        Ok(info) => Presence::Renumbered(info.lid().assigned()),
        Err(_) => Presence::Silent,
    }
}

/// For an agent that is [`Presence::Unchanged`]: gives the likely cause, if it ignores the whole class.
pub(super) fn explain(snapshot: &mut Snapshot, agent: PortId) {
    let first_question = Question::class_port_info(agent, Class::PERF);
    if snapshot.answers.answer(first_question) == Some(&Answer::Silent) {
        let why = Unread::new(ErrorKind::Timeout, IGNORED);
        snapshot.unread.insert((DataKind::COUNTERS, agent), why);
    }
}
