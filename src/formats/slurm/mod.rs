//! Slurm's topology.conf, for its tree plugin.
//!
//! Slurm wants each host under one switch, each switch to have hosts or switches but not both, and
//! one switch from which all hosts can be reached. Where the fabric is otherwise, switches that
//! stand for no hardware are added.

mod omissions;

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use serde::Serialize;

use self::omissions::Omissions;
use crate::model::{NameMap, Node, NodeId, Tiers, Topology};
use crate::text::hostlist;
use crate::wire::Guid;

type Names = BTreeSet<String>;

#[derive(Debug, Serialize)]
struct Switch {
    name: String,
    /// `None` for a switch that stands for no hardware.
    node_guid: Option<Guid>,
    hosts: Names,
    switches: Names,
}

#[derive(Debug, Serialize)]
pub struct SlurmTree {
    /// Each after those below it.
    switches: Vec<Switch>,
    #[serde(flatten)]
    pub omissions: Omissions,
    /// The names of all switches, written or not.
    #[serde(skip)]
    taken: Names,
}

fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.')
}

/// Unique names that Slurm can read. The chips of one chassis are told apart by their slots.
fn switch_names(topology: &Topology, names: &NameMap) -> BTreeMap<NodeId, String> {
    let safe = |name: String| name.replace(|c| !is_name_character(c), "_");
    let mut chosen = BTreeMap::new();
    for (id, node) in topology.switches() {
        let (label, guid) = (names.short_label(node), node.guid());
        let has_name = label != guid.to_string();
        chosen.insert(id, if has_name { safe(label) } else { format!("switch-{guid:016x}") });
    }
    let slot = |node: &Node| Some(node.description?.slot()?.replace('/', "-"));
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
        let mut omissions = Omissions::default();
        omissions.add_unseen(topology, names);
        let topology = &*topology.merged();
        let (tiers, switch_names) = (Tiers::of(topology), switch_names(topology, names));
        let switches_of_hosts = omissions.find_hosts(topology, names);
        let taken = switch_names.values().cloned().collect();
        let mut tree = Self { switches: Vec::new(), omissions, taken };
        // A host with several cables goes under its lowest switch, and of those the first by name.
        let mut hosts: BTreeMap<NodeId, Names> = BTreeMap::new();
        for (name, switches) in switches_of_hosts {
            let rank = |id: &NodeId| (tiers.tier(*id), &switch_names[id], *id);
            if let Some(home) = switches.into_iter().min_by_key(rank) {
                hosts.entry(home).or_default().insert(name);
            }
        }
        let home_count = hosts.len();

        // For each switch that is written, the switches with hosts at or below it.
        let mut homes_below: BTreeMap<NodeId, BTreeSet<NodeId>> = BTreeMap::new();
        let mut roots = Names::new();
        for (tier, mut row) in tiers.rows().into_iter().enumerate() {
            row.sort_by_key(|id| &switch_names[id]);
            for id in row {
                let (mut switches, mut homes) = (Names::new(), BTreeSet::new());
                for child in
                    topology.neighbour_switches(id).filter(|&it| tiers.tier(it) < Some(tier))
                {
                    let Some(below) = homes_below.get(&child) else { continue };
                    if switches.insert(switch_names[&child].clone()) {
                        homes.extend(below);
                    }
                }
                homes.extend(hosts.contains_key(&id).then_some(id));
                if homes.is_empty() {
                    continue;
                }
                homes_below.insert(id, homes);
                let (name, node_guid) = (switch_names[&id].clone(), Some(topology[id].guid()));
                roots.retain(|root| !switches.contains(root));
                roots.insert(name.clone());
                let hosts = hosts.remove(&id).unwrap_or_default();
                tree.add(Switch { name, node_guid, hosts, switches });
            }
        }
        if !roots.is_empty() && homes_below.values().all(|homes| homes.len() < home_count) {
            tree.invent("fabric".into(), Names::new(), roots);
        }
        tree
    }

    fn add(&mut self, mut switch: Switch) {
        if !switch.hosts.is_empty() && !switch.switches.is_empty() {
            let hosts = std::mem::take(&mut switch.hosts);
            let name = self.invent(format!("{}-hosts", switch.name), hosts, Names::new());
            switch.switches.insert(name);
        }
        self.switches.push(switch);
    }

    /// Adds a switch that stands for no hardware, and returns the name that it gets.
    fn invent(&mut self, mut name: String, hosts: Names, switches: Names) -> String {
        while !self.taken.insert(name.clone()) {
            name.push('_');
        }
        self.switches.push(Switch { name: name.clone(), node_guid: None, hosts, switches });
        name
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "# topology.conf for TopologyPlugin=topology/tree, written by ibdiag")?;
        self.omissions.write_comments(out)?;
        for Switch { name, node_guid, hosts, switches } in &self.switches {
            let key = if hosts.is_empty() { "Switches" } else { "Nodes" };
            let members = hostlist(hosts.union(switches).map(String::as_str));
            let remark =
                if node_guid.is_some() { "" } else { " # no hardware: Slurm needs a tree" };
            writeln!(out, "SwitchName={name} {key}={members}{remark}")?;
        }
        Ok(())
    }
}
