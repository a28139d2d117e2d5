//! Recording what passes through another transport, for Wireshark. `frame` has the file's format.

mod frame;

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant};

use super::{Error, Event, LocalPort, Transport};
use crate::model::Provenance;
use crate::wire::{Class, Lid, Oui, Packet, Peer};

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
        capture.write(frame::write_file_header)?;
        Ok(capture)
    }

    /// What `fill` gives goes into the file in one piece.
    fn write(&self, fill: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> Result<(), Error> {
        let mut bytes = Vec::new();
        let written = fill(&mut bytes).and_then(|()| self.file.borrow_mut().write_all(&bytes));
        written.map_err(|cause| failure(&self.path, &cause))
    }
}

fn failure(path: &Path, cause: &io::Error) -> Error {
    Error::Capture(format!("cannot write the capture {}: {cause}", path.display()))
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

    /// This end of a packet's journey.
    fn local_end(&self, Packet { peer, mad }: &Packet) -> Peer {
        let lid = if peer.lid == Lid::PERMISSIVE { peer.lid } else { self.local_lid };
        Peer { lid, qp: (!mad.class().is_smp()).into(), ..*peer }
    }
}

impl Transport for Recorder {
    fn local_port(&mut self) -> Result<LocalPort, Error> {
        self.inner.local_port().inspect(|port| self.local_lid = port.lid)
    }

    /// Records first, so that nothing is sent that the capture does not show.
    fn send(&mut self, packet: &Packet, timeout: Duration) -> Result<(), Error> {
        let (local, mad) = (self.local_end(packet), packet.mad.without_keys());
        self.capture.write(|out| frame::write_records(out, local, packet.peer, &mad))?;
        self.inner.send(packet, timeout)
    }

    fn receive(&mut self, deadline: Instant) -> Result<Option<Event>, Error> {
        let event = self.inner.receive(deadline)?;
        if let Some(Event::Packet(packet)) = &event {
            let (local, mut mad) = (self.local_end(packet), packet.mad.without_keys());
            if mad.method().is_response() {
                // The kernel's half of the transaction ID, which the recorded request lacks.
                mad.write_at(8, &[0; 4]);
            }
            self.capture.write(|out| frame::write_records(out, packet.peer, local, &mad))?;
        }
        Ok(event)
    }

    fn listen(&mut self, class: Class, oui: Oui) -> Result<(), Error> {
        self.inner.listen(class, oui)
    }

    fn default_pkey_index(&self) -> Option<u16> {
        self.inner.default_pkey_index()
    }

    fn provenance(&self) -> Option<Provenance> {
        self.inner.provenance()
    }

    fn now(&self) -> Instant {
        self.inner.now()
    }
}
