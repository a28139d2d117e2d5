//! One client: a request, an answer, and the end. Nothing here blocks.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags};
use nix::sys::socket::{setsockopt, sockopt};

use super::answer::{Answer, MAX_REQUEST_BYTES};
use crate::tools::native::exporter::page::Page;

const REQUEST_TIME: Duration = Duration::from_secs(5);
const ANSWER_TIME: Duration = Duration::from_secs(30);
const CLOSING_TIME: Duration = Duration::from_secs(1);
/// The most that is written to one client before the others have their turn.
const CHUNK_BYTES: usize = 32 * 1024;
/// Left to itself, the kernel would take megabytes for each client that does not read.
const SEND_BUFFER_BYTES: usize = 128 * 1024;

enum Phase {
    Receiving(Vec<u8>),
    Answering(BufReader<Box<dyn Read + Send>>),
    /// Closing with input unread would reset the connection, and could lose the answer.
    Closing,
    Closed,
}

pub struct Connection {
    stream: TcpStream,
    phase: Phase,
    pub deadline: Instant,
    /// When it was accepted, or last took a part of its answer.
    pub last_progress: Instant,
}

impl Connection {
    pub fn new(stream: TcpStream, now: Instant) -> io::Result<Self> {
        stream.set_nonblocking(true)?;
        stream.set_nodelay(true)?;
        setsockopt(&stream, sockopt::SndBuf, &SEND_BUFFER_BYTES)?;
        let phase = Phase::Receiving(Vec::new());
        Ok(Self { stream, phase, deadline: now + REQUEST_TIME, last_progress: now })
    }

    pub fn is_answering(&self) -> bool {
        matches!(self.phase, Phase::Answering(_))
    }

    pub fn is_closed(&self) -> bool {
        matches!(self.phase, Phase::Closed)
    }

    pub fn interest(&self) -> PollFd<'_> {
        let events = if self.is_answering() { PollFlags::POLLOUT } else { PollFlags::POLLIN };
        PollFd::new(self.stream.as_fd(), events)
    }

    /// Goes one step further, now that the socket is ready.
    pub fn advance(&mut self, page: Option<&Page>, now: Instant) {
        let is_fatal = |error: io::Error| {
            !matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
        };
        if self.step(page, now).is_err_and(is_fatal) {
            self.phase = Phase::Closed;
        }
    }

    pub fn enforce_deadline(&mut self, now: Instant) {
        match &self.phase {
            _ if now < self.deadline => {}
            Phase::Receiving(part) if !part.is_empty() => self.answer(Answer::too_slow(), now),
            _ => self.phase = Phase::Closed,
        }
    }

    fn step(&mut self, page: Option<&Page>, now: Instant) -> io::Result<()> {
        let mut buffer = [0; MAX_REQUEST_BYTES];
        match &mut self.phase {
            Phase::Receiving(received) => {
                received.extend(receive(&self.stream, &mut buffer[received.len()..])?);
                if let Some(answer) = Answer::to(received, page, now) {
                    self.answer(answer, now);
                }
            }
            Phase::Answering(rest) => match rest.fill_buf()? {
                [] => {
                    self.stream.shutdown(Shutdown::Write)?;
                    (self.phase, self.deadline) = (Phase::Closing, now + CLOSING_TIME);
                }
                chunk => {
                    let written = self.stream.write(chunk)?;
                    rest.consume(written);
                    self.last_progress = now;
                }
            },
            Phase::Closing | Phase::Closed => _ = receive(&self.stream, &mut buffer)?,
        }
        Ok(())
    }

    fn answer(&mut self, answer: Answer, now: Instant) {
        self.phase = Phase::Answering(BufReader::with_capacity(CHUNK_BYTES, answer.into_bytes()));
        (self.deadline, self.last_progress) = (now + ANSWER_TIME, now);
    }
}

/// What has arrived; an error if the client has closed its side.
fn receive<'a>(mut stream: &TcpStream, buffer: &'a mut [u8]) -> io::Result<&'a [u8]> {
    match stream.read(buffer)? {
        0 => Err(ErrorKind::UnexpectedEof.into()),
        length => Ok(&buffer[..length]),
    }
}
