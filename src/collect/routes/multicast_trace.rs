//! Searching a multicast group's tree for the way between two ports.

use futures_util::future::join_all;
use rustc_hash::FxHashSet;

use super::tables::multicast;
use super::trace::{Break, Hop, Stop, is_down};
use crate::fabric::Fabric;
use crate::model::PortSet;
use crate::wire::smp::NodeInfo;
use crate::wire::{Guid, Lid, PortNumber, Route};

#[derive(Debug, Default)]
pub struct MulticastTrace {
    /// `None` if the group's packets do not get there.
    pub hops: Option<Vec<Hop>>,
    /// Hops to a switch that the packets had reached already: a tree has none.
    pub loops: Vec<Hop>,
    /// Where a part of the tree could not be searched.
    pub skipped: Vec<(Stop, Break)>,
}

/// Searches outwards from `start` for the port with the GUID `target`, a level at a time.
pub async fn trace_multicast(
    fabric: &Fabric,
    start: &Stop,
    group: Lid,
    target: Guid,
) -> MulticastTrace {
    let search = Search { fabric, start, group, target };
    let mut trace = MulticastTrace::default();
    if start.info.port_guid() == target {
        let ports = search.ports(start).await;
        let is_member = ports.is_ok_and(|ports| ports.contains(PortNumber::MANAGEMENT));
        return MulticastTrace { hops: is_member.then(Vec::new), ..trace };
    }

    let mut seen = FxHashSet::from_iter([start.node_guid()]);
    let mut level: Vec<Vec<Hop>> = vec![Vec::new()];
    while !level.is_empty() {
        let branches = join_all(level.iter().map(|way| search.branches(way))).await;
        // Newest first, as the legacy tool searches: in a faulty tree the order decides the way.
        for (way, branches) in std::mem::take(&mut level).into_iter().zip(branches).rev() {
            let extended = |hop| [way.as_slice(), &[hop]].concat();
            for branch in branches {
                match branch {
                    Ok(hop) if hop.to.info.port_guid() == target => {
                        return MulticastTrace { hops: Some(extended(hop)), ..trace };
                    }
                    Ok(hop) if seen.insert(hop.to.node_guid()) => level.push(extended(hop)),
                    Ok(hop) => trace.loops.push(hop),
                    Err(cause) => trace.skipped.push((search.end_of(&way).clone(), cause)),
                }
            }
        }
    }
    trace
}

struct Search<'a> {
    fabric: &'a Fabric,
    start: &'a Stop,
    group: Lid,
    target: Guid,
}

impl Search<'_> {
    fn end_of<'a>(&'a self, way: &'a [Hop]) -> &'a Stop {
        way.last().map_or(self.start, |hop| &hop.to)
    }

    /// The hops from the end of a way to other switches, and to the target.
    async fn branches(&self, way: &[Hop]) -> Vec<Result<Hop, Break>> {
        let stop = self.end_of(way);
        let ports = match self.ports(stop).await {
            Ok(ports) => ports,
            Err(cause) => return vec![Err(cause)],
        };
        let entry = way.last().map(|hop| hop.entry);
        let exits = PortNumber::external(stop.info.port_count())
            .filter(|&port| ports.contains(port) && Some(port) != entry);
        let branches = join_all(exits.map(|exit| self.cross(stop, exit))).await;
        branches.into_iter().filter_map(Result::transpose).collect()
    }

    /// The ports out of which a node sends the group's packets.
    async fn ports(&self, stop: &Stop) -> Result<PortSet, Break> {
        let Some(switch) = stop.switch else {
            let mut own = PortSet::default();
            own.insert(stop.info.local_port());
            return Ok(own);
        };
        if !switch.multicast_room().contains(self.group) {
            return Err(Break::NoEntry);
        }
        let (route, port_count) = (Route::Directed(stop.path), stop.info.port_count());
        let mut fetched = multicast(self.fabric, route, port_count, [self.group]).await;
        match fetched.unread.pop() {
            Some((_, error)) => Err(Break::Unreadable(error)),
            None => Ok(fetched.table.remove(&self.group).unwrap_or_default()),
        }
    }

    /// `None` if the port leads nowhere, or to some other member of the group.
    async fn cross(&self, from: &Stop, exit: PortNumber) -> Result<Option<Hop>, Break> {
        let (path, entry) = from.beyond(exit).ok_or(Break::TooFar)?;
        if is_down(self.fabric, from, exit).await {
            return Ok(None);
        }
        let unreachable = |error| Break::Unreachable(exit, error);
        let info: NodeInfo = self.fabric.get(path.into(), 0).await.map_err(unreachable)?;
        if !info.is_switch() && info.port_guid() != self.target {
            return Ok(None);
        }
        let to = Stop::with_info(self.fabric, path, info).await.map_err(unreachable)?;
        Ok(Some(Hop { exit, entry: entry.unwrap_or(info.local_port()), to }))
    }
}
