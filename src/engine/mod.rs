//! Windows, transaction IDs, retries and deadlines.
//!
//! The engine has no descriptor, no clock and no futures: events come in through `handle_*`, and
//! packets and results go out through `poll_*`.

mod channel;
mod exchange;
mod queue;
mod retry;
mod slow;
mod stall;
#[cfg(test)]
mod tests;
mod window;

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use slab::Slab;

pub use self::channel::KERNEL_SMPS;
use self::channel::{Channel, ChannelId};
use self::exchange::{Exchange, ExchangeId, Job, Standing};
use self::queue::{QueueId, Turn};
use self::retry::Retry;
pub use self::retry::RetryPolicy;
use self::stall::{Admission, Stall};
use crate::transport;
use crate::wire::smp::NodeInfo;
use crate::wire::{Attribute, Mad, MadStatus, Packet, Peer, Request, Route, Tid};

/// The kernel says nothing of some packets that it fails to send. So a transmission is taken for
/// lost when it has outlasted its timeout by this much.
const GRACE: Duration = Duration::from_millis(250);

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
    pub pkey_index: u16,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            smps: Limit { total: 16, per_node: 2 },
            gmps: Limit { total: 128, per_node: 4 },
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

/// It holds a place in the kernel until it is answered or lost, even if its exchange is over.
struct Transmission {
    channel: ChannelId,
    exchange: Option<ExchangeId>,
    expires: Instant,
}

pub struct Engine<T> {
    pub pkey_index: u16,
    channels: [Channel<Box<Job<T>>>; 3],
    exchanges: Slab<Exchange<T>>,
    transmissions: FxHashMap<Tid, Transmission>,
    /// Nothing is due before this. Most timers never go off, so they are searched rather than sorted.
    earliest_due: Option<Instant>,
    completions: VecDeque<Completion<T>>,
    last_tid: Tid,
}

