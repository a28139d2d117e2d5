//! Drops that all of a machine's links share. A restart takes them down together; a bad cable
//! takes one.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use super::peers::{is_trunk, link_of};
use crate::health::counts::Total;
use crate::health::finding::Draft;
use crate::health::{Inputs, Severity};
use crate::model::sets::group;
use crate::model::{Counter, NodeId, PortId, PortReading, Topology};
use crate::text::count;

/// A switch whose links to others have all dropped since the baseline.
struct RestartedSwitch {
    node: NodeId,
    trunks: Vec<PortId>,
    times: u64,
}

pub struct Restarts<'a> {
    topology: &'a Topology,
    /// By link, at the end that has counted more: a restart clears the other's counter.
    drops: FxHashMap<PortId, Total>,
    /// By link, where its machine has others to compare it with.
    shared: FxHashMap<PortId, u64>,
    switches: Vec<RestartedSwitch>,
}

impl<'a> Restarts<'a> {
    pub fn find(inputs: &Inputs<'a>, readings: &[(PortId, &PortReading)]) -> Self {
        let topology = inputs.topology();
        let mut drops = FxHashMap::<PortId, Total>::default();
        for &(port, reading) in readings {
            let Some(total) = Total::of(inputs, port, reading, Counter::LinkDowned) else {
                continue;
            };
            let most = drops.entry(link_of(topology, port)).or_insert(total);
            if (total.is_since_baseline, total.count) > (most.is_since_baseline, most.count) {
                *most = total;
            }
        }
        let mut restarts = Self { topology, drops, shared: Default::default(), switches: vec![] };
        if restarts.drops.values().any(|total| total.count > 0) {
            restarts.find_hosts(inputs);
            restarts.find_switches();
        }
        restarts
    }

    fn find_hosts(&mut self, inputs: &Inputs) {
        let topology = self.topology;
        let mut ports = Vec::new();
        for (id, node) in topology.nodes().filter(|(_, node)| node.is_host()) {
            let host = inputs.names.host_name(node).map_err(|_| id);
            let known = topology.links_of(id).filter(|&(port, _)| self.drops_of(port).is_some());
            ports.extend(known.map(|(port, _)| (host.clone(), port)));
        }
        for ports in group(ports).into_values() {
            // The planes of one cable drop together whatever the cause.
            let first = topology.first_plane(ports[0]);
            if ports.iter().any(|&port| topology.first_plane(port) != first) {
                let least = ports.iter().filter_map(|&port| Some(self.drops_of(port)?.count)).min();
                self.share(ports, least.unwrap_or(0));
            }
        }
    }

    fn find_switches(&mut self) {
        let topology = self.topology;
        for node in topology.switch_ids() {
            let ports = || topology.links_of(node).map(|(port, _)| port);
            let trunks: Vec<_> = ports().filter(|&port| is_trunk(topology, port)).collect();
            let least = trunks.iter().map(|&port| self.recent_drops(port)).min();
            if let Some(times @ 1..) = least
                && trunks.len() > 1
            {
                self.share(ports(), times);
                self.switches.push(RestartedSwitch { node, trunks, times });
            }
        }
    }

    fn share(&mut self, ports: impl IntoIterator<Item = PortId>, times: u64) {
        for port in ports {
            let shared = self.shared.entry(link_of(self.topology, port)).or_default();
            *shared = times.max(*shared);
        }
    }

    fn drops_of(&self, port: PortId) -> Option<&Total> {
        self.drops.get(&link_of(self.topology, port))
    }

    fn recent_drops(&self, port: PortId) -> u64 {
        self.drops_of(port).filter(|total| total.is_since_baseline).map_or(0, |total| total.count)
    }

    /// How many of a link's drops are restarts; `None` if it has no other link to tell by.
    pub fn shared_by(&self, port: PortId) -> Option<u64> {
        self.shared.get(&link_of(self.topology, port)).copied()
    }

    /// Whether a link has dropped since the baseline, and restarts account for that. One restart
    /// may drop a link twice. A host's only link gets the benefit of the doubt, up to `threshold`.
    pub fn explain(&self, port: PortId, threshold: u64) -> bool {
        let most = match self.shared_by(port) {
            Some(shared) => shared.saturating_mul(2),
            None if is_trunk(self.topology, port) => 0,
            None => threshold,
        };
        (1..=most).contains(&self.recent_drops(port))
    }

    /// One finding for each switch, unless others account for all its links.
    pub fn of_switches(&self, inputs: &Inputs) -> Vec<Draft> {
        let mut switches: Vec<_> = self.switches.iter().collect();
        switches.sort_by_key(|it| (Reverse(it.trunks.len()), self.topology[it.node].guid()));
        let (mut told, mut drafts) = (FxHashSet::default(), Vec::new());
        for switch in switches {
            let before = told.len();
            told.extend(switch.trunks.iter().map(|&port| link_of(self.topology, port)));
            if told.len() > before {
                drafts.push(switch.draft(inputs));
            }
        }
        drafts
    }
}

impl RestartedSwitch {
    fn draft(&self, inputs: &Inputs) -> Draft {
        Draft {
            severity: Severity::Warning,
            subject: format!("restart:{}", inputs.topology()[self.node].guid()),
            message: format!(
                "All {} links from {} to other switches have dropped since the baseline, as when \
                 it restarts",
                self.trunks.len(),
                inputs.label(self.node),
            ),
            ports: inputs.ends(self.trunks.iter().copied()),
            evidence: vec![format!("each has dropped at least {}", count(self.times, "time"))],
            advice: "If nobody restarted it, look at its log and its power supplies.".to_owned(),
            weight: u64::MAX,
            ..Draft::BARE
        }
    }
}
