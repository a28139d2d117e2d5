//! Each port's keys, and which port a request will reach.

use rustc_hash::FxHashMap;

use super::Topology;
use crate::wire::{Class, Guid, Key, Lid, PortNumber, Route};

/// What a subnet manager's files say. Every GUID is a port's; on a switch, that of port 0.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Keyring {
    /// By one of [`Keyring::CLASSES`].
    pub keys: FxHashMap<(Class, Guid), Key>,
    pub lid_owners: FxHashMap<Lid, Guid>,
    /// What is at the other end of a port's cable.
    pub neighbours: FxHashMap<(Guid, PortNumber), Guid>,
    /// The same, where the fabric has said otherwise than the files.
    learnt: FxHashMap<(Guid, PortNumber), Guid>,
}

impl Keyring {
    /// Those whose requests carry an M_Key, a VS_Key and a CC_Key.
    pub const CLASSES: [Class; 3] = [Class::SMP, Class::MELLANOX, Class::CONGESTION];

    /// The key of the port that a route leads to from the `local` one.
    pub fn key(&self, class: Class, local: Guid, route: &Route) -> Option<Key> {
        let hops = route.path().into_iter().flat_map(|path| path.hops());
        let port = self.follow(self.start(local, route)?, hops)?;
        self.keys.get(&(class, port)).copied()
    }

    /// Notes who has answered at the end of a route, so that a cable which the files lack does not
    /// hide all that lies behind it.
    pub fn learn(&mut self, local: Guid, route: &Route, port: Guid) -> Option<()> {
        let mut hops = route.path()?.hops();
        let exit = hops.next_back()?;
        let before = self.follow(self.start(local, route)?, hops)?;
        if self.peer((before, exit)) != Some(port) && self.learnt.len() < Topology::MAX_PORTS {
            self.learnt.insert((before, exit), port);
        }
        Some(())
    }

    /// Keeps what an earlier keyring has learnt of the cables that these files still lack.
    pub fn inherit(&mut self, earlier: Self) {
        self.learnt = earlier.learnt;
        self.learnt.retain(|end, _| !self.neighbours.contains_key(end));
    }

    /// Whether the files are about this port's subnet.
    pub fn mentions(&self, port: Guid) -> bool {
        self.keys.keys().any(|&(_, guid)| guid == port)
            || self.lid_owners.values().chain(self.neighbours.values()).any(|&guid| guid == port)
    }

    fn peer(&self, end: (Guid, PortNumber)) -> Option<Guid> {
        self.learnt.get(&end).or_else(|| self.neighbours.get(&end)).copied()
    }

    fn start(&self, local: Guid, route: &Route) -> Option<Guid> {
        route.lid().map_or(Some(local), |lid| self.lid_owners.get(&lid).copied())
    }

    fn follow(&self, start: Guid, mut hops: impl Iterator<Item = PortNumber>) -> Option<Guid> {
        hops.try_fold(start, |port, exit| self.peer((port, exit)))
    }
}
