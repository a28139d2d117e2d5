//! A request on its way through the engine: a job while it waits, and an exchange once it is sent.

use std::time::Instant;

use super::channel::ChannelId;
use super::queue::QueueId;
use super::retry::Retry;
use super::{Completion, Reply, RetryPolicy, Unanswered};
use crate::wire::{ClassPortInfo, Layout, Mad, Peer, Request};

const MAX_REDIRECTS: u8 = 4;

pub struct Job<T> {
    pub ticket: T,
    pub request: Request,
    pub policy: RetryPolicy,
}

pub type ExchangeId = usize;

/// A job that has left the queue.
pub struct Exchange<T> {
    pub job: Box<Job<T>>,
    pub node: Option<QueueId>,
    pub standing: Standing,
    pub retry: Retry,
    /// Whether its node was known to be slow when it began.
    pub is_patient: bool,
    /// Whether it is among its channel's `repeats`.
    pub awaits_place: bool,
    pub redirected_to: Option<Peer>,
    pub redirects: u8,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    /// It has a place in the window until then.
    Prompt { late_at: Instant },
    /// It has left the window, but keeps its place at its node.
    Late,
    /// It is tried at a stalled node, and queued again if that does not answer.
    Trial,
}

impl<T> Job<T> {
    pub fn channel(&self) -> usize {
        ChannelId::of(&self.request) as usize
    }

    pub fn ends_with(self, result: Result<Reply, Unanswered>) -> Completion<T> {
        Completion { ticket: self.ticket, request: self.request, result }
    }
}

impl<T> Exchange<T> {
    /// When it becomes late, or is to be sent again.
    pub fn due(&self) -> Option<Instant> {
        let next_send = if self.awaits_place { None } else { self.retry.next_send() };
        match self.standing {
            Standing::Prompt { late_at } => Some(next_send.map_or(late_at, |at| at.min(late_at))),
            Standing::Late | Standing::Trial => next_send,
        }
    }

    /// False for a redirect that cannot be followed: by GID alone, or one too many.
    pub fn follow_redirect(&mut self, reply: &Mad, pkey_index: u16) -> bool {
        let info = ClassPortInfo::from_bytes(reply.payload());
        if self.job.request.class.is_smp()
            || !info.redirect_lid().is_unicast()
            || self.redirects == MAX_REDIRECTS
        {
            return false;
        }
        self.redirects += 1;
        let standard = Peer::gsi(info.redirect_lid(), info.redirect_sl(), pkey_index);
        self.redirected_to =
            Some(Peer { qp: info.redirect_qp(), qkey: info.redirect_qkey(), ..standard });
        true
    }
}
