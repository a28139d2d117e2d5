//! The kernel's `ib_umad` character device: its descriptor and its ioctls.

use std::ffi::c_ulong;
use std::os::fd::{AsFd, BorrowedFd, IntoRawFd, RawFd};
use std::path::Path;
use std::time::Duration;

use nix::errno::Errno;
use nix::fcntl::{OFlag, open};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::stat::Mode;

use crate::wire::{Class, Method, Oui};

/// `struct ib_user_mad_reg_req`. The kernel packs its mask of native longs to four bytes.
#[repr(C, packed(4))]
struct RegisterAgent {
    id: u32,
    method_mask: [c_ulong; 128 / c_ulong::BITS as usize],
    qp: u8,
    class: u8,
    class_version: u8,
    oui: [u8; 3],
    rmpp_version: u8,
    padding: u8,
}

/// `struct ib_user_mad_reg_req2`.
#[repr(C)]
#[derive(Default)]
struct RegisterAgent2 {
    id: u32,
    qp: u32,
    class: u8,
    class_version: u8,
    reserved: u16,
    flags: u32,
    method_mask: [u64; 2],
    oui: u32,
    rmpp_version: u8,
    padding: [u8; 3],
}

// The sizes are part of the ioctl numbers.
const _: () = assert!(size_of::<RegisterAgent>() == 28 && size_of::<RegisterAgent2>() == 40);

mod ioctl {
    const MAGIC: u8 = 0x1b;
    nix::ioctl_readwrite!(register_agent, MAGIC, 1, super::RegisterAgent);
    nix::ioctl_readwrite!(register_agent2, MAGIC, 4, super::RegisterAgent2);
}

/// The kernel's handle on a registration, which every packet sent must name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AgentId(pub u32);

#[derive(Clone, Copy, Debug)]
pub struct Registration {
    pub class: Class,
    pub oui: Oui,
    /// Whether to receive Get and Set requests, besides replies.
    pub serves: bool,
}

impl Registration {
    fn qp(self) -> u8 {
        u8::from(!self.class.is_smp())
    }

    fn methods(self) -> u8 {
        if self.serves { 1 << Method::GET.0 | 1 << Method::SET.0 } else { 0 }
    }
}

/// The form of the header before each MAD. The first registration on a descriptor settles it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HeaderSize {
    Short = 56,
    WithPKeyIndex = 64,
}

/// An open umad device, which never blocks.
///
/// It is no `OwnedFd`, whose debug check on closing rejects a simulator's made-up descriptor.
#[derive(Debug)]
pub struct Descriptor {
    fd: RawFd,
    header_size: Option<HeaderSize>,
}

impl Descriptor {
    pub fn open(path: &Path) -> Result<Self, Errno> {
        let fd = open(path, OFlag::O_RDWR | OFlag::O_NONBLOCK | OFlag::O_CLOEXEC, Mode::empty())?;
        Ok(Self { fd: fd.into_raw_fd(), header_size: None })
    }

    pub fn header_size(&self) -> HeaderSize {
        self.header_size.unwrap_or(HeaderSize::Short)
    }

    /// Uses the newer ioctl where there is one. `ENABLE_PKEY` is of no use with the older, since
    /// not everything that accepts it then switches to the longer header.
    pub fn register(&mut self, registration: Registration) -> Result<AgentId, Errno> {
        if self.header_size != Some(HeaderSize::Short) {
            match self.register_agent2(registration) {
                Err(Errno::EINVAL | Errno::ENOTTY) if self.header_size.is_none() => {}
                outcome => {
                    return outcome.inspect(|_| self.header_size = Some(HeaderSize::WithPKeyIndex));
                }
            }
        }
        self.register_agent(registration).inspect(|_| self.header_size = Some(HeaderSize::Short))
    }

    fn register_agent(&self, registration: Registration) -> Result<AgentId, Errno> {
        let [_, oui @ ..] = registration.oui.0.to_be_bytes();
        let methods = registration.methods().into();
        let mut request = RegisterAgent {
            id: 0,
            method_mask: std::array::from_fn(|word| if word == 0 { methods } else { 0 }),
            qp: registration.qp(),
            class: registration.class.0,
            class_version: registration.class.version(),
            oui,
            rmpp_version: registration.class.has_rmpp().into(),
            padding: 0,
        };
        // SAFETY: the request has the layout that this ioctl reads and writes, and outlives it.
        unsafe { ioctl::register_agent(self.fd, &raw mut request) }?;
        Ok(AgentId(request.id))
    }

    fn register_agent2(&self, registration: Registration) -> Result<AgentId, Errno> {
        let mut request = RegisterAgent2 {
            qp: registration.qp().into(),
            class: registration.class.0,
            class_version: registration.class.version(),
            method_mask: [registration.methods().into(), 0],
            oui: registration.oui.0,
            rmpp_version: registration.class.has_rmpp().into(),
            ..RegisterAgent2::default()
        };
        // SAFETY: the request has the layout that this ioctl reads and writes, and outlives it.
        unsafe { ioctl::register_agent2(self.fd, &raw mut request) }?;
        Ok(AgentId(request.id))
    }

    /// Takes the next message, and gives its length. `EAGAIN` when there is none.
    pub fn read(&self, buffer: &mut [u8]) -> Result<usize, Errno> {
        // ibsim returns -EAGAIN itself instead of -1, which reads as an enormous length.
        let length = nix::unistd::read(self, buffer)?;
        if length <= buffer.len() { Ok(length) } else { Err(Errno::EAGAIN) }
    }

    pub fn write(&self, message: &[u8]) -> Result<(), Errno> {
        let length = nix::unistd::write(self, message)?;
        if length == message.len() { Ok(()) } else { Err(Errno::EMSGSIZE) }
    }
}

impl AsFd for Descriptor {
    fn as_fd(&self) -> BorrowedFd<'_> {
        // SAFETY: the descriptor stays open until `self` is dropped.
        unsafe { BorrowedFd::borrow_raw(self.fd) }
    }
}

impl Drop for Descriptor {
    fn drop(&mut self) {
        // SAFETY: the descriptor is ours alone, and is not used again.
        unsafe { libc::close(self.fd) };
    }
}

/// How a wait ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wake {
    ReadableOrTimeout,
    Signal,
    DeviceRemoved,
}

/// Waits until one of the descriptors has something to read.
pub fn wait<'a>(descriptors: impl Iterator<Item = &'a Descriptor>, timeout: Duration) -> Wake {
    let mut polled: Vec<_> =
        descriptors.map(|descriptor| PollFd::new(descriptor.as_fd(), PollFlags::POLLIN)).collect();
    let has_failed =
        |fd: &PollFd<'_>| fd.revents().is_some_and(|events| events.contains(PollFlags::POLLERR));
    match poll(&mut polled, poll_timeout(timeout)) {
        Err(_) => Wake::Signal,
        Ok(_) if polled.iter().any(has_failed) => Wake::DeviceRemoved,
        Ok(_) => Wake::ReadableOrTimeout,
    }
}

/// Rounded up, so that the last fraction of a millisecond is not spun through.
pub(super) fn poll_timeout(timeout: Duration) -> PollTimeout {
    u16::try_from(timeout.as_micros().div_ceil(1000)).unwrap_or(u16::MAX).into()
}
