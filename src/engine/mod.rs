//! Windows, transaction IDs, retries and deadlines.
//!
//! The engine has no descriptor, no clock and no futures: events come in through `handle_*`, and
//! packets and results go out through `poll_*`.

mod queue;
mod retry;
mod stall;
#[cfg(test)]
mod tests;
mod window;

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use slab::Slab;

use self::queue::{Queue, QueueId};
pub use self::retry::RetryPolicy;
use self::retry::{Action, Retry};
use self::stall::Stalls;
use self::window::Window;
use crate::transport;
use crate::wire::smp::NodeInfo;
use crate::wire::{
    Attribute, ClassPortInfo, Key, Layout, Mad, MadStatus, Packet, Peer, Request, Route, Tid,
};

const MAX_REDIRECTS: u8 = 4;

/// How many requests may be in flight.
#[derive(Clone, Copy, Debug)]
pub struct Limit {
    pub total: usize,
    pub per_node: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Config {
    /// SMPs have no flow control and share their virtual lane with the subnet manager.
    pub smps: Limit,
    pub gmps: Limit,
    pub m_key: Key,
    pub pkey_index: u16,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            smps: Limit { total: 16, per_node: 2 },
            gmps: Limit { total: 128, per_node: 4 },
            m_key: Key(0),
            pkey_index: 0,
        }
    }
}

/// The caller's handle on a request.
pub trait Ticket {
    /// Whether nobody waits for the result any more, so that there is no need to send it.
    fn is_abandoned(&self) -> bool;
}

/// An answer, whatever its status.
#[derive(Clone, Debug)]
pub struct Reply {
    pub mad: Mad,
    /// From the transmission that was answered.
    pub round_trip: Duration,
    /// Who answered, if the agent that was asked pointed elsewhere.
    pub redirected_to: Option<Peer>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unanswered {
    TimedOut,
    /// Its node has been given up, so it may not even have been sent.
    GivenUp,
    Transport(transport::Error),
}

pub struct Transmit {
    pub packet: Packet,
    /// How long its reply is awaited.
    pub timeout: Duration,
}

pub struct Completion<T> {
    pub ticket: T,
    pub request: Request,
    pub result: Result<Reply, Unanswered>,
}

struct Job<T> {
    ticket: T,
    request: Request,
    policy: RetryPolicy,
}

/// A job that has left the queue.
struct Exchange<T> {
    job: Box<Job<T>>,
    node: Option<QueueId>,
    retry: Retry,
    /// When it gives up its place in the window; `None` once it has.
    late_at: Option<Instant>,
    redirected_to: Option<Peer>,
    redirects: u8,
}

/// What there is one of for SMPs, and another for GMPs.
struct Channel<T> {
    queue: Queue<Box<Job<T>>>,
    window: Window,
}

impl<T> Channel<T> {
    fn new(limit: Limit) -> Self {
        Self { queue: Queue::new(limit.per_node), window: Window::new(limit.total) }
    }

    fn give_up_place(&mut self, exchange: &mut Exchange<T>) {
        if exchange.late_at.take().is_some() {
            self.window.leave();
            self.queue.make_room(exchange.node);
        }
    }
}

fn channel_of(request: &Request) -> usize {
    usize::from(!request.class.is_smp())
}

pub struct Engine<T> {
    config: Config,
    channels: [Channel<T>; 2],
    stalls: Stalls<Box<Job<T>>>,
    exchanges: Slab<Exchange<T>>,
    by_tid: FxHashMap<Tid, usize>,
    /// Nothing is due before this. Most timers never go off, so they are searched rather than sorted.
    earliest_due: Option<Instant>,
    transmits: VecDeque<Transmit>,
    completions: VecDeque<Completion<T>>,
    last_tid: Tid,
}

impl<T: Ticket> Engine<T> {
    pub fn new(config: Config, last_tid: Tid) -> Self {
        Self {
            config,
            channels: [Channel::new(config.smps), Channel::new(config.gmps)],
            stalls: Stalls::new(),
            exchanges: Slab::new(),
            by_tid: FxHashMap::default(),
            earliest_due: None,
            transmits: VecDeque::new(),
            completions: VecDeque::new(),
            last_tid,
        }
    }

