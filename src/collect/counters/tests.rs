use std::time::Duration;

use super::*;
use crate::fabric::{Fabric, Settings};
use crate::model::{Counter, PortId, Topology};
use crate::simulator::{Builder, Fault, Faulty};
use crate::wire::perf::{PerfCapabilities, PortCounters, PortCountersExtended};
use crate::wire::{Attribute, PortNumber};

const TIMEOUT_PERIOD: Duration = Duration::from_secs(3);

struct Bench {
    faulty: Faulty,
    fabric: Fabric,
    topology: Topology,
    reader: CounterReader,
}

impl Bench {
    fn new(builder: Builder) -> Self {
        let subnet = builder.build();
        let topology = subnet.snapshot().topology.clone();
        let faulty = Faulty::new(subnet);
        let fabric = Fabric::new(Box::new(faulty.clone()), Settings::default());
        Self { faulty, fabric, topology, reader: CounterReader::default() }
    }

    fn port(&self, name: &str, number: u8) -> PortId {
        self.faulty.subnet(|subnet| subnet.port((name, number)))
    }

    fn sweep(&self, ports: &[PortId], wanted: &[Counter]) -> CounterSweep {
        let ports = ports.iter().copied();
        self.fabric.block_on(self.reader.sweep(&self.fabric, &self.topology, ports, wanted))
    }

    fn linked_ports(&self) -> Vec<PortId> {
        self.topology.links().flat_map(<[_; 2]>::from).collect()
    }

    /// The attributes that a sweep asks for.
    fn requests(&self, port: PortId, wanted: &[Counter]) -> Vec<u16> {
        let before = self.faulty.sent().len();
        assert!(self.sweep(&[port], wanted).readings.contains_key(&port));
        self.faulty.sent()[before..].iter().map(|sent| sent.packet.mad.attribute_id().0).collect()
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
    assert!(bench.sweep(&ports, &Counter::ALL).failures.is_empty());

    bench.faulty.at_node("leaf002", Fault::Lose).at_node("leaf003", Fault::Lose);
    let silent = ["leaf002", "leaf003"].map(|name| bench.port(name, 0).node);
    // The first sweep knows their capabilities, and the second has forgotten them.
    for _ in 0..2 {
        let start = bench.faulty.elapsed();
        let sweep = bench.sweep(&ports, &Counter::ALL);
        assert!(bench.faulty.elapsed() - start < TIMEOUT_PERIOD * 11 / 10);
        assert_eq!((sweep.failures.len(), sweep.readings.len()), (64, ports.len() - 64));
        let mut failures = sweep.failures.iter();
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
    assert_eq!(sweep.failures.into_keys().collect::<Vec<_>>(), [ignored]);
}

#[test]
fn a_port_without_a_lid_is_not_asked() {
    let bench = Bench::new(Builder::fat_tree(1, 1, 1).without_manager());
    let sweep = bench.sweep(&bench.linked_ports(), &Counter::ALL);
    assert_eq!(sweep.failures.values().filter(|why| matches!(why, Failure::NoLid)).count(), 4);
    assert!(bench.faulty.sent().is_empty());
}
