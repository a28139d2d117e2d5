//! Following the routes between two ports in both directions, and reading the links that they cross.

use futures_util::future::{join, join_all};

use super::{Break, Stop, Trace, trace};
use crate::collect::{Collector, Error, Ports, Wanted};
use crate::fabric::Fabric;
use crate::model::{Counter, Node, PortId, Snapshot, Topology};
use crate::wire::smp::{MlnxExtPortInfo, PortInfo};
use crate::wire::{DirectedPath, Lid, PortNumber, Route};

/// A cable, in the direction of travel.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Crossing {
    pub from: PortId,
    pub to: PortId,
}

/// One direction.
pub struct Way {
    pub source: Lid,
    pub destination: Lid,
    pub links: Vec<Crossing>,
    pub broken: Option<Breakage>,
}

pub struct Breakage {
    /// The end port of the last node that was reached.
    pub at: PortId,
    pub cause: Break,
    /// It is the route from here to the source that is broken, so this one could not be followed.
    pub before_source: bool,
}

pub struct RoundTrip {
    /// The nodes on the way, and no others, with the counters of the links.
    pub snapshot: Snapshot,
    pub ways: [Way; 2],
}

/// A route, or else the broken one that should have led to its source.
type Followed = Result<Trace, Trace>;

impl RoundTrip {
    pub fn is_whole(&self) -> bool {
        self.ways.iter().all(|way| way.broken.is_none())
    }

    /// With a `known` topology, a source is found even when no route leads to it.
    pub async fn follow(
        collector: &Collector,
        fabric: &Fabric,
        [a, b]: [Lid; 2],
        known: Option<&Topology>,
    ) -> Result<Self, Error> {
        let local = Stop::at(fabric, DirectedPath::LOCAL).await?;

        let there = follow_from(fabric, &local, known, a, b).await;
        let back = match &there {
            Ok(trace) if trace.broken.is_none() => {
                Ok(follow(fabric, trace.last().clone(), a).await)
            }
            _ => follow_from(fabric, &local, known, b, a).await,
        };

        let mut topology = Topology::default();
        let ways = [way(&mut topology, a, b, there)?, way(&mut topology, b, a, back)?];
        let links = || ways.iter().flat_map(|way| &way.links);
        let exits = links().map(|Crossing { from, .. }| {
            read_exit(fabric, &topology[from.node], from.number, collector.vendor_port_info)
        });
        let ends = Ports::Only(links().flat_map(|link| [link.from, link.to]).collect());
        let wanted = Wanted::counters(Counter::errors().chain([Counter::TransmitWait]), ends);
        let (snapshot, exits) =
            join(collector.read(fabric, topology.clone(), &wanted, &|_| ()), join_all(exits)).await;
        let mut snapshot = snapshot?;
        for (Crossing { from, .. }, (info, vendor)) in links().zip(exits) {
            if let Some(port) = snapshot.topology[from.node].port_entry(from.number) {
                port.info = info.or(port.info);
                port.vendor = vendor.map(Box::new);
            }
        }
        Ok(Self { snapshot, ways })
    }
}

async fn follow_from(
    fabric: &Fabric,
    local: &Stop,
    known: Option<&Topology>,
    source: Lid,
    destination: Lid,
) -> Followed {
    let discovered = known.and_then(|topology| {
        let route = topology.directed_route(*topology.lid_owners().get(&source)?);
        route.path().copied()
    });
    if let Some(path) = discovered
        && let Ok(start) = Stop::at(fabric, path).await
    {
        return Ok(follow(fabric, start, destination).await);
    }
    match follow(fabric, local.clone(), source).await {
        approach if approach.broken.is_some() => Err(approach),
        approach => Ok(follow(fabric, approach.last().clone(), destination).await),
    }
}

/// As packets go: a switch drops those beyond the top of its table, whatever the entry there says.
async fn follow(fabric: &Fabric, start: Stop, destination: Lid) -> Trace {
    let mut trace = trace(fabric, start, destination).await;
    let dropped = trace.stops().position(|stop| stop.is_beyond_table(destination));
    if let Some(stop) = dropped {
        trace.hops.truncate(stop);
        trace.broken = Some(Break::NoEntry);
    }
    trace
}

fn way(
    topology: &mut Topology,
    source: Lid,
    destination: Lid,
    followed: Followed,
) -> Result<Way, Error> {
    let before_source = followed.is_err();
    let (Ok(trace) | Err(trace)) = followed;
    if let Some(Break::Unreadable(error) | Break::Unreachable(_, error)) = &trace.broken
        && error.is_not_recorded()
    {
        return Err(error.clone().into());
    }
    let ends: Vec<PortId> = trace.stops().map(|stop| add(topology, stop)).collect();
    let mut links = Vec::new();
    if !before_source {
        for (hop, pair) in trace.hops.iter().zip(ends.windows(2)) {
            let (from, to) = (pair[0].node.port(hop.exit), pair[1].node.port(hop.entry));
            topology.connect(from, to);
            links.push(Crossing { from, to });
        }
    }
    let at = ends[trace.hops.len()];
    Ok(Way {
        source,
        destination,
        links,
        broken: trace.broken.map(|cause| Breakage { at, cause, before_source }),
    })
}

/// Gives the stop's end port.
fn add(topology: &mut Topology, stop: &Stop) -> PortId {
    let (Ok(id) | Err(id)) = topology.add(Node::new(stop.info, Route::Directed(stop.path)));
    topology[id].description = Some(stop.description);
    if let Some(port) = topology[id].port_entry(stop.end_port_number()) {
        (port.guid, port.info) = (stop.info.port_guid(), Some(stop.end_port));
    }
    id.port(stop.end_port_number())
}

/// What tells a link's rate. A port that does not answer leaves the rate unknown.
async fn read_exit(
    fabric: &Fabric,
    node: &Node,
    port: PortNumber,
    reads_vendor: bool,
) -> (Option<PortInfo>, Option<MlnxExtPortInfo>) {
    let address = node.route.into();
    let info = match node.port_info(port) {
        Some(info) => Some(*info),
        None => fabric.get(address, port.into()).await.ok(),
    };
    let may_be_fdr10 = info.is_some_and(|info| info.may_be_fdr10(node.capabilities(port)));
    if reads_vendor && may_be_fdr10 && node.info.has_vendor_port_info() {
        return (info, fabric.get(address, port.into()).await.ok());
    }
    (info, None)
}
