//! The ports that a sampler keeps to, in terms that outlast any one topology.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{Planes, PortId, PortKey, SilentPort, Topology};
use crate::wire::Guid;

/// By chosen port, the far end that its cable last had. That stays in focus while the chosen one
/// is out of reach, since it is all that can then be read of the link.
pub struct Focus(BTreeMap<PortKey, Option<PortKey>>);

/// What a focus comes to in one topology, with every plane.
#[derive(Clone, Debug, Default)]
pub struct Watched {
    pub chosen: BTreeSet<PortId>,
    /// Those, and the other ends of their cables.
    pub ends: BTreeSet<PortId>,
}

impl Focus {
    pub fn new(topology: &Topology, ports: &[PortId], silent: &[SilentPort]) -> Self {
        let planes = Planes::of(topology);
        let mut chosen = BTreeMap::new();
        for plane in ports.iter().flat_map(|&port| planes.planes_of(port)) {
            chosen.insert(topology.key(plane), None);
        }
        for port in silent {
            let own = port.own.place.port_key();
            chosen.insert(own, port.behind(topology).map(|far| topology.key(far)));
        }
        Self(chosen)
    }

    /// Follows the chosen ports' cables in a new topology.
    pub(super) fn follow(&mut self, topology: &Topology) -> Watched {
        let (planes, mut watched) = (Planes::of(topology), Watched::default());
        let find = |key| topology.by_key(key).filter(|&port| topology.port(port).is_some());
        for (&own, far) in &mut self.0 {
            let own = find(own);
            match own.and_then(|own| topology.peer(own)) {
                Some(peer) => *far = Some(topology.key(peer)),
                // Its place may have gone to another.
                None => {
                    _ = far.take_if(|far| find(*far).and_then(|it| topology.peer(it)).is_some())
                }
            }
            watched.chosen.extend(own.into_iter().flat_map(|own| planes.planes_of(own)));
            watched.ends.extend(far.and_then(find).into_iter().flat_map(|it| planes.planes_of(it)));
        }
        let peers = watched.chosen.iter().filter_map(|&port| topology.peer(port));
        watched.ends.extend(peers.chain(watched.chosen.iter().copied()));
        watched
    }

    /// The nodes at either end, in reach or not.
    pub(super) fn nodes(&self) -> BTreeSet<Guid> {
        self.0.keys().chain(self.0.values().flatten()).map(|&(guid, _)| guid).collect()
    }
}
