//! A child process that gets the signals which were meant for it, and came to us.

use std::fs::File;
use std::io;
use std::process::{Child, Command, ExitStatus};

use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, getpgrp, tcgetpgrp};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::Signals;

const PASSED_ON: [i32; 6] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2];

pub struct Supervised {
    child: Child,
    signals: Signals,
}

impl Supervised {
    /// From now on those signals no longer end this process, and the child's end cuts a wait short.
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        let signals = Signals::new([SIGCHLD])?;
        let child = command.spawn()?;
        // Only now, so that the child still ignores what `nohup` has had us ignore.
        PASSED_ON.into_iter().try_for_each(|signal| signals.add_signal(signal))?;
        Ok(Self { child, signals })
    }

    /// Also passes on the signals that have come since the last call.
    pub fn has_ended(&mut self) -> bool {
        let pending = self.signals.pending();
        self.pass_on(pending)
    }

    pub fn wait(&mut self) -> io::Result<ExitStatus> {
        let mut has_ended = self.has_ended();
        while !has_ended {
            let pending = self.signals.wait();
            has_ended = self.pass_on(pending);
        }
        self.child.wait()
    }

    /// True, with nothing sent, if the child has ended: its id may be another's by now.
    fn pass_on(&mut self, signals: impl Iterator<Item = i32>) -> bool {
        let signals: Vec<_> = signals.filter(|&signal| signal != SIGCHLD).collect();
        if !matches!(self.child.try_wait(), Ok(None)) {
            return true;
        }
        for signal in signals.into_iter().filter(|&signal| !came_from_keyboard(signal)) {
            _ = kill(Pid::from_raw(self.child.id().cast_signed()), Signal::try_from(signal).ok());
        }
        false
    }
}

/// The terminal sends these to the child too, and a second Ctrl-C often means "do not clean up".
fn came_from_keyboard(signal: i32) -> bool {
    let is_foreground = |terminal| tcgetpgrp(terminal) == Ok(getpgrp());
    matches!(signal, SIGINT | SIGQUIT) && File::open("/dev/tty").is_ok_and(is_foreground)
}
