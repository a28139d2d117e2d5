//! Recording what passes through another transport, for Wireshark.

mod frame;

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant, SystemTime};

use frame::{End, Journey};

use super::{Error, Event, LocalPort, Transport};
use crate::model::Provenance;
use crate::wire::{Class, Lid, Oui, Packet};

/// A capture file. Clones append to the same one, so it outlasts a port that is opened again.
#[derive(Clone)]
pub struct Capture {
    path: PathBuf,
    /// Not buffered, so that the file is whole however the process ends.
    file: Rc<RefCell<dyn Write>>,
}

impl Capture {
    pub fn create(path: &Path) -> Result<Self, Error> {
        let file = File::create(path).map_err(|cause| failure(path, &cause))?;
        let capture = Self { path: path.into(), file: Rc::new(RefCell::new(file)) };
        capture.write(&frame::file_header())?;
        Ok(capture)
    }

    fn write(&self, bytes: &[u8]) -> Result<(), Error> {
        self.file.borrow_mut().write_all(bytes).map_err(|cause| failure(&self.path, &cause))
    }
}

fn failure(path: &Path, cause: &io::Error) -> Error {
    Error::Capture(format!("cannot write the capture {}: {cause}", path.display()))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    Sent,
    Received,
}

pub struct Recorder {
    inner: Box<dyn Transport>,
    capture: Capture,
    local_lid: Lid,
}

impl Recorder {
    pub fn new(mut inner: Box<dyn Transport>, capture: Capture) -> Self {
        let local_lid = inner.local_port().map(|port| port.lid).unwrap_or_default();
        Self { inner, capture, local_lid }
    }

    fn record(&self, packet: &Packet, direction: Direction) -> Result<(), Error> {
        let Packet { peer, mad } = packet;
        let mut mad = mad.without_keys();
        if direction == Direction::Received && mad.method().is_response() {
            // The kernel's half of the transaction ID, which the recorded request lacks.
            mad.write_at(8, &[0; 4]);
        }
        let local = End {
            lid: if peer.lid == Lid::PERMISSIVE { peer.lid } else { self.local_lid },
            qp: (!mad.class().is_smp()).into(),
        };
        let remote = End { lid: peer.lid, qp: peer.qp };
        let (source, destination) = match direction {
            Direction::Sent => (local, remote),
            Direction::Received => (remote, local),
        };
        let time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let journey = Journey { source, destination, sl: peer.sl, qkey: peer.qkey, time };
        self.capture.write(&frame::records(&journey, &mad))
    }
}

impl Transport for Recorder {
    fn local_port(&mut self) -> Result<LocalPort, Error> {
        self.inner.local_port().inspect(|port| self.local_lid = port.lid)
    }

    /// Records first, so that nothing is sent that the capture does not show.
    fn send(&mut self, packet: &Packet, timeout: Duration) -> Result<(), Error> {
        self.record(packet, Direction::Sent)?;
        self.inner.send(packet, timeout)
    }

    fn receive(&mut self, deadline: Instant) -> Result<Option<Event>, Error> {
        let event = self.inner.receive(deadline)?;
        if let Some(Event::Packet(packet)) = &event {
            self.record(packet, Direction::Received)?;
        }
        Ok(event)
    }

    fn listen(&mut self, class: Class, oui: Oui) -> Result<(), Error> {
        self.inner.listen(class, oui)
    }

    fn provenance(&self) -> Option<Provenance> {
        self.inner.provenance()
    }

    fn now(&self) -> Instant {
        self.inner.now()
    }
}
