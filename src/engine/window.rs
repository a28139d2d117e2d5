//! How many requests are in flight, and how long a reply usually takes.

use std::time::Duration;

/// No request counts as late sooner than this.
const LEAST_LATENESS: Duration = Duration::from_millis(50);

pub struct Window {
    limit: usize,
    /// The limit for now, after losses.
    size: usize,
    in_flight: usize,
    clean_replies: usize,
    usual_round_trip: Duration,
}

impl Window {
    pub fn new(limit: usize) -> Self {
        Self {
            limit,
            size: limit,
            in_flight: 0,
            clean_replies: 0,
            usual_round_trip: Duration::ZERO,
        }
    }

    pub fn has_room(&self) -> bool {
        self.in_flight < self.size
    }

    pub fn enter(&mut self) {
        self.in_flight += 1;
    }

    pub fn leave(&mut self) {
        self.in_flight -= 1;
    }

    /// After how long a request is far later than usual.
    pub fn lateness(&self) -> Duration {
        LEAST_LATENESS.max(4 * self.usual_round_trip)
    }

    /// An answer to a repeat means that a live node lost a packet, perhaps to a full queue, so the
    /// window shrinks by a quarter. It grows back by one for each windowful of clean replies.
    /// Nodes that never answer say nothing about load, and so change nothing.
    pub fn answered(&mut self, round_trip: Duration, after_loss: bool) {
        self.usual_round_trip = (7 * self.usual_round_trip + round_trip) / 8;
        self.clean_replies += 1;
        if after_loss {
            (self.size, self.clean_replies) = (self.size - self.size / 4, 0);
        } else if self.clean_replies >= self.size {
            (self.size, self.clean_replies) = (self.limit.min(self.size + 1), 0);
        }
    }
}
