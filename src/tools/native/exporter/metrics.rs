//! A collection as metrics. The names that treydock/infiniband_exporter has, it has too.

use std::fmt::Display;
use std::io::{self, Write};
use std::time::Duration;

use rustc_hash::FxHashSet;

use super::exposition::{Labels, family, single};
use crate::collect::sampler::{Collection, Member};
use crate::health::{self, Check, Inputs};
use crate::model::{Counter, DataKind, NameMap, PortId, PortReading, Snapshot, Topology, Unread};
use crate::wire::smp::{NodeType, PortInfo};
use crate::wire::{Guid, Rate};

/// What the exporter says of itself.
pub struct Run {
    pub interval: Duration,
    pub collections: u64,
    pub unix_time: Duration,
}

/// Without a collection, as when the local port is down, nothing is said of the fabric.
pub fn write(
    out: &mut dyn Write,
    collection: Option<&Collection>,
    names: &NameMap,
    run: &Run,
) -> io::Result<()> {
    if let Some(collection) = collection {
        write_fabric(out, collection, names)?;
        write_collectors(out, collection, run)?;
    }
    let help = "Whether the latest collection reached the fabric.";
    single(out, "exporter_up", help, u8::from(collection.is_some()))?;
    single(out, "exporter_collections_total", "Collections attempted.", run.collections)?;
    let help = "The time from one collection to the next.";
    single(out, "exporter_interval_seconds", help, run.interval.as_secs_f64())
}

fn write_fabric(out: &mut dyn Write, collection: &Collection, names: &NameMap) -> io::Result<()> {
    let degraded = degraded_ports(&collection.snapshot, names);
    for is_switch in [true, false] {
        let group = Group::new(collection, names, is_switch);
        group.write_nodes(out)?;
        group.write_links(out, &degraded)?;
        group.write_rates(out)?;
        group.write_counters(out)?;
    }
    let help = "Links that run narrower or slower than they should.";
    single(out, "degraded_links", help, degraded.len() / 2)?;
    let help = "Nodes that do not answer, or that have vanished in the last day.";
    single(out, "unreachable_nodes", help, collection.unreachable_nodes())
}

/// Both ends of each link that `ibdiag check` would call degraded.
fn degraded_ports(snapshot: &Snapshot, names: &NameMap) -> FxHashSet<PortId> {
    let diagnosis = health::diagnose(&Inputs::new(snapshot, names), &[Check::LinkDegraded]);
    let ends = diagnosis.findings.iter().flat_map(|finding| &finding.ports);
    ends.filter_map(|end| Some(snapshot.topology.by_guid(end.node_guid)?.port(end.port))).collect()
}

fn write_collectors(out: &mut dyn Write, collection: &Collection, run: &Run) -> io::Result<()> {
    let (topology, failures) =
        (&collection.snapshot.topology, collection.snapshot.unread(DataKind::COUNTERS));
    let counters = |is_switch: bool| {
        let own = failures.clone().filter(|(port, _)| topology[port.node].is_switch() == is_switch);
        let (timeouts, errors): (Vec<&Unread>, _) =
            own.map(|(_, failure)| failure).partition(|failure| failure.is_timeout());
        (kind(is_switch), collection.duration, errors.len(), timeouts.len())
    };
    let silent = topology.silent_links().count();
    let discovery =
        ("ibnetdiscover", collection.discovery_duration, topology.gaps.len() - silent, silent);
    let rows = [counters(true), counters(false), discovery];
    let mut write = |name, help, values: [f64; 3]| {
        family(out, name, help, rows.map(|row| Labels::new("collector", row.0)).iter().zip(values))
    };
    let help = "How long the latest collection or discovery took.";
    write("exporter_collector_duration_seconds", help, rows.map(|row| row.1.as_secs_f64()))?;
    write(
        "exporter_collect_errors",
        "Its failures, timeouts aside.",
        rows.map(|row| row.2 as f64),
    )?;
    write("exporter_collect_timeouts", "Its timeouts.", rows.map(|row| row.3 as f64))?;
    let help = "When the latest collection ended, in Unix time.";
    write("exporter_last_execution", help, [run.unix_time.as_secs() as f64; 3])
}

