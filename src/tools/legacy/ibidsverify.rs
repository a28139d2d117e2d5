//! ibidsverify: LIDs and GUIDs that are unset or used twice.

use std::fmt;
use std::io::Write;

use clap::Args;
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::json;

use crate::cli::{
    Common, Context, Example, Failure, Needs, Outcome, Purpose, ResultExt, Status, Tool,
};
use crate::formats::node_text::{chassis_sections, loose_nodes};
use crate::model::{Grouping, Missing, Node, NodeId, Topology};
use crate::wire::smp::NodeType;
use crate::wire::{Guid, Lid, PortNumber};

pub static TOOL: Tool = Tool {
    name: "ibidsverify",
    aliases: &["ibidsverify.pl"],
    purpose: Purpose::Diagnose,
    summary: "Find LIDs and GUIDs that are unset or used twice",
    description: "\
Discovers the fabric, and prints a line for each port that has no LID or the base LID of another, \
and for each node or port GUID that is zero or belongs to another too. The status is 1 if it \
prints anything, and otherwise 0.",
    examples: &[Example("", "Check the fabric."), Example("-C mlx5_1 -P 1", "Check another rail.")],
    options: Options::augment_args,
    without: &[Common::ADDRESSING, Common::SM_PORT, Common::SHOW_KEYS, Common::PKEY_INDEX],
    run,
    ..Tool::LEGACY
};

const FAULTS_FOUND: Status = Status(1);

#[derive(Args)]
struct Options {
    /// Has no effect: the fabric is always discovered afresh
    #[arg(short = 'R')]
    rediscover: bool,
    #[arg(hide = true)]
    surplus: Vec<String>,
}

/// A port that can have a LID.
#[derive(Clone, Copy, Serialize)]
struct Holder {
    node_type: NodeType,
    node_guid: Guid,
    port: PortNumber,
    port_guid: Guid,
    /// As the port reports it; unknown if it did not answer.
    lid: Option<Lid>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    UnassignedLid,
    DuplicateLid,
    ZeroGuid,
    DuplicateNodeGuid,
    DuplicatePortGuid,
    PortGuidOfAnotherNode,
}

#[derive(Serialize)]
struct Fault {
    kind: Kind,
    #[serde(flatten)]
    at: Holder,
    /// The port that has the same LID or GUID, and was listed first.
    other: Option<Holder>,
}

fn run(ctx: &Context) -> Outcome {
    let options: Options = ctx.args.options()?;
    ctx.output.warn_of_surplus(&options.surplus);
    let discovered =
        ctx.connection.fabric(Needs::Smps).and_then(|fabric| ctx.connection.discover(&fabric));
    let faults = faults(&discovered.or_fail(Failure::without_iberror)?);
    ctx.output.report_value(
        |out| faults.iter().try_for_each(|fault| writeln!(out, "{fault}")),
        || json!({"faults": faults}),
    )?;
    Ok(if faults.is_empty() { Status::SUCCESS } else { FAULTS_FOUND })
}

fn faults(topology: &Topology) -> Vec<Fault> {
    let mut register = Register::default();
    for id in in_grouped_order(topology) {
        for (index, holder) in holders(&topology[id]).enumerate() {
            register.add_lid(holder);
            if index == 0 {
                register.add_node_guid(holder);
            }
            register.add_port_guid(holder);
        }
    }
    // A topology holds one node for each GUID, so a second shows only as a gap.
    for gap in &topology.gaps {
        if let Missing::DuplicateGuid(guid) = gap.missing
            && let Some(&holder) = register.node_guids.get(&guid)
        {
            register.fault(Kind::DuplicateNodeGuid, holder, None);
        }
    }
    register.faults
}

/// That of `ibnetdiscover -g`, and then the routers in a chassis, which that leaves out.
fn in_grouped_order(topology: &Topology) -> Vec<NodeId> {
    let grouping = Grouping::of(topology);
    let chassis = || grouping.chassis().map(|(_, chassis)| chassis);
    let sections = chassis().flat_map(|chassis| chassis_sections(topology, chassis));
    let others = chassis().flat_map(|chassis| chassis.others.iter().copied());
    sections
        .flat_map(|(_, nodes)| nodes)
        .chain(loose_nodes(topology, Some(&grouping)))
        .chain(others.filter(|&id| topology[id].kind() == NodeType::Router))
        .collect()
}

/// A switch itself, or the cabled ports of any other node.
fn holders(node: &Node) -> impl Iterator<Item = Holder> {
    let own = node.is_switch().then_some((PortNumber::MANAGEMENT, node.info.port_guid()));
    let cabled = node.ports().filter(|(_, port)| !node.is_switch() && port.peer.is_some());
    own.into_iter().chain(cabled.map(|(number, port)| (number, port.guid))).map(
        |(port, port_guid)| {
            let lid = node.port_info(port).map(|info| info.lid());
            Holder { node_type: node.kind(), node_guid: node.guid(), port, port_guid, lid }
        },
    )
}

#[derive(Default)]
struct Register {
    lids: FxHashMap<Lid, Holder>,
    node_guids: FxHashMap<Guid, Holder>,
    port_guids: FxHashMap<Guid, Holder>,
    faults: Vec<Fault>,
}

