//! Which waiting request goes next.
//!
//! Probes go first: their node is unknown, so left to bunch up they would overflow it. All else
//! waits in a queue for its node. The least loaded node goes next, which spreads the window, and
//! among equals the oldest, which finishes one node before it starts on another.

use std::collections::{BTreeSet, VecDeque};

use rustc_hash::FxHashMap;
use slab::Slab;

use crate::wire::Route;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct QueueId(usize);

/// A job's turn to be sent.
#[derive(Clone, Copy)]
pub struct Turn {
    /// `None` for a probe.
    pub node: Option<QueueId>,
    /// False for the one job that a node is given beyond its limit, when all its others are late.
    pub has_place: bool,
}

struct NodeQueue<J> {
    route: Route,
    waiting: VecDeque<J>,
    /// Requests that count against the node's limit.
    load: usize,
    /// Those of them that are late.
    late: usize,
    birth: u64,
}

pub struct Queue<J> {
    per_node: usize,
    probes: VecDeque<J>,
    nodes: Slab<NodeQueue<J>>,
    by_route: FxHashMap<Route, QueueId>,
    /// The nodes that could send, by load and birth.
    ready: BTreeSet<(usize, u64, QueueId)>,
    births: u64,
}

impl<J> Queue<J> {
    pub fn new(per_node: usize) -> Self {
        Self {
            per_node,
            probes: VecDeque::new(),
            nodes: Slab::new(),
            by_route: FxHashMap::default(),
            ready: BTreeSet::new(),
            births: 0,
        }
    }

    /// Queues a job for the node at `route`, or with none a probe.
    pub fn push(&mut self, route: Option<Route>, job: J) {
        let Some(route) = route else { return self.probes.push_back(job) };
        let id = *self.by_route.entry(route).or_insert_with(|| {
            self.births += 1;
            let birth = self.births;
            let node = NodeQueue { route, waiting: VecDeque::new(), load: 0, late: 0, birth };
            QueueId(self.nodes.insert(node))
        });
        self.update(Some(id), |node| node.waiting.push_back(job));
    }

    /// Each job popped needs one [`make_room`](Self::make_room).
    pub fn pop(&mut self) -> Option<(Turn, J)> {
        if let Some(probe) = self.probes.pop_front() {
            return Some((Turn { node: None, has_place: true }, probe));
        }
        let id = self.ready.first()?.2;
        let turn = Turn { node: Some(id), has_place: self.nodes[id.0].load < self.per_node };
        let job = self.update(turn.node, |node| {
            node.load += 1;
            node.waiting.pop_front()
        });
        Some((turn, job??))
    }

    pub fn make_room(&mut self, id: Option<QueueId>) {
        self.update(id, |node| node.load -= 1);
    }

    pub fn note_late(&mut self, id: QueueId) {
        self.update(Some(id), |node| node.late += 1);
    }

    /// As [`make_room`](Self::make_room), for a job that was late. True if it was its node's last.
    pub fn make_room_of_late(&mut self, id: QueueId) -> bool {
        let late = self.update(Some(id), |node| {
            node.load -= 1;
            node.late -= 1;
            node.late
        });
        late == Some(0)
    }

    /// Removes every job. Room must have been made for each that was popped.
    pub fn drain(&mut self) -> impl Iterator<Item = J> + use<J> {
        let old = std::mem::replace(self, Self::new(self.per_node));
        old.probes.into_iter().chain(old.nodes.into_iter().flat_map(|(_, node)| node.waiting))
    }

    /// Changes a node's queue, and keeps the indexes in step.
    fn update<R>(
        &mut self,
        id: Option<QueueId>,
        change: impl FnOnce(&mut NodeQueue<J>) -> R,
    ) -> Option<R> {
        let id = id?;
        let node = &mut self.nodes[id.0];
        let rank = |node: &NodeQueue<J>| {
            let has_turn = node.load < self.per_node || node.load == node.late;
            (has_turn && !node.waiting.is_empty()).then_some((
                node.load - node.late,
                node.birth,
                id,
            ))
        };
        let before = rank(node);
        let result = change(node);
        let after = rank(node);
        if before != after {
            before.inspect(|rank| _ = self.ready.remove(rank));
            self.ready.extend(after);
        }
        if node.waiting.is_empty() && node.load == 0 {
            self.by_route.remove(&self.nodes.remove(id.0).route);
        }
        Some(result)
    }
}
