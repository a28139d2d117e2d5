//! The operations that print one attribute's fields.

use std::io::{self, Write};

use super::Query;
use crate::cli::{Failure, ResultExt};
use crate::error::ErrorKind;
use crate::model::Facts;
use crate::tools::legacy::shared::recorded;
use crate::wire::smp::{
    MlnxExtPortInfo, NodeDescription, NodeInfo, PortInfo, PortInfoExtended, SwitchInfo,
};
use crate::wire::{Dotted, Layout};

impl Query {
    /// `key` is the attribute's key in JSON.
    fn show<L: Layout>(&self, title: &str, key: &str, attribute: &L) -> io::Result<()> {
        self.show_facts(title, key, attribute, self.agent.fabric.facts())
    }

    fn show_facts<L: Layout>(
        &self,
        title: &str,
        key: &str,
        attribute: &L,
        facts: Facts,
    ) -> io::Result<()> {
        let (address, keys) = (self.agent.address, self.args.common.keys);
        let port = self.is_of_port.then_some(self.agent.port);
        self.output.text(|out| {
            let suffix = port.map(|port| format!(" port {port}")).unwrap_or_default();
            let recorded = attribute.dotted_where(keys, |field| facts.covers(field));
            write!(out, "# {title}: {address}{suffix}\n{recorded}")?;
            let mut lacking = L::FIELDS.iter().filter(|field| !facts.covers(field));
            lacking.try_for_each(|field| writeln!(out, "{}", Dotted(field.label, "<not recorded>")))
        })?;
        self.identify(port)?;
        self.output.member(key, recorded::json(attribute, facts, keys))
    }

    pub fn node_info(&self) -> Result<(), Failure> {
        let info: NodeInfo = self.get(0, "node info query failed")?;
        let facts = self.agent.fabric.facts().of_node(&info);
        Ok(self.show_facts("Node info", "node_info", &info, facts)?)
    }

    pub fn node_description(&self) -> Result<(), Failure> {
        let fabric = &self.agent.fabric;
        let info = fabric.get::<NodeInfo>(self.agent.address, 0);
        let description = fabric.get::<NodeDescription>(self.agent.address, 0);
        let guid = fabric.block_on(info).iberror(self.blame("node info query failed"))?.node_guid();
        let description =
            fabric.block_on(description).iberror(self.blame("node desc query failed"))?;
        let name = self.args.names().legacy(guid, &description);
        let dots = ".".repeat(32_usize.saturating_sub(name.len()).max(1));
        self.output.text(|out| writeln!(out, "Node Description:{dots}{name}"))?;
        self.output.member("address", self.agent.address)?;
        self.output.member("node_guid", guid)?;
        self.output.member("description", description)?;
        Ok(self.output.member("name", self.args.names().text(guid, &description))?)
    }

    pub fn switch_info(&self) -> Result<(), Failure> {
        let info: SwitchInfo = self.get(0, "switch info query failed")?;
        Ok(self.show("Switch info", "switch_info", &info)?)
    }

    pub fn port_info(&self) -> Result<(), Failure> {
        let flag = if self.options.extended { PortInfo::KNOWS_EXTENDED_SPEEDS } else { 0 };
        let info: PortInfo =
            self.get(u32::from(self.agent.port) | flag, "port info query failed")?;
        let facts = self.agent.fabric.facts().of_port(&info);
        Ok(self.show_facts("Port info", "port_info", &info, facts)?)
    }

    pub fn port_info_extended(&self) -> Result<(), Failure> {
        self.ensure_details()?;
        if !self.agent.has_port_info_extended()? {
            let message = "the port's capability mask does not offer PortInfoExtended";
            let failure = Failure::new(ErrorKind::Unsupported, message);
            return Err(failure.iberror(self.blame("port info extended not supported")));
        }
        let info: PortInfoExtended =
            self.get(self.agent.port.into(), "port info extended query failed")?;
        Ok(self.show("Port info Extended", "port_info_extended", &info)?)
    }

    pub fn vendor_port_info(&self) -> Result<(), Failure> {
        let info: MlnxExtPortInfo =
            self.get(self.agent.port.into(), "Mellanox ext port info query failed")?;
        Ok(self.show("MLNX ext Port info", "vendor_port_info", &info)?)
    }
}
