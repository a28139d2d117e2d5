//! A change in words and in JSON.

use std::fmt;

use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::formats::node_json::NodeJson;
use crate::model::diff::Change;
use crate::model::{NameMap, NodeId, PortId, Topology};
use crate::text::sanitize;
use crate::wire::smp::SmState;
use crate::wire::{Lid, PortNumber};

const MOST_NEIGHBOURS_NAMED: usize = 2;

pub struct Report<'a> {
    pub old: &'a Topology,
    pub new: &'a Topology,
    pub names: &'a NameMap,
}

#[derive(Serialize)]
pub struct Entry {
    kind: &'static str,
    message: String,
    ports: Vec<Value>,
    old: Value,
    new: Value,
}

impl Entry {
    fn new(kind: &'static str, ports: Vec<Value>, message: String) -> Self {
        Self { kind, message, ports, old: Value::Null, new: Value::Null }
    }

    fn with(self, old: impl Serialize, new: impl Serialize) -> Self {
        Self { old: json!(old), new: json!(new), ..self }
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:15} {}", self.kind.replace('_', " "), self.message)
    }
}

/// One of the two states.
#[derive(Clone, Copy)]
struct Side<'a>(NodeJson<'a>);

impl Side<'_> {
    fn node(self, id: NodeId) -> String {
        let node = &self.0.topology[id];
        format!("{} ({})", self.0.names.label(node), node.guid())
    }

    fn port(self, id: PortId) -> String {
        let name = self.0.names.label(&self.0.topology[id.node]);
        if id.number == PortNumber::MANAGEMENT {
            name
        } else {
            format!("{name} port {}", id.number)
        }
    }

    fn peer(self, id: PortId) -> String {
        self.0.topology.peer(id).map_or_else(|| "nothing".to_owned(), |peer| self.port(peer))
    }

    fn cable(self, id: PortId) -> String {
        format!("{} to {}", self.port(id), self.peer(id))
    }

    /// A node, and what it is cabled to.
    fn placed(self, id: NodeId) -> String {
        let peers: Vec<_> = self.0.topology[id].ports().filter_map(|(_, port)| port.peer).collect();
        let place = match peers.len() {
            1..=MOST_NEIGHBOURS_NAMED => format!(
                "on {}",
                peers.iter().map(|&peer| self.port(peer)).collect::<Vec<_>>().join(" and ")
            ),
            count => format!("with {count} cables"),
        };
        format!("{}, {place}", self.node(id))
    }

    fn cable_ends(self, id: PortId) -> Vec<Value> {
        [Some(id), self.0.topology.peer(id)]
            .into_iter()
            .flatten()
            .map(|end| self.0.end(end))
            .collect()
    }

    /// A switch's own port, or an adapter's cables.
    fn node_ends(self, id: NodeId) -> Vec<Value> {
        let node = &self.0.topology[id];
        let own = node.ports().map(|(number, _)| id.port(number));
        own.take(if node.is_switch() { 1 } else { usize::MAX })
            .flat_map(|port| self.cable_ends(port))
            .collect()
    }

    fn description(self, id: NodeId) -> String {
        self.0.topology[id].description.unwrap_or_default().text().into_owned()
    }
}

fn or_none(value: Option<impl fmt::Display>) -> String {
    value.map_or_else(|| "none".to_owned(), |value| value.to_string())
}

impl Report<'_> {
    pub fn entry(&self, change: &Change) -> Entry {
        let [before, after] =
            [self.old, self.new].map(|topology| Side(NodeJson { topology, names: self.names }));
        match *change {
            Change::NodeRemoved { old } => {
                Entry::new("node_removed", before.node_ends(old), before.placed(old))
            }
            Change::NodeSilent { old } => Entry::new(
                "node_silent",
                before.node_ends(old),
                format!("{}, no longer answers", before.placed(old)),
            ),
            Change::NodeAdded { new } => {
                Entry::new("node_added", after.node_ends(new), after.placed(new))
            }
            Change::NodeReplaced { old, new } => Entry::new(
                "node_replaced",
                after.node_ends(new),
                format!("{} by {}", before.node(old), after.placed(new)),
            )
            .with(self.old[old].guid(), self.new[new].guid()),
            Change::CableRemoved { old } => {
                Entry::new("cable_removed", before.cable_ends(old), before.cable(old))
            }
            Change::CableAdded { new } => {
                Entry::new("cable_added", after.cable_ends(new), after.cable(new))
            }
            Change::CableMoved { old, new } => {
                let message = format!(
                    "{}: from {} to {}",
                    after.port(new),
                    before.peer(old),
                    after.peer(new)
                );
                Entry::new("cable_moved", after.cable_ends(new), message)
                    .with(before.cable_ends(old).pop(), after.cable_ends(new).pop())
            }
            Change::Rate { new, was, is } => Entry::new(
                "rate",
                after.cable_ends(new),
                format!("{}: from {was} to {is}", after.cable(new)),
            )
            .with(was, is),
            Change::Name { old, new } => {
                let (was, is) = (before.description(old), after.description(new));
                let message = format!(
                    "{}: from \"{}\" to \"{}\"",
                    self.new[new].guid(),
                    sanitize(&was),
                    sanitize(&is)
                );
                Entry::new("name", after.node_ends(new), message).with(was, is)
            }
            Change::Lid { new, was, is } => lid_entry(after, new, was, is),
            Change::Manager { old, new } => manager_entry((before, old), (after, new)),
            Change::Errors { new, ref counts } => {
                let words: Vec<_> = counts
                    .iter()
                    .map(|(counter, count)| format!("{} +{count}", counter.label()))
                    .collect();
                let counts: Map<_, _> = counts
                    .iter()
                    .map(|(counter, count)| (counter.name().to_owned(), json!(count)))
                    .collect();
                Entry::new(
                    "errors",
                    after.cable_ends(new),
                    format!("{}: {}", after.port(new), words.join(", ")),
                )
                .with((), counts)
            }
            Change::Routes { entries, switches } => {
                let message =
                    format!("forwarding entries changed: {entries}; switches affected: {switches}");
                Entry::new("routes", Vec::new(), message)
                    .with((), json!({"entries": entries, "switches": switches}))
            }
        }
    }
}

fn lid_entry(side: Side<'_>, port: PortId, was: Option<Lid>, is: Option<Lid>) -> Entry {
    let message = format!("{}: from {} to {}", side.port(port), or_none(was), or_none(is));
    Entry::new("lid", vec![side.0.end(port)], message).with(was, is)
}

type Manager<'a> = (Side<'a>, Option<(PortId, SmState)>);

fn manager_entry(old: Manager<'_>, new: Manager<'_>) -> Entry {
    let [was, is] = [old, new].map(|(_, manager)| manager.map(|(_, state)| state));
    let place = [new, old].into_iter().find_map(|(side, manager)| Some((side, manager?.0)));
    let message = format!(
        "{}: from {} to {}",
        or_none(place.map(|(side, port)| side.port(port))),
        or_none(was),
        or_none(is)
    );
    Entry::new(
        "subnet_manager",
        place.map(|(side, port)| side.0.end(port)).into_iter().collect(),
        message,
    )
    .with(was, is)
}
