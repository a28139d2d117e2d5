//! A cable, with the planes that it has and those that it lacks.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Serialize, Serializer};

use super::{Plane, Planes};
use crate::model::{NameMap, NamedLink, PortId};
use crate::text::numbered;
use crate::wire::smp::{PortInfo, PortState};
use crate::wire::{Rate, Speed, Width};

/// The links of one cable. An ordinary cable has one, and no planes.
pub struct Cable {
    /// Each with the near end first. There is at least one.
    pub links: Vec<(PortId, PortId)>,
    /// The planes that have a link.
    pub planes: Vec<Plane>,
    /// Those that should have one too.
    pub lacking: Vec<Plane>,
}

impl Cable {
    /// The same from either end, and from any plane.
    pub fn key(&self) -> PortId {
        self.links.iter().fold(self.links[0].0, |least, &(a, b)| least.min(a).min(b))
    }
}

/// The lanes of all a cable's planes together, at the speed of the slowest: `3xXDR`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CableRate {
    lanes: u8,
    speed: Speed,
}

impl CableRate {
    pub fn data_bits_per_second(self) -> u64 {
        Rate { width: Width::X1, speed: self.speed }.data_bits_per_second() * u64::from(self.lanes)
    }
}

impl fmt::Display for CableRate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.lanes, self.speed)
    }
}

impl Serialize for CableRate {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl Planes<'_> {
    /// The cable at a port, if any of its planes has a link.
    pub fn cable(&self, port: PortId) -> Option<Cable> {
        let topology = self.topology;
        let linked = |port| {
            self.planes_of(port).into_iter().filter_map(|near| Some((near, topology.peer(near)?)))
        };
        // A switch of one chip does not say which of its ports go together, but their far ends do.
        let links: Vec<_> = match topology.peer(port) {
            Some(peer) if !self.is_plane(port) => linked(peer).map(|(a, b)| (b, a)).collect(),
            _ => linked(port).collect(),
        };
        let &(near, far) = links.first()?;
        let (mut planes, mut lacking) = (Vec::new(), Vec::new());
        if self.is_plane(near) || self.is_plane(far) {
            planes.extend(links.iter().filter_map(|&(a, b)| self.plane(a).or(self.plane(b))));
            let has_four =
                |end: PortId| topology[end.node].is_switch() || topology.has_four_planes(end);
            if has_four(near) && has_four(far) && planes.len() == links.len() {
                lacking.extend(Plane::ALL.into_iter().filter(|plane| !planes.contains(plane)));
            }
        }
        Some(Cable { links, planes, lacking })
    }

    /// The far end of a port's cable, in any plane that is up.
    pub fn far_end(&self, port: PortId) -> Option<PortId> {
        Some(self.cable(port)?.links[0].1)
    }

    /// Each cable that has planes, once.
    pub fn cables_with_planes(&self) -> impl Iterator<Item = Cable> {
        let links = self.topology.has_planes().then(|| self.topology.links()).into_iter().flatten();
        let cables = links.filter_map(|(port, _)| self.cable(port).filter(|it| it.key() == port));
        cables.filter(|cable| !cable.planes.is_empty())
    }

    /// The links of the ports whose planes lead to different devices, in groups that share ports.
    pub fn crossed_links(&self) -> Vec<BTreeSet<(PortId, PortId)>> {
        if self.switches.is_empty() {
            return Vec::new();
        }
        // A switch that lacks chips may be one that has been taken for two.
        let is_sure = |end: PortId| self.is_plane(end) && !self.lacks_chips(end.node);
        let mut by_port = BTreeMap::<_, Vec<_>>::new();
        for (a, b) in self.topology.links().filter(|&(a, b)| is_sure(a) && is_sure(b)) {
            let [near, far] = [a, b].map(|end| self.whole_port(end));
            by_port.entry(near).or_default().push((far, (a, b)));
            by_port.entry(far).or_default().push((near, (a, b)));
        }
        let crossed =
            by_port.iter().filter(|(_, all)| all.iter().any(|it| it.0.node != all[0].0.node));
        let crossed: Vec<_> = crossed.map(|(&port, _)| port).collect();
        let mut groups = Vec::new();
        for port in crossed {
            let (mut links, mut pending) = (BTreeSet::new(), vec![port]);
            while let Some(port) = pending.pop() {
                for (far, link) in by_port.remove(&port).unwrap_or_default() {
                    links.insert(link);
                    pending.push(far);
                }
            }
            groups.extend((!links.is_empty()).then_some(links));
        }
        groups
    }

    /// The planes that a cable lacks of itself, and not because a chip is missing or an end silent.
    pub fn planes_down(&self, cable: &Cable) -> Vec<Plane> {
        let is_down_at = |end: PortId, plane| {
            !self.switches.contains_key(&end.node)
                || self.in_plane(end, plane).is_some_and(|it| !self.topology.may_lead_further(it))
        };
        let (near, far) = cable.links[0];
        let lacking = cable.lacking.iter().copied();
        lacking.filter(|&plane| is_down_at(near, plane) && is_down_at(far, plane)).collect()
    }

    /// That of a plane which is up, if any is, and of those one that is not yet active.
    pub fn port_info(&self, port: PortId) -> Option<&PortInfo> {
        let planes = self.planes_of(port).into_iter();
        let infos = planes.filter_map(|plane| self.topology[plane.node].port_info(plane.number));
        infos.min_by_key(|info| (!info.is_link_up(), info.state() == PortState::Active))
    }

    /// The rate that a port's planes report together.
    pub fn rate(&self, port: PortId) -> Option<CableRate> {
        let planes = self.planes_of(port).into_iter();
        let rates = planes.filter_map(|plane| self.topology.rate(plane));
        let rates = rates.map(|Rate { width, speed }| CableRate { lanes: width.lanes(), speed });
        rates.reduce(|a, b| CableRate { lanes: a.lanes + b.lanes, speed: a.speed.min(b.speed) })
    }

    /// A port's rate for a table, with the planes that it lacks: `3xXDR, no plane 2`.
    pub fn rate_in_words(&self, port: PortId) -> Option<String> {
        let rate = self.rate(port)?;
        Some(match self.cable(port).filter(|cable| !cable.lacking.is_empty()) {
            Some(cable) => format!("{rate}, no {}", numbered("plane", cable.lacking)),
            None => rate.to_string(),
        })
    }

    /// A port's cable as people know it, that end leading.
    pub fn named_cable(&self, names: &NameMap, port: PortId) -> NamedLink {
        let ends = match self.cable(port) {
            Some(cable) => vec![cable.links[0].0, cable.links[0].1],
            None => vec![port],
        };
        NamedLink { ends: ends.into_iter().map(|end| self.named(names, end)).collect() }
    }
}