    pub fn submit(&mut self, request: Request, policy: RetryPolicy, ticket: T) {
        self.enqueue(Box::new(Job { ticket, request, policy }));
    }

    fn enqueue(&mut self, job: Box<Job<T>>) {
        let Request { to, class, attribute, .. } = job.request;
        let is_probe =
            class.is_smp() && attribute == NodeInfo::ID && !matches!(to.route, Route::Lid(_));
        self.channels[channel_of(&job.request)].queue.push((!is_probe).then_some(to.route), job);
    }

    /// The packet for a request that expects no reply.
    pub fn encode(&mut self, request: &Request) -> Packet {
        let mut packet = request.encode(self.config.m_key, self.config.pkey_index);
        self.last_tid = Tid(self.last_tid.0.wrapping_add(1));
        packet.mad.set_tid(self.last_tid);
        packet
    }

    /// The next packet to send, if any may go now.
    pub fn poll_transmit(&mut self, now: Instant) -> Option<Transmit> {
        while self.transmits.is_empty() {
            let (channel, (node, job)) = self.channels.iter_mut().find_map(|channel| {
                let next = channel.window.has_room().then(|| channel.queue.pop())??;
                Some((channel, next))
            })?;
            if job.ticket.is_abandoned() {
                channel.queue.make_room(node);
                continue;
            }
            if let Some(stall) = self.stalls.of(&job.request)
                && (stall.is_given_up || stall.is_full())
            {
                channel.queue.make_room(node);
                if stall.is_given_up {
                    self.completions.push_back(job.ends_with(Err(Unanswered::GivenUp)));
                } else {
                    stall.held.push(job);
                }
                continue;
            }
            channel.window.enter();
            let late = channel.window.lateness().min(job.policy.timeout);
            let retry = Retry::new(job.policy, job.request.method, now, late);
            let late_at = Some(now + late);
            let exchange =
                Exchange { job, node, retry, late_at, redirected_to: None, redirects: 0 };
            let key = self.exchanges.insert(exchange);
            self.advance(key, now);
        }
        self.transmits.pop_front()
    }

    pub fn poll_completion(&mut self) -> Option<Completion<T>> {
        self.completions.pop_front()
    }

    /// When [`handle_timeout`](Self::handle_timeout) may next have something to do.
    pub fn poll_timeout(&self) -> Option<Instant> {
        if self.exchanges.is_empty() { None } else { self.earliest_due }
    }

    pub fn handle_timeout(&mut self, now: Instant) {
        while self.earliest_due.is_some_and(|due| due <= now) {
            let mut timers: Vec<_> =
                self.exchanges.iter().map(|(key, it)| (it.due(), key)).collect();
            self.earliest_due = timers.iter().map(|&(due, _)| due).filter(|&due| due > now).min();
            timers.retain(|&(due, _)| due <= now);
            timers.sort_unstable();
            timers.into_iter().for_each(|(_, key)| self.advance(key, now));
        }
    }

    /// The transport knows that this transmission will get no reply.
    pub fn handle_loss(&mut self, tid: Tid, now: Instant) {
        if let Some(key) = self.by_tid.remove(&tid) {
            self.exchanges[key].retry.lost(tid, now);
            self.advance(key, now);
        }
    }

    /// The transport would not send this transmission.
    pub fn handle_refusal(&mut self, tid: Tid, error: transport::Error) {
        if let Some(&key) = self.by_tid.get(&tid) {
            self.complete(key, Err(Unanswered::Transport(error)));
        }
    }

    /// The transport is of no more use, so every request fails.
    pub fn handle_breakdown(&mut self, error: &transport::Error) {
        let cause = Unanswered::Transport(error.clone());
        self.transmits.clear();
        for key in self.exchanges.iter().map(|(key, _)| key).collect::<Vec<_>>() {
            self.complete(key, Err(cause.clone()));
        }
        for job in self.channels.iter_mut().flat_map(|channel| channel.queue.drain()) {
            self.completions.push_back(job.ends_with(Err(cause.clone())));
        }
    }

