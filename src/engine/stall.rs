//! What is sent to a node that does not answer, and the one rule for giving up on it.
//!
//! Late requests keep their places at their node. When they have them all, the other Gets are tried
//! one at a time and briefly, since a node may ignore one attribute or port and answer the rest.
//! An attribute that has gone unanswered a few times in a row is held back. If the node then says
//! nothing of it until a late request times out, what was held back fails too. So a hung node costs
//! one timeout period and a few packets, however much was to be asked of it. A Set waits for a place,
//! and is never given up unsent.

use std::time::Instant;

use super::RetryPolicy;
use crate::wire::{AttributeId, Class, Request};

const MOST_MISSES: usize = 4;

pub enum Admission {
    Send,
    /// Send it once, and await it briefly.
    Try,
    /// Until a late request is over.
    Hold,
    Fail,
}

/// How a node has treated one attribute since it stalled.
struct Record {
    subject: (Class, AttributeId),
    /// Late requests and failed trials since the last answer.
    misses: usize,
    last_heard: Option<Instant>,
    is_given_up: bool,
}

/// It lasts as long as some request is late at its node.
pub struct Stall<J> {
    records: Vec<Record>,
    pub held: Vec<J>,
}

impl<J> Stall<J> {
    pub fn new() -> Self {
        Self { records: Vec::new(), held: Vec::new() }
    }

    fn record(&mut self, request: &Request) -> &mut Record {
        let subject = (request.class, request.attribute);
        let known = self.records.iter().position(|record| record.subject == subject);
        let at = known.unwrap_or_else(|| {
            self.records.push(Record { subject, misses: 0, last_heard: None, is_given_up: false });
            self.records.len() - 1
        });
        &mut self.records[at]
    }

    pub fn has_given_up(&mut self, request: &Request) -> bool {
        request.method.only_reads() && self.record(request).is_given_up
    }

    /// `has_place` is false if late requests have all the node's places.
    pub fn admit(&mut self, request: &Request, policy: &RetryPolicy, has_place: bool) -> Admission {
        if self.has_given_up(request) {
            Admission::Fail
        } else if has_place {
            Admission::Send
        } else if policy.hurries(request.method) && self.record(request).misses < MOST_MISSES {
            Admission::Try
        } else {
            Admission::Hold
        }
    }

    pub fn missed(&mut self, request: &Request) {
        self.record(request).misses += 1;
    }

    pub fn answered(&mut self, request: &Request, now: Instant) {
        let record = self.record(request);
        (record.misses, record.last_heard, record.is_given_up) = (0, Some(now), false);
    }

    /// A request that was first sent at `since` has had its whole time. That speaks for the other
    /// attributes, which may only be slow, if the node has answered nothing at all.
    pub fn timed_out(&mut self, request: &Request, since: Instant) {
        let is_silent = |record: &Record| record.last_heard.is_none_or(|heard| heard <= since);
        let is_hung = self.records.iter().all(is_silent);
        for record in &mut self.records {
            let was_awaited = is_hung || record.subject == (request.class, request.attribute);
            record.is_given_up |= was_awaited && record.misses >= MOST_MISSES && is_silent(record);
        }
    }
}
