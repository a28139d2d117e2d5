//! Following both routes, and reading the links that they cross.

use futures_util::future::{join, join_all};

use crate::cli::Failure;
use crate::collect::counters::{CounterReader, CounterSweep};
use crate::collect::routes::{self, Break, Stop, Trace};
use crate::error::ErrorKind;
use crate::fabric::Fabric;
use crate::model::{Counter, Node, PortId, Topology};
use crate::wire::smp::{MlnxExtPortInfo, PortInfo};
use crate::wire::{DirectedPath, Lid, PortNumber, Route};

/// A cable, in the direction of travel.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Link {
    pub from: PortId,
    pub to: PortId,
}

/// One direction.
pub struct Way {
    pub source: Lid,
    pub destination: Lid,
    pub links: Vec<Link>,
    pub broken: Option<Fault>,
}

pub struct Fault {
    /// The end port of the last node that was reached.
    pub at: PortId,
    pub cause: Break,
    /// It is the route from here to the source that is broken, so this one could not be followed.
    pub before_source: bool,
}

pub struct Survey {
    /// The nodes on the way, and no others.
    pub topology: Topology,
    pub ways: [Way; 2],
    pub counters: CounterSweep,
}

/// A route, or else the broken one that should have led to its source.
type Followed = Result<Trace, Trace>;

impl Survey {
    pub fn is_whole(&self) -> bool {
        self.ways.iter().all(|way| way.broken.is_none())
    }

    /// With a `known` topology, a source is found even when no route leads to it.
    pub async fn make(
        fabric: &Fabric,
        [a, b]: [Lid; 2],
        known: Option<&Topology>,
        reads_vendor: bool,
    ) -> Result<Self, Failure> {
        let local = Stop::at(fabric, DirectedPath::LOCAL).await?;
        if local.end_port.lid().assigned().is_none() {
            return Err(Failure::new(
                ErrorKind::NoSubnetManager,
                "no subnet manager has set up routes",
            )
            .advice("start one; `ibdiag find` and `ibdiag check` work without"));
        }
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
        let wanted: Vec<Counter> = Counter::errors().chain([Counter::TransmitWait]).collect();
        let reader = CounterReader::default();
        let counters =
            reader.sweep(fabric, &topology, links().flat_map(|link| [link.from, link.to]), &wanted);
        let exits = links().map(|link| {
            read_exit(fabric, &topology[link.from.node], link.from.number, reads_vendor)
        });
        let (counters, exits) = join(counters, join_all(exits)).await;
        for (link, (info, vendor)) in links().zip(exits) {
            if let Some(port) = topology[link.from.node].port_entry(link.from.number) {
                (port.info, port.vendor) = (info.or(port.info), vendor.map(Box::new));
            }
        }
        Ok(Self { topology, ways, counters })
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
    let mut trace = routes::trace(fabric, start, destination).await;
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
) -> Result<Way, Failure> {
    let before_source = followed.is_err();
    let (Ok(trace) | Err(trace)) = followed;
    if let Some(Break::Unreadable(error) | Break::Unreachable(_, error)) = &trace.broken
        && error.is_not_recorded()
    {
        return Err(error.clone().into());
    }
    let ends: Vec<PortId> = trace.stops().map(|stop| add(topology, stop)).collect();
    let crossed = trace.hops.iter().zip(ends.windows(2)).filter(|_| !before_source);
    let links = crossed
        .map(|(hop, pair)| Link {
            from: pair[0].node.port(hop.exit),
            to: pair[1].node.port(hop.entry),
        })
        .collect::<Vec<_>>();
    for link in &links {
        topology.connect(link.from, link.to);
    }
    let at = ends[trace.hops.len()];
    Ok(Way {
        source,
        destination,
        links,
        broken: trace.broken.map(|cause| Fault { at, cause, before_source }),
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