    pub fn handle_reply(&mut self, mad: Mad, now: Instant) {
        let Some(&key) = self.by_tid.get(&mad.tid()) else { return };
        let exchange = &mut self.exchanges[key];
        let Some(attempt) = exchange.retry.attempt(mad.tid()) else { return };
        let round_trip = now.saturating_duration_since(attempt.sent);
        let channel = &mut self.channels[channel_of(&exchange.job.request)];
        channel.window.answered(round_trip, attempt.is_repeat);
        self.stalls.answered(&exchange.job.request, now);

        let resume_at = match mad.status() {
            MadStatus::BUSY => exchange.retry.pause_for_busy().map(|pause| now + pause),
            MadStatus::REDIRECT => {
                exchange.follow_redirect(&mad, self.config.pkey_index).then_some(now)
            }
            _ => None,
        };
        let Some(resume_at) = resume_at else {
            let redirected_to = exchange.redirected_to;
            return self.complete(key, Ok(Reply { mad, round_trip, redirected_to }));
        };
        for tid in exchange.retry.restart(resume_at) {
            self.by_tid.remove(&tid);
        }
        self.advance(key, now);
    }

    /// Does what is due for one exchange, and sets its timer.
    fn advance(&mut self, key: usize, now: Instant) {
        let exchange = &mut self.exchanges[key];
        if exchange.late_at.is_some_and(|late_at| late_at <= now) {
            self.channels[channel_of(&exchange.job.request)].give_up_place(exchange);
            self.stalls.became_overdue(&exchange.job.request);
        }
        match exchange.retry.action(now) {
            Action::GiveUp => return self.time_out(key),
            Action::Send => self.transmit(key, now),
            Action::Wait => {}
        }
        let due = self.exchanges[key].due();
        self.earliest_due = Some(self.earliest_due.map_or(due, |earliest| earliest.min(due)));
    }

    fn transmit(&mut self, key: usize, now: Instant) {
        let exchange = &mut self.exchanges[key];
        let mut packet = exchange.job.request.encode(self.config.m_key, self.config.pkey_index);
        self.last_tid = Tid(self.last_tid.0.wrapping_add(1));
        packet.mad.set_tid(self.last_tid);
        packet.peer = exchange.redirected_to.unwrap_or(packet.peer);
        self.by_tid.insert(self.last_tid, key);
        let timeout = exchange.retry.sent(self.last_tid, now);
        self.transmits.push_back(Transmit { packet, timeout });
    }

    fn time_out(&mut self, key: usize) {
        let Exchange { job, retry, .. } = &self.exchanges[key];
        let is_given_up =
            retry.waited_since().is_some_and(|since| self.stalls.timed_out(&job.request, since));
        self.complete(
            key,
            Err(if is_given_up { Unanswered::GivenUp } else { Unanswered::TimedOut }),
        );
    }

    fn complete(&mut self, key: usize, result: Result<Reply, Unanswered>) {
        let mut exchange = self.exchanges.remove(key);
        if exchange.late_at.is_none() {
            for job in self.stalls.ended(&exchange.job.request) {
                match result {
                    Err(Unanswered::GivenUp) => {
                        self.completions.push_back(job.ends_with(Err(Unanswered::GivenUp)))
                    }
                    _ => self.enqueue(job),
                }
            }
        }
        self.channels[channel_of(&exchange.job.request)].give_up_place(&mut exchange);
        for tid in exchange.retry.tids() {
            self.by_tid.remove(&tid);
        }
        self.completions.push_back(exchange.job.ends_with(result));
    }
}

impl<T> Job<T> {
    fn ends_with(self, result: Result<Reply, Unanswered>) -> Completion<T> {
        Completion { ticket: self.ticket, request: self.request, result }
    }
}

impl<T> Exchange<T> {
    fn due(&self) -> Instant {
        self.late_at.into_iter().fold(self.retry.next_due(), Instant::min)
    }

    /// False for a redirect that cannot be followed: by GID alone, or one too many.
    fn follow_redirect(&mut self, reply: &Mad, pkey_index: u16) -> bool {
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
