//! Which adapters' PCIe links are slower than they could be, and whether that is by design.

use crate::model::physical::{Pcie, PcieRate};
use crate::model::sets::group;
use crate::model::{NodeId, Snapshot};

/// So many adapters of one kind that run alike are more likely built so than broken.
const LEAST_ALIKE: usize = 3;

/// Adapters of one model and PSID whose links have trained alike, and below their best.
pub struct SlowPcie {
    pub adapters: Vec<NodeId>,
    pub model: u16,
    pub psid: String,
    pub active: PcieRate,
    pub best: PcieRate,
    pub is_built_so: bool,
}

/// `None` if no adapter gave its PCIe link.
pub fn slow_pcie_links(snapshot: &Snapshot) -> Option<Vec<SlowPcie>> {
    let mut adapters = Vec::new();
    for (id, node) in snapshot.topology.nodes() {
        if let Some(pcie) = snapshot.hardware(id).pcie {
            let psid = snapshot.firmware(id).map(|info| info.psid()).unwrap_or_default();
            adapters.push(((node.info.device_id(), psid), (pcie, id)));
        }
    }
    if adapters.is_empty() {
        return None;
    }
    let mut slow = Vec::new();
    for ((model, psid), all) in group(adapters) {
        for (pcie @ Pcie { active, .. }, adapters) in group(all.iter().copied()) {
            let Some(best) = pcie.missed_best() else { continue };
            let is_built_so = is_built_so(pcie, &Vec::from_iter(all.iter().map(|it| it.0)));
            slow.push(SlowPcie { adapters, model, psid: psid.clone(), active, best, is_built_so });
        }
    }
    Some(slow)
}

/// Whether a slow link is the rule among `all` the links of its kind of adapter, itself included.
pub fn is_built_so(pcie: Pcie, all: &[Pcie]) -> bool {
    let speed = pcie.active.bits_per_second();
    let faster = all.iter().filter(|it| it.active.bits_per_second() > speed).count();
    2 * faster < all.len() && all.iter().filter(|&&it| it == pcie).count() >= LEAST_ALIKE
}
