use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use super::*;
use crate::collect::{Error, Scope};
use crate::fabric::{Fabric, Settings};
use crate::model::{Counter, Movement, Node, PortReading, Unread};
use crate::simulator::{Builder, Fault, Faulty, Sent, Subnet};
use crate::wire::perf::{PerfCapabilities, PortCounters, PortCountersExtended};
use crate::wire::smp::{PhysicalState, PortInfo};
use crate::wire::{Lid, MadStatus, Method, PortNumber};

type End = (&'static str, u8);

const MARK: Counter = Counter::SymbolError;
const A: End = ("a", 1);
const B: End = ("b", 1);

struct Bench {
    net: Faulty,
    fabric: Fabric,
    /// It discovers again only when it sees a reason to.
    sampler: FabricSampler,
}

/// Hosts `a` and `b` have LIDs 2 and 3, and 100 and 200 symbol errors to know them by.
fn bench() -> Bench {
    let builder = Builder::new().switch("leaf", 4).host("local", ("leaf", 1));
    let mut subnet = builder.host("a", ("leaf", 2)).host("b", ("leaf", 3)).build();
    subnet.count(subnet.port(A), MARK, 100);
    subnet.count(subnet.port(B), MARK, 200);
    let net = Faulty::new(subnet);
    let fabric = Fabric::new(Box::new(net.clone()), Settings::default());
    Bench {
        net,
        fabric,
        sampler: FabricSampler::new(Scope::default(), Some(Duration::from_secs(3600))),
    }
}

impl Bench {
    fn try_collect(&mut self) -> Result<Collection, Error> {
        self.fabric.block_on(self.sampler.collect(&self.fabric))
    }

    fn collect(&mut self) -> Collection {
        self.try_collect().unwrap()
    }

    fn set(&self, end: End, state: PhysicalState) {
        self.net.subnet(|subnet| subnet.set_physical_state(subnet.port(end), state));
    }

    /// While the flag is set, the node answers nothing.
    fn silencer(&self, name: &str) -> Rc<Cell<bool>> {
        let (node, flag) = (self.net.subnet(|subnet| subnet.node(name)), Rc::new(Cell::new(false)));
        let is_silent = flag.clone();
        self.net
            .rule(move |sent| (is_silent.get() && sent.node == Some(node)).then_some(Fault::Lose));
        flag
    }

    fn node_sampler(&self, lid: u16) -> NodeSampler {
        self.fabric.block_on(NodeSampler::at(&self.fabric, Lid(lid).into(), None)).unwrap()
    }

    fn advance(&self, sampler: &mut NodeSampler) -> Result<Movement, Unread> {
        let snapshot = self.fabric.block_on(sampler.read(&self.fabric)).unwrap();
        sampler.advance(&snapshot).remove(0)
    }
}

fn reading(collection: &Collection, (name, number): End) -> Option<&PortReading> {
    let is_called = |node: &Node| node.description.unwrap().text() == name;
    let (id, _) = collection.snapshot.topology.nodes().find(|(_, node)| is_called(node))?;
    collection.snapshot.counters.get(&id.port(PortNumber(number)))
}

fn marks(collection: &Collection) -> [Option<u64>; 2] {
    [A, B].map(|end| reading(collection, end)?.value(MARK))
}

fn swap_lids(subnet: &mut Subnet) {
    let [a, b] = [A, B].map(|end| subnet.port(end));
    let lids = [b, a].map(|port| subnet.snapshot().topology.lid(port).unwrap());
    subnet.edit(|snapshot| {
        for (port, lid) in [a, b].into_iter().zip(lids) {
            let entry = snapshot.topology[port.node].port_entry(port.number).unwrap();
            entry.info.as_mut().unwrap().set_lid(lid);
        }
    });
    subnet.sweep();
}

#[test]
fn every_port_is_read_and_nothing_is_reset() {
    let mut bench = bench();
    let collection = bench.collect();
    assert_eq!(collection.snapshot.counters.len(), 4 + 3);
    assert_eq!(marks(&collection), [Some(100), Some(200)]);
    assert_eq!(collection.trouble(&Default::default()), None);
    assert!(bench.net.sent().iter().all(|sent| sent.packet.mad.method() != Method::SET));
}

#[test]
fn a_quiet_fabric_is_discovered_only_when_that_is_due() {
    let mut bench = bench();
    let discoveries = |net: &Faulty| net.sent().iter().filter(|sent| sent.is::<PortInfo>()).count();
    bench.collect();
    let once = discoveries(&bench.net);
    (0..3).for_each(|_| _ = bench.collect());
    assert_eq!(discoveries(&bench.net), once);
    bench.fabric.block_on(bench.fabric.sleep(Duration::from_secs(3600)));
    bench.collect();
    assert_eq!(discoveries(&bench.net), 2 * once);
}

#[test]
fn lids_that_swap_at_any_moment_never_swap_the_counters() {
    // Each reply takes a millisecond, so the swap falls between each pair of steps in turn.
    for microseconds in (0..30_000).step_by(500) {
        let mut bench = bench();
        bench.net.rule(|_| Some(Fault::Delay(Duration::from_millis(1))));
        bench.net.after(Duration::from_micros(microseconds), swap_lids);
        let mut latest = [None; 2];
        while bench.net.elapsed() < Duration::from_millis(80) {
            latest = marks(&bench.collect());
            assert!(matches!(latest, [None | Some(100), None | Some(200)]), "{microseconds} µs");
        }
        assert_eq!(latest, [Some(100), Some(200)], "{microseconds} µs");
    }
}

#[test]
fn a_silent_node_has_no_counters_and_is_missed_until_it_returns() {
    let mut bench = bench();
    let is_silent = bench.silencer("a");
    bench.collect();
    is_silent.set(true);
    let before = bench.net.sent().len();
    let noticed = bench.collect();
    assert_eq!((marks(&noticed), noticed.unreachable_nodes()), ([None, Some(200)], 1));
    let to_it = |sent: &&Sent| sent.packet.peer.lid == Lid(2);
    assert_eq!(bench.net.sent()[before..].iter().filter(to_it).count(), 3);

    let rediscovered = bench.collect();
    assert_eq!((rediscovered.lost.len(), rediscovered.unreachable_nodes()), (1, 1));
    is_silent.set(false);
    bench.fabric.block_on(bench.fabric.sleep(Duration::from_secs(3600)));
    let back = bench.collect();
    assert_eq!((marks(&back), back.unreachable_nodes()), ([Some(100), Some(200)], 0));
}

#[test]
fn a_vanished_node_is_forgotten_after_a_day() {
    let mut bench = bench();
    bench.collect();
    bench.set(("leaf", 2), PhysicalState::Disabled);
    bench.collect();
    assert_eq!(bench.collect().lost.len(), 1);
    bench.fabric.block_on(bench.fabric.sleep(Duration::from_secs(25 * 3600)));
    assert_eq!(bench.collect().unreachable_nodes(), 0);
}

#[test]
fn half_a_reading_is_none() {
    let mut bench = bench();
    bench.net.subnet(|subnet| {
        subnet.set_perf_capabilities(subnet.node("a"), PerfCapabilities::EXTENDED);
    });
    let a = bench.net.subnet(|subnet| subnet.node("a"));
    bench.net.rule(move |sent| {
        let is_extended = sent.is::<PortCountersExtended>();
        (sent.node == Some(a) && is_extended).then_some(Fault::Lose)
    });
    assert_eq!(marks(&bench.collect()), [None, Some(200)]);
    assert!(bench.net.sent().iter().any(|sent| sent.node == Some(a) && sent.is::<PortCounters>()));
}

#[test]
fn an_agent_without_the_wide_counters_that_it_offers_gives_the_basic_ones() {
    let mut bench = bench();
    bench.net.subnet(|subnet| {
        subnet.set_perf_capabilities(subnet.node("a"), PerfCapabilities::EXTENDED);
        subnet.set_perf_capabilities(subnet.node("b"), PerfCapabilities::EXTENDED);
    });
    let refusal = Fault::Refuse(MadStatus::UNSUPPORTED_ATTRIBUTE);
    bench.net.rule(move |sent| sent.is::<PortCountersExtended>().then_some(refusal));
    assert_eq!(marks(&bench.collect()), [Some(100), Some(200)]);
    let before = bench.net.sent().len();
    bench.collect();
    assert!(!bench.net.sent()[before..].iter().any(|sent| sent.is::<PortCountersExtended>()));
}

#[test]
fn a_local_port_that_is_down_is_not_a_fabric_that_has_vanished() {
    let mut bench = bench();
    bench.collect();
    bench.set(("leaf", 1), PhysicalState::Disabled);
    assert!(matches!(bench.try_collect(), Err(Error::LocalPortDown)));
    bench.set(("leaf", 1), PhysicalState::Polling);
    let back = bench.collect();
    assert_eq!((marks(&back), back.unreachable_nodes()), ([Some(100), Some(200)], 0));
}

#[test]
fn a_local_port_that_falls_during_a_collection_is_blamed_for_it() {
    let mut bench = bench();
    bench.collect();
    bench.net.rule(|_| Some(Fault::Delay(Duration::from_millis(1))));
    bench.net.after(bench.net.elapsed() + Duration::from_micros(1500), |subnet| {
        subnet.set_physical_state(subnet.port(("leaf", 1)), PhysicalState::Disabled);
    });
    assert!(matches!(bench.try_collect(), Err(Error::LocalPortDown)));
}

#[test]
fn a_node_sampler_follows_its_node_to_another_lid() {
    let bench = bench();
    let mut sampler = bench.node_sampler(2);
    assert_eq!(bench.advance(&mut sampler), Err(Unread::no_baseline()));
    bench.net.subnet(swap_lids);
    bench.net.subnet(|subnet| subnet.count(subnet.port(A), MARK, 5));
    assert_eq!(bench.advance(&mut sampler).unwrap().errors().unwrap().at_least, 5);
}

#[test]
fn a_node_sampler_counts_what_moved_during_an_outage() {
    let bench = bench();
    let (mut sampler, is_silent) = (bench.node_sampler(2), bench.silencer("a"));
    assert_eq!(bench.advance(&mut sampler), Err(Unread::no_baseline()));
    is_silent.set(true);
    bench.net.subnet(|subnet| subnet.count(subnet.port(A), MARK, 7));
    assert!(bench.advance(&mut sampler).unwrap_err().is_timeout());
    is_silent.set(false);
    let movement = bench.advance(&mut sampler).unwrap();
    assert_eq!((movement.errors().unwrap().at_least, movement.duration), (7, bench.net.elapsed()));
}

#[test]
fn the_local_port_can_be_sampled_without_smps() {
    let bench = bench();
    bench.net.rule(|sent| sent.packet.mad.class().is_smp().then_some(Fault::Lose));
    let mut sampler = bench.fabric.block_on(NodeSampler::local(&bench.fabric)).unwrap();
    assert_eq!(bench.advance(&mut sampler), Err(Unread::no_baseline()));
    assert!(bench.advance(&mut sampler).is_ok());
}
