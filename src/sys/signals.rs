//! Ending a command in good order.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use nix::poll::poll;
use nix::sys::signal::{SigSet, SigmaskHow};
use signal_hook::consts::{SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU};

use super::umad::poll_timeout;

/// Whether the command has been asked to end. Clones share the answer.
#[derive(Clone, Debug, Default)]
pub struct Stop(Arc<AtomicBool>);

impl Stop {
    /// The longest that a loop should wait before it looks again. A signal cuts a wait short,
    /// unless it comes just before the wait begins or is taken by another thread.
    pub const CHECK_INTERVAL: Duration = Duration::from_millis(250);

    /// From now on SIGINT and SIGTERM request the stop, instead of killing the process.
    pub fn on_signals() -> io::Result<Self> {
        let stop = Self::default();
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, Arc::clone(&stop.0))?;
        }
        Ok(stop)
    }

    /// So do the other signals that would end it, for a command that has a terminal to restore.
    pub fn and_on_any_other(self) -> io::Result<Self> {
        for signal in [SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU] {
            signal_hook::flag::register(signal, Arc::clone(&self.0))?;
        }
        Ok(self)
    }

    pub fn request(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn is_requested(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    /// Sleeps until the deadline, or until the stop is requested.
    pub fn sleep_until(&self, deadline: Instant) {
        while !self.is_requested() {
            let left = deadline.saturating_duration_since(Instant::now());
            if left.is_zero() {
                return;
            }
            // Unlike `thread::sleep` this returns on a signal, which is the only way it fails.
            let _ = poll(&mut [], poll_timeout(left.min(Self::CHECK_INTERVAL)));
        }
    }
}

/// Does a brief step that must not be left half done. Signals to this thread wait for its end.
pub fn uninterrupted<T>(step: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    let usual = SigSet::all().thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
    let outcome = step();
    usual.thread_set_mask()?;
    outcome
}

#[cfg(test)]
mod tests {
    use nix::sys::signal::{Signal, raise};

    use super::*;

    #[test]
    fn a_signal_waits_for_the_end_of_a_step() {
        let has_come = Arc::new(AtomicBool::new(false));
        signal_hook::flag::register(Signal::SIGURG as i32, Arc::clone(&has_come)).unwrap();
        let came_during = uninterrupted(|| {
            raise(Signal::SIGURG)?;
            Ok(has_come.load(Ordering::Relaxed))
        });
        assert!(!came_during.unwrap() && has_come.load(Ordering::Relaxed));
    }
}
