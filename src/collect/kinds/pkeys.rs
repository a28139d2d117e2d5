//! Partition tables. A check needs only those at a link where a switch enforces them on a host.

use super::{Definition, Frequency};
use crate::collect::{Agent, Sweep};
use crate::model::DataKind;
use crate::wire::smp::PKeyBlock;

pub const DEFINITION: Definition = Definition {
    kind: DataKind::PKEYS,
    frequency: Frequency::EverySnapshot,
    read: |agent| Box::pin(read(agent)),
};

async fn read(agent: &Agent<'_>) {
    let mut blocks = Vec::new();
    let Sweep { wanted, topology, .. } = agent.sweep;
    let ports = if wanted.is_for_replay {
        agent.ports_with_port0()
    } else {
        agent.ports().into_iter().filter(|&port| topology.is_enforced(port)).collect()
    };
    for port in ports {
        let count = agent.node.pkey_capacity(port.number).div_ceil(PKeyBlock::ENTRIES);
        blocks.extend((0..count as u32).map(|block| (port, block)));
    }
    agent.get_each::<PKeyBlock>(blocks).await;
}
