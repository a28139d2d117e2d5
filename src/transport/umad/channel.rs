//! One open umad device, and the agents registered on it.

use std::path::Path;
use std::time::Duration;

use nix::errno::Errno;

use super::header::Header;
use crate::sys::sysfs::{Port, Sysfs};
use crate::sys::umad::{AgentId, Descriptor, HeaderSize, Registration};
use crate::transport::{Error, Event};
use crate::wire::{Class, Gid, GlobalRoute, Guid, Mad, Oui, Packet, Peer};

/// Room for some eight million path records.
const LONGEST_REPLY: usize = 512 << 20;
/// Anyone on the fabric can send a request, and no service needs a long one.
const LONGEST_REQUEST: usize = 64 << 10;

/// With the subnet prefix, it makes the GID that leads to the SA wherever that runs.
const SA_GUID: Guid = Guid(0x0200_0000_0000_0002);

pub struct Channel {
    pub port: Port,
    pub descriptor: Descriptor,
    agents: Vec<(Class, AgentId)>,
    outgoing: Vec<u8>,
}

impl Channel {
    pub fn open(sysfs: &Sysfs, port: &Port) -> Result<Self, Error> {
        let path = sysfs.umad_file(port).ok_or_else(|| no_umad_device(sysfs, port))?;
        let descriptor = Descriptor::open(&path).map_err(|errno| cannot_open(&path, errno))?;
        tracing::debug!("opened {port} as {}", path.display());
        Ok(Self { port: port.clone(), descriptor, agents: Vec::new(), outgoing: Vec::new() })
    }

    pub fn listen(&mut self, class: Class, oui: Oui) -> Result<(), Error> {
        self.register(Registration { class, oui, serves: true })?;
        // ibsim hands a server the SMPs for its port too, and crashes if no agent is there to take
        // them. A port without QP0 refuses these agents, and has no need of them.
        for class in [Class::SMP, Class::SMP_DIRECTED] {
            _ = self.agent(class);
        }
        Ok(())
    }

    pub fn send(&mut self, packet: &Packet, timeout: Duration) -> Result<(), Error> {
        let class = packet.mad.class();
        let agent = self.agent(class)?;
        let mut sent = self.write(agent, &packet.peer, &packet.mad, timeout);
        // This is all that tells of a port which requires a global route header.
        let lacks_header = !class.is_smp() && packet.peer.global.is_none();
        if sent == Err(Errno::EINVAL) && lacks_header {
            let global = global_route(&self.port, packet);
            let global = Some(global.ok_or_else(|| self.refused_without_header(packet))?);
            let peer = Peer { global, ..packet.peer };
            sent = self.write(agent, &peer, &packet.mad, timeout);
        }
        sent.map_err(|errno| match errno {
            Errno::EINVAL if class == Class::SMP_DIRECTED => Error::Device(format!(
                "{} refused the directed route; from an adapter, the first hop must be the local \
                 port, as in 0,{}",
                self.port, self.port.number
            )),
            Errno::EINVAL if lacks_header => self.refused_without_header(packet),
            _ => self.failure("send", errno),
        })
    }

    fn write(
        &mut self,
        agent: AgentId,
        to: &Peer,
        mad: &Mad,
        timeout: Duration,
    ) -> nix::Result<()> {
        Header::new(agent, to, timeout).frame(
            self.descriptor.header_size(),
            mad,
            &mut self.outgoing,
        );
        self.descriptor.write(&self.outgoing)
    }

    fn refused_without_header(&self, packet: &Packet) -> Error {
        Error::Device(format!(
            "{} refused a packet for LID {}; it probably requires a global route header (GRH), as \
             some virtual functions do. From such a port only the SA and the port itself can be \
             asked, so use the physical function",
            self.port, packet.peer.lid
        ))
    }

