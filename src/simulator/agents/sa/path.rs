//! Paths, worked out from the routes as OpenSM does when it has no QoS policy.

use super::{NoAttribute, Outcome, Records, Subnet, Visit, multicast, not_recorded, ports};
use crate::model::{Facts, PortId};
use crate::wire::sa::{PathRate, PathRecord, Query, Refusal, Selector};
use crate::wire::smp::{Mtu, PortInfo};
use crate::wire::{Gid, Lid, PKey, Rate, Sl, Width};

/// A table of 256 MiB. Asking for every path of a large fabric would take far more.
const MOST_PATHS: usize = 1 << 22;
/// Of a path that shares a LID with a better one.
const OVERLAPPING: u8 = 2;

/// An end port, and those of its LIDs that the query is about.
struct End {
    port: PortId,
    lids: Vec<Lid>,
    pkeys: Option<Vec<PKey>>,
}

/// What a route can carry.
#[derive(Clone, Copy)]
struct Limits {
    mtu: u32,
    megabits: u32,
}

/// A Get from the local port is how a GID becomes a LID, which even a bare topology can tell.
pub fn get(subnet: &Subnet, visit: Visit) -> Outcome {
    let query = Query::of(visit.request).with(PathRecord::set_path_count, 1);
    let found = match Search::new(subnet, &query)?.paths() {
        Err(NoAttribute::NotRecorded(what)) => {
            vec![bare_path(subnet, &query).ok_or(NoAttribute::NotRecorded(what))?]
        }
        other => other?,
    };
    visit.reply(found.first().ok_or(Refusal::NoRecords)?)
}

fn bare_path(subnet: &Subnet, query: &Query<PathRecord>) -> Option<PathRecord> {
    query.wanted(PathRecord::source_gid).filter(|&gid| gid == subnet.gid(subnet.local))?;
    let destination = subnet.port_with_guid(query.wanted(PathRecord::destination_gid)?.guid())?;
    let lids = (subnet.topology().lid(subnet.local)?, subnet.topology().lid(destination)?);
    let bare = between(subnet, (subnet.local, destination), lids);
    Some(subnet.snapshot.path_to(destination).unwrap_or(bare))
}

pub fn table(subnet: &Subnet, query: Query<PathRecord>) -> Records<PathRecord> {
    Search::new(subnet, &query)?.paths()
}

fn between(subnet: &Subnet, ports: (PortId, PortId), lids: (Lid, Lid)) -> PathRecord {
    let mut record = PathRecord::default();
    record.set_source_gid(subnet.gid(ports.0));
    record.set_destination_gid(subnet.gid(ports.1));
    record.set_source_lid(lids.0);
    record.set_destination_lid(lids.1);
    record.set_mtu_selector(Selector::Exactly);
    record.set_rate_selector(Selector::Exactly);
    record.set_packet_life_selector(Selector::Exactly);
    record
}

/// The value to use, if one that is no more than `best` satisfies the selector.
fn settle(best: u32, wanted: Option<(Selector, u32)>) -> Option<u32> {
    match wanted {
        Some((Selector::GreaterThan, wanted)) => (best > wanted).then_some(best),
        Some((Selector::LessThan, wanted)) => Some(best.min(wanted.checked_sub(1)?)),
        Some((Selector::Exactly, wanted)) => (best >= wanted).then_some(wanted),
        _ => Some(best),
    }
}

struct Search<'a> {
    subnet: &'a Subnet,
    query: &'a Query<PathRecord>,
    mtu: Option<(Selector, u32)>,
    megabits: Option<(Selector, u32)>,
    packet_life: Option<(Selector, u32)>,
}

impl<'a> Search<'a> {
    fn new(subnet: &'a Subnet, query: &'a Query<PathRecord>) -> Result<Self, NoAttribute> {
        let mtu = query.wanted(PathRecord::mtu_bytes).map(|mtu| mtu.bytes().map(|_| mtu.0.into()));
        let megabits = query.wanted(PathRecord::rate_gbps).map(PathRate::megabits);
        if [mtu, megabits].contains(&Some(None)) {
            return Err(Refusal::Invalid.into());
        }
        let packet_life = query.wanted(PathRecord::packet_life).map(u32::from);
        Ok(Self {
            subnet,
            query,
            mtu: query.wanted(PathRecord::mtu_selector).zip(mtu.flatten()),
            megabits: query.wanted(PathRecord::rate_selector).zip(megabits.flatten()),
            packet_life: query.wanted(PathRecord::packet_life_selector).zip(packet_life),
        })
    }

