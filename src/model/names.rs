//! What nodes are called.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::Node;
use crate::text::sanitize;
use crate::wire::Guid;
use crate::wire::smp::NodeDescription;

/// A site's own names for nodes, by node GUID. They replace the nodes' descriptions.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NameMap(FxHashMap<Guid, String>);

impl NameMap {
    /// The first name for a GUID wins.
    pub fn add(&mut self, guid: Guid, name: &str) {
        self.0.entry(guid).or_insert_with(|| sanitize(name).into_owned());
    }

    pub fn get(&self, guid: Guid) -> Option<&str> {
        self.0.get(&guid).map(String::as_str)
    }

    /// The name as the legacy tools print it.
    pub fn legacy<'a>(&'a self, guid: Guid, description: &'a NodeDescription) -> Cow<'a, str> {
        self.get(guid).map_or_else(|| description.printable(), Cow::from)
    }

    /// The name with its UTF-8 kept, for formats that escape text themselves.
    pub fn text<'a>(&'a self, guid: Guid, description: &'a NodeDescription) -> Cow<'a, str> {
        self.get(guid).map_or_else(|| description.text(), Cow::from)
    }

    /// [`legacy`](Self::legacy) for a node; empty if it has no name.
    pub fn legacy_of<'a>(&'a self, node: &'a Node) -> Cow<'a, str> {
        match &node.description {
            Some(description) => self.legacy(node.guid(), description),
            None => self.get(node.guid()).unwrap_or_default().into(),
        }
    }

    /// [`text`](Self::text) for a node; `None` if it has no name.
    pub fn text_of<'a>(&'a self, node: &'a Node) -> Option<Cow<'a, str>> {
        self.get(node.guid())
            .map(Cow::from)
            .or_else(|| node.description.as_ref().map(NodeDescription::text))
    }

    /// What to call a node on a terminal: its name, or else its GUID.
    pub fn label(&self, node: &Node) -> String {
        super::label(self.text_of(node).as_deref(), node.guid())
    }

    /// What to call a node where room is short: its mapped or short name, or else its GUID.
    pub fn short_label(&self, node: &Node) -> String {
        let short = || node.description?.short_name().map(|name| sanitize(&name).into_owned());
        self.get(node.guid())
            .map(String::from)
            .or_else(short)
            .unwrap_or_else(|| node.guid().to_string())
    }
}

impl NodeDescription {
    /// Whether it is as the device left the factory, and so names a model rather than a machine.
    pub fn is_factory_default(&self) -> bool {
        const MAKERS: [&str; 4] = [
            "Mellanox Technologies",
            "QLogic Infiniband HCA",
            "Intel Infiniband HCA",
            "NVIDIA Corporation",
        ];
        let text = self.text();
        text.trim().is_empty() || MAKERS.iter().any(|maker| text.contains(maker))
    }

    /// Where a chip is in its chassis: `L05/U1` of `MF0;director:MCS8500/L05/U1`.
    pub fn slot(&self) -> Option<String> {
        Some(self.text().split_once(':')?.1.split_once('/')?.1.to_owned())
    }

    /// The part that people say: `leaf003` of `MF0;leaf003:MQM8700/U1`, and `node00042` of
    /// `node00042 mlx5_1`. `None` for a factory description.
    pub fn short_name(&self) -> Option<String> {
        if self.is_factory_default() {
            return None;
        }
        let text = self.text();
        let name = match text.trim().split_once(';') {
            Some((prefix, rest)) if prefix.starts_with("MF") => rest.split(':').next(),
            _ => text.split_whitespace().next(),
        };
        name.filter(|name| !name.is_empty()).map(String::from)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_names_come_from_descriptions() {
        let short = |text: &str| NodeDescription::from(text).short_name();
        assert_eq!(short("MF0;leaf003:MQM8700/U1").as_deref(), Some("leaf003"));
        assert_eq!(short("node00042 mlx5_1").as_deref(), Some("node00042"));
        assert_eq!(short("MT4123 ConnectX6   Mellanox Technologies"), None);
    }

    #[test]
    fn no_control_character_reaches_a_terminal() {
        assert_eq!(sanitize("é\x1b[2J\u{9b}\n"), "é [2J  ");
    }
}
