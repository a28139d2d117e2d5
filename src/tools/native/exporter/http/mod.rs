//! An HTTP server for one page. One thread serves every client, and waits for none of them.

mod answer;
mod connection;

use std::io::{self, ErrorKind};
use std::net::TcpListener;
use std::os::fd::AsFd;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::socket::{Backlog, listen};

use self::connection::Connection;
use super::page::Page;

/// Well below the usual limit of 1,024 descriptors.
const MAX_CONNECTIONS: usize = 512;
/// Few enough that a crowd cannot push a client out before its request has been read.
const ACCEPTS_PER_TURN: usize = 32;
const PAUSE_WITHOUT_DESCRIPTORS: Duration = Duration::from_millis(50);

/// The newest page, shared by the collector and the server.
#[derive(Clone, Default)]
pub struct Published(Arc<Mutex<Option<Arc<Page>>>>);

impl Published {
    pub fn replace(&self, page: Page) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(Arc::new(page));
    }

    fn current(&self) -> Option<Arc<Page>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

pub struct Server {
    listener: TcpListener,
    published: Published,
    connections: Vec<Connection>,
}

impl Server {
    pub fn new(listener: TcpListener, published: Published) -> io::Result<Self> {
        listener.set_nonblocking(true)?;
        // A connection that finds the backlog full waits a second to try again.
        listen(&listener, Backlog::MAXCONN)?;
        Ok(Self { listener, published, connections: Vec::new() })
    }

    /// Serves until the system can no longer wait for sockets, and says why.
    pub fn run(mut self) -> io::Error {
        loop {
            match self.wait() {
                Ok(ready) => self.turn(&ready, Instant::now()),
                Err(Errno::EINTR) => {}
                Err(error) => return error.into(),
            }
        }
    }

    /// Waits for a socket or a deadline, and tells of each connection whether it is ready.
    fn wait(&self) -> nix::Result<Vec<bool>> {
        let mut sockets: Vec<_> = self.connections.iter().map(Connection::interest).collect();
        sockets.push(PollFd::new(self.listener.as_fd(), PollFlags::POLLIN));
        let deadline = self.connections.iter().map(|connection| connection.deadline).min();
        let timeout = deadline.map_or(PollTimeout::NONE, |deadline| {
            let left = deadline.saturating_duration_since(Instant::now());
            (left + Duration::from_millis(1)).try_into().unwrap_or(PollTimeout::MAX)
        });
        poll(&mut sockets, timeout)?;
        Ok(sockets.iter().map(|socket| socket.any().unwrap_or(true)).collect())
    }

    fn turn(&mut self, ready: &[bool], now: Instant) {
        let page = self.published.current();
        for (connection, &is_ready) in self.connections.iter_mut().zip(ready) {
            if is_ready {
                connection.advance(page.as_deref(), now);
            }
            connection.enforce_deadline(now);
        }
        self.connections.retain(|connection| !connection.is_closed());
        self.accept(now);
    }

    fn accept(&mut self, now: Instant) {
        for _ in 0..ACCEPTS_PER_TURN {
            match self.listener.accept() {
                Ok((stream, _)) => self.connections.extend(Connection::new(stream, now)),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return,
                Err(error) if error.kind() == ErrorKind::ConnectionAborted => {}
                Err(_) => {
                    if !self.drop_stalest() {
                        std::thread::sleep(PAUSE_WITHOUT_DESCRIPTORS);
                    }
                    return;
                }
            }
            if self.connections.len() > MAX_CONNECTIONS {
                self.drop_stalest();
            }
        }
    }

    /// Makes room at the cost of the client that has been still for longest, if there is one.
    fn drop_stalest(&mut self) -> bool {
        let candidates = self.connections.iter().enumerate();
        let stalest = candidates.min_by_key(|(_, open)| open.last_progress).map(|(index, _)| index);
        stalest.map(|index| self.connections.remove(index)).is_some()
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::net::TcpStream;

    use super::*;

    const SCRAPE: &[u8] = b"GET /metrics HTTP/1.1\r\n\r\n";

    /// A server that the test turns by hand, so that the test also decides what time it is.
    fn server(page_bytes: usize) -> Server {
        let published = Published::default();
        let text = vec![b'\n'; page_bytes];
        published.replace(Page::new(Instant::now(), |out| out.write_all(&text)).unwrap());
        Server::new(TcpListener::bind("127.0.0.1:0").unwrap(), published).unwrap()
    }

    fn turn(server: &mut Server, now: Instant) {
        server.turn(&vec![true; server.connections.len()], now);
    }

    fn connect(server: &mut Server, request: &[u8], now: Instant) -> TcpStream {
        let mut client = TcpStream::connect(server.listener.local_addr().unwrap()).unwrap();
        client.write_all(request).unwrap();
        client.set_nonblocking(true).unwrap();
        server.turn(&[], now);
        client
    }

    fn read_answer(server: &mut Server, mut client: TcpStream, now: Instant) -> String {
        let mut answer = Vec::new();
        while client.read_to_end(&mut answer).is_err_and(|e| e.kind() == ErrorKind::WouldBlock) {
            turn(server, now);
        }
        String::from_utf8(answer).unwrap()
    }

    #[test]
    fn idle_connections_make_way_for_a_scrape() {
        let (mut server, now) = (server(100), Instant::now());
        // Their clients have gone, to spare descriptors, but the server has not looked yet.
        (0..MAX_CONNECTIONS + 50).for_each(|_| drop(connect(&mut server, b"", now)));
        let scrape = connect(&mut server, SCRAPE, now);
        assert_eq!(server.connections.len(), MAX_CONNECTIONS);
        assert!(read_answer(&mut server, scrape, now).starts_with("HTTP/1.1 200"));
    }

    #[test]
    fn a_client_that_does_not_read_holds_up_no_one_and_is_dropped() {
        let (mut server, start) = (server(4 << 20), Instant::now());
        let _stalled = connect(&mut server, SCRAPE, start);
        let scrape = connect(&mut server, SCRAPE, start);
        assert!(read_answer(&mut server, scrape, start).contains("sample_age_seconds"));
        assert!(server.connections[0].is_answering());
        turn(&mut server, start + Duration::from_secs(31));
        assert!(server.connections.is_empty());
    }

    #[test]
    fn a_request_that_trickles_in_is_cut_off() {
        let (mut server, start) = (server(100), Instant::now());
        let slow = connect(&mut server, b"GET /met", start);
        let idle = connect(&mut server, b"", start);
        let late = start + Duration::from_secs(6);
        assert!(read_answer(&mut server, slow, late).starts_with("HTTP/1.1 408"));
        assert_eq!(read_answer(&mut server, idle, late), "");
    }

    #[test]
    fn an_oversized_request_is_told_so() {
        let (mut server, now) = (server(100), Instant::now());
        let client = connect(&mut server, &[b'A'; 30_000], now);
        assert!(read_answer(&mut server, client, now).starts_with("HTTP/1.1 431"));
    }
}
