//! Following a unicast route from switch to switch.
//!
//! The walk goes by directed routes, so it gets as far as the cables do however the tables are
//! broken, and it asks only the nodes on the way.

use std::pin::pin;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{Either, OptionFuture, join3, select};

use crate::fabric::{Error, Fabric};
use crate::model::{NoExit, UnicastTable};
use crate::wire::smp::{NodeDescription, NodeInfo, PortInfo, PortState, SwitchInfo, UnicastBlock};
use crate::wire::{DirectedPath, Guid, Lid, PortNumber, Route};

/// After this long with no answer by LID, a directed route is looked for as well.
const LATE: Duration = Duration::from_millis(50);

/// A node on a route.
#[derive(Clone, Debug)]
pub struct Stop {
    /// The way to it from the local port.
    pub path: DirectedPath,
    pub info: NodeInfo,
    pub description: NodeDescription,
    /// Of the port that has the LID: on a switch, port 0.
    pub end_port: PortInfo,
    pub switch: Option<SwitchInfo>,
}

impl Stop {
    /// Reads the node at the end of a path; [`DirectedPath::LOCAL`] gives the local one.
    pub async fn at(fabric: &Fabric, path: DirectedPath) -> Result<Self, Error> {
        Self::with_info(fabric, path, fabric.get(path.into(), 0).await?).await
    }

    pub(super) async fn with_info(
        fabric: &Fabric,
        path: DirectedPath,
        info: NodeInfo,
    ) -> Result<Self, Error> {
        let switch = OptionFuture::from(info.is_switch().then(|| fabric.get(path.into(), 0)));
        let switch = switch.map(Option::transpose);
        let (description, end_port, switch) =
            join3(fabric.get(path.into(), 0), fabric.get(path.into(), 0), switch).await;
        Ok(Self { path, info, description: description?, end_port: end_port?, switch: switch? })
    }

    pub fn node_guid(&self) -> Guid {
        self.info.node_guid()
    }

    /// The number of the port that has the LID.
    pub fn end_port_number(&self) -> PortNumber {
        self.info.end_port(self.info.local_port())
    }

    pub fn has_lid(&self, lid: Lid) -> bool {
        self.end_port.has_lid(lid)
    }

    /// Whether it is a switch whose table ends before `lid`. It then drops the packets, whatever
    /// entry the walk may have found there.
    pub fn is_beyond_table(&self, lid: Lid) -> bool {
        self.switch.is_some_and(|switch| lid > switch.unicast_top())
    }

    /// A switch's base port 0 has no state.
    fn is_active(&self) -> bool {
        self.end_port.state() == PortState::Active
            || self.switch.is_some_and(|switch| !switch.enhanced_port0())
    }

    /// The path to the node behind `exit`, and the port by which a packet enters that node if the
    /// path does not. No directed route leads through an adapter, so from one the way is back.
    pub(super) fn beyond(&self, exit: PortNumber) -> Option<(DirectedPath, Option<PortNumber>)> {
        match self.path.back() {
            Some(back) if !self.info.is_switch() => Some((back, self.path.hops().next_back())),
            _ => Some((self.path.then(exit)?, None)),
        }
    }
}

/// One cable of a route.
#[derive(Clone, Debug)]
pub struct Hop {
    /// The port by which packets leave the stop before.
    pub exit: PortNumber,
    /// The port by which they enter `to`.
    pub entry: PortNumber,
    pub to: Stop,
}

/// Why a route does not go on from its last stop.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Break {
    #[error("its forwarding table has no entry for the LID")]
    NoEntry,
    #[error("its forwarding table sends the LID to port {0}, which it does not have")]
    NoSuchPort(PortNumber),
    #[error("its forwarding table could not be read: {0}")]
    Unreadable(Error),
    #[error("its port is in the state {0}, not Active")]
    Inactive(PortState),
    #[error("its forwarding table sends the LID to the switch itself")]
    Swallowed,
    #[error("the route ends there, at a port that does not have the LID")]
    Misdelivered,
    #[error("the route leaves by port {0}, whose link is down")]
    LinkDown(PortNumber),
    #[error("the node behind its port {0} could not be read: {1}")]
    Unreachable(PortNumber, Error),
    /// The last stop is an earlier one again.
    #[error("the route has come round in a loop")]
    Loop,
    #[error("the next node is more than {} hops from here", DirectedPath::MAX_HOPS)]
    TooFar,
}

impl Break {
    /// Its name in JSON.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::NoEntry => "no_entry",
            Self::NoSuchPort(_) => "no_such_port",
            Self::Unreadable(_) => "unreadable",
            Self::Inactive(_) => "inactive",
            Self::Swallowed => "swallowed",
            Self::Misdelivered => "misdelivered",
            Self::LinkDown(_) => "link_down",
            Self::Unreachable(..) => "unreachable",
            Self::Loop => "loop",
            Self::TooFar => "too_far",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Trace {
    pub start: Stop,
    pub hops: Vec<Hop>,
    /// `None` if the last stop is the destination.
    pub broken: Option<Break>,
}

impl Trace {
    pub fn stops(&self) -> impl Iterator<Item = &Stop> {
        std::iter::once(&self.start).chain(self.hops.iter().map(|hop| &hop.to))
    }