fn kind(is_switch: bool) -> &'static str {
    if is_switch { "switch" } else { "hca" }
}

/// An adapter goes by its port's GUID, so that each port of it has its own LID and rate.
fn guid(topology: &Topology, port: PortId) -> Guid {
    let node = &topology[port.node];
    match node.port(port.number) {
        Some(port) if !node.is_switch() => port.guid,
        _ => node.guid(),
    }
}

struct Port<'a> {
    id: PortId,
    labels: Labels,
    info: Option<&'a PortInfo>,
    counters: Option<&'a PortReading>,
}

/// The switches, or all else.
struct Group<'a> {
    collection: &'a Collection,
    topology: &'a Topology,
    names: &'a NameMap,
    is_switch: bool,
    agents: Vec<PortId>,
    lost: Vec<(Guid, &'a Member)>,
    ports: Vec<Port<'a>>,
}

impl<'a> Group<'a> {
    fn new(collection: &'a Collection, names: &'a NameMap, is_switch: bool) -> Self {
        let topology = &collection.snapshot.topology;
        // Of two that claim one GUID only the first is listed, since a series cannot come twice.
        let mut seen = FxHashSet::default();
        let agents: Vec<_> = topology
            .agents()
            .filter(|&at| topology[at.node].is_switch() == is_switch)
            .filter(|&at| seen.insert(guid(topology, at)))
            .collect();
        let lost = (collection.lost.iter().filter(|lost| lost.is_switch == is_switch))
            .map(|lost| (if is_switch { lost.node_guid } else { lost.port_guid }, lost))
            .filter(|(guid, _)| seen.insert(*guid))
            .collect();
        let port = |id: PortId| Port {
            id,
            labels: Labels::new("guid", guid(topology, id)).with("port", id.number),
            info: topology[id.node].port_info(id.number),
            counters: collection.snapshot.counters.get(&id),
        };
        let ports = agents.iter().flat_map(|&at| topology.ports_of_agent(at)).map(port).collect();
        Self { collection, topology, names, is_switch, agents, lost, ports }
    }

    fn family(
        &self,
        out: &mut dyn Write,
        name: &str,
        help: &str,
        series: impl Iterator<Item = (impl Display, impl Display)>,
    ) -> io::Result<()> {
        family(out, &format!("{}_{name}", kind(self.is_switch)), help, series)
    }

    /// The series of a metric that some or all ports have.
    fn each<T>(&self, value: impl Fn(&Port) -> Option<T>) -> impl Iterator<Item = (&Labels, T)> {
        self.ports.iter().filter_map(move |port| Some((&port.labels, value(port)?)))
    }

    fn name(&self, port: PortId) -> impl Display {
        self.names.text_of(&self.topology[port.node]).unwrap_or_default()
    }

    fn write_nodes(&self, out: &mut dyn Write) -> io::Result<()> {
        let (topology, kind) = (self.topology, kind(self.is_switch));
        let named = |at| Labels::new("guid", guid(topology, at)).with(kind, self.name(at));
        let info = |&at| (named(at).with("lid", topology.lid(at).unwrap_or_default()), 1);
        self.family(out, "info", "Name and LID.", self.agents.iter().map(info))?;

        let present = |&at| (named(at), u8::from(self.collection.has_answered(at)));
        let lost = |(guid, lost): &(Guid, &Member)| {
            let description = lost.description.unwrap_or_default();
            (Labels::new("guid", guid).with(kind, self.names.text(lost.node_guid, &description)), 0)
        };
        let all = self.agents.iter().map(present).chain(self.lost.iter().map(lost));
        self.family(out, "up", "Whether it answered the latest collection.", all)
    }