impl<T: Ticket> Engine<T> {
    pub fn new(config: Config, last_tid: Tid) -> Self {
        Self {
            pkey_index: config.pkey_index,
            channels: Channel::all(&config),
            exchanges: Slab::new(),
            transmissions: FxHashMap::default(),
            earliest_due: None,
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
        self.channels[job.channel()].queue.push((!is_probe).then_some(to.route), job);
    }

    /// The packet for a request that expects no reply.
    pub fn encode(&mut self, request: &Request) -> Packet {
        let mut packet = request.encode(self.pkey_index);
        packet.mad.set_tid(self.next_tid());
        packet
    }

    fn next_tid(&mut self) -> Tid {
        self.last_tid = Tid(self.last_tid.0.wrapping_add(1));
        self.last_tid
    }

    /// The next packet to send, if any may go now.
    pub fn poll_transmit(&mut self, now: Instant) -> Option<Transmit> {
        let mut next = self.channels.iter_mut().find_map(Channel::next_repeat);
        loop {
            if let Some(id) = next {
                return Some(self.transmit(id, now));
            }
            let (turn, job) = self.channels.iter_mut().find_map(Channel::next_job)?;
            next = self.begin(turn, job, now);
        }
    }

    /// Makes an exchange of a job whose turn has come, unless it is not to be sent.
    fn begin(&mut self, turn: Turn, job: Box<Job<T>>, now: Instant) -> Option<ExchangeId> {
        let (channel, node) = (&mut self.channels[job.channel()], turn.node);
        if job.ticket.is_abandoned() {
            channel.queue.make_room(node);
            return None;
        }
        let late = channel.window.lateness().min(job.policy.timeout);
        let patient = channel.slow_routes.patient_policy(&job.request, job.policy);
        let mut policy = patient.unwrap_or(job.policy);
        let mut standing = Standing::Prompt { late_at: now + late };
        if let Some(stall) = channel.stall(node) {
            match stall.admit(&job.request, &policy, turn.has_place) {
                Admission::Send => {}
                Admission::Try => {
                    standing = Standing::Trial;
                    policy = RetryPolicy { timeout: late, sends: 1, hurried: false, ..policy };
                }
                Admission::Hold => {
                    stall.held.push(job);
                    channel.queue.make_room(node);
                    return None;
                }
                Admission::Fail => {
                    self.completions.push_back(job.ends_with(Err(Unanswered::GivenUp)));
                    channel.queue.make_room(node);
                    return None;
                }
            }
        }
        channel.window.enter();
        Some(self.exchanges.insert(Exchange {
            retry: Retry::new(policy, job.request.method, now, late),
            job,
            node,
            standing,
            is_patient: patient.is_some(),
            awaits_place: false,
            redirected_to: None,
            redirects: 0,
        }))
    }

    fn transmit(&mut self, id: ExchangeId, now: Instant) -> Transmit {
        let tid = self.next_tid();
        let exchange = &mut self.exchanges[id];
        let mut packet = exchange.job.request.encode(self.pkey_index);
        packet.mad.set_tid(tid);
        packet.peer = exchange.redirected_to.unwrap_or(packet.peer);
        let timeout = exchange.retry.sent(tid, now);
        exchange.awaits_place = false;

        let (channel, expires) = (ChannelId::of(&exchange.job.request), now + timeout + GRACE);
        let due = exchange.due().map_or(expires, |due| due.min(expires));
        self.channels[channel as usize].in_kernel += 1;
        self.transmissions.insert(tid, Transmission { channel, exchange: Some(id), expires });
        self.wake_at(due);
        Transmit { packet, timeout }
    }

    fn wake_at(&mut self, due: Instant) {
        self.earliest_due = Some(self.earliest_due.map_or(due, |earliest| earliest.min(due)));
    }

    pub fn poll_completion(&mut self) -> Option<Completion<T>> {
        self.completions.pop_front()
    }

    /// When [`handle_timeout`](Self::handle_timeout) may next have something to do.
    pub fn poll_timeout(&self) -> Option<Instant> {
        let is_idle = self.exchanges.is_empty() && self.transmissions.is_empty();
        if is_idle { None } else { self.earliest_due }
    }

    pub fn handle_timeout(&mut self, now: Instant) {
        if self.earliest_due.is_none_or(|due| due > now) {
            return;
        }
        let expired = self.transmissions.iter().filter(|(_, it)| it.expires <= now);
        let mut expired: Vec<_> = expired.map(|(tid, it)| (it.expires, tid.0)).collect();
        expired.sort_unstable();
        for (_, tid) in expired {
            self.handle_loss(Tid(tid), now);
        }

        let timers = self.exchanges.iter().filter_map(|(id, it)| Some((it.due()?, id)));
        let mut timers: Vec<_> = timers.filter(|&(due, _)| due <= now).collect();
        timers.sort_unstable();
        for (_, id) in timers {
            self.advance(id, now);
        }
        let expiries = self.transmissions.values().map(|it| it.expires);
        self.earliest_due =
            self.exchanges.iter().filter_map(|(_, it)| it.due()).chain(expiries).min();
    }

    /// Frees a transmission's place in the kernel, and gives the exchange that awaited it.
    fn end_transmission(&mut self, tid: Tid) -> Option<ExchangeId> {
        let Transmission { channel, exchange, .. } = self.transmissions.remove(&tid)?;
        self.channels[channel as usize].in_kernel -= 1;
        exchange
    }

    /// The transport knows that this transmission will get no reply.
    pub fn handle_loss(&mut self, tid: Tid, now: Instant) {
        if let Some(id) = self.end_transmission(tid) {
            self.exchanges[id].retry.lost(tid, now);
            self.advance(id, now);
        }
    }

    /// The kernel keeps this transmission until then, which is later than was thought if the process
    /// was held up on the way.
    pub fn handle_sent(&mut self, tid: Tid, until: Instant) {
        if let Some(transmission) = self.transmissions.get_mut(&tid) {
            transmission.expires = until + GRACE;
        }
    }

    /// The transport would not send this transmission.
    pub fn handle_refusal(&mut self, tid: Tid, error: transport::Error) {
        if let Some(id) = self.end_transmission(tid) {
            self.complete(id, Err(Unanswered::Transport(error)));
        }
    }

    /// The transport is of no more use, so every request fails.
    pub fn handle_breakdown(&mut self, error: &transport::Error) {
        let cause = Unanswered::Transport(error.clone());
        for id in self.exchanges.iter().map(|(id, _)| id).collect::<Vec<_>>() {
            self.complete(id, Err(cause.clone()));
        }
        self.transmissions.clear();
        for channel in &mut self.channels {
            channel.in_kernel = 0;
            for job in channel.queue.drain() {
                self.completions.push_back(job.ends_with(Err(cause.clone())));
            }
        }
    }

    pub fn handle_reply(&mut self, mad: Mad, now: Instant) {
        let Some(id) = self.end_transmission(mad.tid()) else { return };
        let exchange = &mut self.exchanges[id];
        let Some(attempt) = exchange.retry.answered(mad.tid()) else { return };
        let round_trip = now.saturating_duration_since(attempt.sent);
        let channel = &mut self.channels[exchange.job.channel()];
        channel.window.answered(round_trip, attempt.is_repeat);
        channel.slow_routes.answered(&exchange.job.request, round_trip);
        if let Some(stall) = channel.stall(exchange.node) {
            stall.answered(&exchange.job.request, now);
        }

        let resume_at = match mad.status() {
            MadStatus::BUSY => exchange.retry.pause_for_busy().map(|pause| now + pause),
            MadStatus::REDIRECT => exchange.follow_redirect(&mad, self.pkey_index).then_some(now),
            _ => None,
        };
        let Some(resume_at) = resume_at else {
            let redirected_to = exchange.redirected_to;
            return self.complete(id, Ok(Reply { mad, round_trip, redirected_to }));
        };
        exchange.retry.restart(resume_at);
        self.disown(id);
        self.advance(id, now);
    }

    /// Does what is due for one exchange, and sets its timer.
    fn advance(&mut self, id: ExchangeId, now: Instant) {
        let exchange = &mut self.exchanges[id];
        let channel = &mut self.channels[exchange.job.channel()];
        if matches!(exchange.standing, Standing::Prompt { late_at } if late_at <= now) {
            exchange.standing = Standing::Late;
            channel.window.leave();
            if let Some(node) = exchange.node {
                channel.queue.note_late(node);
                channel.stalls.entry(node).or_insert_with(Stall::new).missed(&exchange.job.request);
            }
        }
        if exchange.retry.is_exhausted() {
            return self.time_out(id, now);
        }
        if !exchange.awaits_place && exchange.retry.next_send().is_some_and(|due| due <= now) {
            exchange.awaits_place = true;
            channel.repeats.push_back(id);
        }
        if let Some(due) = exchange.due() {
            self.wake_at(due);
        }
    }

    fn time_out(&mut self, id: ExchangeId, now: Instant) {
        let Exchange { job, node, standing, retry, is_patient, .. } = &self.exchanges[id];
        let channel = &mut self.channels[job.channel()];
        if *is_patient {
            channel.slow_routes.forget(&job.request.to.route);
        }
        let has_proven_slow =
            channel.slow_routes.patient_policy(&job.request, job.policy).is_some();
        let stall = channel.stall(*node);
        if *standing == Standing::Trial || has_proven_slow {
            stall.into_iter().for_each(|stall| stall.missed(&job.request));
            let job = self.end_exchange(id);
            return self.enqueue(job);
        }
        let mut cause = Unanswered::TimedOut;
        if let (Some(stall), Some(since)) = (stall, retry.waited_since(now)) {
            stall.timed_out(&job.request, since);
            if stall.has_given_up(&job.request) {
                cause = Unanswered::GivenUp;
            }
        }
        self.complete(id, Err(cause));
    }

    fn complete(&mut self, id: ExchangeId, result: Result<Reply, Unanswered>) {
        let job = self.end_exchange(id);
        self.completions.push_back(job.ends_with(result));
    }

    /// An exchange awaits none of its transmissions any more, and sends no repeat that was due.
    fn disown(&mut self, id: ExchangeId) {
        let exchange = &mut self.exchanges[id];
        for tid in exchange.retry.disown() {
            self.transmissions.entry(tid).and_modify(|it| it.exchange = None);
        }
        if std::mem::take(&mut exchange.awaits_place) {
            self.channels[exchange.job.channel()].repeats.retain(|&other| other != id);
        }
    }

    fn end_exchange(&mut self, id: ExchangeId) -> Box<Job<T>> {
        self.disown(id);
        let Exchange { job, node, standing, .. } = self.exchanges.remove(id);
        let channel = &mut self.channels[job.channel()];
        if standing != Standing::Late {
            channel.window.leave();
            channel.queue.make_room(node);
        } else if let Some(node) = node {
            self.release_held(job.channel(), node);
        }
        job
    }

    /// A late request is over, so what was held back at its node fails or has another turn.
    fn release_held(&mut self, channel: usize, node: QueueId) {
        let Some(mut stall) = self.channels[channel].stalls.remove(&node) else { return };
        for job in std::mem::take(&mut stall.held) {
            if stall.has_given_up(&job.request) {
                self.completions.push_back(job.ends_with(Err(Unanswered::GivenUp)));
            } else {
                self.enqueue(job);
            }
        }
        let channel = &mut self.channels[channel];
        if !channel.queue.make_room_of_late(node) {
            channel.stalls.insert(node, stall);
        }
    }
}
