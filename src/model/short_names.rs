//! The shortest name that tells a node from the others of its fabric.
//!
//! Each node has a few candidates, shortest first, and goes by the first that no other node has
//! among its own. Failing that it goes by its GUID.

use std::fmt;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::description::{adapter_name, host_name, is_adapter, is_stand_in};
use super::{Node, folded};
use crate::text::sanitize;
use crate::wire::Guid;
use crate::wire::smp::NodeDescription;

/// `leaf003`, `node00042/mlx5_1`, `core1/L05/U1` or `localhost@0x0c42a10300000200/mlx5_0`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ShortName {
    /// The host or the switch.
    pub machine: String,
    /// The adapter in that host, or the chip in that switch.
    pub part: Option<String>,
}

impl ShortName {
    fn new(machine: &str, part: Option<&str>) -> Self {
        let clean = |text| sanitize(text).trim().to_owned();
        Self { machine: clean(machine), part: part.map(clean) }
    }

    fn key(&self) -> String {
        folded(&self.to_string())
    }
}

impl fmt::Display for ShortName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.part {
            Some(part) => write!(f, "{}/{part}", self.machine),
            None => f.write_str(&self.machine),
        }
    }
}

/// What a node's names are made from. A node that does not answer can have this too.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Identity {
    pub guid: Guid,
    pub is_switch: bool,
    pub description: Option<NodeDescription>,
}

impl Identity {
    pub fn of(node: &Node) -> Self {
        Self { guid: node.guid(), is_switch: node.is_switch(), description: node.description }
    }

    /// Shortest first.
    fn candidates(&self, mapped: Option<&str>) -> Vec<ShortName> {
        let description = self.description.unwrap_or_default();
        let mut candidates = match mapped {
            Some(mapped) if self.is_switch => switch_names(mapped, &description),
            Some(mapped) => vec![mapped_adapter_name(mapped, &description)],
            None => self.described_names(&description),
        };
        candidates.retain(|name| !name.machine.is_empty());
        candidates
    }

    fn described_names(&self, description: &NodeDescription) -> Vec<ShortName> {
        let text = description.text();
        let whole = ShortName::new(&text, None);
        let adapter = if self.is_switch { None } else { adapter_name(&text) };
        let Some(name) = description.short_name() else {
            // A model, or an adapter without its host, says nothing of where the node is.
            let is_anonymous = description.is_factory_default() || adapter.is_some();
            return if is_anonymous { Vec::new() } else { vec![whole] };
        };
        let mut names = Vec::new();
        if self.is_switch {
            names = switch_names(&name, description);
        } else if let Some(slot) = description.slot().filter(|_| adapter.is_none()) {
            // A router or a gateway within a switch.
            names.push(ShortName::new(&name, Some(&slot)));
        } else if !adapter.is_some_and(|it| it.starts_with(|c: char| c.is_ascii_digit())) {
            // `node 7` is no adapter 7 of `node`.
            names.extend(host_name(&text).map(|host| ShortName::new(host, adapter)));
            names.push(ShortName::new(&name, adapter));
        }
        names.push(whole);
        names
    }
}

fn switch_names(name: &str, description: &NodeDescription) -> Vec<ShortName> {
    let bare = ShortName::new(name, None);
    let Some(slot) = description.slot() else { return vec![bare] };
    let chip = ShortName::new(name, Some(&slot));
    // The bare name is that of the whole switch, even if only this chip of it is in sight.
    let is_on_board = slot.contains('/') && description.short_name().as_deref() == Some(name);
    if is_on_board || description.port_of_plane().is_some() { vec![chip] } else { vec![bare, chip] }
}

/// A map may give all the adapters of a host one name.
fn mapped_adapter_name(mapped: &str, description: &NodeDescription) -> ShortName {
    match mapped.trim().rsplit_once(' ') {
        Some((host, adapter)) if is_adapter(adapter) => ShortName::new(host, Some(adapter)),
        _ => {
            let text = description.text();
            let adapter = adapter_name(&text).filter(|&adapter| !mapped.contains(adapter));
            ShortName::new(mapped, adapter)
        }
    }
}

/// The nodes among which names must differ. It is indexed when the first name is asked for.
#[derive(Debug, PartialEq)]
pub struct Census {
    nodes: Vec<Identity>,
    /// By candidate: the node that has it, unless several do.
    holders: OnceLock<FxHashMap<String, Option<Guid>>>,
    /// By machine.
    adapter_counts: OnceLock<FxHashMap<String, usize>>,
}

type Mapped = FxHashMap<Guid, String>;

impl Census {
    pub fn new(nodes: Vec<Identity>) -> Self {
        Self { nodes, holders: OnceLock::new(), adapter_counts: OnceLock::new() }
    }

