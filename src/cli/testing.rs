//! Running a whole command in this process.

use std::cell::RefCell;
use std::io::{self, Write};
use std::rc::Rc;

use super::dispatch::{Environment, Surroundings};
use crate::sys::sysfs::testing::Tree;
use crate::transport::Transport;

#[derive(Clone, Default)]
struct Capture(Rc<RefCell<Vec<u8>>>);

impl Write for Capture {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.borrow_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Capture {
    fn text(&self) -> String {
        String::from_utf8_lossy(&self.0.borrow()).into_owned()
    }
}

#[derive(Debug)]
pub struct Run {
    pub stdout: String,
    pub stderr: String,
    pub status: u8,
}

impl Run {
    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }
}

/// Runs `ibdiag` with these words, split at blanks except within single quotes.
pub fn run(line: &str) -> Run {
    run_in(Surroundings::default(), line)
}

/// As [`run`], on this transport.
pub fn run_on(transport: impl Transport + 'static, line: &str) -> Run {
    run_in(Surroundings { transport: Some(Box::new(transport)), ..Surroundings::default() }, line)
}

/// As [`run`], on a host with these devices.
pub fn run_with_sysfs(tree: &Tree, line: &str) -> Run {
    run_in(Surroundings { sysfs: tree.sysfs(), ..Surroundings::default() }, line)
}

pub fn run_in(surroundings: Surroundings, line: &str) -> Run {
    let pieces = line.split('\'').enumerate();
    let words = pieces.flat_map(|(index, piece)| {
        if index % 2 == 1 { vec![piece] } else { piece.split_whitespace().collect() }
    });
    let words = std::iter::once("ibdiag").chain(words).map(Into::into).collect();
    let (stdout, stderr) = (Capture::default(), Capture::default());
    let environment = Environment {
        stdout: Box::new(stdout.clone()),
        stderr: Box::new(stderr.clone()),
        surroundings,
    };
    let status = super::run(crate::tools::ALL, words, environment);
    Run { stdout: stdout.text(), stderr: stderr.text(), status: status.0 }
}