    fn uplink(&self, port: &Port) -> Option<Labels> {
        let peer = self.topology.peer(port.id)?;
        let peer_type = match self.topology[peer.node].kind() {
            NodeType::Switch => "SW",
            NodeType::Router => "RT",
            _ => "CA",
        };
        let labels = (port.labels.with(kind(self.is_switch), self.name(port.id)))
            .with("uplink", self.name(peer))
            .with("uplink_guid", guid(self.topology, peer))
            .with("uplink_type", peer_type)
            .with("uplink_port", peer.number)
            .with("uplink_lid", self.topology.lid(peer).unwrap_or_default());
        Some(labels)
    }

    fn write_links(&self, out: &mut dyn Write, degraded: &FxHashSet<PortId>) -> io::Result<()> {
        let uplinks = self.ports.iter().filter_map(|port| Some((self.uplink(port)?, 1)));
        self.family(out, "uplink_info", "The other end of the port's cable.", uplinks)?;

        let up = self.each(|port| Some(u8::from(port.info?.is_link_up())));
        self.family(out, "port_up", "Whether the link is up.", up)?;
        let states = self.each(|port| Some(u8::from(port.info?.state())));
        self.family(out, "port_state", "1 down, 2 initialize, 3 armed, 4 active.", states)?;
        let states = self.each(|port| Some(u8::from(port.info?.physical_state())));
        let help = "1 sleep, 2 polling, 3 disabled, 4 training, 5 up, 6 recovering.";
        self.family(out, "port_physical_state", help, states)?;

        let slow = self.each(|port| {
            self.topology.peer(port.id).map(|_| u8::from(degraded.contains(&port.id)))
        });
        let help = "Whether the link runs narrower or slower than it should.";
        self.family(out, "port_degraded", help, slow)?;
        let dead_ends: FxHashSet<_> = self.topology.silent_links().collect();
        let silent = self.each(|port| dead_ends.contains(&port.id).then_some(1));
        let help = "The link is up, but the node at its other end does not answer.";
        self.family(out, "port_peer_unreachable", help, silent)
    }

    fn write_rates(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut write = |name: &str, help, bits: fn(Rate) -> u64| {
            let rates = self.ports.iter().filter_map(|port| {
                let of_node = || Labels::new("guid", guid(self.topology, port.id));
                let labels = if self.is_switch { port.labels.clone() } else { of_node() };
                Some((labels, bits(self.topology.rate(port.id)?) / 8))
            });
            let prefix = if self.is_switch { "port_" } else { "" };
            self.family(out, &format!("{prefix}{name}_bytes_per_second"), help, rates)
        };
        write("rate", "The link's data rate.", Rate::data_bits_per_second)?;
        write("raw_rate", "The link's signalling rate.", Rate::signalling_bits_per_second)
    }

    fn write_counters(&self, out: &mut dyn Write) -> io::Result<()> {
        for counter in Counter::ALL {
            // Traffic that stands at its maximum would read as none. Errors still say "many".
            let values = self.each(|port| {
                let reading = port.counters?.get(counter)?;
                (counter.is_error() || !reading.saturated)
                    .then(|| u128::from(reading.value) * u128::from(counter.monitored_unit()))
            });
            let name = format!("port_{}_total", counter.monitored_name());
            self.family(out, &name, &format!("From the port's {}.", counter.label()), values)?;
        }
        let saturated = self.ports.iter().flat_map(|port| {
            let stands = |counter: &Counter| {
                port.counters.and_then(|all| all.get(*counter)).is_some_and(|one| one.saturated)
            };
            let series =
                |counter: Counter| (port.labels.with("counter", counter.monitored_name()), 1);
            Counter::ALL.into_iter().filter(stands).map(series)
        });
        let help = "The counter stands at its maximum, and counts no more.";
        self.family(out, "port_saturated", help, saturated)
    }
}
