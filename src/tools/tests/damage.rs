//! Fabrics with many nodes that are dead, slow or stalled.

use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::Config;

use crate::cli::testing::run_on;
use crate::model::NodeId;
use crate::simulator::{Builder, Fault, Faulty, Sent};
use crate::wire::smp::{NodeInfo, PortInfo};
use crate::wire::{Attribute, Class};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Health {
    Sound,
    Dead,
    /// It takes 2 s to answer, one request at a time, and loses what finds 8 before it.
    Slow,
    /// It answers a probe, and nothing else.
    Stalled,
}

const SLOW_ANSWER: Duration = Duration::from_secs(2);
const LEAVES: usize = 10;
const SPINES: usize = 4;
const HOSTS_PER_LEAF: usize = 20;

/// Sound, or else one of the three faults.
fn health(share_sound: u32) -> impl Strategy<Value = Health> {
    prop_oneof![
        share_sound => Just(Health::Sound),
        6 => Just(Health::Dead),
        1 => Just(Health::Slow),
        1 => Just(Health::Stalled),
    ]
}

/// By node id. The local adapter and its switch are spared.
fn damaged(mut healths: Vec<Health>) -> (Faulty, Vec<Health>) {
    let tree = Builder::fat_tree(LEAVES as u8, SPINES as u8, HOSTS_PER_LEAF as u8);
    let network = Faulty::new(tree.build());
    network.subnet(|subnet| {
        let topology = &subnet.snapshot().topology;
        for end in topology.link_ends(topology.origin.unwrap()) {
            healths[end.node.index()] = Health::Sound;
        }
    });
    let by_node = healths.clone();
    let mut idle_at = vec![Duration::ZERO; healths.len()];
    network.rule(move |sent| match by_node[sent.node?.index()] {
        Health::Sound => None,
        Health::Stalled if sent.is::<NodeInfo>() => None,
        Health::Dead | Health::Stalled => Some(Fault::Lose),
        Health::Slow => {
            let idle_at = &mut idle_at[sent.node?.index()];
            let wait = idle_at.saturating_sub(sent.at);
            if wait >= 8 * SLOW_ANSWER {
                return Some(Fault::Lose);
            }
            *idle_at = sent.at + wait + SLOW_ANSWER;
            Some(Fault::Delay(wait + SLOW_ANSWER))
        }
    });
    (network, healths)
}

/// The GUIDs of the nodes that answer, and that a chain of working switches leads to.
fn reachable(network: &Faulty, healths: &[Health]) -> Vec<String> {
    network.subnet(|subnet| {
        let topology = &subnet.snapshot().topology;
        let origin = topology.origin.unwrap().node;
        let distances = crate::model::distances(healths.len(), [origin.index()], |at| {
            let id = NodeId(at as u32);
            let leads_on = matches!(healths[at], Health::Sound | Health::Slow)
                && (topology[id].is_switch() || id == origin);
            let next = topology.neighbours(id).map(NodeId::index);
            next.filter(|&next| leads_on && healths[next] != Health::Dead).collect::<Vec<_>>()
        });
        let found = topology.nodes().filter(|(id, _)| distances[id.index()].is_some());
        let mut guids: Vec<_> = found.map(|(_, node)| node.guid().to_string()).collect();
        guids.sort();
        guids
    })
}

/// The most of these transmissions that were awaited at once.
fn peak<'a>(sent: impl Iterator<Item = &'a Sent>) -> i32 {
    let mut steps: Vec<_> = sent.flat_map(|it| [(it.at, 1), (it.ended, -1)]).collect();
    steps.sort_unstable();
    let levels = steps.into_iter().scan(0, |level, (_, step)| {
        *level += step;
        Some(*level)
    });
    levels.max().unwrap_or_default()
}

/// A node has two requests, each with its latest repeat, and one trial.
fn assert_gentle(network: &Faulty) {
    let mut sent = network.sent();
    assert!(peak(sent.iter().filter(|it| it.packet.mad.class() == Class::SA)) <= 16);
    sent.retain(|it| it.packet.mad.class().is_smp());
    assert!(peak(sent.iter()) <= 128);
    // A probe's node is not known yet.
    sent.retain(|it| it.packet.mad.attribute_id() != NodeInfo::ID);
    sent.sort_by_key(|it| it.node);
    for to_one in sent.chunk_by(|a, b| a.node == b.node) {
        assert!(peak(to_one.iter()) <= 5, "{:?}", to_one[0]);
    }
}

fn discovered(network: &Faulty) -> Vec<String> {
    let json = run_on(network.clone(), "ibnodes --json").json();
    let nodes = json["nodes"].as_array().unwrap().iter();
    let mut guids: Vec<_> = nodes.map(|it| it["node_guid"].as_str().unwrap().to_owned()).collect();
    guids.sort();
    guids
}

const NODES: usize = LEAVES + SPINES + LEAVES * HOSTS_PER_LEAF;

proptest! {
    #![proptest_config(Config { cases: 16, max_shrink_iters: 50, ..crate::seeded() })]

    #[test]
    fn no_node_is_lost_and_no_limit_exceeded(
        healths in (1..40_u32).prop_flat_map(|sound| prop::collection::vec(health(sound), NODES))
    ) {
        let (network, healths) = damaged(healths);
        prop_assert_eq!(discovered(&network), reachable(&network, &healths));
        assert_gentle(&network);
    }
}

#[test]
fn the_kernel_has_places_for_64_dead_hosts_in_each_timeout_period() {
    let (network, _) = damaged(vec![Health::Sound; NODES]);
    let is_switch = network.subnet(|subnet| {
        Vec::from_iter(subnet.snapshot().topology.nodes().map(|(_, node)| node.is_switch()))
    });
    let health = |is_switch| if is_switch { Health::Sound } else { Health::Dead };
    let (network, healths) = damaged(is_switch.into_iter().map(health).collect());
    assert_eq!(discovered(&network), reachable(&network, &healths));
    assert_gentle(&network);
    assert_eq!(peak(network.sent().iter()), 128);
    let periods = (LEAVES * HOSTS_PER_LEAF).div_ceil(64) as u64;
    assert_eq!(network.elapsed().as_secs(), 4 * periods);
}

#[test]
fn a_switch_that_hangs_after_discovery_is_spared_whatever_is_asked_of_it() {
    let (network, _) = damaged(vec![Health::Sound; NODES]);
    let switch = network.subnet(|subnet| subnet.snapshot().topology.switch_ids().last());
    let mut has_hung = false;
    network.rule(move |sent| {
        has_hung |= sent.node == switch && sent.packet.mad.attribute_id() > PortInfo::ID;
        (has_hung && sent.node == switch).then_some(Fault::Lose)
    });
    let folder = tempfile::tempdir().unwrap();
    run_on(network.clone(), &format!("snapshot --full {}/fabric", folder.path().display()));
    assert_gentle(&network);
    assert!((3..5).contains(&network.elapsed().as_secs()), "{:?}", network.elapsed());
}
