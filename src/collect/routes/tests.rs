use std::collections::BTreeSet;
use std::time::Duration;

use super::*;
use crate::fabric::{Fabric, Settings};
use crate::model::LidSpan;
use crate::simulator::{Builder, Fault, Faulty};
use crate::wire::smp::{PortInfo, UnicastBlock};
use crate::wire::{DirectedPath, Lid, Route};

fn open(builder: Builder) -> (Faulty, Fabric) {
    let faulty = Faulty::new(builder.build());
    (faulty.clone(), Fabric::new(Box::new(faulty), Settings::default()))
}

#[test]
fn a_silent_switch_is_not_asked_for_every_block() {
    let (faulty, fabric) = open(Builder::fat_tree(1, 1, 1));
    faulty.at_node("leaf001", Fault::Lose);
    let all = LidSpan { first: Lid(0), last: Lid::LAST_UNICAST };
    let fetched = fabric.block_on(unicast(&fabric, Route::Directed("0,1".parse().unwrap()), all));
    assert_eq!(fetched.unread.len(), 768);
    assert!(faulty.sent().len() <= 12 && faulty.elapsed() < Duration::from_millis(3300));
}

#[test]
fn a_block_that_is_ignored_leaves_the_rest() {
    let (faulty, fabric) = open(Builder::fat_tree(2, 1, 1).lid(("node00002", 1), 700));
    faulty.rule(|sent| {
        (sent.is::<UnicastBlock>() && sent.packet.mad.modifier() == 1).then_some(Fault::Lose)
    });
    let topology = faulty.subnet(|subnet| subnet.snapshot().topology.clone());
    let tables = fabric.block_on(all_unicast(&fabric, &topology));
    assert_eq!(tables.len(), 3);
    for Fetched { table, unread } in tables.values() {
        assert_eq!(unread.iter().map(|(block, _)| block.first).collect::<Vec<_>>(), [Lid(64)]);
        assert!(table.port(Lid(700)).is_some() && !table.knows(Lid(64)));
    }
}

#[test]
fn a_trace_asks_only_the_nodes_on_its_way() {
    let (faulty, fabric) = open(Builder::fat_tree(4, 3, 2));
    let start = fabric.block_on(Stop::at(&fabric, DirectedPath::LOCAL)).unwrap();
    let there = fabric.block_on(trace(&fabric, start, Lid(8)));
    assert!(there.broken.is_none() && there.last().has_lid(Lid(8)));
    let asked: BTreeSet<_> = faulty.sent().iter().map(|sent| sent.node).collect();
    assert_eq!((there.hops.len(), asked.len()), (4, 5));

    let back = fabric.block_on(trace(&fabric, there.last().clone(), Lid(1)));
    assert!(back.broken.is_none());
    assert_eq!(back.hops[0].entry, there.hops[3].exit);
}

#[test]
fn a_base_lid_answers_for_its_range() {
    let (faulty, fabric) = open(Builder::fat_tree(1, 1, 2).lid(("node00002", 1), 8));
    faulty.patch_attribute("node00002", |info: &mut PortInfo| info.set_lmc(2));
    let found = fabric.block_on(destinations(&fabric, &[1, 8, 9, 11].map(Lid), 2));
    let bases: Vec<_> = found.into_values().map(|found| found.unwrap().base_lid.0).collect();
    assert_eq!((bases, faulty.sent().len()), (vec![1, 8, 8, 8], 6));
}
