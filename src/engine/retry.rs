//! When one request is sent again, and when it is given up.

use std::time::{Duration, Instant};

use crate::wire::{Method, Tid};

/// A request is sent at most `sends` times, and awaited for `timeout` times `sends` in all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RetryPolicy {
    pub timeout: Duration,
    pub sends: u8,
    /// Whether a Get is repeated as soon as it is late. Anything else always waits out its timeout.
    pub hurried: bool,
    /// How often it is sent afresh to an agent that says that it is busy.
    pub busy_repeats: u8,
}

impl Default for RetryPolicy {
    fn default() -> Self {
        Self { timeout: Duration::from_secs(1), sends: 3, hurried: true, busy_repeats: 12 }
    }
}

impl RetryPolicy {
    pub(super) fn hurries(&self, method: Method) -> bool {
        self.hurried && method == Method::GET
    }
}

/// One transmission. Each has its own ID, so that a slow reply to an early one still counts.
#[derive(Clone, Copy)]
pub struct Attempt {
    tid: Tid,
    pub sent: Instant,
    pub is_repeat: bool,
}

/// Of a hurried request, the first transmission is awaited to the end, for a node that is slow, and
/// each repeat until the next is due. So it holds at most two of the kernel's places, and any other
/// request one.
pub struct Retry {
    policy: RetryPolicy,
    late: Duration,
    start: Instant,
    sends: u8,
    awaited: Vec<Attempt>,
    /// It is not sent again before this.
    due: Instant,
    busy_replies: u32,
}

impl Retry {
    pub fn new(policy: RetryPolicy, method: Method, now: Instant, late: Duration) -> Self {
        let policy = RetryPolicy { hurried: policy.hurries(method), ..policy };
        Self { policy, late, start: now, sends: 0, awaited: Vec::new(), due: now, busy_replies: 0 }
    }

    /// When to send it again; `None` while that depends on a transmission's fate.
    pub fn next_send(&self) -> Option<Instant> {
        let allows_another = |attempt: &Attempt| self.policy.hurried && !attempt.is_repeat;
        let may_send = self.sends < self.policy.sends && self.awaited.iter().all(allows_another);
        may_send.then_some(self.due)
    }

    /// Whether every transmission has been made, and lost.
    pub fn is_exhausted(&self) -> bool {
        self.sends >= self.policy.sends && self.awaited.is_empty()
    }

    /// Notes a transmission, and says how long to await its reply.
    pub fn sent(&mut self, tid: Tid, now: Instant) -> Duration {
        let is_repeat = self.sends > 0;
        if !is_repeat {
            self.start = now;
        }
        self.awaited.push(Attempt { tid, sent: now, is_repeat });
        self.sends += 1;
        let RetryPolicy { timeout, sends, hurried, .. } = self.policy;
        if !hurried {
            return timeout;
        }
        let end = (self.start + timeout * sends.into()).max(now + timeout);
        if self.sends == sends {
            return end - now;
        }
        self.due = (self.start + self.repeat_delay()).max(now + self.late);
        if is_repeat { self.due - now } else { end - now }
    }

    /// From the start to the next repeat. The last waits a whole timeout, to outlast a hiccup.
    fn repeat_delay(&self) -> Duration {
        let RetryPolicy { timeout, sends, .. } = self.policy;
        let early = self.late.saturating_mul(5_u32.saturating_pow(u32::from(self.sends) - 1));
        let delay = early.min(timeout * self.sends.into());
        if self.sends + 1 == sends { delay.max(timeout) } else { delay }
    }

    /// With nothing left to wait for, the next send is due at once.
    pub fn lost(&mut self, tid: Tid, now: Instant) {
        self.awaited.retain(|attempt| attempt.tid != tid);
        if self.awaited.is_empty() {
            self.due = now;
        }
    }

    /// Stops awaiting a transmission that has been answered.
    pub fn answered(&mut self, tid: Tid) -> Option<Attempt> {
        let at = self.awaited.iter().position(|attempt| attempt.tid == tid)?;
        Some(self.awaited.swap_remove(at))
    }

    /// The start, if the request was really waited for rather than reported lost at once.
    pub fn waited_since(&self, now: Instant) -> Option<Instant> {
        (now >= self.start + self.policy.timeout).then_some(self.start)
    }

    /// How long to leave a busy agent alone; `None` when it has been busy too often.
    pub fn pause_for_busy(&mut self) -> Option<Duration> {
        self.busy_replies += 1;
        (self.busy_replies <= self.policy.busy_repeats.into())
            .then(|| Duration::from_millis(1 << self.busy_replies.min(8)))
    }

    /// Starts afresh at the given time.
    pub fn restart(&mut self, at: Instant) {
        (self.due, self.sends) = (at, 0);
    }

    /// The transmissions that were still awaited, and from now on are not.
    pub fn disown(&mut self) -> impl Iterator<Item = Tid> {
        self.awaited.drain(..).map(|attempt| attempt.tid)
    }
}
