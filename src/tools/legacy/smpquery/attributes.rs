//! The operations that print one attribute's fields.

use std::io::Write;

use serde_json::{Value, json};

use super::Query;
use crate::cli::Failure;
use crate::error::ErrorKind;
use crate::wire::smp::{
    Capabilities, MlnxExtPortInfo, NodeDescription, NodeInfo, PortInfo, PortInfoExtended,
    SwitchInfo,
};
use crate::wire::{Dotted, Layout, PortNumber};

impl Query<'_> {
    /// `key` is the attribute's key in JSON, and `port` the port that it is about, if any.
    fn show<L: Layout>(
        &self,
        title: &str,
        key: &str,
        port: Option<PortNumber>,
        attribute: &L,
    ) -> Result<(), Failure> {
        let (address, keys) = (self.address, self.ctx.args.common.keys);
        let suffix = port.map(|port| format!(" port {port}")).unwrap_or_default();
        let facts = self.fabric.facts();
        let unrecorded = || L::FIELDS.iter().filter(move |field| !facts.covers(field));
        Ok(self.ctx.output.report_value(
            |out| {
                let recorded = attribute.dotted_where(keys, |field| facts.covers(field));
                write!(out, "# {title}: {address}{suffix}\n{recorded}")?;
                unrecorded().try_for_each(|field| {
                    writeln!(out, "{}", Dotted(field.label, "<not recorded>"))
                })
            },
            || {
                let mut fields = attribute.json(keys);
                fields.extend(unrecorded().map(|field| (field.name.to_owned(), Value::Null)));
                json!({"address": address, "port": port, key: fields})
            },
        )?)
    }

    pub fn read_node_info(&self) -> impl Future<Output = Result<NodeInfo, Failure>> {
        self.get(0, "node info query failed")
    }

    pub async fn node_info(&self) -> Result<(), Failure> {
        self.show("Node info", "node_info", None, &self.read_node_info().await?)
    }

    pub async fn node_description(&self) -> Result<(), Failure> {
        let (info, description) =
            (self.read_node_info(), self.get::<NodeDescription>(0, "node desc query failed"));
        let (guid, description) = (info.await?.node_guid(), description.await?);
        let names = self.ctx.args.names();
        let name = names.legacy(guid, &description);
        let dots = ".".repeat(32_usize.saturating_sub(name.len()).max(1));
        Ok(self.ctx.output.report_value(
            |out| writeln!(out, "Node Description:{dots}{name}"),
            || json!({"address": self.address, "node_guid": guid, "description": description, "name": names.text(guid, &description)}),
        )?)
    }

    pub async fn switch_info(&self) -> Result<(), Failure> {
        let info: SwitchInfo = self.get(0, "switch info query failed").await?;
        self.show("Switch info", "switch_info", None, &info)
    }

    pub async fn port_info(&self, extended_speeds: bool) -> Result<(), Failure> {
        let flag = if extended_speeds { PortInfo::KNOWS_EXTENDED_SPEEDS } else { 0 };
        let info: PortInfo =
            self.get(u32::from(self.port) | flag, "port info query failed").await?;
        self.show("Port info", "port_info", Some(self.port), &info)
    }

    pub async fn ensure_port_info_extended(&self, operation: &str) -> Result<(), Failure> {
        let end_port = if self.read_node_info().await?.is_switch() {
            PortNumber::MANAGEMENT
        } else {
            self.port
        };
        let info: PortInfo = self.get(end_port.into(), "port info query failed").await?;
        if info.capabilities().contains(Capabilities::PORT_INFO_EXTENDED) {
            return Ok(());
        }
        Err(Failure::new(
            ErrorKind::Unsupported,
            "the port's capability mask does not offer PortInfoExtended",
        )
        .iberror(format_args!("operation {operation}: port info extended not supported")))
    }

    pub async fn port_info_extended(&self) -> Result<(), Failure> {
        let info: PortInfoExtended =
            self.get(self.port.into(), "port info extended query failed").await?;
        self.show("Port info Extended", "port_info_extended", Some(self.port), &info)
    }

    pub async fn vendor_port_info(&self) -> Result<(), Failure> {
        let info: MlnxExtPortInfo =
            self.get(self.port.into(), "Mellanox ext port info query failed").await?;
        self.show("MLNX ext Port info", "vendor_port_info", Some(self.port), &info)
    }
}
