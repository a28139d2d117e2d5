use std::time::Duration;

use crate::collect::{Collector, Ports, Wanted};
use crate::error::ErrorKind;
use crate::fabric::{Fabric, Settings};
use crate::model::{Counter, DataKind, PortId, Snapshot, Topology};
use crate::simulator::{Builder, Fault, Faulty};
use crate::wire::perf::{PerfCapabilities, PortCounters, PortCountersExtended};
use crate::wire::sa::PathRecord;
use crate::wire::smp::NodeInfo;
use crate::wire::{Attribute, Class, MadStatus, PortNumber, Sl};

const TIMEOUT_PERIOD: Duration = Duration::from_secs(3);

struct Bench {
    faulty: Faulty,
    fabric: Fabric,
    topology: Topology,
    collector: Collector,
}

impl Bench {
    fn new(builder: Builder) -> Self {
        let subnet = builder.build();
        let topology = subnet.snapshot().topology.clone();
        let faulty = Faulty::new(subnet);
        let fabric = Fabric::new(Box::new(faulty.clone()), Settings::default());
        Self { faulty, fabric, topology, collector: Collector::default() }
    }

    fn port(&self, name: &str, number: u8) -> PortId {
        self.faulty.subnet(|subnet| subnet.port((name, number)))
    }

    fn sweep(&self, ports: &[PortId], wanted: &[Counter]) -> Snapshot {
        let wanted =
            Wanted::counters(wanted.iter().copied(), Ports::Only(ports.iter().copied().collect()));
        self.fabric
            .block_on(self.collector.read(&self.fabric, self.topology.clone(), &wanted, &|_| ()))
            .unwrap()
    }

    fn linked_ports(&self) -> Vec<PortId> {
        self.topology.links().flat_map(<[_; 2]>::from).collect()
    }

    /// The attributes that a sweep asks for.
    fn requests(&self, port: PortId, wanted: &[Counter]) -> Vec<u16> {
        let before = self.faulty.sent().len();
        assert!(self.sweep(&[port], wanted).counters.contains_key(&port));
        let mads = self.faulty.sent().into_iter().skip(before).map(|sent| sent.packet.mad);
        mads.filter(|mad| mad.class() == Class::PERF).map(|mad| mad.attribute_id().0).collect()
    }
}

#[test]
fn nothing_is_asked_that_is_not_needed() {
    let (basic, extended) = (PortCounters::ID.0, PortCountersExtended::ID.0);
    let wide = PerfCapabilities::EXTENDED;
    for (capabilities, for_errors, for_all) in [
        (PerfCapabilities::empty(), vec![basic], vec![basic]),
        (wide, vec![basic], vec![basic, extended]),
        (wide | PerfCapabilities::EXTENDED_ERRORS, vec![extended], vec![extended]),
        // The wide errors are in an attribute that this agent says it lacks.
        (PerfCapabilities::EXTENDED_ERRORS, vec![basic], vec![basic]),
    ] {
        let bench = Bench::new(Builder::fat_tree(1, 1, 1));
        let port = bench.port("leaf001", 1);
        bench.faulty.subnet(|subnet| subnet.set_perf_capabilities(port.node, capabilities));
        assert_eq!(bench.requests(port, &Counter::ALL)[1..], for_all);
        assert_eq!(bench.requests(port, &[Counter::SymbolError]), for_errors);
    }
}

#[test]
fn silent_nodes_cost_one_timeout_period_in_all() {
    let bench = Bench::new(Builder::fat_tree(3, 2, 30));
    let ports = bench.linked_ports();
    assert!(bench.sweep(&ports, &Counter::ALL).unread.is_empty());

    bench.faulty.at_node("leaf002", Fault::Lose).at_node("leaf003", Fault::Lose);
    let silent = ["leaf002", "leaf003"].map(|name| bench.port(name, 0).node);
    // The first sweep knows their capabilities, and the second has forgotten them.
    for _ in 0..2 {
        let start = bench.faulty.elapsed();
        let sweep = bench.sweep(&ports, &Counter::ALL);
        assert!(bench.faulty.elapsed() - start < TIMEOUT_PERIOD * 11 / 10);
        assert_eq!((sweep.unread.len(), sweep.counters.len()), (2, ports.len() - 64));
        let mut failures = sweep.unread(DataKind::COUNTERS);
        assert!(failures.all(|(port, why)| silent.contains(&port.node) && why.is_timeout()));
    }
}

#[test]
fn a_port_that_is_ignored_fails_alone() {
    let bench = Bench::new(Builder::fat_tree(1, 1, 20));
    let ignored = bench.port("leaf001", 2);
    bench.faulty.rule(move |sent| {
        let port = sent.packet.mad.attribute::<PortCounters>().port_select();
        (sent.node == Some(ignored.node) && port == PortNumber(2)).then_some(Fault::Lose)
    });
    let sweep = bench.sweep(&bench.linked_ports(), &Counter::ALL);
    assert_eq!(sweep.unread.into_keys().collect::<Vec<_>>(), [(DataKind::COUNTERS, ignored)]);
}