    pub fn name(&self, node: &Identity, mapped: &Mapped) -> ShortName {
        let holders = self.holders.get_or_init(|| self.index(mapped));
        let is_own = |name: &&ShortName| {
            let is_alone = holders.get(&name.key()).is_none_or(|&it| it == Some(node.guid));
            is_alone && (node.is_switch || !is_stand_in(&name.machine))
        };
        let candidates = node.candidates(mapped.get(&node.guid).map(String::as_str));
        let Some(shortest) = candidates.first() else {
            return ShortName { machine: node.guid.to_string(), part: None };
        };
        candidates.iter().find(is_own).cloned().unwrap_or_else(|| ShortName {
            machine: format!("{}@{}", shortest.machine, node.guid),
            part: shortest.part.clone(),
        })
    }

    pub fn adapters_in(&self, machine: &str, mapped: &Mapped) -> usize {
        let counts = self.adapter_counts.get_or_init(|| {
            let mut counts = FxHashMap::default();
            for node in self.nodes.iter().filter(|node| !node.is_switch) {
                *counts.entry(self.name(node, mapped).machine).or_default() += 1;
            }
            counts
        });
        counts.get(machine).copied().unwrap_or(0)
    }

    fn index(&self, mapped: &Mapped) -> FxHashMap<String, Option<Guid>> {
        let mut holders = FxHashMap::default();
        for node in &self.nodes {
            for name in node.candidates(mapped.get(&node.guid).map(String::as_str)) {
                holders.entry(name.key()).or_insert(Some(node.guid)).take_if(|it| *it != node.guid);
            }
        }
        holders
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The GUIDs count from 1. Descriptions that start with `MF0` or `sw` are those of switches.
    fn names(descriptions: &[&str], mapped: &[(u64, &str)]) -> Vec<String> {
        let identity = |(guid, text): (u64, &&str)| Identity {
            guid: Guid(guid),
            is_switch: text.starts_with("MF0") || text.starts_with("sw"),
            description: Some((*text).into()),
        };
        let census = Census::new((1..).zip(descriptions).map(identity).collect());
        let mapped = mapped.iter().map(|&(guid, name)| (Guid(guid), name.to_owned())).collect();
        let name = |node| census.name(node, &mapped).to_string().replace("0x000000000000000", "#");
        census.nodes.iter().map(name).collect()
    }

    #[test]
    fn a_name_is_short_where_that_is_enough() {
        let descriptions =
            ["MF0;leaf3:MQM8700/U1", "n1.example.org mlx5_0", "n1 mlx5_1", "n2", "node 7"];
        assert_eq!(names(&descriptions, &[]), ["leaf3", "n1/mlx5_0", "n1/mlx5_1", "n2", "node 7"]);
    }

    #[test]
    fn a_chip_has_its_place_in_the_chassis() {
        let chips = ["MF0;core:MCS8500/L05/U1", "MF0;core:MCS8500/S01/U1", "MF0;x:Q3400_RA/U1"];
        assert_eq!(names(&chips, &[]), ["core/L05/U1", "core/S01/U1", "x/U1"]);
        assert_eq!(names(&["MF0;gw:SX6036/U1", "MF1;gw:SX6036/GW"], &[]), ["gw", "gw/GW"]);
        assert_eq!(names(&chips[..2], &[(1, "big"), (2, "big")]), ["big/L05/U1", "big/S01/U1"]);
        assert_eq!(names(&chips[..2], &[(1, "line5")]), ["line5", "core/S01/U1"]);
    }

    #[test]
    fn namesakes_are_told_apart_by_more_words_or_else_by_their_guids() {
        assert_eq!(names(&["sw rack 1", "sw rack 2"], &[]), ["sw rack 1", "sw rack 2"]);
        assert_eq!(names(&["n.a HCA-1", "n.b HCA-1"], &[]), ["n.a/HCA-1", "n.b/HCA-1"]);
        assert_eq!(names(&["n HCA-1", "N HCA-1"], &[]), ["n@#1/HCA-1", "N@#2/HCA-1"]);
        assert_eq!(names(&["MF0;s:MQM8700/U1"; 2], &[]), ["s@#1", "s@#2"]);
    }

    #[test]
    fn what_names_no_machine_is_not_enough_even_once() {
        let descriptions =
            ["localhost HCA-1", "MT4123 ConnectX6   Mellanox Technologies", " HCA-2", "\x1b"];
        assert_eq!(names(&descriptions, &[]), ["localhost@#1/HCA-1", "#2", "#3", "#4"]);
    }

    #[test]
    fn the_map_wins() {
        let descriptions = ["MF0;leaf3:MQM8700/U1", "localhost HCA-1", "localhost HCA-2", "", "x"];
        let mapped = [(1, "Rack 1"), (2, "gpu1"), (3, "gpu1"), (4, "gpu2 mlx5_0"), (5, "store B")];
        let expected = ["Rack 1", "gpu1/HCA-1", "gpu1/HCA-2", "gpu2/mlx5_0", "store B"];
        assert_eq!(names(&descriptions, &mapped), expected);
    }
}
