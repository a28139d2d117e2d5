use std::time::Duration;

use super::*;
use crate::fabric::Settings;
use crate::simulator::{Builder, Fault, Faulty};
use crate::wire::smp::NodeType;
use crate::wire::{Class, MadStatus};

type End = (&'static str, u8);

const SWITCHES: [End; 2] = [("leaf002", 0), ("leaf003", 0)];
const NEIGHBOURS: [End; 2] = [("node00003", 1), ("node00004", 1)];
const STRANGERS: [End; 2] = [("node00003", 1), ("node00005", 1)];

struct Bench {
    net: Faulty,
    /// What the nodes say, which the tests make differ from what the tables do.
    topology: Topology,
}

impl Bench {
    fn new(builder: Builder, answers_by_lid: bool) -> Self {
        let net = Faulty::new(builder.build());
        net.rule(move |sent| {
            (!answers_by_lid && sent.packet.mad.class() == Class::SMP).then_some(Fault::Lose)
        });
        Self { topology: net.subnet(|subnet| subnet.snapshot().topology.clone()), net }
    }

    fn port(&self, end: End) -> PortId {
        self.net.subnet(|subnet| subnet.port(end))
    }

    fn lid(&self, end: End) -> Lid {
        self.topology.lid(self.port(end)).unwrap()
    }

    fn claim(&mut self, end: End, lid: Lid) {
        let PortId { node, number } = self.port(end);
        self.topology[node].port_entry(number).unwrap().info.as_mut().unwrap().set_lid(lid);
    }

    fn verdicts<const N: usize>(&self, ends: [End; N]) -> [&'static str; N] {
        let fabric = Fabric::new(Box::new(self.net.clone()), Settings::default());
        let owners = Owners::new(&fabric, &self.topology);
        ends.map(|end| match fabric.block_on(owners.of(self.port(end))) {
            Ownership::Confirmed => "confirmed",
            Ownership::Elsewhere(_) => "elsewhere",
            Ownership::Unknown(_) => "unknown",
        })
    }
}

fn tree() -> Builder {
    Builder::fat_tree(3, 2, 2)
}

#[test]
fn one_block_confirms_a_switch_and_its_hosts() {
    let bench = Bench::new(tree(), false);
    assert_eq!(bench.verdicts([("leaf002", 3), NEIGHBOURS[0], NEIGHBOURS[1]]), ["confirmed"; 3]);
    assert_eq!((bench.net.sent().len(), bench.net.elapsed()), (1, Duration::ZERO));
}

#[test]
fn swapped_and_shared_lids_are_caught_with_or_without_smps_by_lid() {
    for answers_by_lid in [true, false] {
        for ends @ [a, b] in [SWITCHES, NEIGHBOURS, STRANGERS] {
            let mut bench = Bench::new(tree(), answers_by_lid);
            let lids = ends.map(|end| bench.lid(end));
            bench.claim(a, lids[1]);
            assert_eq!(bench.verdicts(ends), ["elsewhere", "confirmed"], "{ends:?}");
            bench.claim(b, lids[0]);
            assert_eq!(bench.verdicts(ends), ["elsewhere", "elsewhere"], "{ends:?}");
        }
    }
}

#[test]
fn a_table_that_agrees_proves_nothing_against_a_rival() {
    for answers_by_lid in [true, false] {
        let mut bench = Bench::new(tree(), answers_by_lid);
        let [stale, holder] = STRANGERS;
        let (lid, exit) = (bench.lid(holder), bench.topology.peer(bench.port(stale)).unwrap());
        bench.claim(stale, lid);
        bench.net.subnet(|subnet| {
            subnet.edit(|it| it.unicast.get_mut(&exit.node).unwrap().set(lid, exit.number));
        });
        assert_eq!(bench.verdicts(STRANGERS), ["elsewhere", "confirmed"]);
    }
}

#[test]
fn without_a_table_only_the_holder_can_tell() {
    let cases =
        [(true, "confirmed", ["elsewhere", "confirmed"]), (false, "unknown", ["elsewhere"; 2])];
    for (answers_by_lid, alone, with_rival) in cases {
        let mut bench = Bench::new(tree(), answers_by_lid);
        let refusal = Fault::Refuse(MadStatus::INVALID_VALUE);
        bench.net.rule(move |sent| sent.is::<UnicastBlock>().then_some(refusal));
        assert_eq!(bench.verdicts(SWITCHES), [alone; 2]);
        bench.claim(SWITCHES[0], bench.lid(SWITCHES[1]));
        assert_eq!(bench.verdicts(SWITCHES), with_rival);
    }
}

#[test]
fn two_adapters_on_one_cable_need_no_proof() {
    let builder = Builder::new().node(NodeType::Adapter, "local", 1).host("far", ("local", 1));
    let bench = Bench::new(builder, false);
    assert_eq!(bench.verdicts([("local", 1), ("far", 1)]), ["confirmed"; 2]);
    assert!(bench.net.sent().is_empty());
}