    /// The next event that is already waiting.
    pub fn read(&self) -> Result<Option<Event>, Error> {
        let size = self.descriptor.header_size();
        let mut buffer = [0; HeaderSize::WithPKeyIndex as usize + Mad::SIZE];
        loop {
            let event = match self.descriptor.read(&mut buffer) {
                Ok(length @ 1..) => event(size, buffer[..length].to_vec()),
                Ok(0) | Err(Errno::EAGAIN | Errno::EINTR) => return Ok(None),
                Err(Errno::ENOSPC) => event(size, self.read_long(&buffer)?),
                Err(errno) => return Err(self.failure("receive", errno)),
            };
            if event.is_some() {
                return Ok(event);
            }
        }
    }

    /// Reads an RMPP message, which stayed queued when only its `start` fitted. One that is too
    /// long ends the channel, since only closing the device discards it.
    fn read_long(&self, start: &[u8]) -> Result<Vec<u8>, Error> {
        let split = Header::split(self.descriptor.header_size(), start);
        let length = split.as_ref().map_or(0, |(header, _)| header.message_length());
        let mad = split.and_then(|(_, bytes)| Mad::from_bytes(bytes.to_vec()));
        let is_reply = mad.is_some_and(|mad| mad.method().is_response());
        let limit = if is_reply { LONGEST_REPLY } else { LONGEST_REQUEST };
        if length > limit {
            return Err(Error::Device(format!(
                "{} received a message of {length} bytes, above the limit of {limit}",
                self.port
            )));
        }
        let mut message = vec![0; length];
        let length =
            self.descriptor.read(&mut message).map_err(|errno| self.failure("receive", errno))?;
        message.truncate(length);
        Ok(message)
    }

    /// A descriptor has room for few agents, so each is registered when it is first needed.
    fn agent(&mut self, class: Class) -> Result<AgentId, Error> {
        match self.agents.iter().find(|agent| agent.0 == class) {
            Some(&(_, agent)) => Ok(agent),
            // Replies find their agent by transaction ID, so any valid OUI will do.
            None => self.register(Registration { class, oui: Oui::OPEN_FABRICS, serves: false }),
        }
    }

    fn register(&mut self, registration: Registration) -> Result<AgentId, Error> {
        let Registration { class, oui, serves } = registration;
        let agent = self.descriptor.register(registration).map_err(|errno| match errno {
            Errno::EPROTONOSUPPORT if class.is_smp() => super::select::no_smi(&self.port),
            Errno::EINVAL if serves => Error::InUse(format!(
                "a server for class {:#04x} and OUI {:#08x} is already running on {}; stop it, or \
                 choose another OUI with -o",
                class.0, oui.0, self.port
            )),
            _ => self.failure(&format!("register for class {:#04x}", class.0), errno),
        })?;
        self.agents.push((class, agent));
        Ok(agent)
    }

    fn failure(&self, action: &str, errno: Errno) -> Error {
        match errno {
            Errno::EIO | Errno::EPIPE | Errno::ENODEV => removed(&self.port),
            _ => Error::Device(format!("cannot {action} on {}: {}", self.port, errno.desc())),
        }
    }
}

/// Only the SA's GID and the local port's own are known without asking.
fn global_route(from: &Port, packet: &Packet) -> Option<GlobalRoute> {
    let own = from.gid()?;
    let gid = match packet.mad.class() {
        Class::SA => Gid::new(own.prefix(), SA_GUID),
        _ if from.lid() == Some(packet.peer.lid) => own,
        _ => return None,
    };
    Some(GlobalRoute { gid, hop_limit: 1, ..GlobalRoute::default() })
}

/// `None` for what concerns nobody: a runt, or a reply of ours that was not delivered.
fn event(size: HeaderSize, mut message: Vec<u8>) -> Option<Event> {
    let (header, _) = Header::split(size, &message)?;
    // In place, since a table can be large.
    message.drain(..size as usize);
    let mad = Mad::from_bytes(message)?;
    if header.is_returned() {
        return (!mad.method().is_response()).then(|| Event::Lost(mad.tid()));
    }
    Some(Event::Packet(Packet { peer: header.peer(), mad }))
}

