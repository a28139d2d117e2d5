//! The agent of Mellanox's vendor class, in a simulation.

use super::{Outcome, Subnet, Visit};
use crate::model::{Answer, Question};
use crate::simulator::simulation::sensors::{aged_counters, aged_histogram};
use crate::wire::vendor::registers::{BitCounters, FecHistogram};
use crate::wire::vendor::{ConfigRecord, ConfigSpace, CounterGroupConfig, CounterGroupInfo};
use crate::wire::{Attribute, Layout, Topic};

pub fn answer(subnet: &mut Subnet, visit: Visit) -> Outcome {
    let is_about = |topic: Topic| topic.subject_of(visit.request).is_some();
    match visit.request.attribute_id() {
        ConfigSpace::ID => config_space(subnet, visit),
        CounterGroupInfo::ID => visit.reply(&counter_groups()),
        CounterGroupConfig::ID => {
            let question = visit.question(visit.agent, visit.request.modifier());
            if visit.is_set() {
                subnet
                    .snapshot
                    .answers
                    .insert(question, Answer::from_bytes(visit.request.payload()));
            }
            visit.repeat(subnet, question).unwrap_or_else(|| visit.reply_with(&[]))
        }
        _ if is_about(Topic::of::<BitCounters>()) => {
            visit.reply(&aged_counters(visit.recall(subnet)?.attribute(), subnet.age()))
        }
        _ if is_about(Topic::of::<FecHistogram>()) => {
            visit.reply(&aged_histogram(visit.recall(subnet)?.attribute(), subnet.age()))
        }
        _ => visit.recall(subnet),
    }
}

/// Two groups, each of which can count three things.
fn counter_groups() -> CounterGroupInfo {
    const MASKS_START: usize = 12;
    let masks = [0x7_u32, 0x106].map(u32::to_be_bytes);
    let mut info =
        CounterGroupInfo::from_bytes(&[&[0; MASKS_START], masks.as_flattened()].concat());
    info.set_group_count(masks.len() as u8);
    info
}

/// Plain memory, which starts as zeros.
fn config_space(subnet: &mut Subnet, visit: Visit) -> Outcome {
    let answers = &mut subnet.snapshot.answers;
    let records = visit.request.attribute::<ConfigSpace>().records().map(|mut record| {
        let word = Question::of::<ConfigSpace>(visit.agent, record.address());
        let held = answers.answer(word).and_then(Answer::layout::<ConfigRecord>);
        let written = if visit.is_set() { record.mask() } else { 0 };
        record.set_data(held.unwrap_or_default().data() & !written | record.data() & written);
        if written != 0 {
            answers.insert(word, Answer::of(&record));
        }
        record
    });
    visit.reply(&ConfigSpace::holding(&records))
}
