//! What nodes are called.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::Node;
use super::description::{NoHost, adapter_name, host_name};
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

    /// The name of the machine that an adapter is in, from the map or else from its description.
    pub fn host_name(&self, node: &Node) -> Result<String, NoHost> {
        host_name(&self.text_of(node).unwrap_or_default()).map(String::from)
    }

    /// What its host calls an adapter, from the map or else from its description.
    pub fn adapter_name(&self, node: &Node) -> Option<String> {
        let name = |text: &str| adapter_name(text).map(|name| sanitize(name).into_owned());
        self.get(node.guid()).and_then(name).or_else(|| name(&node.description?.text()))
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
