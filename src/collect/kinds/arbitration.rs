//! Each port's two tables of arbitration between virtual lanes.

use super::{Definition, Frequency};
use crate::collect::Agent;
use crate::model::DataKind;
use crate::wire::PortNumber;
use crate::wire::smp::VlArbitrationBlock;

pub const DEFINITION: Definition = Definition {
    kind: DataKind::ARBITRATION,
    frequency: Frequency::FullSnapshots,
    read: |agent| Box::pin(read(agent)),
};

async fn read(agent: &Agent<'_>) {
    let is_enhanced = agent.node.switch.is_some_and(|switch| switch.enhanced_port0());
    let mut blocks = Vec::new();
    for port in agent.ports_with_port0() {
        let Some(info) = agent.node.port_info(port.number) else { continue };
        if port.number == PortNumber::MANAGEMENT && !is_enhanced {
            continue;
        }
        for (first, capacity) in [
            (VlArbitrationBlock::LOW, info.vl_arbitration_low_capacity()),
            (VlArbitrationBlock::HIGH, info.vl_arbitration_high_capacity()),
        ] {
            let count = usize::from(capacity).div_ceil(VlArbitrationBlock::ENTRIES);
            blocks.extend(
                [first, first + 1].map(|block| (port, block.into())).into_iter().take(count),
            );
        }
    }
    agent.get_each::<VlArbitrationBlock>(blocks).await;
}
