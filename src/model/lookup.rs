//! Finding nodes by what people call them.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::{NameMap, Node, NodeId, Topology};
use crate::text::sanitize;

/// The names of a topology's nodes: each one's name in the map, its description, and the host or
/// switch name within that. They are compared [`folded`].
pub struct Directory<'a> {
    topology: &'a Topology,
    map: &'a NameMap,
    by_name: OnceCell<Index>,
    by_short_name: OnceCell<Index>,
}

/// By folded name.
type Index = FxHashMap<String, Vec<NodeId>>;

/// A name as it is compared: neither letter case nor the amount of blank space matters.
pub fn folded(name: &str) -> String {
    sanitize(name).split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase()
}

impl<'a> Directory<'a> {
    pub fn new(topology: &'a Topology, map: &'a NameMap) -> Self {
        Self { topology, map, by_name: OnceCell::new(), by_short_name: OnceCell::new() }
    }

    pub fn names_of(&self, node: &Node) -> impl Iterator<Item = String> + use<> {
        let mapped = self.map.get(node.guid()).map(String::from);
        let short = node.description.and_then(|description| description.short_name());
        let whole = node.description.map(|description| description.text().into_owned());
        // The legacy tools blank what is not ASCII, and people paste what they print.
        let printed = node.description.map(|description| description.printable().into_owned());
        let of_switch = node.plane().and_then(|_| Some(node.whole_description()?.text().into()));
        // A scheduler knows a host without its domain.
        let host = if node.is_host() { self.map.host_name(node).ok() } else { None };
        let all = [mapped, short, whole, printed, of_switch, host].into_iter().flatten();
        all.filter(|name| !name.trim().is_empty())
    }

    fn by_name(&self) -> &Index {
        self.by_name.get_or_init(|| self.index(|node| self.names_of(node)))
    }

    fn index<N: IntoIterator<Item = String>>(&self, names_of: impl Fn(&Node) -> N) -> Index {
        let mut index = Index::default();
        for (id, node) in self.topology.nodes() {
            for name in names_of(node) {
                let holders = index.entry(folded(&name)).or_default();
                if holders.last() != Some(&id) {
                    holders.push(id);
                }
            }
        }
        index
    }

    /// The nodes that have exactly this name; or else the one that reports call so, such as
    /// `node01/mlx5_1`.
    pub fn named(&self, name: &str) -> Vec<NodeId> {
        let wanted = folded(name);
        let by_short_name = || {
            self.by_short_name.get_or_init(|| {
                let names = self.map.shortened(self.topology);
                self.index(|node| [names.label(node)])
            })
        };
        self.by_name()
            .get(&wanted)
            .or_else(|| by_short_name().get(&wanted))
            .cloned()
            .unwrap_or_default()
    }

    /// The same; or else, for a name with a domain, that host if its description gives no domain.
    pub fn named_in_any_domain(&self, name: &str) -> Vec<NodeId> {
        let nodes = self.named(name);
        match name.split_once('.') {
            Some((host, _)) if nodes.is_empty() && !name.contains(['/', ' ']) => {
                let lacks_domain = |&id: &NodeId| {
                    let node = &self.topology[id];
                    node.is_host() && self.map.text_of(node).is_some_and(|it| !it.contains('.'))
                };
                self.named(host).into_iter().filter(lacks_domain).collect()
            }
            _ => nodes,
        }
    }

    /// The first node that has exactly this name, with no index built.
    pub fn first_named(&self, name: &str) -> Option<NodeId> {
        let wanted = folded(name);
        self.topology
            .node_ids()
            .find(|&id| self.names_of(&self.topology[id]).any(|it| folded(&it) == wanted))
    }

    /// The nodes with a name that contains `part`.
    pub fn containing(&self, part: &str) -> Vec<NodeId> {
        let wanted = folded(part);
        let holders = self.by_name().iter().filter(|(name, _)| name.contains(&wanted));
        Vec::from_iter(BTreeSet::from_iter(holders.flat_map(|(_, nodes)| nodes.iter().copied())))
    }

