//! Slurm's topology.conf, for its tree plugin.
//!
//! Slurm wants each host under one switch, each switch to have hosts or switches but not both, and
//! one switch from which all hosts can be reached. Where the fabric is otherwise, switches that
//! stand for no hardware are added.

mod hostlist;

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use serde::Serialize;

use self::hostlist::hostlist;
use crate::model::{NameMap, Node, NodeId, Tiers, Topology};
use crate::text::sanitize;
use crate::wire::Guid;

#[derive(Debug, Serialize)]
pub struct Switch {
    name: String,
    /// `None` for a switch that stands for no hardware.
    node_guid: Option<Guid>,
    hosts: BTreeSet<String>,
    switches: BTreeSet<String>,
}

#[derive(Debug, Serialize)]
pub struct LeftOut {
    node_guid: Guid,
    name: Option<String>,
    reason: Reason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
enum Reason {
    AggregationNode,
    FactoryName,
    NoHostName,
    NoSwitch,
}

#[derive(Debug, Default, Serialize)]
pub struct SlurmTree {
    /// Each after those below it.
    switches: Vec<Switch>,
    left_out: Vec<LeftOut>,
}

fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.')
}

fn host_name(node: &Node, names: &NameMap) -> Result<String, Reason> {
    let name = match names.get(node.guid()) {
        _ if node.is_aggregation_node() => return Err(Reason::AggregationNode),
        Some(mapped) => mapped.split_whitespace().next().map(String::from),
        None => node.description.and_then(|description| description.short_name()),
    };
    let name = name.ok_or(Reason::FactoryName)?;
    // Slurm knows a host without its domain.
    let short = name.split('.').next().filter(|short| {
        short.starts_with(char::is_alphanumeric) && short.chars().all(is_name_character)
    });
    short.filter(|&short| short != "localhost").map(String::from).ok_or(Reason::NoHostName)
}

/// Unique names that Slurm can read. The chips of one chassis are told apart by their slots.
fn switch_names(topology: &Topology, names: &NameMap) -> BTreeMap<NodeId, String> {
    let safe = |name: String| name.replace(|c| !is_name_character(c), "_");
    let slot = |node: &Node| Some(node.description?.slot()?.replace('/', "-"));
    let mut chosen: BTreeMap<NodeId, String> = BTreeMap::new();
    for (id, node) in topology.switches() {
        let label = names.short_label(node);
        chosen.insert(
            id,
            if label == node.guid().to_string() {
                format!("switch-{:016x}", node.guid())
            } else {
                safe(label)
            },
        );
    }
    let guid = |node: &Node| Some(format!("{:016x}", node.guid()));
    for suffix in [slot, guid] {
        let mut uses: BTreeMap<String, usize> = BTreeMap::new();
        chosen.values().for_each(|name| *uses.entry(name.clone()).or_default() += 1);
        for (&id, name) in chosen.iter_mut().filter(|(_, name)| uses[*name] > 1) {
            name.extend(suffix(&topology[id]).map(|suffix| safe(format!("-{suffix}"))));
        }
    }
    chosen
}

impl SlurmTree {
    pub fn of(topology: &Topology, names: &NameMap) -> Self {
        let mut tree = Self::default();
        let (tiers, switch_names) = (Tiers::of(topology), switch_names(topology, names));
        let mut hosts = tree.place_hosts(topology, names, &tiers, &switch_names);
        let mut taken: BTreeSet<String> = switch_names.values().cloned().collect();
        let mut invent = |mut name: String| {
            while !taken.insert(name.clone()) {
                name.push('_');
            }
            name
        };

        // For each switch that is written, the switches with hosts at or below it.
        let mut reach: BTreeMap<NodeId, BTreeSet<NodeId>> = BTreeMap::new();
        let mut roots = BTreeSet::new();
        let homes = hosts.len();
        for (tier, mut row) in tiers.rows().into_iter().enumerate() {
            row.sort_by_key(|id| &switch_names[id]);
            for id in row {
                let is_child =
                    |peer: &NodeId| tiers.tier(*peer) < Some(tier) && reach.contains_key(peer);
                let children: BTreeSet<_> =
                    topology.neighbour_switches(id).filter(is_child).collect();
                let own = hosts.remove(&id).unwrap_or_default();
                let below = children.iter().flat_map(|child| &reach[child]).copied();
                let below: BTreeSet<_> = below.chain((!own.is_empty()).then_some(id)).collect();
                if below.is_empty() {
                    continue;
                }
                reach.insert(id, below);
                roots.retain(|root| !children.contains(root));
                roots.insert(id);
                let switches = children.iter().map(|child| switch_names[child].clone()).collect();
                let name = switch_names[&id].clone();
                tree.add(
                    Switch { name, node_guid: Some(topology[id].guid()), hosts: own, switches },
                    &mut invent,
                );
            }
        }
        if !roots.is_empty() && reach.values().all(|below| below.len() < homes) {
            let switches = roots.iter().map(|root| switch_names[root].clone()).collect();
            tree.switches.push(Switch {
                name: invent("fabric".into()),
                node_guid: None,
                hosts: BTreeSet::new(),
                switches,
            });
        }
        tree
    }

