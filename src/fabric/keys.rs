//! The one place that chooses a request's key.
//!
//! A port ignores a wrong key, reports it to the subnet manager, and may in the end lose its
//! protection. So each request carries one key, and no other is tried.

use std::time::{Duration, Instant};

use crate::model::Keyring;
use crate::transport;
use crate::wire::smp::NodeInfo;
use crate::wire::{Attribute, Class, Guid, Key, Mad, MadStatus, Request};

/// Some subnet managers change the keys now and then.
const BETWEEN_LOOKS: Duration = Duration::from_millis(100);

/// The subnet manager's files.
pub struct KeyFiles {
    /// With an error, a request that needs a key is not sent.
    pub keyring: Result<Keyring, transport::Error>,
    /// Gives a keyring if the files have changed.
    pub reread: Box<dyn FnMut() -> Option<Keyring>>,
}

struct Followed {
    files: KeyFiles,
    local: Guid,
    next_look: Option<Instant>,
}

pub struct KeyChooser {
    /// For a port that the files do not list.
    default_m_key: Key,
    followed: Option<Followed>,
}

impl KeyChooser {
    pub fn new(default_m_key: Key) -> Self {
        Self { default_m_key, followed: None }
    }

    pub fn follow(&mut self, files: KeyFiles, local_port: Guid) {
        self.followed = Some(Followed { files, local: local_port, next_look: None });
    }

    /// Gives a request its key, unless it has one.
    pub fn choose(
        &mut self,
        request: &mut Request,
        now: impl FnOnce() -> Instant,
    ) -> Result<(), transport::Error> {
        let class = request.class.undirected();
        if request.key.is_some() || !Keyring::CLASSES.contains(&class) {
            return Ok(());
        }
        if let Some(followed) = &mut self.followed {
            let local = followed.local;
            request.key = followed.keyring(now())?.key(class, local, &request.to.route);
        }
        if class == Class::SMP {
            request.key.get_or_insert(self.default_m_key);
        }
        Ok(())
    }

    /// Takes note of a reply, and clears its copy of the key, which in Mellanox's class lies in the
    /// payload.
    pub fn review(&mut self, request: &Request, reply: &mut Mad) {
        if request.key.is_some() && reply.key() == request.key {
            reply.set_key(Key(0));
        }
        if let Some(Followed { files: KeyFiles { keyring: Ok(keyring), .. }, local, .. }) =
            &mut self.followed
            && request.class.is_smp()
            && (request.attribute, reply.attribute_id()) == (NodeInfo::ID, NodeInfo::ID)
            && reply.status() == MadStatus::OK
        {
            keyring.learn(*local, &request.to.route, reply.attribute::<NodeInfo>().port_guid());
        }
    }
}

impl Followed {
    fn keyring(&mut self, now: Instant) -> Result<&Keyring, transport::Error> {
        if self.next_look.is_none_or(|due| due <= now) {
            self.next_look = Some(now + BETWEEN_LOOKS);
            if let Some(mut keyring) = (self.files.reread)() {
                if let Ok(earlier) = &mut self.files.keyring {
                    keyring.inherit(std::mem::take(earlier));
                }
                self.files.keyring = Ok(keyring);
            }
        }
        self.files.keyring.as_ref().map_err(Clone::clone)
    }
}
