//! What agents said when asked for attributes that the model has no other place for.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::PortId;
use crate::wire::{Attribute, Class, ClassPortInfo, Layout, MadStatus, Topic};

/// One attribute of one port. What concerns a whole node or agent belongs to the end port at
/// which it is asked, which on a switch is port 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Question {
    pub topic: Topic,
    pub port: PortId,
    /// A block of a table or a numbered part of the node, and otherwise 0.
    pub index: u32,
}

impl Question {
    pub fn of<A: Attribute>(port: PortId, index: u32) -> Self {
        Self { topic: Topic::of::<A>(), port, index }
    }

    pub fn class_port_info(port: PortId, class: Class) -> Self {
        Self { topic: Topic::usual(class, ClassPortInfo::ID), port, index: 0 }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Answer {
    /// The attribute's bytes, without its trailing zeros.
    Given(Box<[u8]>),
    Refused(MadStatus),
    Silent,
}

impl Answer {
    /// The attribute, without its keys.
    pub fn of(attribute: &impl Layout) -> Self {
        Self::from_bytes(attribute.without_keys().bytes())
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        let used = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
        Self::Given(bytes[..used].into())
    }

    pub fn layout<L: Layout>(&self) -> Option<L> {
        match self {
            Self::Given(bytes) => Some(L::from_bytes(bytes)),
            Self::Refused(_) | Self::Silent => None,
        }
    }
}

/// The answers on one topic, by port and index.
pub type TopicAnswers = BTreeMap<(PortId, u32), Arc<Answer>>;

/// Answers by question. A question that is not here was never asked.
#[derive(Clone, Debug, Default)]
pub struct Answers {
    pub by_topic: BTreeMap<Topic, TopicAnswers>,
    /// Millions of ports' tables are alike, so each distinct answer is kept once.
    distinct: FxHashSet<Arc<Answer>>,
}

impl Answers {
    /// True if it replaces another.
    pub fn insert(&mut self, question: Question, answer: Answer) -> bool {
        let shared = self.distinct.get(&answer).cloned().unwrap_or_else(|| {
            let new = Arc::new(answer);
            self.distinct.insert(new.clone());
            new
        });
        self.by_topic
            .entry(question.topic)
            .or_default()
            .insert((question.port, question.index), shared)
            .is_some()
    }

    pub fn set<A: Attribute>(&mut self, port: PortId, index: u32, attribute: &A) {
        self.insert(Question::of::<A>(port, index), Answer::of(attribute));
    }

    pub fn answer(&self, question: Question) -> Option<&Answer> {
        self.by_topic.get(&question.topic)?.get(&(question.port, question.index)).map(Arc::as_ref)
    }

    /// The attribute, if it was asked for and given.
    pub fn get<A: Attribute>(&self, port: PortId, index: u32) -> Option<A> {
        self.answer(Question::of::<A>(port, index))?.layout()
    }

    /// Every answer about one attribute of a port, by index.
    pub fn blocks<A: Attribute>(&self, port: PortId) -> impl Iterator<Item = (u32, &Answer)> {
        let answers = self.by_topic.get(&Topic::of::<A>()).into_iter();
        let of_port = answers.flat_map(move |answers| answers.range((port, 0)..=(port, u32::MAX)));
        of_port.map(|(&(_, index), answer)| (index, answer.as_ref()))
    }

    pub fn iter(&self) -> impl Iterator<Item = (Question, &Answer)> {
        self.by_topic.iter().flat_map(|(&topic, answers)| {
            answers
                .iter()
                .map(move |(&(port, index), answer)| (Question { topic, port, index }, &**answer))
        })
    }
}

impl PartialEq for Answers {
    fn eq(&self, other: &Self) -> bool {
        self.by_topic == other.by_topic
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::NodeId;
    use crate::wire::smp::SmInfo;
    use crate::wire::{Key, PortNumber};

    #[test]
    fn a_key_is_never_kept() {
        let port = NodeId(0).port(PortNumber(1));
        let mut info = SmInfo::default();
        info.set_sm_key(Key(0x5ec2e7));
        info.set_priority(7);
        let mut answers = Answers::default();
        answers.set(port, 0, &info);
        let kept: SmInfo = answers.get(port, 0).unwrap();
        assert_eq!((kept.sm_key(), kept.priority()), (Key(0), 7));
    }
}
