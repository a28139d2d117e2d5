//! What has changed between two states of a fabric. Traffic is not a change.

mod matching;

use std::collections::BTreeSet;

use self::matching::Matching;
use super::{Counter, DataKind, Facts, NameMap, NodeId, PortId, PortReading, Snapshot, Topology};
use crate::wire::smp::SmState;
use crate::wire::{Lid, Rate, Speed};

/// An `old` id belongs to the old topology, and a `new` one to the new.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    NodeRemoved {
        old: NodeId,
    },
    /// Its link is still up, or it is behind a switch whose link is.
    NodeSilent {
        old: NodeId,
    },
    NodeAdded {
        new: NodeId,
    },
    NodeReplaced {
        old: NodeId,
        new: NodeId,
    },
    CableRemoved {
        old: PortId,
    },
    CableAdded {
        new: PortId,
    },
    /// These are the end that stayed.
    CableMoved {
        old: PortId,
        new: PortId,
    },
    Rate {
        new: PortId,
        was: Rate,
        is: Rate,
    },
    Name {
        old: NodeId,
        new: NodeId,
    },
    Lid {
        new: PortId,
        was: Option<Lid>,
        is: Option<Lid>,
    },
    /// Of its ports and states, at least one side is there.
    Manager {
        old: Option<(PortId, SmState)>,
        new: Option<(PortId, SmState)>,
    },
    /// The errors since; where a counter has been reset, those since then.
    Errors {
        new: PortId,
        counts: Vec<(Counter, u64)>,
    },
    Routes {
        entries: usize,
        switches: usize,
    },
}

/// What can be compared beyond the topology.
pub const KINDS: [DataKind; 3] = [DataKind::SUBNET_MANAGERS, DataKind::COUNTERS, DataKind::UNICAST];

/// One event is one change: a node that came or went stands for its cables too.
pub fn changes(old: &Snapshot, new: &Snapshot, names: &NameMap) -> Vec<Change> {
    let comparison = Comparison { old, new, matching: Matching::new(&old.topology, &new.topology) };
    let mut changes = comparison.nodes();
    changes.extend(comparison.cables());
    changes.extend(comparison.rates());
    changes.extend(comparison.names(names));
    changes.extend(comparison.lids());
    if [old, new].iter().all(|snapshot| snapshot.kinds.contains(DataKind::SUBNET_MANAGERS)) {
        changes.extend(comparison.managers());
    }
    changes.extend(comparison.errors());
    changes.extend(comparison.routes());
    changes
}

struct Comparison<'a> {
    old: &'a Snapshot,
    new: &'a Snapshot,
    matching: Matching<'a>,
}

/// A cable's ends, that of an adapter first: people say that a host moved, not its switch.
fn ends(topology: &Topology, (a, b): (PortId, PortId)) -> [PortId; 2] {
    if topology[a.node].is_switch() && !topology[b.node].is_switch() { [b, a] } else { [a, b] }
}

/// Without the vendor's attribute, which a cache lacks, FDR10 looks like QDR. Text names either.
fn may_be_fdr10(snapshot: &Snapshot, port: PortId) -> bool {
    let topology = &snapshot.topology;
    snapshot.facts.contains(Facts::DETAILS)
        && topology.rate(port).is_some_and(|rate| rate.speed == Speed::Qdr)
        && topology.port(port).is_some_and(|port| port.vendor.is_none())
}

