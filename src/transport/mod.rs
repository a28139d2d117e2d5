//! What carries MADs: the [`Transport`] trait, the umad device behind it, and the capture that
//! wraps any transport. The simulator is a transport too.

mod error;
pub mod pcap;
pub mod umad;

use std::time::{Duration, Instant};

pub use error::Error;

use crate::model::Provenance;
use crate::wire::smp::{PhysicalState, PortState};
use crate::wire::{Class, Gid, Lid, Oui, Packet, PortNumber, Sl, Tid};

/// The port through which we talk, as it is now.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LocalPort {
    pub device: String,
    pub number: PortNumber,
    pub gid: Gid,
    pub lid: Lid,
    pub lmc: u8,
    pub sm_lid: Lid,
    pub sm_sl: Sl,
    pub state: PortState,
    pub physical_state: PhysicalState,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// A reply, or a request for a class that we listen to.
    Packet(Packet),
    /// The request with this ID will get no reply.
    Lost(Tid),
}

pub trait Transport {
    /// Reads the local port's state afresh, without sending anything.
    fn local_port(&mut self) -> Result<LocalPort, Error>;

    /// Sends a packet once. A request's reply is awaited for `timeout`, and dropped after that;
    /// with zero, as for a reply, nothing is awaited. An error concerns this packet alone.
    fn send(&mut self, packet: &Packet, timeout: Duration) -> Result<(), Error>;

    /// Waits for an event. `None` when nothing is left to read and the deadline has passed, or a
    /// signal has come. After an error the transport is of no more use.
    fn receive(&mut self, deadline: Instant) -> Result<Option<Event>, Error>;

    /// Starts receiving the Get and Set requests of a vendor class.
    fn listen(&mut self, class: Class, oui: Oui) -> Result<(), Error>;

    /// Where the local port's table has the default P_Key, if that can be told.
    fn default_pkey_index(&self) -> Option<u16> {
        None
    }

    /// When and how fully the fabric was recorded; `None` if it is alive.
    fn provenance(&self) -> Option<Provenance> {
        None
    }

    /// The time, which in tests jumps to each deadline.
    fn now(&self) -> Instant {
        Instant::now()
    }
}
