//! The links that have gone down or fallen silent, which a topology no longer has.

use rustc_hash::FxHashMap;

use crate::model::{NameMap, NamedPort, PortId, PortKey, Topology};

/// By the end that is still in sight, the other end if that was ever known.
#[derive(Default)]
pub struct BrokenLinks(FxHashMap<PortKey, Option<NamedPort>>);

impl BrokenLinks {
    /// A link is remembered until either of its ends has a peer again.
    pub fn follow(&mut self, old: &Topology, old_names: &NameMap, new: &Topology) {
        let port = |key| new.port(new.by_key(key)?);
        let is_loose = |key| port(key).is_some_and(|port| port.peer.is_none());
        for (own, peer) in old.links().flat_map(|(a, b)| [(a, b), (b, a)]) {
            if is_loose(old.key(own)) {
                self.0.insert(old.key(own), Some(NamedPort::new(old, old_names, peer)));
            }
        }
        for own in old.silent_links() {
            self.0.entry(old.key(own)).or_default();
        }
        let has_moved =
            |peer: &NamedPort| port(peer.port_key()).is_some_and(|port| port.peer.is_some());
        self.0.retain(|&own, peer| is_loose(own) && !peer.as_ref().is_some_and(has_moved));
    }

    /// Adds a far end that only the SA has known.
    pub fn recall(&mut self, own: PortKey, peer: NamedPort) {
        self.0.insert(own, Some(peer));
    }

    pub fn ports(&self, topology: &Topology) -> impl Iterator<Item = PortId> {
        self.0.keys().filter_map(|&key| topology.by_key(key))
    }

    pub fn last_peer(&self, own: PortKey) -> Option<&NamedPort> {
        self.0.get(&own)?.as_ref()
    }

    /// The other end, if that is in sight too and has had no other cable since.
    pub fn far_end(&self, topology: &Topology, port: PortId) -> Option<PortId> {
        let far = self.last_peer(topology.key(port))?.port_key();
        let is_mutual = self.last_peer(far)?.port_key() == topology.key(port);
        if is_mutual { topology.by_key(far) } else { None }
    }
}