#[test]
fn a_port_without_a_lid_is_not_asked() {
    let bench = Bench::new(Builder::fat_tree(1, 1, 1).without_manager());
    let sweep = bench.sweep(&bench.linked_ports(), &Counter::ALL);
    assert_eq!(sweep.unread.values().filter(|why| why.kind == ErrorKind::NoLid).count(), 3);
    assert!(bench.faulty.sent().is_empty());
}

#[test]
fn a_few_ports_are_read_on_the_levels_of_their_own_paths() {
    let bench = Bench::new(Builder::fat_tree(2, 1, 2));
    bench.faulty.patch(|sent, reply| {
        if sent.is::<PathRecord>() {
            let mut path: PathRecord = reply.attribute();
            path.set_sl(Sl(5));
            reply.write_at(PathRecord::OFFSET, crate::wire::Layout::bytes(&path));
        }
    });
    bench.sweep(&[bench.port("leaf002", 1), bench.port("leaf002", 2)], &Counter::ALL);
    let sent = bench.faulty.sent();
    let levels: Vec<_> = sent
        .iter()
        .filter(|it| it.packet.mad.class() == Class::PERF)
        .map(|it| it.packet.peer.sl)
        .collect();
    assert_eq!(levels, [Sl(5); 3]);
    assert_eq!(sent.iter().filter(|sent| sent.is::<PathRecord>()).count(), 1);
}

#[test]
fn counters_are_not_filed_under_a_node_whose_lid_leads_elsewhere() {
    let mut bench = Bench::new(Builder::fat_tree(2, 1, 2));
    let (ours, other) = (bench.port("leaf001", 0), bench.port("leaf002", 0));
    let lid = bench.topology.lid(other).unwrap();
    bench.topology[ours.node].port_entry(ours.number).unwrap().info.as_mut().unwrap().set_lid(lid);
    let ports = [bench.port("leaf001", 1), bench.port("leaf002", 1)];
    let sweep = bench.sweep(&ports, &Counter::ALL);
    assert_eq!(sweep.counters.keys().collect::<Vec<_>>(), [&ports[1]]);
    assert_eq!(sweep.why_unread(DataKind::COUNTERS, ports[0]).unwrap().kind, ErrorKind::LidChanged);
}

#[test]
fn a_fabric_that_drops_smps_by_lid_still_gives_its_counters() {
    let bench = Bench::new(Builder::fat_tree(20, 2, 30));
    bench.faulty.rule(|sent| sent.is::<NodeInfo>().then_some(Fault::Lose));
    let ports = bench.linked_ports();
    assert_eq!(bench.sweep(&ports, &Counter::ALL).counters.len(), ports.len());
    assert!(bench.faulty.elapsed() < Duration::from_secs(1));
}

#[test]
fn refused_wide_counters_leave_the_basic_ones() {
    let bench = Bench::new(Builder::fat_tree(1, 1, 2));
    let refusal = Fault::Refuse(MadStatus::UNSUPPORTED_ATTRIBUTE);
    bench.faulty.rule(move |sent| sent.is::<PortCountersExtended>().then_some(refusal));
    let port = bench.port("leaf001", 1);
    assert_eq!(
        bench.sweep(&[port], &Counter::ALL).counters[&port].value(Counter::SymbolError),
        Some(0)
    );
}

#[test]
fn a_busy_sa_is_not_waited_for_port_by_port() {
    for (count, most_seconds) in [(60, 1), (usize::MAX, 2)] {
        let bench = Bench::new(Builder::fat_tree(4, 2, 30));
        bench.faulty.rule(|sent| sent.is::<PathRecord>().then_some(Fault::Refuse(MadStatus::BUSY)));
        let ports: Vec<_> = bench.linked_ports().into_iter().take(count).collect();
        assert_eq!(bench.sweep(&ports, &Counter::ALL).counters.len(), ports.len());
        assert!(bench.faulty.elapsed() < Duration::from_secs(most_seconds));
    }
}

#[test]
fn the_capabilities_of_a_lid_s_other_owner_are_not_remembered() {
    let mut bench = Bench::new(Builder::fat_tree(2, 1, 2));
    let (ours, other, right) =
        (bench.port("leaf001", 0), bench.port("leaf002", 0), bench.topology.clone());
    bench
        .faulty
        .subnet(|subnet| subnet.set_perf_capabilities(other.node, PerfCapabilities::empty()));
    let lid = bench.topology.lid(other).unwrap();
    bench.topology[ours.node].port_entry(ours.number).unwrap().info.as_mut().unwrap().set_lid(lid);
    let port = bench.port("leaf001", 1);
    assert!(bench.sweep(&[port], &Counter::ALL).counters.is_empty());
    bench.topology = right;
    assert!(bench.sweep(&[port], &Counter::ALL).counters[&port].extended.is_some());
}
