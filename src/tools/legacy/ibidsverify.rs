//! ibidsverify: LIDs and GUIDs that are unset or used twice.

use std::fmt;
use std::hash::Hash;
use std::io::Write;

use clap::Args;
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::cli::{Common, Context, Example, Failure, Outcome, Purpose, ResultExt, Status, Tool};
use crate::formats::node_text::{KINDS, Words, newest_first, sections};
use crate::model::{Gap, Grouping, Missing, NameMap, NamedPort, NodeId, Topology};
use crate::tools::legacy::shared::scan;
use crate::wire::Guid;
use crate::wire::smp::{NodeType, PortInfo};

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
    extras: &[Common::SURPLUS],
    run,
    ..Tool::LEGACY
};

const FAULTS_FOUND: Status = Status(1);

#[derive(Args)]
struct Options {
    /// Has no effect: the fabric is always discovered afresh
    #[arg(short = 'R')]
    rediscover: bool,
}

/// A switch itself, or a cabled port of any other node.
#[derive(Serialize)]
struct Holder {
    node_type: NodeType,
    /// Its LID is as the port reports it, even if 0.
    #[serde(flatten)]
    port: NamedPort,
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
struct BadId<'a> {
    kind: Kind,
    #[serde(flatten)]
    at: &'a Holder,
    /// The port that has the same LID or GUID, and was listed first.
    other: Option<&'a Holder>,
}

fn run(Context { args, output, connection, .. }: &Context) -> Outcome {
    let topology = scan::discover(connection).or_fail(Failure::without_iberror)?;
    let holders = holders(&topology, args.names());
    let faults = verify(&holders, &topology.gaps);
    output.text(|out| faults.iter().try_for_each(|fault| writeln!(out, "{fault}")))?;
    output.member("faults", &faults)?;
    Ok(if faults.is_empty() { Status::SUCCESS } else { FAULTS_FOUND })
}

fn holders(topology: &Topology, names: &NameMap) -> Vec<Holder> {
    let mut holders = Vec::new();
    for id in in_grouped_order(topology) {
        let node = &topology[id];
        let cabled = node.ports().filter(|(_, port)| port.peer.is_some()).map(|(number, _)| number);
        let numbers = if node.is_switch() { vec![node.main_port()] } else { cabled.collect() };
        for number in numbers {
            let lid = node.port_info(number).map(PortInfo::lid);
            let port = NamedPort { lid, ..NamedPort::new(topology, names, id.port(number)) };
            holders.push(Holder { node_type: node.kind(), port });
        }
    }
    holders
}

/// That of `ibnetdiscover -g`, and then the routers in a chassis, which that leaves out.
fn in_grouped_order(topology: &Topology) -> Vec<NodeId> {
    let grouping = Grouping::of(topology);
    let sections = grouping.chassis().flat_map(|(_, chassis)| sections(topology, chassis));
    let others = grouping.chassis().flat_map(|(_, chassis)| chassis.others.iter().copied());
    sections
        .flat_map(|(_, nodes)| nodes)
        .chain(newest_first(topology, &KINDS).filter(|&id| grouping.number_of(id).is_none()))
        .chain(others.filter(|&id| topology[id].kind() == NodeType::Router))
        .collect()
}

fn verify<'a>(holders: &'a [Holder], gaps: &[Gap]) -> Vec<BadId<'a>> {
    let mut faults = Vec::new();
    let mut add = |kind, at, other| faults.push(BadId { kind, at, other });
    let (mut lids, mut node_guids, mut port_guids) = Default::default();
    for holder in holders {
        let NamedPort { node_guid, port_guid, lid, .. } = holder.port;
        if lid.is_some_and(|lid| !lid.is_unicast()) {
            add(Kind::UnassignedLid, holder, None);
        } else if let Some(first) = lid.and_then(|lid| claim(&mut lids, lid, holder)) {
            add(Kind::DuplicateLid, holder, Some(first));
        }
        if claim(&mut node_guids, node_guid, holder).is_none() && node_guid == Guid(0) {
            add(Kind::ZeroGuid, holder, None);
        }
        let port_guid = port_guid.unwrap_or_default();
        if port_guid == Guid(0) {
            add(Kind::ZeroGuid, holder, None);
        } else if let Some(first) = claim(&mut port_guids, port_guid, holder) {
            add(Kind::DuplicatePortGuid, holder, Some(first));
        } else if port_guid != node_guid && node_guids.contains_key(&port_guid) {
            add(Kind::PortGuidOfAnotherNode, holder, Some(node_guids[&port_guid]));
        }
    }
    // A topology holds one node for each GUID, so a second shows only as a gap.
    for gap in gaps {
        if let Missing::DuplicateGuid(guid) = gap.missing
            && let Some(&holder) = node_guids.get(&guid)
        {
            add(Kind::DuplicateNodeGuid, holder, None);
        }
    }
    faults
}

/// Gives `id` to `holder`, unless an earlier one has it: then that one is returned.
fn claim<I: Hash + Eq, H: Copy>(claims: &mut FxHashMap<I, H>, id: I, holder: H) -> Option<H> {
    let earlier = claims.get(&id).copied();
    claims.entry(id).or_insert(holder);
    earlier
}

impl fmt::Display for BadId<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (port, other) = (&self.at.port, &self.other.unwrap_or(self.at).port);
        let (node_guid, port_guid) = (port.node_guid, port.port_guid.unwrap_or_default());
        let (lid, other_lid) = (port.lid.unwrap_or_default(), other.lid.unwrap_or_default());
        let word = Words::of(self.at.node_type).lower;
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
                "name": "node00002 mlx5_0", "port": 1, "label": null, "port_guid": "0xb8599f0300000201", "lid": 9,
                "other": {
                    "node_type": "adapter", "node_guid": "0xb8599f0300000300",
                    "name": "node00003 mlx5_0", "port": 1, "label": null, "port_guid": "0xb8599f0300000301", "lid": 9,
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
