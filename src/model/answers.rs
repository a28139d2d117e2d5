//! What agents said when asked for attributes that the model has no other place for.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::PortId;
use crate::wire::{Attribute, AttributeId, Class, ClassPortInfo, Layout, MadStatus};

/// One attribute of one port. What concerns a whole node or agent belongs to the end port at
/// which it is asked, which on a switch is port 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Question {
    pub port: PortId,
    /// [`Class::SMP`] stands for both kinds of SMP.
    pub class: Class,
    pub attribute: AttributeId,
    /// The block of a table, the input port of an SL-to-VL map, and otherwise the modifier.
    pub index: u32,
}

impl Question {
    pub fn of<A: Attribute>(port: PortId, index: u32) -> Self {
        Self { port, class: A::CLASS, attribute: A::ID, index }
    }

    pub fn class_port_info(port: PortId, class: Class) -> Self {
        Self { port, class, attribute: ClassPortInfo::ID, index: 0 }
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

/// Answers by question. A question that is not here was never asked.
#[derive(Clone, Debug, Default)]
pub struct Answers {
    by_question: BTreeMap<Question, Arc<Answer>>,
    /// Millions of ports' tables are alike, so each distinct answer is kept once.
    distinct: FxHashSet<Arc<Answer>>,
}

impl Answers {
    pub fn insert(&mut self, question: Question, answer: Answer) {
        let shared = self.distinct.get(&answer).cloned().unwrap_or_else(|| {
            let new = Arc::new(answer);
            self.distinct.insert(new.clone());
            new
        });
        self.by_question.insert(question, shared);
    }

    pub fn set<A: Attribute>(&mut self, port: PortId, index: u32, attribute: &A) {
        self.insert(Question::of::<A>(port, index), Answer::of(attribute));
    }

    pub fn answer(&self, question: Question) -> Option<&Answer> {
        self.by_question.get(&question).map(Arc::as_ref)
    }

    /// The attribute, if it was asked for and given.
    pub fn get<A: Attribute>(&self, port: PortId, index: u32) -> Option<A> {
        self.answer(Question::of::<A>(port, index))?.layout()
    }

    /// Every answer about one attribute of a port, by index.
    pub fn blocks<A: Attribute>(&self, port: PortId) -> impl Iterator<Item = (u32, &Answer)> {
        let all = Question::of::<A>(port, 0)..=Question::of::<A>(port, u32::MAX);
        self.by_question.range(all).map(|(question, answer)| (question.index, answer.as_ref()))
    }

    /// In the order of the questions.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (Question, &Answer)> {
        self.by_question.iter().map(|(question, answer)| (*question, answer.as_ref()))
    }
}

impl PartialEq for Answers {
    fn eq(&self, other: &Self) -> bool {
        self.by_question == other.by_question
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
