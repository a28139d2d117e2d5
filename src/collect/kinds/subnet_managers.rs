//! Each subnet manager's state and priority.

use super::{Definition, Frequency};
use crate::collect::Agent;
use crate::model::DataKind;
use crate::wire::smp::{Capabilities, SmInfo};

pub const DEFINITION: Definition = Definition {
    kind: DataKind::SUBNET_MANAGERS,
    frequency: Frequency::EverySnapshot,
    read: |agent| Box::pin(read(agent)),
};

async fn read(agent: &Agent<'_>) {
    if agent.node.capabilities(agent.port.number).contains(Capabilities::IS_SM) {
        _ = agent.get::<SmInfo>(agent.port, 0).await;
    }
}