pub fn removed(port: &Port) -> Error {
    Error::Removed(format!("{port} has gone: its driver was unloaded or the adapter was reset"))
}

fn no_umad_device(sysfs: &Sysfs, port: &Port) -> Error {
    Error::NoDevice(if sysfs.has_umad_module() {
        format!("{port} has no umad device, so its driver offers no management datagrams")
    } else {
        "the ib_umad kernel module is not loaded; load it with `sudo modprobe ib_umad`".to_owned()
    })
}

fn cannot_open(path: &Path, errno: Errno) -> Error {
    let path = path.display();
    match errno {
        Errno::EACCES | Errno::EPERM => Error::Permission(format!(
            "no permission to open {path}; run as root, or join the group that owns it (ibdiag, \
             where our udev rule is installed)"
        )),
        Errno::ENOENT => Error::NoDevice(format!(
            "{path} does not exist; in a container, pass it in with `--device {path}`, and \
             otherwise check that udev is running"
        )),
        Errno::ENXIO | Errno::ENODEV => Error::NoDevice(format!(
            "{path} leads to no device; check that the adapter's driver and ib_umad are loaded"
        )),
        _ => Error::Device(format!("cannot open {path}: {}", errno.desc())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sys::sysfs::testing::Tree;
    use crate::wire::{AttributeId, Lid, MadStatus, Method, Sl, Tid};

    fn returned(mad: &Mad) -> Option<Event> {
        let mut message = [0; 64 + Mad::HEADER_SIZE];
        message[4..8].copy_from_slice(&libc::ETIMEDOUT.to_ne_bytes());
        message[64..].copy_from_slice(&mad.bytes()[..Mad::HEADER_SIZE]);
        event(HeaderSize::WithPKeyIndex, message.to_vec())
    }

    #[test]
    fn a_timeout_is_never_taken_for_a_packet() {
        let mut request = Mad::new(Class::PING, Method::GET, AttributeId(0), 0);
        request.set_tid(Tid(7));
        assert_eq!(returned(&request), Some(Event::Lost(Tid(7))));
        assert_eq!(returned(&request.reply(MadStatus::OK)), None);
    }

    #[test]
    fn a_runt_is_dropped() {
        for length in 0..56 + Mad::HEADER_SIZE {
            assert_eq!(event(HeaderSize::Short, vec![0; length]), None);
        }
    }

    #[test]
    fn a_global_route_leads_to_the_sa_or_to_the_local_port() {
        let tree = Tree::empty().port("mlx5_0", 1, &[("lid", "0x7"), ("gids/0", "fec0::5")]);
        let port = &tree.sysfs().devices()[0].ports()[0];
        let gid = |(class, lid)| {
            let mad = Mad::new(class, Method::GET, AttributeId(1), 0);
            let packet = Packet { peer: Peer::gsi(Lid(lid), Sl(0), 0), mad };
            global_route(port, &packet).map(|route| route.gid.to_string())
        };
        assert_eq!(
            [(Class::SA, 1), (Class::PERF, 7), (Class::PERF, 1)].map(gid),
            [Some("fec0::200:0:0:2".into()), Some("fec0::5".into()), None]
        );
    }

    #[test]
    fn a_missing_module_is_named() {
        let tree = Tree::empty().port("mlx5_0", 1, &[]);
        tree.remove("infiniband_mad");
        let port = &tree.sysfs().devices()[0].ports()[0];
        let error = Channel::open(&tree.sysfs(), port).err().unwrap();
        assert!(error.to_string().contains("modprobe ib_umad"), "{error}");
    }

    #[test]
    fn a_lack_of_permission_is_named() {
        let error = cannot_open(Path::new("/dev/infiniband/umad0"), Errno::EACCES);
        assert!(matches!(error, Error::Permission(_)));
        assert!(error.to_string().contains("/dev/infiniband/umad0; run as root"), "{error}");
    }
}
