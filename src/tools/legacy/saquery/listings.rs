//! The short listings: nodes by name, the ports of subnet managers, and multicast groups.

use std::fmt::Formatter;
use std::io::Write;

use rustc_hash::FxHashMap;
use serde::Serialize;

use self::NodeListing::*;
use super::operands::Place;
use super::text::{self, Dump};
use super::{Client, NO_SUCH_NODE};
use crate::cli::{AddressKind, Context, Failure, Needs, ResultExt};
use crate::tools::legacy::shared::recorded;
use crate::wire::sa::{MemberRecord, NodeRecord, PortInfoRecord, Query};
use crate::wire::smp::{Capabilities, NodeDescription, NodeType};
use crate::wire::{Guid, Key, Layout, Lid};

/// Which nodes to list, and what to print of them.
pub enum NodeListing {
    Records(Option<String>),
    Adapters,
    Lids(String),
    FirstLid(String),
    Guids(String),
    NameOfLid(Lid),
    NameOfGuid(Guid),
}

#[derive(Serialize)]
struct NodeJson<I> {
    lid: Lid,
    node_info: I,
    description: NodeDescription,
    name: String,
}

#[derive(Serialize)]
struct MemberJson {
    #[serde(flatten)]
    record: MemberRecord,
    name: Option<String>,
}

fn is_described_as(node: &NodeRecord, name: &str) -> bool {
    node.description().raw() == NodeDescription::from(name).raw()
}

impl Client<'_> {
    fn name(&self, node: &NodeRecord) -> String {
        self.ctx.args.names().legacy(node.node_info().node_guid(), &node.description()).into_owned()
    }

    fn json_name(&self, node: &NodeRecord) -> String {
        self.ctx.args.names().text(node.node_info().node_guid(), &node.description()).into_owned()
    }

    /// A name is first a whole description, which the SA knows, and then any other name of a node.
    pub fn lid_of(&self, place: &Place) -> Result<Lid, Failure> {
        let name = match place {
            Place::Lid(lid) => return Ok(*lid),
            Place::Name(name) => name,
        };
        let nodes = self.table(&Query::<NodeRecord>::all())?;
        if let Some(node) = nodes.iter().find(|node| is_described_as(node, name)) {
            return Ok(node.lid());
        }
        let Context { args, connection, .. } = self.ctx;
        let fabric = connection.fabric(Needs::GmpsOnly)?;
        let target = args.target_as(AddressKind::Lid, name)?;
        let lid = fabric.block_on(connection.resolve_lid(&fabric, &target));
        lid.or_fail(|failure| failure.without_iberror().status(NO_SUCH_NODE))
    }

    pub fn nodes(&self, listing: &NodeListing) -> Result<(), Failure> {
        let mut nodes = self.table(&Query::<NodeRecord>::all())?;
        nodes.retain(|node| match listing {
            Records(None) => true,
            Adapters => node.node_info().node_type() == NodeType::Adapter,
            Records(Some(name)) | Lids(name) | FirstLid(name) | Guids(name) => {
                is_described_as(node, name) || self.name(node) == *name
            }
            NameOfLid(lid) => node.lid() == *lid,
            NameOfGuid(guid) => node.node_info().port_guid() == *guid,
        });
        self.note_if_none(&nodes);
        if let FirstLid(_) = listing {
            nodes.truncate(1);
        }
        self.show_nodes(&nodes, listing)
    }

    pub fn show_nodes(&self, nodes: &[NodeRecord], listing: &NodeListing) -> Result<(), Failure> {
        if let Adapters = listing {
            self.ctx.output.text(|out| writeln!(out, "   LID \"name\"\n================"))?;
        }
        let style = self.style()?;
        let line = |node: &NodeRecord, f: &mut Formatter<'_>| match listing {
            Records(_) => node.dump(style, f),
            Adapters => writeln!(f, "{:6}  \"{}\"", node.lid(), self.name(node)),
            Lids(_) | FirstLid(_) => writeln!(f, "{}", node.lid()),
            Guids(_) => writeln!(f, "{}", node.node_info().port_guid()),
            NameOfLid(_) | NameOfGuid(_) => writeln!(f, "{}", self.name(node)),
        };
        self.report("records", nodes, line, |node| NodeJson {
            lid: node.lid(),
            node_info: recorded::json(
                &node.node_info(),
                style.facts.of_node(&node.node_info()),
                style.keys,
            ),
            description: node.description(),
            name: self.json_name(node),
        })
    }

    pub fn manager_ports(&self) -> Result<(), Failure> {
        for (capability, heading, key) in [
            (Capabilities::IS_SM, "IsSM ports", "is_sm"),
            (Capabilities::SM_DISABLED, "\nIsSMdisabled ports", "is_sm_disabled"),
        ] {
            let ports = self.table(&PortInfoRecord::with_capabilities(capability.bits() as u32))?;
            self.ctx.output.text(|out| writeln!(out, "{heading}"))?;
            let json = |port: &PortInfoRecord| port.json(self.ctx.args.common.keys);
            self.report(key, &ports, text::manager_port, json)?;
        }
        Ok(())
    }

    pub fn groups(&self) -> Result<(), Failure> {
        let groups = self.table(&Query::<MemberRecord>::all())?;
        self.note_if_none(&groups);
        self.report("records", &groups, text::group, |&group| group)
    }

    pub fn members(&self, group: Option<Lid>) -> Result<(), Failure> {
        let mut members = self.table(&Query::<MemberRecord>::all())?;
        let nodes = self.table(&Query::<NodeRecord>::all())?;
        members.retain(|member| group.is_none_or(|lid| lid == member.group_lid()));
        self.note_if_none(&members);
        if self.key == Key(0) {
            let note = "the SA names the members only to those who give its key (--smkey)";
            self.ctx.output.note(note);
        }
        let by_guid: FxHashMap<_, _> =
            nodes.iter().rev().map(|node| (node.node_info().port_guid(), node)).collect();
        let node = |member: &MemberRecord| by_guid.get(&member.port_gid().guid());
        let line = |member: &MemberRecord, f: &mut Formatter<'_>| {
            let name = node(member).map_or_else(|| "<unknown>".into(), |node| self.name(node));
            let write = if group.is_some() { text::member_line } else { text::member };
            write(member, &name, f)
        };
        let name = |member: &MemberRecord| node(member).map(|node| self.json_name(node));
        self.report("records", &members, line, |&record| MemberJson { record, name: name(&record) })
    }
}
