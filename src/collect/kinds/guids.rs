//! Each end port's table of GUIDs.

use super::{Definition, Frequency};
use crate::collect::Agent;
use crate::model::DataKind;
use crate::wire::smp::GuidBlock;

pub const DEFINITION: Definition = Definition {
    kind: DataKind::GUIDS,
    frequency: Frequency::FullSnapshots,
    read: |agent| Box::pin(read(agent)),
};

async fn read(agent: &Agent<'_>) {
    let Some(info) = agent.node.port_info(agent.port.number) else { return };
    let blocks = u32::from(info.guid_capacity()).div_ceil(GuidBlock::ENTRIES as u32);
    agent.get_each::<GuidBlock>((0..blocks).map(|block| (agent.port, block))).await;
}