impl Comparison<'_> {
    fn nodes(&self) -> Vec<Change> {
        let (old, new) = (&self.old.topology, &self.new.topology);
        let silent = self.silent_nodes();
        let gone = old.node_ids().filter(|&id| self.matching.node(id).is_none()).map(|old| {
            if silent.contains(&old) {
                Change::NodeSilent { old }
            } else {
                Change::NodeRemoved { old }
            }
        });
        let come = new
            .nodes()
            .filter(|&(id, _)| self.matching.is_newcomer(id))
            .map(|(new, _)| Change::NodeAdded { new });
        let replaced =
            self.matching.replacements.iter().map(|&(old, new)| Change::NodeReplaced { old, new });
        gone.chain(come).chain(replaced).collect()
    }

    /// The old nodes that may well be there still, but cannot be heard.
    fn silent_nodes(&self) -> BTreeSet<NodeId> {
        let old = &self.old.topology;
        let links: BTreeSet<PortId> = self.new.topology.silent_links().collect();
        let is_silent =
            |&(id, _): &(PortId, _)| self.matching.port(id).is_some_and(|end| links.contains(&end));
        let mut pending: Vec<NodeId> =
            old.ports().filter(is_silent).filter_map(|(_, port)| Some(port.peer?.node)).collect();
        let mut silent = BTreeSet::new();
        while let Some(id) = pending.pop() {
            if self.matching.node(id).is_none() && silent.insert(id) && old[id].is_switch() {
                pending.extend(old.neighbours(id));
            }
        }
        silent
    }

    fn cables(&self) -> Vec<Change> {
        let (old, new) = (&self.old.topology, &self.new.topology);
        let is_known = |&(a, b): &(PortId, PortId)| {
            !self.matching.is_newcomer(a.node) && !self.matching.is_newcomer(b.node)
        };
        let mut unexplained: BTreeSet<_> = new.links().filter(is_known).collect();
        let mut explain = |end: PortId| {
            new.peer(end).is_some_and(|peer| unexplained.remove(&(end.min(peer), end.max(peer))))
        };

        let mut gone = Vec::new();
        for [a, b] in old.links().map(|link| ends(old, link)) {
            match (self.matching.port(a), self.matching.port(b)) {
                (Some(near), Some(far)) if new.peer(near) == Some(far) => _ = explain(near),
                (Some(near), Some(far)) => gone.push([(a, near), (b, far)]),
                _ => {}
            }
        }
        let fate = |ends: [(PortId, PortId); 2]| {
            // An adapter's port that leads nowhere now has lost its cable, whoever has its old place.
            let candidates = if old[ends[0].0.node].is_switch() { &ends[..] } else { &ends[..1] };
            match candidates.iter().find(|&&(_, end)| explain(end)) {
                Some(&(old, new)) => Change::CableMoved { old, new },
                None => Change::CableRemoved { old: ends[0].0 },
            }
        };
        let mut changes: Vec<_> = gone.into_iter().map(fate).collect();
        changes.extend(
            unexplained.into_iter().map(|link| Change::CableAdded { new: ends(new, link)[0] }),
        );
        changes
    }

    fn rates(&self) -> impl Iterator<Item = Change> {
        let (old, new) = (&self.old.topology, &self.new.topology);
        old.links().filter_map(move |link| {
            let [near, far] = ends(old, link);
            let port = self.matching.port(near)?;
            let is_same_cable =
                !old[near.node].is_switch() || new.peer(port) == self.matching.port(far);
            let (was, is) = (old.rate(near)?, new.rate(port)?);
            let may_be = |snapshot, port, told: Rate, other: Rate| {
                other == Rate { speed: Speed::Fdr10, ..told } && may_be_fdr10(snapshot, port)
            };
            let is_same =
                was == is || may_be(self.old, near, was, is) || may_be(self.new, port, is, was);
            (is_same_cable && !is_same).then_some(Change::Rate { new: port, was, is })
        })
    }

    /// A text file holds names with the map applied and odd bytes blanked, which is no change.
    fn names(&self, names: &NameMap) -> impl Iterator<Item = Change> {
        self.old.topology.nodes().filter_map(move |(old, before)| {
            let new = self.matching.node(old)?;
            let after = &self.new.topology[new];
            let (was, is) = (before.description?, after.description?);
            let is_mapped =
                names.get(after.guid()).is_some_and(|name| name == was.text() || name == is.text());
            (was.printable() != is.printable() && !is_mapped).then_some(Change::Name { old, new })
        })
    }

    fn lids(&self) -> impl Iterator<Item = Change> {
        self.old.topology.end_ports().filter_map(|(old, port)| {
            let new = self.matching.port(old)?;
            let (was, is) =
                (port.info?.lid().assigned(), self.new.topology.port(new)?.info?.lid().assigned());
            (was != is).then_some(Change::Lid { new, was, is })
        })
    }

    fn managers(&self) -> Vec<Change> {
        let states = |snapshot: &Snapshot| {
            snapshot.subnet_managers().map(|(port, info)| (port, info.state())).collect::<Vec<_>>()
        };
        let mut now = states(self.new);
        let mut changes = Vec::new();
        for old in states(self.old) {
            let twin = now
                .iter()
                .position(|new| Some(new.0) == self.matching.port(old.0))
                .map(|at| now.remove(at));
            if twin.is_none_or(|new| new.1 != old.1) {
                changes.push(Change::Manager { old: Some(old), new: twin });
            }
        }
        changes.extend(now.into_iter().map(|new| Change::Manager { old: None, new: Some(new) }));
        changes
    }

    fn errors(&self) -> impl Iterator<Item = Change> {
        let replaced: BTreeSet<_> =
            self.matching.replacements.iter().map(|&(old, _)| old).collect();
        self.old.counters.iter().filter_map(move |(&old, before)| {
            let new = self.matching.port(old)?;
            let is_replaced = replaced.contains(&old.node);
            let since = |after: &PortReading, counter| match (
                before.value(counter)?,
                after.value(counter)?,
            ) {
                (was, is) if is < was || is_replaced => Some((counter, is)),
                (was, is) => Some((counter, is - was)),
            };
            let after = self.new.counters.get(&new)?;
            let counts: Vec<_> = Counter::errors()
                .filter_map(|counter| since(after, counter))
                .filter(|&(_, count)| count > 0)
                .collect();
            (!counts.is_empty()).then_some(Change::Errors { new, counts })
        })
    }

    fn routes(&self) -> Option<Change> {
        let changed = |(&id, before): (&NodeId, &super::UnicastTable)| {
            let new = self.matching.node(id)?;
            let after = self.new.unicast.get(&new)?;
            let tops = [self.old.topology[id].switch?, self.new.topology[new].switch?]
                .map(|info| info.unicast_lids().last);
            // Past its top a table routes nothing, whatever it holds.
            let entry = |table: &super::UnicastTable, top, lid| {
                if lid > top { Some(None) } else { table.knows(lid).then(|| table.port(lid)) }
            };
            let differs = |&lid: &Lid| {
                entry(before, tops[0], lid)
                    .zip(entry(after, tops[1], lid))
                    .is_some_and(|(was, is)| was != is)
            };
            Some((1..=tops[0].max(tops[1]).0).map(Lid).filter(differs).count())
                .filter(|&count| count > 0)
        };
        let counts: Vec<usize> = self.old.unicast.iter().filter_map(changed).collect();
        (!counts.is_empty())
            .then(|| Change::Routes { entries: counts.iter().sum(), switches: counts.len() })
    }
}