impl Register {
    fn fault(&mut self, kind: Kind, at: Holder, other: Option<Holder>) {
        self.faults.push(Fault { kind, at, other });
    }

    fn add_lid(&mut self, holder: Holder) {
        let Some(lid) = holder.lid else { return };
        match self.lids.get(&lid).copied() {
            _ if !lid.is_unicast() => self.fault(Kind::UnassignedLid, holder, None),
            None => _ = self.lids.insert(lid, holder),
            other => self.fault(Kind::DuplicateLid, holder, other),
        }
    }

    fn add_node_guid(&mut self, holder: Holder) {
        self.node_guids.insert(holder.node_guid, holder);
        if holder.node_guid == Guid(0) {
            self.fault(Kind::ZeroGuid, holder, None);
        }
    }

    fn add_port_guid(&mut self, holder: Holder) {
        let guid = holder.port_guid;
        let node = self.node_guids.get(&guid).copied().filter(|_| guid != holder.node_guid);
        match (self.port_guids.get(&guid).copied(), node) {
            _ if guid == Guid(0) => self.fault(Kind::ZeroGuid, holder, None),
            (other @ Some(_), _) => self.fault(Kind::DuplicatePortGuid, holder, other),
            (None, Some(_)) => self.fault(Kind::PortGuidOfAnotherNode, holder, node),
            (None, None) => {}
        }
        self.port_guids.entry(guid).or_insert(holder);
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Holder { node_type, node_guid, port_guid, lid, .. } = self.at;
        let other = self.other.unwrap_or(self.at);
        let (lid, other_lid) = (lid.unwrap_or_default(), other.lid.unwrap_or_default());
        let word = match node_type {
            NodeType::Switch => "switch",
            NodeType::Router => "router",
            _ => "ca",
        };
        match self.kind {
            Kind::UnassignedLid => write!(f, "LID {lid} found for {word} NodeGUID {node_guid:#x}"),
            Kind::DuplicateLid => {
                write!(f, "LID {lid} already defined for NodeGUID {:#x}", other.node_guid)
            }
            Kind::ZeroGuid => write!(f, "{word} GUID 0x0 found with LID {lid}"),
            Kind::DuplicateNodeGuid => {
                write!(f, "NodeGUID {node_guid:#x} already defined for LID {other_lid}")
            }
            Kind::DuplicatePortGuid => {
                write!(f, "PortGUID {port_guid:#x} already defined for LID {other_lid}")
            }
            Kind::PortGuidOfAnotherNode => {
                write!(f, "PortGUID {port_guid:#x} is an invalid duplicate of a NodeGUID")
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::cli::testing::run_on;
    use crate::simulator::{Builder, Faulty};
    use crate::wire::smp::{NodeInfo, PortInfo};
    use crate::wire::{Guid, Lid};

    /// Hosts `node00001` to `node00003`, with those LIDs.
    fn network() -> Faulty {
        Faulty::new(Builder::fat_tree(1, 1, 3).build())
    }

    fn with_lids(lid: u16) -> Faulty {
        let network = network();
        for host in ["node00002", "node00003"] {
            network.patch_attribute(host, move |info: &mut PortInfo| info.set_lid(Lid(lid)));
        }
        network
    }

    #[test]
    fn a_sound_fabric_prints_nothing() {
        let verified = run_on(network(), "ibidsverify.pl -R");
        assert_eq!((verified.status, verified.stdout.as_str()), (0, ""));
    }

    #[test]
    fn unassigned_lids_are_not_duplicates() {
        for lid in [0, 65535] {
            let verified = run_on(with_lids(lid), "ibidsverify");
            let line = |host| format!("LID {lid} found for ca NodeGUID 0xb8599f0300000{host}00\n");
            assert_eq!((verified.status, verified.stdout), (1, line(3) + &line(2)));
        }
    }

    #[test]
    fn the_json_names_both_holders_of_a_lid() {
        assert_eq!(
            run_on(with_lids(9), "ibidsverify --json").json()["faults"],
            json!([{
                "kind": "duplicate_lid", "node_type": "adapter", "node_guid": "0xb8599f0300000200",
                "port": 1, "port_guid": "0xb8599f0300000201", "lid": 9,
                "other": {
                    "node_type": "adapter", "node_guid": "0xb8599f0300000300",
                    "port": 1, "port_guid": "0xb8599f0300000301", "lid": 9,
                },
            }])
        );
    }

    #[test]
    fn duplicate_and_zero_guids_are_found() {
        let network = network();
        let guid = Guid(0xb859_9f03_0000_0200);
        network.patch_attribute("node00003", move |info: &mut NodeInfo| info.set_node_guid(guid));
        network.patch_attribute("node00001", |info: &mut NodeInfo| info.set_port_guid(Guid(0)));
        assert_eq!(
            run_on(network, "ibidsverify").stdout,
            "ca GUID 0x0 found with LID 1\nNodeGUID 0xb8599f0300000200 already defined for LID 2\n"
        );
    }
}
