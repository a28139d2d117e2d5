//! Uplinks that are equally good, and unequally used.

use std::collections::VecDeque;
use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;

use super::network::{Channel, Lead, Network, Step, SwitchIndex};
use crate::health::finding::{Draft, Findings, Lacking};
use crate::health::sets::group;
use crate::health::words::{count, sample};
use crate::health::{Case, Severity};
use crate::wire::PortNumber;

/// The busiest uplink must have this many times the mean of the others, and this many more.
const FACTOR: u64 = 2;
const MARGIN: u64 = 4;

/// A channel to a higher tier, and the switch there.
type Uplink = (Channel, SwitchIndex);

pub fn check(case: &Case, found: &mut Findings) -> Result<(), Lacking> {
    let routing = super::routing(case)?;
    let network = &routing.network;
    let positions = positions(network);
    // Uplinks are equal if they run at one rate, to switches that are as far from every host.
    let uneven = |uplinks: &[Uplink], share: &dyn Fn(Channel) -> u64| {
        let by_kind = uplinks.iter().map(|&(channel, upper)| {
            let rate = case.topology().rate(network.port(channel));
            (
                (rate.map(|rate| (rate.speed, rate.width)), positions[upper]),
                (share(channel), channel),
            )
        });
        group(by_kind).into_values().find_map(Shares::uneven)
    };
    let mut by_routes = Vec::new();
    for switch in 0..network.switches.len() {
        let uplinks = uplinks(case, network, switch);
        if uplinks.len() < 2 {
            continue;
        }
        let (lids, first) = (host_lids(network, switch), network.switches[switch].channels.start);
        match uneven(&uplinks, &|channel| lids[channel - first]) {
            Some(shares) => found.add(uneven_table(case, network, &shares)),
            None => by_routes.extend(uneven(&uplinks, &|channel| routing.trace.load[channel])),
        }
    }
    if !by_routes.is_empty() {
        found.add(uneven_routes(case, network, by_routes));
    }
    Ok(())
}

fn uplinks(case: &Case, network: &Network, switch: SwitchIndex) -> Vec<Uplink> {
    let lower = &network.switches[switch];
    let uplinks = lower.channels.clone().filter_map(|channel| match network.lead(channel) {
        Lead::Switch(upper, _)
            if case.tree().is_above(network.switches[upper].node, lower.node) =>
        {
            Some((channel, upper))
        }
        _ => None,
    });
    uplinks.collect()
}

/// By port: how many LIDs of hosts the switch's table sends there.
fn host_lids(network: &Network, switch: SwitchIndex) -> Vec<u64> {
    let channels = &network.switches[switch].channels;
    let mut counts = vec![0; channels.len()];
    for lid in network.hosts.iter().flat_map(|host| host.lids()) {
        if let Step::Out(channel, _) = network.step(switch, lid) {
            counts[channel - channels.start] += 1;
        }
    }
    counts
}

/// By switch: a hash of its distances from all the switches that have hosts.
fn positions(network: &Network) -> Vec<u64> {
    let neighbours = network.switches.iter().map(|switch| {
        let peers = switch.channels.clone().filter_map(|channel| match network.lead(channel) {
            Lead::Switch(peer, _) => Some(peer),
            _ => None,
        });
        peers.collect::<Vec<_>>()
    });
    let neighbours: Vec<_> = neighbours.collect();
    let mut hashers = vec![FxHasher::default(); neighbours.len()];
    for source in network.sources() {
        let mut distances = vec![None; neighbours.len()];
        distances[source] = Some(0_u32);
        let mut queue = VecDeque::from([(source, 0)]);
        while let Some((switch, distance)) = queue.pop_front() {
            for &peer in &neighbours[switch] {
                if distances[peer].is_none() {
                    distances[peer] = Some(distance + 1);
                    queue.push_back((peer, distance + 1));
                }
            }
        }
        distances.iter().zip(&mut hashers).for_each(|(distance, hasher)| distance.hash(hasher));
    }
    hashers.iter().map(Hasher::finish).collect()
}

/// How much each of some equal uplinks carries, the busiest first.
struct Shares(Vec<(u64, Channel)>);

impl Shares {
    fn uneven(mut shares: Vec<(u64, Channel)>) -> Option<Self> {
        shares.sort_by_key(|&(share, channel)| (std::cmp::Reverse(share), channel));
        let shares = Self(shares);
        let (most, mean) = (shares.most(), shares.mean_of_others()?);
        (most > mean * FACTOR && most >= mean + MARGIN).then_some(shares)
    }

    fn most(&self) -> u64 {
        self.0[0].0
    }

    fn busiest(&self) -> Channel {
        self.0[0].1
    }

    fn mean_of_others(&self) -> Option<u64> {
        let others = self.0.len() as u64 - 1;
        (others > 0)
            .then(|| self.0[1..].iter().map(|(share, _)| share).sum::<u64>().div_ceil(others))
    }

    fn describe(&self, case: &Case, network: &Network, noun: &str) -> String {
        format!(
            "{} carries {}, against {} on average for {}",
            case.place(network.port(self.busiest())),
            count(self.most(), noun),
            self.mean_of_others().unwrap_or_default(),
            count(self.0.len() - 1, "equal uplink"),
        )
    }
}

fn uneven_table(case: &Case, network: &Network, shares: &Shares) -> Draft {
    let busiest = network.port(shares.busiest());
    let address = case.address(busiest.node.port(PortNumber::MANAGEMENT));
    let line = |&(share, channel): &(u64, Channel)| {
        format!("port {}: {}", network.port(channel).number, count(share, "host LID"))
    };
    Draft {
        severity: Severity::Warning,
        subject: case.topology()[busiest.node].guid().to_string(),
        message: shares.describe(case, network, "host LID"),
        ports: case.cable(busiest).ends,
        evidence: sample(shares.0.iter().map(line)),
        advice: format!(
            "Routes that were patched as links came and went stay uneven until the subnet \
             manager routes afresh. `ibdiag ibroute {address}` shows the table."
        ),
    }
}

fn uneven_routes(case: &Case, network: &Network, mut switches: Vec<Shares>) -> Draft {
    switches.sort_by_key(|shares| std::cmp::Reverse(shares.most()));
    Draft {
        severity: Severity::Info,
        subject: "traced".to_owned(),
        message: format!(
            "Routes between hosts favour some uplinks of {}",
            count(switches.len(), "switch")
        ),
        ports: case.ends(switches.iter().map(|shares| network.port(shares.busiest()))),
        evidence: vec![switches[0].describe(case, network, "route")],
        advice: "Min-hop routing does this in trees of three tiers. An engine for fat trees, such \
                 as `opensm -R ftree`, spreads them better."
            .to_owned(),
    }
}
