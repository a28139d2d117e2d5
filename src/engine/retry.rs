//! When one request is sent again, and when it is given up.

use std::time::{Duration, Instant};

use crate::wire::{Method, Tid};

const MAX_BUSY_REPLIES: u32 = 12;

/// A request is sent at most `sends` times, and awaited for `timeout` times `sends` in all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RetryPolicy {
    pub timeout: Duration,
    pub sends: u8,
    /// Whether a Get is repeated as soon as it is late. Anything else always waits out its timeout.
    pub hurried: bool,
}

impl Default for RetryPolicy {
    fn default() -> Self {
        Self { timeout: Duration::from_secs(1), sends: 3, hurried: true }
    }
}

pub enum Action {
    Send,
    Wait,
    GiveUp,
}

/// One transmission. Each has its own ID, so that a slow reply to an early one still counts.
#[derive(Clone, Copy)]
pub struct Attempt {
    tid: Tid,
    pub sent: Instant,
    pub is_repeat: bool,
}

pub struct Retry {
    policy: RetryPolicy,
    late: Duration,
    start: Instant,
    sends: u8,
    awaited: Vec<Attempt>,
    /// When to send again or, after the last send, to give up.
    due: Instant,
    busy_replies: u32,
}

impl Retry {
    pub fn new(policy: RetryPolicy, method: Method, now: Instant, late: Duration) -> Self {
        let policy = RetryPolicy { hurried: policy.hurried && method == Method::GET, ..policy };
        Self { policy, late, start: now, sends: 0, awaited: Vec::new(), due: now, busy_replies: 0 }
    }

    pub fn next_due(&self) -> Instant {
        self.due
    }

    pub fn action(&self, now: Instant) -> Action {
        if now < self.due {
            Action::Wait
        } else if self.sends < self.policy.sends {
            Action::Send
        } else {
            Action::GiveUp
        }
    }

    /// Notes a transmission, and says how long to await its reply.
    pub fn sent(&mut self, tid: Tid, now: Instant) -> Duration {
        self.awaited.push(Attempt { tid, sent: now, is_repeat: self.sends > 0 });
        self.sends += 1;
        let RetryPolicy { timeout, sends, hurried } = self.policy;
        if !hurried {
            self.due = now + timeout;
            return timeout;
        }
        let end = (self.start + timeout * sends.into()).max(now + timeout);
        self.due = if self.sends < sends {
            (self.start + self.repeat_delay()).max(now + self.late)
        } else {
            end
        };
        end - now
    }

    /// From the start to the next repeat. The last waits a whole timeout, to outlast a hiccup.
    fn repeat_delay(&self) -> Duration {
        let RetryPolicy { timeout, sends, .. } = self.policy;
        let early = self.late.saturating_mul(5_u32.saturating_pow(u32::from(self.sends) - 1));
        let delay = early.min(timeout * self.sends.into());
        if self.sends + 1 == sends { delay.max(timeout) } else { delay }
    }

    /// With nothing left to wait for, the next step is due at once.
    pub fn lost(&mut self, tid: Tid, now: Instant) {
        self.awaited.retain(|attempt| attempt.tid != tid);
        if self.awaited.is_empty() {
            self.due = now;
        }
    }

    pub fn attempt(&self, tid: Tid) -> Option<Attempt> {
        self.awaited.iter().find(|attempt| attempt.tid == tid).copied()
    }

    pub fn tids(&self) -> impl Iterator<Item = Tid> {
        self.awaited.iter().map(|attempt| attempt.tid)
    }

    /// The start, if the request was really waited for rather than reported lost at once.
    pub fn waited_since(&self) -> Option<Instant> {
        (self.due >= self.start + self.policy.timeout).then_some(self.start)
    }

    /// How long to leave a busy agent alone; `None` when it has been busy too often.
    pub fn pause_for_busy(&mut self) -> Option<Duration> {
        self.busy_replies += 1;
        (self.busy_replies <= MAX_BUSY_REPLIES)
            .then(|| Duration::from_millis(1 << self.busy_replies.min(8)))
    }

    /// Starts afresh at the given time, and returns the IDs that are no longer awaited.
    pub fn restart(&mut self, at: Instant) -> impl Iterator<Item = Tid> {
        (self.start, self.due, self.sends) = (at, at, 0);
        self.awaited.drain(..).map(|attempt| attempt.tid)
    }
}
