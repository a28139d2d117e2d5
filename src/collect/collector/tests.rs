use std::time::Duration;

use super::*;
use crate::collect::kinds::Frequency;
use crate::collect::{Scope, discover};
use crate::fabric::{Cause, Settings};
use crate::formats;
use crate::model::{Answer, Question};
use crate::simulator::{Builder, Fault, Faulty, Offline, Sent, Subnet, demo};
use crate::transport::Transport;
use crate::wire::perf::PortCounters;
use crate::wire::sa::PathRecord;
use crate::wire::smp::{NodeInfo, PKeyBlock, SlToVlTable, UnicastBlock};
use crate::wire::vendor::GeneralInfo;
use crate::wire::{Class, Key, Layout, Lid, MadStatus, Method, PortNumber, Selector, Span, Topic};

fn open(transport: impl Transport + 'static) -> Fabric {
    Fabric::new(Box::new(transport), Settings::default())
}

fn topology_of(fabric: &Fabric) -> Topology {
    fabric.block_on(discover(fabric, &Scope::default(), &|_| ())).unwrap()
}

fn record(fabric: &Fabric, topology: Topology, kinds: &[DataKind]) -> Snapshot {
    let wanted = Wanted::for_replay(kinds.iter().copied());
    let collector = Collector { vendor_port_info: true, ..Collector::default() };
    fabric.block_on(collector.read(fabric, topology, &wanted, &|_| ())).unwrap()
}

fn take(transport: impl Transport + 'static, kinds: &[DataKind]) -> Snapshot {
    let fabric = open(transport);
    record(&fabric, topology_of(&fabric), kinds)
}

fn replay(snapshot: &Snapshot) -> Offline {
    Offline::with_virtual_clock(Subnet::saved(snapshot.clone()).unwrap())
}

#[test]
fn a_snapshot_of_a_snapshot_is_the_same() {
    let first =
        take(Offline::with_virtual_clock(demo(Duration::from_secs(9))), &DataKind::ORIGINAL);
    assert_eq!((first.topology.node_count(), first.topology.gaps.len()), (49, 1));
    assert_eq!((first.unicast.len(), first.subnet_managers().count()), (6, 1));
    assert_eq!(first.counters.len(), 43 + 6 * 41);
    assert!(take(replay(&first), &DataKind::ORIGINAL) == first);
}

#[test]
fn only_the_wanted_kinds_are_asked_for() {
    let fabric = Faulty::new(Builder::fat_tree(2, 1, 2).build());
    let snapshot = take(fabric.clone(), &[DataKind::UNICAST]);
    assert!(snapshot.counters.is_empty() && snapshot.answers.iter().count() == 0);
    assert!(fabric.sent().iter().all(|sent| sent.packet.mad.class() == Class::SMP_DIRECTED));
    assert_eq!(fabric.sent().iter().filter(|sent| sent.is::<UnicastBlock>()).count(), 3);
    assert_eq!(take(replay(&snapshot), &DataKind::ORIGINAL).kinds.0, ["unicast"]);
}

#[test]
fn a_switch_that_hangs_after_discovery_costs_one_timeout() {
    let transport = Faulty::new(Builder::fat_tree(2, 2, 4).build());
    let fabric = open(transport.clone());
    let topology = topology_of(&fabric);
    transport.at_node("spine002", Fault::Lose);
    let snapshot = record(&fabric, topology, &DataKind::ORIGINAL);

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
    let snapshot = take(transport, &DataKind::ORIGINAL);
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
    let first = take(transport, &[]);
    assert_eq!(first.topology.gaps[0].missing, crate::model::Missing::DuplicateGuid(original));
    assert_eq!(take(replay(&first), &[]).topology, first.topology);
}

/// `before` runs after the discovery.
fn firmware_of_tree(transport: &Faulty, before: impl FnOnce()) -> Snapshot {
    let fabric = open(transport.clone());
    let topology = topology_of(&fabric);
    before();
    record(&fabric, topology, &[DataKind::FIRMWARE])
}

#[test]
fn a_model_that_ignores_the_vendor_class_is_asked_at_a_few_devices() {
    let transport = Faulty::new(Builder::fat_tree(4, 2, 30).build());
    let switches: Vec<_> = transport.subnet(|it| it.snapshot().topology.switch_ids().collect());
    let is_ignored = move |sent: &Sent| {
        sent.packet.mad.class() == Class::MELLANOX && !switches.contains(&sent.node.unwrap())
    };
    let rule = is_ignored.clone();
    transport.rule(move |sent| rule(sent).then_some(Fault::Lose));
    let snapshot = firmware_of_tree(&transport, || ());

    assert!(transport.elapsed() < Duration::from_secs(1));
    assert_eq!(transport.sent().into_iter().filter(is_ignored).count(), 4 * 3);
    assert!(snapshot.topology.switch_ids().all(|id| snapshot.firmware(id).is_some()));
    let silent = snapshot.answers.iter().filter(|(_, answer)| **answer == Answer::Silent);
    let unasked = snapshot.unread.values().filter(|why| why.message.contains("was not asked"));
    assert_eq!((silent.count(), unasked.count()), (4, 116));
}

