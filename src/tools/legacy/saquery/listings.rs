//! The short listings: nodes by name, the ports of subnet managers, and multicast groups.

use std::fmt::{self, Formatter};
use std::io::Write;

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::Session;
use super::text::{self, Dump};
use crate::cli::Failure;
use crate::wire::sa::{MemberRecord, NodeRecord, PortInfoRecord, Query};
use crate::wire::smp::{Capabilities, NodeDescription, NodeInfo, NodeType};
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

pub fn is_described_as(node: &NodeRecord, name: &str) -> bool {
    node.description().raw() == NodeDescription::from(name).raw()
}

impl Session<'_> {
    /// Prints each record with `line`, and puts them under `key` in the JSON.
    fn report<R>(
        &self,
        key: &str,
        records: &[R],
        line: impl Fn(&R, &mut Formatter<'_>) -> fmt::Result,
        json: impl Fn(&R) -> Value,
    ) -> Result<(), Failure> {
        let text = fmt::from_fn(|f| records.iter().try_for_each(|record| line(record, f)));
        let json = || json!({key: records.iter().map(json).collect::<Value>()});
        Ok(self.ctx.output.report_value(|out| write!(out, "{text}"), json)?)
    }

    /// Silence would look like a failure to someone at a terminal.
    pub(super) fn note_if_none<R>(&self, records: &[R]) {
        if records.is_empty() && self.ctx.output.terminals.stderr {
            self.ctx.output.note("the SA has no such record");
        }
    }

    fn name(&self, node: &NodeRecord) -> String {
        self.ctx.args.names().legacy(node.node_info().node_guid(), &node.description()).into_owned()
    }

    fn json_name(&self, node: &NodeRecord) -> Value {
        self.ctx.args.names().text(node.node_info().node_guid(), &node.description()).into()
    }

    fn node_json(&self, node: &NodeRecord) -> Value {
        let mut json = json!(node);
        json["name"] = self.json_name(node);
        let facts = self.fabric.facts();
        for field in NodeInfo::FIELDS.iter().filter(|field| !facts.covers(field)) {
            json["node_info"][field.name] = Value::Null;
        }
        json
    }

    pub(super) fn show_nodes(&self, nodes: &[NodeRecord]) -> Result<(), Failure> {
        let style = self.style();
        self.report("records", nodes, |node, f| node.dump(style, f), |node| self.node_json(node))
    }

    pub(super) fn nodes(&self, listing: &NodeListing) -> Result<(), Failure> {
        use NodeListing::*;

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
        match listing {
            FirstLid(_) => nodes.truncate(1),
            Adapters => {
                self.ctx.output.text(|out| writeln!(out, "   LID \"name\"\n================"))?
            }
            _ => {}
        }
        let style = self.style();
        let line = |node: &NodeRecord, f: &mut Formatter<'_>| match listing {
            Records(_) => node.dump(style, f),
            Adapters => writeln!(f, "{:6}  \"{}\"", node.lid(), self.name(node)),
            Lids(_) | FirstLid(_) => writeln!(f, "{}", node.lid()),
            Guids(_) => writeln!(f, "{}", node.node_info().port_guid()),
            NameOfLid(_) | NameOfGuid(_) => writeln!(f, "{}", self.name(node)),
        };
        self.report("records", &nodes, line, |node| self.node_json(node))
    }

    pub(super) fn manager_ports(&self) -> Result<(), Failure> {
        for (capability, heading, key) in [
            (Capabilities::IS_SM, "IsSM ports", "is_sm"),
            (Capabilities::SM_DISABLED, "\nIsSMdisabled ports", "is_sm_disabled"),
        ] {
            let ports = self.table(&PortInfoRecord::with_capabilities(capability.bits() as u32))?;
            self.ctx.output.text(|out| writeln!(out, "{heading}"))?;
            let json = |port: &PortInfoRecord| port.json(self.ctx.args.common.keys).into();
            self.report(key, &ports, text::manager_port, json)?;
        }
        Ok(())
    }

    pub(super) fn groups(&self) -> Result<(), Failure> {
        let groups = self.table(&Query::<MemberRecord>::all())?;
        self.note_if_none(&groups);
        self.report("records", &groups, text::group, |group| json!(group))
    }

    pub(super) fn members(&self, group: Option<Lid>) -> Result<(), Failure> {
        let mut members = self.table(&Query::<MemberRecord>::all())?;
        let nodes = self.table(&Query::<NodeRecord>::all())?;
        members.retain(|member| group.is_none_or(|lid| lid == member.group_lid()));
        self.note_if_none(&members);
        if self.fabric.settings().sa_key == Key(0) {
            self.ctx
                .output
                .note("the SA names the members only to those who give its key (--smkey)");
        }
        let by_guid: FxHashMap<_, _> =
            nodes.iter().rev().map(|node| (node.node_info().port_guid(), node)).collect();
        let node = |member: &MemberRecord| by_guid.get(&member.port_gid().guid());
        let line = |member: &MemberRecord, f: &mut Formatter<'_>| {
            let name = node(member).map_or_else(|| "<unknown>".into(), |node| self.name(node));
            if group.is_some() {
                text::member_line(member, &name, f)
            } else {
                text::member(member, &name, f)
            }
        };
        self.report("records", &members, line, |member| {
            let mut json = json!(member);
            json["name"] = node(member).map(|node| self.json_name(node)).unwrap_or_default();
            json
        })
    }
}
