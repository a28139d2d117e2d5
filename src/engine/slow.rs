//! Patience with nodes that are known to be slow.
//!
//! A node answers one request at a time. Early repeats would only lengthen a slow one's queue, until
//! nothing were answered in time. So it gets none, and is awaited as long as a full queue may take.

use std::time::Duration;

use rustc_hash::FxHashMap;

use super::RetryPolicy;
use crate::wire::{Method, Request, Route};

/// A quicker node works off its repeats well within a timeout period.
const SLOW: Duration = Duration::from_millis(250);
/// The requests that may be before ours, with a margin.
const LONGEST_QUEUE: u32 = 10;
const MOST_TIMEOUT_PERIODS: u32 = 5;
/// Routes change, and some commands run for ever.
const MOST_ROUTES: usize = 1 << 16;

/// The latest round trip on each route that is slow.
#[derive(Default)]
pub struct SlowRoutes(FxHashMap<Route, Duration>);

impl SlowRoutes {
    pub fn answered(&mut self, request: &Request, round_trip: Duration) {
        // A table or a change may take long at any node.
        if request.method != Method::GET {
            return;
        }
        let route = &request.to.route;
        if round_trip < SLOW {
            return self.forget(route);
        }
        if self.0.len() == MOST_ROUTES {
            self.0.clear();
        }
        self.0.insert(*route, round_trip);
    }

    pub fn forget(&mut self, route: &Route) {
        if !self.0.is_empty() {
            self.0.remove(route);
        }
    }

    /// What to use in place of a hurried policy, if the request's node is slow.
    pub fn patient_policy(&self, request: &Request, usual: RetryPolicy) -> Option<RetryPolicy> {
        if self.0.is_empty() || !usual.hurries(request.method) {
            return None;
        }
        let period = usual.timeout * usual.sends.into();
        let timeout = (LONGEST_QUEUE * *self.0.get(&request.to.route)?)
            .clamp(usual.timeout, MOST_TIMEOUT_PERIODS * period);
        Some(RetryPolicy { timeout, sends: usual.sends.min(2), hurried: false, ..usual })
    }
}
