//! SL-to-VL maps: one for an adapter's port, and one for each pair of a switch's ports.

use super::{Definition, Frequency};
use crate::collect::Agent;
use crate::model::DataKind;
use crate::wire::smp::SlToVlTable;

pub const DEFINITION: Definition = Definition {
    kind: DataKind::SL_TO_VL,
    frequency: Frequency::FullSnapshots,
    read: |agent| Box::pin(read(agent)),
};

async fn read(agent: &Agent<'_>) {
    let last_input = if agent.node.is_switch() { agent.node.info.port_count().into() } else { 0 };
    let inputs_of = |output| (0..=last_input).map(move |input| (output, input));
    agent.get_each::<SlToVlTable>(agent.ports_with_port0().into_iter().flat_map(inputs_of)).await;
}