    /// A question that offers the names most like one that no node has, if any is like it.
    pub fn did_you_mean(&self, unknown: &str) -> Option<String> {
        let quoted: Vec<_> =
            self.suggestions(unknown).iter().map(|name| format!("'{name}'")).collect();
        (!quoted.is_empty()).then(|| format!("did you mean {}?", quoted.join(" or ")))
    }

    /// Best first.
    fn suggestions(&self, unknown: &str) -> Vec<String> {
        const MOST: usize = 5;
        let wanted = folded(unknown);
        let tolerance = wanted.chars().count().div_ceil(3).min(4);
        let rank = |name: String| {
            let candidate = folded(&name);
            let edits = strsim::osa_distance(&wanted, &candidate);
            let is_close = edits <= tolerance || candidate.contains(&wanted);
            is_close.then(|| (edits, sanitize(name.trim()).into_owned()))
        };
        let best_of = |(_, node)| self.names_of(node).filter_map(rank).min();
        let mut ranked: Vec<_> = self.topology.nodes().filter_map(best_of).collect();
        ranked.sort();
        ranked.dedup();
        let fewest = ranked.first().map(|(edits, _)| *edits);
        ranked.retain(|(edits, name)| Some(*edits) == fewest || folded(name).contains(&wanted));
        ranked.into_iter().take(MOST).map(|(_, name)| name).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::smp::{NodeInfo, NodeType};
    use crate::wire::{Guid, Route};

    fn with_directory(test: impl FnOnce(Directory<'_>)) {
        let descriptions = [
            "node01 mlx5_0",
            "node01 mlx5_1",
            "node010 mlx5_0",
            "MF0;leaf003:MQM8700/U1",
            "MT4123 ConnectX6   Mellanox Technologies",
            "Étoile mlx5_0",
            "",
            "node01.example.org mlx5_2",
        ];
        let mut topology = Topology::default();
        for (guid, description) in (0..).zip(descriptions) {
            let mut info = NodeInfo::default();
            info.set_node_guid(Guid(guid));
            info.set_node_type(NodeType::Adapter);
            let mut node = Node::new(info, Route::LOCAL);
            node.description = Some(description.into());
            topology.add(node).unwrap();
        }
        let mut map = NameMap::default();
        map.add(Guid(3), "Rack 1 leaf");
        test(Directory::new(&topology, &map));
    }

    #[test]
    fn a_name_is_matched_whole_in_any_case() {
        with_directory(|directory| {
            let named = |name| directory.named(name).iter().map(|id| id.0).collect::<Vec<_>>();
            assert_eq!(named("NODE01"), [0, 1, 7]);
            assert_eq!(named("node01/mlx5_2"), [7]);
            assert_eq!(named(" node01 MLX5_1 "), [1]);
            assert_eq!(named("MT4123 ConnectX6 Mellanox\tTechnologies"), [4]);
            assert_eq!(named("leaf003"), [3]);
            assert_eq!(named("rack 1 leaf"), [3]);
            assert_eq!(named("étoile"), [5]);
            for partial in ["node0", "leaf", "MT4123", "mlx5_0", ""] {
                assert_eq!(named(partial), [0; 0], "{partial}");
            }
        });
    }

    #[test]
    fn a_part_matches_anywhere() {
        with_directory(|directory| {
            assert_eq!(directory.containing("DE01"), [0, 1, 2, 7].map(NodeId));
            assert_eq!(directory.containing("rack"), [NodeId(3)]);
        });
    }

    #[test]
    fn suggestions_are_near_misses() {
        with_directory(|directory| {
            assert_eq!(directory.suggestions("ndoe01"), ["node01"]);
            assert_eq!(directory.suggestions("node0"), ["node01", "node010"]);
            assert_eq!(directory.suggestions("leaf3"), ["leaf003"]);
            assert_eq!(directory.suggestions("storage"), [""; 0]);
        });
    }
}
