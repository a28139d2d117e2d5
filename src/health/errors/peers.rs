//! What is usual for a counter, among ports that do the same job.

use rustc_hash::FxHashMap;

use super::cause::Cause;
use crate::model::sets::{group, percentile};
use crate::model::{PortId, Topology};

/// A count stands out if it is over this many times the usual.
const FAR_ABOVE: u64 = 10;
/// So few links may all be bad, and then must not excuse each other's damage.
const FEW_LINKS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Class {
    Adapter,
    HostFacing,
    Trunk,
}

impl Class {
    fn of(topology: &Topology, port: PortId) -> Self {
        if !topology[port.node].is_switch() {
            Self::Adapter
        } else if is_trunk(topology, port) {
            Self::Trunk
        } else {
            Self::HostFacing
        }
    }
}

pub fn is_trunk(topology: &Topology, port: PortId) -> bool {
    let is_on_switch = |end: PortId| topology[end.node].is_switch();
    is_on_switch(port) && topology.peer(port).is_some_and(is_on_switch)
}

/// The same from either end.
pub fn link_of(topology: &Topology, port: PortId) -> PortId {
    topology.peer(port).map_or(port, |peer| peer.min(port))
}

pub struct Peers<'a> {
    topology: &'a Topology,
    by_class: FxHashMap<Class, u64>,
    /// For a class with too few links to tell.
    overall: u64,
}

impl<'a> Peers<'a> {
    /// Damage should be rare, so the median is usual. Everyday counts vary widely, with uptime and
    /// load, so for them it is the 90th percentile.
    pub fn new(topology: &'a Topology, cause: Cause, counts: &[(PortId, u64)]) -> Self {
        let (percent, too_few) = if cause == Cause::Damage { (50, FEW_LINKS) } else { (90, 1) };
        let classes = group(counts.iter().map(|&it| (Class::of(topology, it.0), it)));
        let mut by_class = FxHashMap::default();
        for (class, counts) in classes {
            let links = by_link(topology, &counts);
            if links.len() > too_few {
                by_class.insert(class, usual(percent, links));
            }
        }
        Self { topology, by_class, overall: usual(percent, by_link(topology, counts)) }
    }

    /// What is usual for the port's peers, if the count is far above it.
    pub fn exceeded_by(&self, port: PortId, count: u64) -> Option<u64> {
        let usual = *self.by_class.get(&Class::of(self.topology, port)).unwrap_or(&self.overall);
        (count > usual.saturating_mul(FAR_ABOVE)).then_some(usual)
    }
}

/// The greater count of each link's two ends.
fn by_link(topology: &Topology, counts: &[(PortId, u64)]) -> Vec<u64> {
    let mut links = FxHashMap::<PortId, u64>::default();
    for &(port, count) in counts {
        let most = links.entry(link_of(topology, port)).or_default();
        *most = count.max(*most);
    }
    links.into_values().collect()
}

/// A link is no peer of itself. For any that is above the percentile, leaving it out comes to the
/// same as leaving out the greatest, so one figure serves for all.
fn usual(percent: usize, mut counts: Vec<u64>) -> u64 {
    if let Some(greatest) = (0..counts.len()).max_by_key(|&at| counts[at]) {
        counts.swap_remove(greatest);
    }
    percentile(percent, counts).unwrap_or(0)
}