    pub fn last(&self) -> &Stop {
        self.hops.last().map_or(&self.start, |hop| &hop.to)
    }

    fn has_looped(&self) -> bool {
        let last = self.last();
        let mut earlier = self.stops().take(self.hops.len());
        last.info.is_switch() && earlier.any(|stop| stop.node_guid() == last.node_guid())
    }
}

/// Follows packets for `destination` from `start`.
///
/// The start of a route between two other nodes is the last stop of a trace to it from the local
/// node, and the last stop of one direction is the start of the other.
pub async fn trace(fabric: &Fabric, start: Stop, destination: Lid) -> Trace {
    let mut trace = Trace { start, hops: Vec::new(), broken: None };
    loop {
        match next_hop(fabric, &trace, destination).await {
            Ok(Some(hop)) => trace.hops.push(hop),
            end => return Trace { broken: end.err(), ..trace },
        }
    }
}

/// The port at which the route from here to a LID ends. Nothing on the way is waited for long.
pub async fn holder_by_route(fabric: &Fabric, lid: Lid) -> Option<Stop> {
    let fabric = &fabric.briefly();
    let trace = trace(fabric, Stop::at(fabric, DirectedPath::LOCAL).await.ok()?, lid).await;
    trace.broken.is_none().then(|| trace.last().clone())
}

/// The node at a route, and the route that reached it. An XDR fabric answers no SMP by LID, but the
/// forwarding tables lead to the same node by a directed route.
pub async fn reach(fabric: &Fabric, route: Route) -> Result<(Route, NodeInfo), Error> {
    let asked = pin!(fabric.get::<NodeInfo>(route.into(), 0));
    let Route::Lid(lid) = route else { return Ok((route, asked.await?)) };
    let followed = pin!(async {
        fabric.sleep(LATE).await;
        let holder = holder_by_route(fabric, lid).await?;
        Some((Route::Directed(holder.path), holder.info))
    });
    match select(asked, followed).await {
        Either::Left((Ok(info), _)) => Ok((route, info)),
        Either::Left((Err(error), followed)) => followed.await.ok_or(error),
        Either::Right((Some(found), _)) => Ok(found),
        Either::Right((None, asked)) => Ok((route, asked.await?)),
    }
}

/// `None` at the destination.
async fn next_hop(fabric: &Fabric, trace: &Trace, destination: Lid) -> Result<Option<Hop>, Break> {
    if trace.has_looped() {
        return Err(Break::Loop);
    }
    let stop = trace.last();
    let exit = match &stop.switch {
        Some(_) => look_up(fabric, stop, destination).await?,
        None => stop.info.local_port(),
    };
    if !stop.is_active() {
        return Err(Break::Inactive(stop.end_port.state()));
    }
    if stop.has_lid(destination) {
        return Ok(None);
    }
    match stop.switch {
        Some(_) if exit == PortNumber::MANAGEMENT => Err(Break::Swallowed),
        None if !trace.hops.is_empty() => Err(Break::Misdelivered),
        _ => cross(fabric, stop, exit).await.map(Some),
    }
}

/// Like the legacy tool, it follows an entry past the switch's top, if the table has room for it.
async fn look_up(fabric: &Fabric, stop: &Stop, lid: Lid) -> Result<PortNumber, Break> {
    let has_room = stop.switch.is_some_and(|switch| lid.0 < switch.unicast_capacity());
    if !has_room && stop.is_beyond_table(lid) {
        return Err(Break::NoEntry);
    }
    let number = usize::from(lid.0) / UnicastBlock::ENTRIES;
    let block = fabric.get(stop.path.into(), number as u32).await.map_err(Break::Unreadable)?;
    let mut table = UnicastTable::default();
    table.set_block(number, &block);
    table.exit(lid, Lid::PERMISSIVE, stop.info.port_count()).map_err(|cause| match cause {
        NoExit::NoSuchPort(port) => Break::NoSuchPort(port),
        NoExit::NoEntry | NoExit::Unread => Break::NoEntry,
    })
}

/// Reads the node behind one port.
pub async fn cross(fabric: &Fabric, from: &Stop, exit: PortNumber) -> Result<Hop, Break> {
    let (path, entry) = from.beyond(exit).ok_or(Break::TooFar)?;
    if is_down(fabric, from, exit).await {
        return Err(Break::LinkDown(exit));
    }
    let to = Stop::at(fabric, path).await.map_err(|error| Break::Unreachable(exit, error))?;
    Ok(Hop { exit, entry: entry.unwrap_or(to.info.local_port()), to })
}

/// Asking first saves waiting for an answer from behind a dead link.
pub(super) async fn is_down(fabric: &Fabric, stop: &Stop, port: PortNumber) -> bool {
    fabric.get::<PortInfo>(stop.path.into(), port.into()).await.is_ok_and(|info| !info.is_link_up())
}
