//! Which waiting request goes next.
//!
//! Probes go first: their node is unknown, so left to bunch up they would overflow it. All else
//! waits in a lane for its node. The least loaded lane goes next, which spreads the window, and
//! among equals the oldest, which finishes one node before it starts on another.

use std::collections::{BTreeSet, VecDeque};
use std::time::Instant;

use rustc_hash::FxHashMap;
use slab::Slab;

use crate::wire::Route;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LaneId(usize);

struct Lane<J> {
    route: Route,
    waiting: VecDeque<J>,
    /// Requests that count against the node's limit.
    load: usize,
    /// Requests that are still awaited, late ones included.
    unfinished: usize,
    birth: u64,
    last_heard: Option<Instant>,
}

pub struct Queue<J> {
    per_node: usize,
    probes: VecDeque<J>,
    lanes: Slab<Lane<J>>,
    by_route: FxHashMap<Route, LaneId>,
    /// The lanes that could send, by load and birth.
    ready: BTreeSet<(usize, u64, LaneId)>,
    births: u64,
}

impl<J> Queue<J> {
    pub fn new(per_node: usize) -> Self {
        Self {
            per_node,
            probes: VecDeque::new(),
            lanes: Slab::new(),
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
            let lane = Lane {
                route,
                waiting: VecDeque::new(),
                load: 0,
                unfinished: 0,
                birth,
                last_heard: None,
            };
            LaneId(self.lanes.insert(lane))
        });
        self.update(Some(id), |lane| lane.waiting.push_back(job));
    }

    /// Each job popped needs one [`make_room`](Self::make_room), then one [`finish`](Self::finish).
    pub fn pop(&mut self) -> Option<(Option<LaneId>, J)> {
        if let Some(probe) = self.probes.pop_front() {
            return Some((None, probe));
        }
        let id = Some(self.ready.first()?.2);
        let job = self.update(id, |lane| {
            lane.load += 1;
            lane.unfinished += 1;
            lane.waiting.pop_front()
        });
        Some((id, job??))
    }

    pub fn make_room(&mut self, id: Option<LaneId>) {
        self.update(id, |lane| lane.load -= 1);
    }

    pub fn finish(&mut self, id: Option<LaneId>) {
        self.update(id, |lane| lane.unfinished -= 1);
    }

    pub fn heard_from(&mut self, id: Option<LaneId>, now: Instant) {
        if let Some(id) = id {
            self.lanes[id.0].last_heard = Some(now);
        }
    }

    /// Removes the chosen jobs from a lane whose node has not been heard from since `since`.
    pub fn take_if_silent(
        &mut self,
        id: Option<LaneId>,
        since: Instant,
        chosen: impl Fn(&J) -> bool,
    ) -> VecDeque<J> {
        let take = |lane: &mut Lane<J>| {
            let (taken, kept) = std::mem::take(&mut lane.waiting).into_iter().partition(chosen);
            lane.waiting = kept;
            taken
        };
        let silent = id.filter(|id| self.lanes[id.0].last_heard.is_none_or(|heard| heard <= since));
        self.update(silent, take).unwrap_or_default()
    }

    /// Removes every job. None that was popped may be unfinished.
    pub fn drain(&mut self) -> impl Iterator<Item = J> + use<J> {
        let old = std::mem::replace(self, Self::new(self.per_node));
        old.probes.into_iter().chain(old.lanes.into_iter().flat_map(|(_, lane)| lane.waiting))
    }

    /// Changes a lane, and keeps the indexes in step.
    fn update<R>(
        &mut self,
        id: Option<LaneId>,
        change: impl FnOnce(&mut Lane<J>) -> R,
    ) -> Option<R> {
        let id = id?;
        let lane = &mut self.lanes[id.0];
        let rank = |lane: &Lane<J>| {
            (lane.load < self.per_node && !lane.waiting.is_empty())
                .then_some((lane.load, lane.birth, id))
        };
        let before = rank(lane);
        let result = change(lane);
        let after = rank(lane);
        if before != after {
            before.inspect(|rank| _ = self.ready.remove(rank));
            self.ready.extend(after);
        }
        if lane.waiting.is_empty() && lane.unfinished == 0 {
            self.by_route.remove(&self.lanes.remove(id.0).route);
        }
        Some(result)
    }
}
