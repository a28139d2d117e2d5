//! What there is one of for SMPs, one for the SA and one for all other GMPs.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::queue::{Queue, QueueId, Turn};
use super::slow::SlowRoutes;
use super::stall::Stall;
use super::window::Window;
use super::{Config, ExchangeId, Limit};
use crate::wire::{Class, Request};

/// From Linux 6.17, the kernel holds back what exceeds these, and lets it wait untimed.
pub const KERNEL_SMPS: usize = 128;
const KERNEL_SA_REQUESTS: usize = 16;

#[derive(Clone, Copy)]
pub enum ChannelId {
    Smp,
    Sa,
    Gmp,
}

impl ChannelId {
    pub fn of(request: &Request) -> Self {
        match request.class {
            Class::SMP | Class::SMP_DIRECTED => Self::Smp,
            Class::SA => Self::Sa,
            _ => Self::Gmp,
        }
    }
}

pub struct Channel<J> {
    pub queue: Queue<J>,
    pub window: Window,
    pub stalls: FxHashMap<QueueId, Stall<J>>,
    pub slow_routes: SlowRoutes,
    /// Exchanges that are due to be sent again, and wait for a place in the kernel.
    pub repeats: VecDeque<ExchangeId>,
    /// Transmissions that have been neither answered nor given up by the kernel.
    pub in_kernel: usize,
    kernel_limit: usize,
}

impl<J> Channel<J> {
    /// In the order of [`ChannelId`].
    pub fn all(config: &Config) -> [Self; 3] {
        let sa = Limit { total: KERNEL_SA_REQUESTS, ..config.gmps };
        [
            Self::new(config.smps, KERNEL_SMPS),
            Self::new(sa, KERNEL_SA_REQUESTS),
            Self::new(config.gmps, usize::MAX),
        ]
    }

    fn new(limit: Limit, kernel_limit: usize) -> Self {
        Self {
            queue: Queue::new(limit.per_node),
            window: Window::new(limit.total),
            stalls: FxHashMap::default(),
            slow_routes: SlowRoutes::default(),
            repeats: VecDeque::new(),
            in_kernel: 0,
            kernel_limit,
        }
    }

    pub fn next_repeat(&mut self) -> Option<ExchangeId> {
        if self.in_kernel < self.kernel_limit { self.repeats.pop_front() } else { None }
    }

    pub fn next_job(&mut self) -> Option<(Turn, J)> {
        let has_room = self.window.has_room() && self.in_kernel < self.kernel_limit;
        if has_room { self.queue.pop() } else { None }
    }

    pub fn stall(&mut self, node: Option<QueueId>) -> Option<&mut Stall<J>> {
        if self.stalls.is_empty() { None } else { self.stalls.get_mut(&node?) }
    }
}
