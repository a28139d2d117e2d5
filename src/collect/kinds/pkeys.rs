//! Partition tables. A check needs only those at a link where a switch enforces them on a host.

use super::{Definition, Frequency};
use crate::collect::Agent;
use crate::model::DataKind;
use crate::wire::smp::PKeyBlock;

pub const DEFINITION: Definition = Definition {
    kind: DataKind::PKEYS,
    frequency: Frequency::EverySnapshot,
    read: |agent| Box::pin(read(agent)),
};

async fn read(agent: &Agent<'_>) {
    let mut blocks = Vec::new();
    for port in agent.ports() {
        if agent.sweep.wanted.is_for_replay || agent.sweep.topology.is_enforced(port) {
            let count = agent.node.pkey_capacity(port.number).div_ceil(PKeyBlock::ENTRIES);
            blocks.extend((0..count as u32).map(|block| (port, block)));
        }
    }
    agent.get_each::<PKeyBlock>(blocks).await;
}
