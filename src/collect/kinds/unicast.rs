//! Each switch's unicast forwarding table.

use super::{Definition, Frequency};
use crate::collect::Agent;
use crate::collect::routes::{self, Fetched};
use crate::model::{DataKind, Question};
use crate::wire::smp::UnicastBlock;

pub const DEFINITION: Definition = Definition {
    kind: DataKind::UNICAST,
    frequency: Frequency::EverySnapshot,
    read: |agent| Box::pin(read(agent)),
};

async fn read(agent: &Agent<'_>) {
    let Agent { sweep, node, port, .. } = *agent;
    let Some(switch) = node.switch else { return };
    let Fetched { table, unread } =
        routes::unicast(sweep.fabric, sweep.route(port), switch.unicast_lids()).await;
    // An imported fabric may have the tables of only some of its switches.
    if table.block_count() > 0 || !unread.iter().any(|(_, error)| error.is_not_recorded()) {
        agent.keep(|found| _ = found.unicast.insert(port.node, table));
    }
    for (lids, error) in unread {
        let block = u32::from(lids.first.0) / UnicastBlock::ENTRIES as u32;
        agent.record_failure(Question::of::<UnicastBlock>(port, block), error);
    }
}
