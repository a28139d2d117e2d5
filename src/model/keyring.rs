//! Each port's keys, and which port a request will reach.

use rustc_hash::FxHashMap;

use crate::wire::{Class, Guid, Key, Lid, PortNumber, Route};

/// What a subnet manager's files say. Every GUID is a port's; on a switch, that of port 0.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Keyring {
    /// By one of [`Keyring::CLASSES`].
    pub keys: FxHashMap<(Class, Guid), Key>,
    pub lid_owners: FxHashMap<Lid, Guid>,
    /// What is at the other end of a port's cable.
    pub neighbours: FxHashMap<(Guid, PortNumber), Guid>,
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
        self.neighbours.insert((before, exit), port);
        Some(())
    }

    fn start(&self, local: Guid, route: &Route) -> Option<Guid> {
        route.lid().map_or(Some(local), |lid| self.lid_owners.get(&lid).copied())
    }

    fn follow(&self, start: Guid, mut hops: impl Iterator<Item = PortNumber>) -> Option<Guid> {
        hops.try_fold(start, |port, exit| self.neighbours.get(&(port, exit)).copied())
    }
}
