//! The hosts of one switch have their LIDs proven together, since one block of its table serves many.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::sweep::Unproven;
use crate::model::{NodeId, PortId, Topology};

#[derive(Default)]
struct Batch {
    /// How many agents are still being read.
    awaited: usize,
    unproven: Vec<Unproven>,
}

pub struct Batches<'a> {
    topology: &'a Topology,
    by_switch: RefCell<FxHashMap<NodeId, Batch>>,
}

impl<'a> Batches<'a> {
    pub fn new(topology: &'a Topology, agents: &[PortId]) -> Self {
        let mut by_switch = FxHashMap::<_, Batch>::default();
        for peer in agents.iter().filter_map(|&agent| topology.peer(agent)) {
            by_switch.entry(peer.node).or_default().awaited += 1;
        }
        Self { topology, by_switch: RefCell::new(by_switch) }
    }

    /// Notes that an agent has been read, and returns its batch if it was the last. A switch is a
    /// batch by itself, so that one which has hung does not hold up its hosts.
    pub fn add(&self, agent: PortId, unproven: Option<Unproven>) -> Option<Vec<Unproven>> {
        let Some(peer) = self.topology.peer(agent) else { return Some(vec![unproven?]) };
        let mut by_switch = self.by_switch.borrow_mut();
        let batch = by_switch.get_mut(&peer.node)?;
        batch.unproven.extend(unproven);
        batch.awaited -= 1;
        (batch.awaited == 0).then(|| std::mem::take(&mut batch.unproven))
    }
}
