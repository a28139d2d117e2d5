//! How much can come into each tier from below, against how much can go on up.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Serialize, Serializer};

use super::Design;
use crate::model::sets::{commonest, tally};
use crate::model::{NodeId, PortId, Topology};

/// Bandwidth downward for each unit upward: 1 is non-blocking, and more is tapered.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Oversubscription(f64);

impl Oversubscription {
    fn rounded(self) -> f64 {
        (self.0 * 100.0).round() / 100.0
    }
}

impl fmt::Display for Oversubscription {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:1", self.rounded())
    }
}

impl Serialize for Oversubscription {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(self.rounded())
    }
}

pub struct TierCapacity {
    /// With every uplink that the design has, at the usual rate of its switch's.
    pub as_built: Oversubscription,
    pub as_it_stands: Oversubscription,
    /// The switch on which it is highest now.
    pub worst: (NodeId, Oversubscription),
}

/// In bits a second.
#[derive(Clone, Copy, Default)]
struct Bandwidth {
    down: u64,
    up: u64,
}

impl Bandwidth {
    fn ratio(self) -> Option<Oversubscription> {
        (self.up > 0).then(|| Oversubscription(self.down as f64 / self.up as f64))
    }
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
            let (mut built, mut now) = (Bandwidth::default(), Bandwidth::default());
            let mut ratios = Vec::new();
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
                let own = Bandwidth { down: down.iter().sum(), up: up.iter().sum() };
                let Some(ratio) = own.ratio() else { continue };
                ratios.push((switch, ratio));
                now.down += own.down;
                now.up += own.up;
                built.up += whole(&up, missing_up.get(&switch));
                // Hosts differ by design, and one that is off leaves no sign.
                built.down +=
                    if tier == 0 { own.down } else { whole(&down, missing_down.get(&switch)) };
            }
            let worst = ratios.into_iter().max_by(|a, b| a.1.0.total_cmp(&b.1.0));
            if let (Some(as_built), Some(as_it_stands), Some(worst)) =
                (built.ratio(), now.ratio(), worst)
            {
                capacities.insert(tier, TierCapacity { as_built, as_it_stands, worst });
            }
        }
        capacities
    }
}

/// The bandwidth of some cables and those that are missing among them, all at their usual rate.
fn whole(present: &[u64], missing: Option<&usize>) -> u64 {
    let usual = commonest(present).map_or(0, |(&rate, _)| rate);
    usual * (present.len() + missing.unwrap_or(&0)) as u64
}
