//! How much can come into a switch from below, against how much can go on up.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Serialize, Serializer};

use super::Design;
use crate::model::sets::{commonest, percentile, tally};
use crate::model::{NodeId, PortId, Topology};

/// Hosts that are off lower a leaf's ratio, and a switch on the side of the tree raises its own.
const TYPICAL_PERCENTILE: usize = 90;

/// Bandwidth downward for each unit upward, in hundredths: 1:1 is non-blocking.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Oversubscription(u64);

impl Oversubscription {
    fn of(down: u64, up: u64) -> Option<Self> {
        (100 * down + up / 2).checked_div(up).map(Self)
    }

    fn ratio(self) -> f64 {
        self.0 as f64 / 100.0
    }
}

impl fmt::Display for Oversubscription {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:1", self.ratio())
    }
}

impl Serialize for Oversubscription {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(self.ratio())
    }
}

/// The first two are what nine in ten of a tier's switches do not exceed.
pub struct TierCapacity {
    /// With every cable between switches that the design has, at the usual rate of its switch's.
    pub as_built: Oversubscription,
    pub as_it_stands: Oversubscription,
    /// The highest now, and its switch.
    pub worst: (Oversubscription, NodeId),
}

impl Design {
    /// For each tier that has uplinks. `bandwidth` gives that of the cable at a port, if it is known.
    pub fn capacities(
        &self,
        topology: &Topology,
        bandwidth: impl Fn(PortId) -> Option<u64>,
    ) -> BTreeMap<usize, TierCapacity> {
        let cables = self
            .shortfalls
            .iter()
            .flat_map(|it| it.missing.iter().map(|cable| (it.switch, cable.far_end)));
        let absent = self.absent_uppers.iter().flat_map(|it| &it.ports).map(|port| port.node);
        let missing_up = tally(cables.clone().map(|(lower, _)| lower).chain(absent));
        let absent = self.absent_leaves.iter().flat_map(|it| &it.ports).map(|port| port.node);
        let missing_down = tally(cables.filter_map(|(_, end)| Some(end?.switch)).chain(absent));

        let mut capacities = BTreeMap::new();
        for (tier, row) in self.tiers.rows().into_iter().enumerate().filter(|_| self.is_tree) {
            let (mut built, mut now) = (Vec::new(), Vec::new());
            for switch in row {
                let (mut up, mut down) = (Vec::new(), Vec::new());
                for (port, peer) in topology.links_of(switch) {
                    if self.tiers.is_above(peer.node, switch) {
                        up.extend(bandwidth(port));
                    } else if self.tiers.is_above(switch, peer.node)
                        || topology[peer.node].is_host()
                    {
                        down.extend(bandwidth(port));
                    }
                }
                let ratio = Oversubscription::of(down.iter().sum(), up.iter().sum());
                now.extend(ratio.map(|ratio| (ratio, switch)));
                // Hosts' rates differ by design.
                let down = if tier == 0 {
                    down.iter().sum()
                } else {
                    whole(&down, missing_down.get(&switch))
                };
                built.extend(Oversubscription::of(down, whole(&up, missing_up.get(&switch))));
            }
            let typical = percentile(TYPICAL_PERCENTILE, built)
                .zip(percentile(TYPICAL_PERCENTILE, now.iter().map(|it| it.0)));
            if let Some(((as_built, as_it_stands), worst)) = typical.zip(now.into_iter().max()) {
                capacities.insert(tier, TierCapacity { as_built, as_it_stands, worst });
            }
        }
        capacities
    }
}

/// The bandwidth of some cables and of those that are missing among them, all at their usual rate.
fn whole(present: &[u64], missing: Option<&usize>) -> u64 {
    let usual = commonest(present).map_or(0, |(&rate, _)| rate);
    usual * (present.len() + missing.unwrap_or(&0)) as u64
}