    fn add(&mut self, mut switch: Switch, invent: &mut impl FnMut(String) -> String) {
        if !switch.hosts.is_empty() && !switch.switches.is_empty() {
            let name = invent(format!("{}-hosts", switch.name));
            switch.switches.insert(name.clone());
            let hosts = std::mem::take(&mut switch.hosts);
            self.switches.push(Switch { name, node_guid: None, hosts, switches: BTreeSet::new() });
        }
        self.switches.push(switch);
    }

    /// A host with several cables goes under the lowest of its switches, and of those the first by name.
    fn place_hosts(
        &mut self,
        topology: &Topology,
        names: &NameMap,
        tiers: &Tiers,
        switch_names: &BTreeMap<NodeId, String>,
    ) -> BTreeMap<NodeId, BTreeSet<String>> {
        let mut candidates: BTreeMap<String, BTreeSet<NodeId>> = BTreeMap::new();
        for (id, node) in
            topology.nodes().filter(|(_, node)| node.is_host() || node.is_aggregation_node())
        {
            let on_switch =
                |name| topology.neighbour_switches(id).next().map(|_| name).ok_or(Reason::NoSwitch);
            match host_name(node, names).and_then(on_switch) {
                Ok(name) => {
                    candidates.entry(name).or_default().extend(topology.neighbour_switches(id))
                }
                Err(reason) => self.left_out.push(LeftOut {
                    node_guid: node.guid(),
                    name: names.text_of(node).map(String::from),
                    reason,
                }),
            }
        }
        self.left_out.sort_by_key(|node| (node.reason, node.node_guid));
        let mut hosts: BTreeMap<NodeId, BTreeSet<String>> = BTreeMap::new();
        for (name, switches) in candidates {
            if let Some(home) =
                switches.into_iter().min_by_key(|id| (tiers.tier(*id), &switch_names[id]))
            {
                hosts.entry(home).or_default().insert(name);
            }
        }
        hosts
    }

    /// A sentence for each reason why adapters were left out.
    pub fn notes(&self) -> impl Iterator<Item = String> {
        self.left_out.chunk_by(|a, b| a.reason == b.reason).map(|group| {
            let what = match group[0].reason {
                Reason::AggregationNode => "aggregation nodes",
                Reason::FactoryName => "adapters with a factory name",
                Reason::NoHostName => "adapters whose description is no host name",
                Reason::NoSwitch => "adapters on no switch",
            };
            let example: String =
                sanitize(group[0].name.as_deref().unwrap_or_default()).replace(['\\', '='], " ");
            format!(
                "left out: {what} ({}), such as {} \"{example}\"",
                group.len(),
                group[0].node_guid
            )
        })
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "# topology.conf for TopologyPlugin=topology/tree, written by ibdiag")?;
        self.notes().try_for_each(|note| writeln!(out, "# {note}"))?;
        for switch in &self.switches {
            let (key, members) = if switch.hosts.is_empty() {
                ("Switches", &switch.switches)
            } else {
                ("Nodes", &switch.hosts)
            };
            let remark =
                if switch.node_guid.is_none() { " # no hardware: Slurm needs a tree" } else { "" };
            writeln!(
                out,
                "SwitchName={} {key}={}{remark}",
                switch.name,
                hostlist(members.iter().map(String::as_str))
            )?;
        }
        Ok(())
    }
}
