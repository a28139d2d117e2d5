//! A real port, through the kernel's umad devices.

mod channel;
mod header;
mod select;

use std::time::{Duration, Instant};

use channel::Channel;
use select::Interfaces;
pub use select::{NO_DEVICE, Selection, no_such_device};

use super::{Error, Event, LocalPort, Transport};
use crate::sys::sysfs::Sysfs;
use crate::sys::umad::{self, Wake};
use crate::wire::smp::PhysicalState;
use crate::wire::{Class, Oui, PKey, Packet};

/// How long a silence ends the wait for stragglers when the port is closed.
const LINGER: Duration = Duration::from_millis(20);

pub struct Umad {
    sysfs: Sysfs,
    interfaces: Interfaces,
    /// One for each device that has been needed so far: two at most.
    channels: Vec<Channel>,
    /// Requests that have been neither answered nor given up by the device.
    awaited: usize,
}

impl Umad {
    pub fn open(sysfs: Sysfs, selection: &Selection) -> Result<Self, Error> {
        let interfaces = select::select(&sysfs, selection)?;
        let mut umad = Self { sysfs, interfaces, channels: Vec::new(), awaited: 0 };
        umad.channel(if selection.needs_smi { Class::SMP } else { Class::SA })?;
        Ok(umad)
    }

    /// The channel that carries a class.
    fn channel(&mut self, class: Class) -> Result<&mut Channel, Error> {
        let Interfaces { smi, gsi } = &self.interfaces;
        let port =
            if class.is_smp() { smi.as_ref().ok_or_else(|| select::no_smi(gsi))? } else { gsi };
        let leads_there = |channel: &Channel| channel.port.device == port.device;
        let index = self.channels.iter().position(leads_there).unwrap_or(self.channels.len());
        if index == self.channels.len() {
            self.channels.push(Channel::open(&self.sysfs, port)?);
        }
        Ok(&mut self.channels[index])
    }

    fn read(&mut self) -> Result<Option<Event>, Error> {
        let event = self.channels.iter().find_map(|channel| channel.read().transpose());
        let event = event.transpose()?;
        let ends_a_request = |event: &Event| match event {
            Event::Packet(packet) => packet.mad.method().is_response(),
            Event::Lost(_) => true,
        };
        if event.as_ref().is_some_and(ends_a_request) {
            self.awaited = self.awaited.saturating_sub(1);
        }
        Ok(event)
    }
}

impl Transport for Umad {
    fn local_port(&mut self) -> Result<LocalPort, Error> {
        let port = &self.interfaces.gsi;
        Ok(LocalPort {
            device: port.device.clone(),
            number: port.number,
            state: port.state().ok_or_else(|| channel::removed(port))?,
            physical_state: port.physical_state().unwrap_or(PhysicalState::NoChange),
            gid: port.gid().unwrap_or_default(),
            lid: port.lid().unwrap_or_default(),
            lmc: port.lmc().unwrap_or_default(),
            sm_lid: port.sm_lid().unwrap_or_default(),
            sm_sl: port.sm_sl().unwrap_or_default(),
        })
    }

    fn send(&mut self, packet: &Packet, timeout: Duration) -> Result<(), Error> {
        self.channel(packet.mad.class())?.send(packet, timeout)?;
        self.awaited += usize::from(!timeout.is_zero());
        Ok(())
    }

    fn receive(&mut self, deadline: Instant) -> Result<Option<Event>, Error> {
        // Reading comes first: in a sweep something is nearly always waiting, which saves the poll.
        loop {
            if let Some(event) = self.read()? {
                return Ok(Some(event));
            }
            let left = deadline.saturating_duration_since(Instant::now());
            if left.is_zero() {
                return Ok(None);
            }
            match umad::wait(self.channels.iter().map(|channel| &channel.descriptor), left) {
                Wake::ReadableOrTimeout => {}
                Wake::Signal => return Ok(None),
                Wake::DeviceRemoved => return Err(channel::removed(&self.interfaces.gsi)),
            }
        }
    }

    fn listen(&mut self, class: Class, oui: Oui) -> Result<(), Error> {
        self.channel(class)?.listen(class, oui)
    }

    /// As the kernel chooses it: full membership, or else limited.
    fn default_pkey_index(&self) -> Option<u16> {
        let index_of = |wanted| self.interfaces.gsi.pkeys().position(|pkey| pkey == wanted);
        index_of(PKey(0xffff)).or_else(|| index_of(PKey(0x7fff)))?.try_into().ok()
    }
}

/// Collects the replies that are on their way, since closing under them hangs or crashes ibsim.
impl Drop for Umad {
    fn drop(&mut self) {
        for _ in 0..self.awaited {
            if !matches!(self.receive(Instant::now() + LINGER), Ok(Some(_))) {
                break;
            }
        }
    }
}
