//! Whether each of Mellanox's switches routes adaptively.

use super::{Definition, Frequency, offers};
use crate::collect::Agent;
use crate::model::DataKind;
use crate::wire::smp::AdaptiveRoutingInfo;

pub const DEFINITION: Definition = Definition {
    kind: DataKind::ADAPTIVE_ROUTING,
    frequency: Frequency::EverySnapshot,
    read: |agent| Box::pin(read(agent)),
};

async fn read(agent: &Agent<'_>) {
    if agent.node.is_switch()
        && agent.node.info.has_vendor_class()
        && offers::vendor_capabilities(agent).await.is_ok_and(|it| it.has_adaptive_routing())
    {
        _ = agent.get::<AdaptiveRoutingInfo>(agent.port, 0).await;
    }
}
