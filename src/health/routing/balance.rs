//! Uplinks that are equally good, and unequally used.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;

use super::network::{Channel, Lead, Network, Step, SwitchIndex};
use crate::health::finding::{Draft, Findings, Skipped};
use crate::health::sets::group;
use crate::health::{Inputs, Severity};
use crate::model::NamedPort;
use crate::text::{count, excerpt};
use crate::wire::PortNumber;

/// An uplink is crowded with this many times the mean of the others.
const FACTOR: u64 = 2;
/// A smaller difference from that mean is no imbalance.
const MARGIN: u64 = 4;
/// More switches with uneven tables than this have one cause, and one finding.
const MOST_APART: usize = 3;

/// A channel to a higher tier, and the switch there.
type Uplink = (Channel, SwitchIndex);

pub fn check(inputs: &Inputs, found: &mut Findings) -> Result<(), Skipped> {
    let routing = super::routing(inputs)?;
    let network = &routing.network;
    let positions = positions(network);
    let (mut by_table, mut by_routes) = (Vec::new(), Vec::new());
    for switch in 0..network.switches.len() {
        let uplinks = uplinks(inputs, network, switch);
        if uplinks.len() < 2 {
            continue;
        }
        // Uplinks are equal if they run at one rate, to switches that are as far from every host.
        let equals = group(uplinks.into_iter().map(|(channel, upper)| {
            let rate = inputs.topology().rate(network.port(channel));
            ((rate.map(|rate| (rate.speed, rate.width)), positions[upper]), channel)
        }));
        let (lids, first) = (host_lids(network, switch), network.switches[switch].channels.start);
        let routes = |channel: Channel| routing.trace.load[channel];
        // dfsssp and nue leave tables uneven in order to make the routes even.
        let table = equals.values().find_map(|equal| {
            let is_unused = equal.iter().all(|&channel| routes(channel) == 0);
            Imbalance::among(equal, |channel| lids[channel - first])
                .filter(|_| is_unused || Imbalance::among(equal, routes).is_some())
        });
        match table {
            Some(table) => by_table.push(table),
            // An uplink seems idle too if its routes could not be followed to their end.
            None => by_routes.extend(equals.values().find_map(|equal| {
                Imbalance::among(equal, routes).filter(|imbalance| imbalance.share > 0)
            })),
        }
    }
    if by_table.len() > MOST_APART {
        found.add(uneven_tables(inputs, network, &by_table));
    } else {
        by_table.iter().for_each(|table| found.add(uneven_table(inputs, network, table)));
    }
    if !by_routes.is_empty() {
        found.add(uneven_routes(inputs, network, &by_routes));
    }
    Ok(())
}

fn uplinks(inputs: &Inputs, network: &Network, switch: SwitchIndex) -> Vec<Uplink> {
    let lower = &network.switches[switch];
    let uplinks = lower.channels.clone().filter_map(|channel| match network.lead(channel) {
        Lead::Switch(upper, _)
            if inputs.tree().is_above(network.switches[upper].node, lower.node) =>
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

/// One of some equal uplinks that is crowded, or that is idle while the others are not.
struct Imbalance {
    channel: Channel,
    share: u64,
    mean_of_others: u64,
    /// Of them all, the busiest first.
    shares: Vec<(u64, Channel)>,
}

impl Imbalance {
    fn among(equals: &[Channel], share: impl Fn(Channel) -> u64) -> Option<Self> {
        let mut shares: Vec<_> = equals.iter().map(|&channel| (share(channel), channel)).collect();
        shares.sort_by_key(|&(share, channel)| (Reverse(share), channel));
        let [most, .., least] = shares[..] else { return None };
        let total: u64 = shares.iter().map(|(share, _)| share).sum();
        let mean_without = |share| u64::div_ceil(total - share, shares.len() as u64 - 1);
        let others = mean_without(most.0);
        let is_crowded = most.0 > others * FACTOR && most.0 >= others + MARGIN;
        let is_idle = least.0 == 0 && mean_without(0) >= MARGIN;
        let (share, channel) = is_crowded.then_some(most).or(is_idle.then_some(least))?;
        Some(Self { channel, share, mean_of_others: mean_without(share), shares })
    }

    fn describe(&self, inputs: &Inputs, network: &Network, noun: &str) -> String {
        format!(
            "{} carries {}, against {} on average for {}",
            inputs.place(network.port(self.channel)),
            count(self.share, noun),
            self.mean_of_others,
            count(self.shares.len() - 1, "equal uplink"),
        )
    }
}

fn cables(inputs: &Inputs, network: &Network, imbalances: &[Imbalance]) -> Vec<NamedPort> {
    inputs.ends(imbalances.iter().map(|imbalance| network.port(imbalance.channel)))
}

fn uneven_table(inputs: &Inputs, network: &Network, table: &Imbalance) -> Draft {
    let port = network.port(table.channel);
    let address = inputs.address(port.node.port(PortNumber::MANAGEMENT));
    let line = |&(share, channel): &(u64, Channel)| {
        format!("port {}: {}", network.port(channel).number, count(share, "host LID"))
    };
    Draft {
        severity: Severity::Warning,
        subject: inputs.topology()[port.node].guid().to_string(),
        message: table.describe(inputs, network, "host LID"),
        ports: inputs.cable(port).ends,
        evidence: excerpt(table.shares.iter().map(line)),
        advice: format!(
            "Routes that were patched as links came and went stay uneven until the subnet \
             manager routes afresh. `ibdiag ibroute {address}` shows the table."
        ),
    }
}

fn uneven_tables(inputs: &Inputs, network: &Network, tables: &[Imbalance]) -> Draft {
    Draft {
        severity: Severity::Warning,
        subject: "tables".to_owned(),
        message: format!("{} switches share the hosts unevenly among equal uplinks", tables.len()),
        ports: cables(inputs, network, tables),
        evidence: excerpt(tables.iter().map(|table| table.describe(inputs, network, "host LID"))),
        advice: "Have the subnet manager route afresh, as it does when it starts. If it stays \
                 so, choose an engine that balances, such as `opensm -R ftree`."
            .to_owned(),
    }
}

fn uneven_routes(inputs: &Inputs, network: &Network, switches: &[Imbalance]) -> Draft {
    let worst = switches.iter().min_by_key(|routes| Reverse(routes.share));
    Draft {
        severity: Severity::Info,
        subject: "traced".to_owned(),
        message: format!(
            "Routes between hosts favour some uplinks of {}",
            count(switches.len(), "switch")
        ),
        ports: cables(inputs, network, switches),
        evidence: Vec::from_iter(worst.map(|routes| routes.describe(inputs, network, "route"))),
        advice: "Min-hop routing does this in trees of three tiers. An engine for fat trees, such \
                 as `opensm -R ftree`, spreads them better."
            .to_owned(),
    }
}
