//! A switch's forwarding tables.

use futures_util::future::join;

use super::Recorder;
use crate::collect::routes::{self, Fetched};
use crate::fabric::Error;
use crate::model::{LidSpan, Node, Parts, PortId, Question};
use crate::wire::smp::{MulticastBlock, SwitchInfo, UnicastBlock};

impl Recorder<'_> {
    pub(super) async fn forwarding_tables(&self, agent: PortId) {
        let node = &self.known.topology[agent.node];
        if let Some(switch) = &node.switch {
            join(self.unicast(agent, node, switch), self.multicast(agent, node, switch)).await;
        }
    }

    async fn unicast(&self, agent: PortId, node: &Node, switch: &SwitchInfo) {
        if !self.wants(Parts::UNICAST) {
            return;
        }
        let Fetched { table, unread } =
            routes::unicast(self.fabric, node.route, switch.unicast_lids()).await;
        for (lids, error) in &unread {
            let block = u32::from(lids.first.0) / UnicastBlock::ENTRIES as u32;
            self.record_failure(Question::of::<UnicastBlock>(agent, block), error);
        }
        // An imported fabric may have the tables of only some of its switches.
        if table.block_count() > 0 || !is_unrecorded(&unread) {
            self.found.borrow_mut().unicast.insert(agent.node, table);
        }
    }

    async fn multicast(&self, agent: PortId, node: &Node, switch: &SwitchInfo) {
        if !self.wants(Parts::MULTICAST) {
            return;
        }
        let (ports, groups) = (node.info.port_count(), switch.multicast_lids().iter());
        let Fetched { table, unread } =
            routes::multicast(self.fabric, node.route, ports, groups).await;
        for (lids, error) in &unread {
            for position in 0..=ports / MulticastBlock::PORTS as u8 {
                let modifier = MulticastBlock::modifier(lids.first, position);
                self.record_failure(Question::of::<MulticastBlock>(agent, modifier), error);
            }
        }
        if !is_unrecorded(&unread) {
            self.found.borrow_mut().multicast.insert(agent.node, table);
        }
    }
}

fn is_unrecorded(unread: &[(LidSpan, Error)]) -> bool {
    unread.iter().any(|(_, error)| error.is_not_recorded())
}
