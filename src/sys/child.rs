//! A child process that gets the signals which were meant for it, and came to us.

use std::io;
use std::process::{Child, Command, ExitStatus};

use libc::{SI_KERNEL, siginfo_t};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

const PASSED_ON: [i32; 6] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2];

pub struct Supervised {
    child: Child,
    signals: SignalsInfo<WithRawSiginfo>,
}

impl Supervised {
    /// From now on those signals no longer end this process, and the child's end cuts a wait short.
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        let signals = SignalsInfo::<WithRawSiginfo>::new([SIGCHLD])?;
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
    fn pass_on(&mut self, signals: impl Iterator<Item = siginfo_t>) -> bool {
        let signals: Vec<_> = signals.filter(is_for_child).map(|info| info.si_signo).collect();
        if !matches!(self.child.try_wait(), Ok(None)) {
            return true;
        }
        for signal in signals {
            _ = kill(Pid::from_raw(self.child.id().cast_signed()), Signal::try_from(signal).ok());
        }
        false
    }
}

/// The keyboard's signals reach the child too, and a second Ctrl-C often means "do not clean up".
fn is_for_child(signal: &siginfo_t) -> bool {
    match signal.si_signo {
        SIGCHLD => false,
        SIGINT | SIGQUIT => signal.si_code != SI_KERNEL,
        _ => true,
    }
}