    fn paths(&self) -> Records<PathRecord> {
        let query = self.query;
        let destination_gid = query.wanted(PathRecord::destination_gid);
        if let Some(group_gid) = destination_gid.filter(|gid| gid.0[0] == 0xff) {
            return self.to_group(group_gid);
        }
        let sources =
            self.ends(query.wanted(PathRecord::source_gid), query.wanted(PathRecord::source_lid))?;
        let destinations = self.ends(destination_gid, query.wanted(PathRecord::destination_lid))?;
        let lid_count = |ends: &[End]| ends.iter().map(|end| end.lids.len()).sum::<usize>();
        match lid_count(&sources).saturating_mul(lid_count(&destinations)) {
            0 => return Ok(Vec::new()),
            count if count > MOST_PATHS => return Err(Refusal::NoResources.into()),
            _ => self.ensure_knowable()?,
        }
        let mut records = Vec::new();
        for destination in &destinations {
            for source in &sources {
                records.extend(self.between_ports(source, destination)?);
            }
        }
        Ok(records)
    }

    /// No device knows the service levels of paths. But a subnet manager that uses any level other
    /// than 0 has most likely given one to a path from the local port, or told some port to reach
    /// it on one.
    fn ensure_knowable(&self) -> Result<(), NoAttribute> {
        if !self.subnet.snapshot.facts.contains(Facts::DETAILS) {
            return Err(not_recorded("the MTUs of paths"));
        }
        let snapshot = &self.subnet.snapshot;
        let mut levels = snapshot.topology.end_ports().flat_map(|(id, port)| {
            [port.info.map(|info| info.sm_sl()), snapshot.path_to(id).map(|path| path.sl())]
        });
        if levels.any(|level| level > Some(Sl(0))) {
            return Err(not_recorded("the service levels of paths"));
        }
        Ok(())
    }

    fn ends(&self, gid: Option<Gid>, lid: Option<Lid>) -> Result<Vec<End>, NoAttribute> {
        let subnet = self.subnet;
        let by_gid = gid.map(|gid| {
            let port = subnet.port_with_guid(gid.guid())?;
            [Gid::DEFAULT_PREFIX, subnet.gid(port).prefix()].contains(&gid.prefix()).then_some(port)
        });
        let found = match (by_gid, lid.map(|lid| subnet.lid_owner(lid))) {
            (Some(None), _) | (_, Some(None)) => Vec::new(),
            (Some(one), Some(other)) if one != other => return Err(Refusal::Invalid.into()),
            (Some(Some(port)), _) => ports::by_guid(subnet, Some(ports::lid(subnet, port))),
            (None, _) => ports::by_guid(subnet, lid),
        };
        let end = |port| {
            let info = self.info(port);
            let lids = info.lid().range(info.lmc()).filter(|&own| lid.is_none_or(|lid| lid == own));
            End { port, lids: lids.collect(), pkeys: ports::partitions(subnet, port) }
        };
        Ok(found.into_iter().map(end).collect())
    }

    /// As in the recorded path to either end, or else the timeout that adapters such as ours have.
    fn life(&self, source: PortId, destination: PortId) -> u8 {
        if source == destination {
            return 0;
        }
        let mut ends = [destination, source].into_iter().filter(|&end| end != self.subnet.local);
        let recorded = ends.find_map(|end| self.subnet.snapshot.path_to(end));
        let usual = || self.info(self.subnet.local).subnet_timeout();
        recorded.map_or_else(usual, |path| path.packet_life())
    }

    fn info(&self, port: PortId) -> PortInfo {
        self.subnet.snapshot.port_info(port).unwrap_or_default()
    }