#[test]
fn hung_devices_do_not_speak_for_their_model() {
    for hung in [1, 4] {
        let transport = Faulty::new(Builder::fat_tree(4, 2, 30).build());
        let snapshot = firmware_of_tree(&transport, || {
            let switches: Vec<_> =
                transport.subnet(|it| it.snapshot().topology.switch_ids().collect());
            // The first hosts to be asked hang.
            let mut victims = Vec::new();
            transport.rule(move |sent| {
                let node = sent.node.filter(|node| !switches.contains(node))?;
                if sent.is::<GeneralInfo>() && victims.len() < hung && !victims.contains(&node) {
                    victims.push(node);
                }
                victims.contains(&node).then_some(Fault::Lose)
            });
        });
        let told = snapshot.topology.node_ids().filter(|&id| snapshot.firmware(id).is_some());
        assert_eq!(told.count(), 126 - hung);
    }
}

#[test]
fn an_sa_that_ignores_only_the_table_is_asked_path_by_path() {
    let transport = Faulty::new(Builder::fat_tree(4, 2, 30).build());
    transport.rule(|sent| {
        let is_table = sent.packet.mad.method() == Method::GET_TABLE;
        let delay = Fault::Delay(Duration::from_millis(100));
        sent.is::<PathRecord>().then_some(if is_table { Fault::Lose } else { delay })
    });
    let (fabric, collector) = (open(transport.clone()), Collector::default());
    let wanted = Wanted::for_replay([DataKind::COUNTERS]);
    let read = collector.read(&fabric, topology_of(&fabric), &wanted, &|_| ());
    let snapshot = fabric.block_on(read).unwrap();
    let with_path = snapshot.topology.agents().filter(|&at| snapshot.path_to(at).is_some());
    assert_eq!(with_path.count(), 125);
    assert!(fabric.block_on(collector.paths.arrival()).is_ok());
}

/// Fans, numbered in the modifier.
const FAN: Selector = Selector::new(Span::NONE, Span::modifier(0, 8));

/// Pages of a port's module, which share an attribute ID and are told apart by the first byte.
const fn page(number: u8) -> Selector {
    let mut selector = Selector::new(Span::payload(8, 8), Span::NONE);
    selector.payload[0] = number;
    selector
}

attribute! {
    pub struct Fan[16] = MELLANOX, 0xf1, about(FAN) {
        key: Key = 0, 64;
        speed: u16 = 64, 16;
    }
}

attribute! {
    pub struct FirstPage[4] = SMP, 0xfff2, about(page(1)) { value: u16 = 16, 16; }
}

attribute! {
    pub struct SecondPage[4] = SMP, 0xfff2, about(page(2)) { value: u16 = 16, 16; }
}

const TRIAL: Definition = Definition {
    kind: DataKind("trial"),
    frequency: Frequency::EverySnapshot,
    read: |agent| {
        Box::pin(async {
            agent.get_each::<Fan>((1..=2).map(|fan| (agent.port, fan))).await;
            agent.get_each::<FirstPage>(agent.ports().into_iter().map(|port| (port, 0))).await;
            agent.get_each::<SecondPage>(agent.ports().into_iter().map(|port| (port, 0))).await;
        })
    },
};

#[test]
fn a_new_kind_is_stored_and_replayed_with_no_other_code() {
    let device = Faulty::new(Builder::fat_tree(1, 0, 2).build());
    device.patch(|sent, reply| {
        let request = &sent.packet.mad;
        if sent.is::<Fan>() {
            let mut fan = Fan::default();
            fan.set_key(Key(0x5ec2e7));
            fan.set_speed(1000 * request.modifier() as u16);
            *reply = request.reply(MadStatus::OK);
            reply.set_payload(fan.bytes());
        } else if sent.is::<FirstPage>() {
            let (page, port) = (request.payload()[0], request.payload()[1]);
            *reply = request.reply(MadStatus::OK);
            reply.set_payload(&[page, port, 0, 10 * page + port]);
        }
    });
    let take = |fabric: &Fabric| {
        let (collector, wanted) = (Collector::default(), Wanted::for_replay([TRIAL.kind]));
        fabric
            .block_on(collector.read_kinds(
                &[&TRIAL],
                fabric,
                topology_of(fabric),
                &wanted,
                &|_| (),
            ))
            .unwrap()
    };
    let mut file = Vec::new();
    formats::snapshot::write(&take(&open(device)), &mut file).unwrap();
    let saved = formats::snapshot::read(&file).unwrap();
    assert_eq!(saved.kinds.0, ["trial"]);

    let (fabric, switch) = (open(replay(&saved)), saved.topology.agents().next().unwrap());
    let to = saved.topology.lid(switch).unwrap().into();
    let fan: Fan = fabric.block_on(fabric.get(to, 2)).unwrap();
    assert_eq!((fan.speed(), fan.key()), (2000, Key(0)));
    assert!(fabric.block_on(fabric.get::<Fan>(to, 3)).unwrap_err().is_not_recorded());
    let request = Topic::of::<SecondPage>().request(to, PortNumber(2), 0);
    assert_eq!(fabric.block_on(fabric.call::<SecondPage>(request)).unwrap().value(), 22);
    assert_eq!(
        saved.answers.get::<FirstPage>(switch.node.port(PortNumber(1)), 0).unwrap().value(),
        11
    );
    let again = take(&fabric).answers.by_topic;
    for topic in [Topic::of::<Fan>(), Topic::of::<FirstPage>(), Topic::of::<SecondPage>()] {
        assert_eq!(again[&topic], saved.answers.by_topic[&topic]);
    }
}
