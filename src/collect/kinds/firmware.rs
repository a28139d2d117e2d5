//! The versions of a device's hardware and firmware, from Mellanox's vendor class.

use futures_util::future::join;

use super::{Definition, Frequency};
use crate::collect::Agent;
use crate::model::DataKind;
use crate::wire::Class;
use crate::wire::vendor::GeneralInfo;

pub const DEFINITION: Definition = Definition {
    kind: DataKind::FIRMWARE,
    frequency: Frequency::FullSnapshots,
    read: |agent| Box::pin(read(agent)),
};

async fn read(agent: &Agent<'_>) {
    if agent.node.info.has_vendor_class() && agent.may_answer::<GeneralInfo>(0).await {
        let general = agent.get_once::<GeneralInfo>(0);
        if let (Err(why), _) = join(general, agent.class_port_info(Class::MELLANOX)).await {
            agent.note_unread(agent.port, why);
        }
    }
}
