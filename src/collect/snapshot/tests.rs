use std::time::Duration;

use super::*;
use crate::collect::{Scope, discover};
use crate::fabric::Settings;
use crate::simulator::{Builder, Fault, Faulty, Offline, Subnet, demo};
use crate::transport::Transport;
use crate::wire::perf::PortCounters;
use crate::wire::smp::{PKeyBlock, SlToVlTable, UnicastBlock};
use crate::wire::{Class, MadStatus, PortNumber};

fn open(transport: impl Transport + 'static) -> Fabric {
    Fabric::new(Box::new(transport), Settings::default())
}

fn topology_of(fabric: &Fabric) -> Topology {
    fabric.block_on(discover(fabric, &Scope::default(), &|_| ())).unwrap()
}

fn record(fabric: &Fabric, topology: Topology, parts: Parts) -> Snapshot {
    let plan = Plan { parts, vendor_port_info: true, ..Plan::default() };
    fabric.block_on(snapshot(fabric, topology, &plan, &|_| ())).unwrap()
}

fn take(transport: impl Transport + 'static, parts: Parts) -> Snapshot {
    let fabric = open(transport);
    record(&fabric, topology_of(&fabric), parts)
}

fn replay(snapshot: &Snapshot) -> Offline {
    Offline::with_virtual_clock(Subnet::saved(snapshot.clone()).unwrap())
}

#[test]
fn a_snapshot_of_a_snapshot_is_the_same() {
    let first = take(Offline::with_virtual_clock(demo(Duration::from_secs(9))), Parts::all());
    assert_eq!((first.topology.node_count(), first.topology.gaps.len()), (49, 1));
    assert_eq!((first.unicast.len(), first.subnet_managers().count()), (6, 1));
    assert_eq!(first.counters.len(), 43 + 6 * 41);
    assert!(take(replay(&first), Parts::all()) == first);
}

#[test]
fn only_the_planned_parts_are_asked_for() {
    let fabric = Faulty::new(Builder::fat_tree(2, 1, 2).build());
    let snapshot = take(fabric.clone(), Parts::UNICAST);
    assert!(snapshot.counters.is_empty() && snapshot.answers.iter().len() == 0);
    assert!(fabric.sent().iter().all(|sent| sent.packet.mad.class() == Class::SMP_DIRECTED));
    assert_eq!(fabric.sent().iter().filter(|sent| sent.is::<UnicastBlock>()).count(), 3);
    assert_eq!(take(replay(&snapshot), Parts::all()).parts, Parts::UNICAST);
}

#[test]
fn a_switch_that_hangs_after_discovery_costs_one_timeout() {
    let transport = Faulty::new(Builder::fat_tree(2, 2, 4).build());
    let fabric = open(transport.clone());
    let topology = topology_of(&fabric);
    transport.at_node("spine002", Fault::Lose);
    let snapshot = record(&fabric, topology, Parts::all());

    let retry_policy = Settings::default().retry_policy;
    assert!(transport.elapsed() < retry_policy.timeout * (u32::from(retry_policy.sends) + 1));
    let spine = snapshot.topology.lid_owners()[&Lid(12)];
    for question in [
        Question::of::<UnicastBlock>(spine, 0),
        Question::of::<SlToVlTable>(spine.node.port(PortNumber(6)), 6),
        Question::class_port_info(spine, Class::PERF),
    ] {
        assert_eq!(snapshot.answers.answer(question), Some(&Answer::Silent));
    }
    assert_eq!(snapshot.unanswered().len(), 1);
    assert_eq!(snapshot.counters.len(), 8 + 3 * 7);
}

#[test]
fn a_refusal_is_recorded_and_repeated() {
    let transport = Faulty::new(Builder::fat_tree(1, 0, 2).build());
    transport.rule(|sent| {
        let is_refused = sent.is::<PKeyBlock>() || sent.is::<PortCounters>();
        is_refused.then_some(Fault::Refuse(MadStatus::INVALID_VALUE))
    });
    let snapshot = take(transport, Parts::all());
    assert!(snapshot.counters.values().all(|it| it.basic.is_none() && it.extended.is_some()));

    let fabric = open(replay(&snapshot));
    let error = fabric.block_on(fabric.get::<PKeyBlock>(Lid(2).into(), 0)).unwrap_err();
    assert_eq!(error.cause(), &Cause::Status(MadStatus::INVALID_VALUE));
}

#[test]
fn a_duplicate_guid_is_found_again() {
    let transport = Faulty::new(Builder::fat_tree(1, 0, 3).build());
    let original = transport.subnet(|it| it.snapshot().topology[it.node("node00002")].guid());
    transport.patch_attribute("node00003", move |info: &mut NodeInfo| info.set_node_guid(original));
    let first = take(transport, Parts::empty());
    assert_eq!(first.topology.gaps[0].missing, crate::model::Missing::DuplicateGuid(original));
    assert_eq!(take(replay(&first), Parts::empty()).topology, first.topology);
}
