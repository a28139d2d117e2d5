//! The one rule for giving up on a node that does not answer.
//!
//! It goes by attribute, since a node may ignore one and answer the rest. When a few Gets of an
//! attribute are overdue at a node, no more are sent. If the node then says nothing of that
//! attribute until one of them times out, those held back fail with it. So a hung node costs one
//! timeout period and a few packets, however much was to be asked of it. Sets are always tried.

use std::time::Instant;

use rustc_hash::FxHashMap;

use crate::wire::{AttributeId, Class, Method, Request, Route};

const MOST_OVERDUE: usize = 4;

type Key = (Route, Class, AttributeId);

fn key(request: &Request) -> Option<Key> {
    (request.method == Method::GET).then_some((request.to.route, request.class, request.attribute))
}

/// It lasts as long as some Get is overdue.
pub struct Stall<J> {
    overdue: usize,
    last_heard: Option<Instant>,
    pub is_given_up: bool,
    pub held: Vec<J>,
}

impl<J> Stall<J> {
    pub fn is_full(&self) -> bool {
        self.overdue >= MOST_OVERDUE
    }
}

pub struct Stalls<J>(FxHashMap<Key, Stall<J>>);

impl<J> Stalls<J> {
    pub fn new() -> Self {
        Self(FxHashMap::default())
    }

    pub fn of(&mut self, request: &Request) -> Option<&mut Stall<J>> {
        if self.0.is_empty() { None } else { self.0.get_mut(&key(request)?) }
    }

    pub fn became_overdue(&mut self, request: &Request) {
        let Some(key) = key(request) else { return };
        let new = Stall { overdue: 0, last_heard: None, is_given_up: false, held: Vec::new() };
        self.0.entry(key).or_insert(new).overdue += 1;
    }

    pub fn answered(&mut self, request: &Request, now: Instant) {
        if let Some(stall) = self.of(request) {
            stall.last_heard = Some(now);
            stall.is_given_up = false;
        }
    }

    /// An overdue request that was first sent at `since` has had its whole time. True if its node
    /// is given up.
    pub fn timed_out(&mut self, request: &Request, since: Instant) -> bool {
        let Some(stall) = self.of(request) else { return false };
        stall.is_given_up |= stall.is_full() && stall.last_heard.is_none_or(|heard| heard <= since);
        stall.is_given_up
    }

    /// An overdue request is over. Returns the jobs that were held back.
    pub fn ended(&mut self, request: &Request) -> Vec<J> {
        let Some(stall) = self.of(request) else { return Vec::new() };
        stall.overdue -= 1;
        let held = std::mem::take(&mut stall.held);
        if stall.overdue == 0
            && let Some(key) = key(request)
        {
            self.0.remove(&key);
        }
        held
    }
}