    /// First the paths that share no LID, and then the rest.
    fn between_ports(&self, source: &End, destination: &End) -> Records<PathRecord> {
        let (from, to) = (source.lids.len(), destination.lids.len());
        let distinct = (0..from.min(to)).map(|index| (index, index));
        let others = (0..from).flat_map(|a| (0..to).map(move |b| (a, b))).filter(|(a, b)| a != b);
        let most = self.query.wanted(PathRecord::path_count).map_or(usize::MAX, usize::from);
        let mut paths = Vec::new();
        for (a, b) in distinct.chain(others) {
            if paths.len() == most {
                break;
            }
            let lids = (source.lids[a], destination.lids[b]);
            let pkey = self.pkey(source, destination)?;
            let limits = self.limits(source.port, lids.1)?;
            let is_reversible = self.limits(destination.port, lids.0)?.is_some();
            let (Some(pkey), Some(limits)) = (pkey, limits) else { continue };
            let mut path = between(self.subnet, (source.port, destination.port), lids);
            path.set_pkey(pkey);
            path.set_sl(self.query.wanted(PathRecord::sl).unwrap_or_default());
            path.set_reversible(is_reversible);
            path.set_preference(if a == b { 0 } else { OVERLAPPING });
            paths.extend(self.fit(path, limits, self.life(source.port, destination.port)));
        }
        Ok(paths)
    }

    /// Gives a path its MTU, rate and lifetime; `None` if it cannot be as the query wants it.
    fn fit(&self, mut path: PathRecord, limits: Limits, life: u8) -> Option<PathRecord> {
        // An MTU or a lifetime can be lowered to the one that is wanted, but a rate is not.
        let is_other_rate =
            matches!(self.megabits, Some((Selector::Exactly, wanted)) if wanted != limits.megabits);
        let must_reverse = self.query.wanted(PathRecord::reversible) == Some(true);
        if is_other_rate || must_reverse && !path.reversible() {
            return None;
        }
        path.set_mtu_bytes(Mtu(settle(limits.mtu, self.mtu).filter(|&mtu| mtu > 0)? as u8));
        path.set_rate_gbps(PathRate::at_most(settle(limits.megabits, self.megabits)?)?);
        path.set_packet_life(settle(life.into(), self.packet_life)? as u8);
        Some(path)
    }

    /// `None` if the ends share no partition, or not the one that is wanted.
    fn pkey(&self, source: &End, destination: &End) -> Result<Option<PKey>, NoAttribute> {
        let (Some(ours), Some(theirs)) = (&source.pkeys, &destination.pkeys) else {
            return Err(not_recorded("the partitions of paths"));
        };
        let mut shared = ports::shared(ours, theirs);
        Ok(match self.query.wanted(PathRecord::pkey) {
            Some(wanted) => shared
                .any(|pkey| ports::partition(pkey) == ports::partition(wanted))
                .then_some(wanted),
            None => shared.next(),
        })
    }

    /// The least of the ports on the way; `None` if there is no way.
    fn limits(&self, source: PortId, lid: Lid) -> Result<Option<Limits>, NoAttribute> {
        let topology = self.subnet.topology();
        let mut exits = Vec::new();
        let Some(arrival) = self.subnet.forward(source, lid, |exit| exits.push(exit)) else {
            return Ok(None);
        };
        let entries = exits.iter().filter_map(|&exit| topology.peer(exit));
        if entries.clone().next_back().unwrap_or(source) != arrival {
            return Err(not_recorded(&format!("the route to LID {lid}")));
        }
        let ends = [source, self.subnet.snapshot.topology.end_port(arrival)];
        let way = ends.into_iter().chain(entries).chain(exits.iter().copied().skip(1));
        Ok(way
            .filter_map(|port| self.port_limits(port))
            .reduce(|a, b| Limits { mtu: a.mtu.min(b.mtu), megabits: a.megabits.min(b.megabits) }))
    }

    fn port_limits(&self, port: PortId) -> Option<Limits> {
        let node = &self.subnet.topology()[port.node];
        let info = node.port_info(port.number)?;
        let speed = info.speed(node.capabilities(port.number), None)?;
        let rate = Rate { width: Width::from_bit(info.width_active())?, speed };
        let mtu = info.mtu_capacity_bytes().0.into();
        Some(Limits { mtu, megabits: PathRate::nominal_megabits(rate) })
    }

    fn to_group(&self, group_gid: Gid) -> Records<PathRecord> {
        let groups = multicast::groups(self.subnet)?.map(|(group, _)| group);
        let paths = groups.filter(|group| group.group_gid() == group_gid).map(|group| {
            let local = self.subnet.local;
            let lids = (ports::lid(self.subnet, local), group.group_lid());
            let mut record = between(self.subnet, (local, local), lids);
            record.set_destination_gid(group_gid);
            record.set_pkey(group.pkey());
            record.set_mtu_bytes(group.mtu_bytes());
            record.set_rate_gbps(group.rate_gbps());
            record.set_packet_life(group.packet_life());
            record
        });
        Ok(paths.collect())
    }
}
