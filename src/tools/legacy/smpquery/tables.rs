//! The operations that print a table, whose blocks are all asked for at once.

use std::io::{self, Write};

use serde_json::json;

use super::Query;
use crate::cli::{Failure, Text};
use crate::wire::PortNumber;
use crate::wire::smp::{
    GuidBlock, NodeInfo, PKeyBlock, PortInfo, SlToVlTable, SwitchInfo, VlArbitrationBlock,
};

/// Numbered rows of `width` entries, from `first`, for as long as a row starts within `capacity`.
fn write_rows(
    out: &mut Text,
    entries: &[String],
    first: usize,
    width: usize,
    capacity: usize,
) -> io::Result<()> {
    let mut rows = (first..capacity).step_by(width).zip(entries.chunks(width));
    rows.try_for_each(|(index, row)| writeln!(out, "{index:4}: {}", row.join(" ")))
}

impl Query<'_> {
    async fn node_with_port(&self) -> Result<NodeInfo, Failure> {
        let node = self.read_node_info().await?;
        if self.port.0 > node.port_count() {
            let message =
                format!("there is no port {}: the node has {}", self.port, node.port_count());
            return Err(Failure::invalid(message).iberror("invalid port number"));
        }
        Ok(node)
    }

    pub async fn pkeys(&self) -> Result<(), Failure> {
        let node = self.node_with_port().await?;
        let capacity = usize::from(if node.is_switch() && self.port != PortNumber::MANAGEMENT {
            self.get::<SwitchInfo>(0, "switch info failed").await?.partition_enforcement_capacity()
        } else {
            node.partition_capacity()
        });
        self.ctx.output.json_value(|| json!({"address": self.address, "port": self.port, "capacity": capacity, "pkeys": []}))?;
        let ask = |block| {
            self.get::<PKeyBlock>(PKeyBlock::modifier(self.port, block), "pkey table query failed")
        };
        let blocks: Vec<_> = (0..capacity.div_ceil(PKeyBlock::ENTRIES)).map(ask).collect();
        for (first, block) in (0..).step_by(PKeyBlock::ENTRIES).zip(blocks) {
            let block = block.await?;
            let entries: Vec<_> = block.entries().map(|pkey| format!("{pkey:#06x}")).collect();
            self.ctx.output.report_value(
                |out| write_rows(out, &entries, first, 8, capacity),
                || json!({"pkeys": block.entries().take(capacity - first).collect::<Vec<_>>()}),
            )?;
        }
        Ok(self.ctx.output.text(|out| writeln!(out, "{capacity} pkeys capacity for this port"))?)
    }

    pub async fn guids(&self) -> Result<(), Failure> {
        let capacity =
            usize::from(self.get::<PortInfo>(0, "port info failed").await?.guid_capacity());
        self.ctx.output.json_value(
            || json!({"address": self.address, "capacity": capacity, "port_guids": []}),
        )?;
        let ask = |block| self.get::<GuidBlock>(block as u32, "guid info query failed");
        let blocks: Vec<_> = (0..capacity.div_ceil(GuidBlock::ENTRIES)).map(ask).collect();
        for (first, block) in (0..).step_by(GuidBlock::ENTRIES).zip(blocks) {
            let entries: Vec<_> = block.await?.entries().map(|guid| guid.to_string()).collect();
            self.ctx.output.report_value(
                |out| write_rows(out, &entries, first, 2, capacity),
                || json!({"port_guids": entries[..entries.len().min(capacity - first)]}),
            )?;
        }
        Ok(self.ctx.output.text(|out| writeln!(out, "{capacity} guids capacity for this port"))?)
    }

    pub async fn sl_to_vl(&self) -> Result<(), Failure> {
        let node = self.node_with_port().await?;
        let (last_input, output) =
            if node.is_switch() { (node.port_count(), self.port) } else { (0, PortNumber(0)) };
        let cells = |values: [u8; 16]| values.map(|value| format!("{value:2}|")).concat();
        let levels = cells(std::array::from_fn(|sl| sl as u8));
        self.ctx.output.report_value(
            |out| writeln!(out, "# SL2VL table: {}\n#                 SL: |{levels}", self.address),
            || json!({"address": self.address, "port": output, "sl_to_vl": []}),
        )?;
        let ask = |input| {
            (
                input,
                self.get::<SlToVlTable>(SlToVlTable::modifier(input, output), "slvl query failed"),
            )
        };
        for (input, table) in (0..=last_input).map(PortNumber).map(ask).collect::<Vec<_>>() {
            let lanes = table.await?.lanes();
            self.ctx.output.report_value(
                |out| writeln!(out, "ports: in {input:2}, out {output:2}: |{}", cells(lanes)),
                || json!({"sl_to_vl": [{"input_port": input, "vls": lanes}]}),
            )?;
        }
        Ok(())
    }

    pub async fn vl_arbitration(&self) -> Result<(), Failure> {
        let Self { address, port, .. } = *self;
        let empty = || json!({"address": address, "port": port, "low": [], "high": []});
        let is_switch_itself =
            port == PortNumber::MANAGEMENT && self.read_node_info().await?.is_switch();
        if is_switch_itself
            && !self.get::<SwitchInfo>(0, "switch info query failed").await?.enhanced_port0()
        {
            return Ok(self.ctx.output.report_value(
                |out| writeln!(out, "# No VLArbitration tables (BSP0): {address} port 0"),
                empty,
            )?);
        }
        let info: PortInfo = self.get(port.into(), "port info query failed").await?;
        let (low, high) = (info.vl_arbitration_low_capacity(), info.vl_arbitration_high_capacity());
        self.ctx.output.report_value(
            |out| {
                writeln!(
                    out,
                    "# VLArbitration tables: {address} port {port} LowCap {low} HighCap {high}"
                )
            },
            empty,
        )?;
        self.arbitration_table("Low", VlArbitrationBlock::LOW, low.into()).await?;
        self.arbitration_table("High", VlArbitrationBlock::HIGH, high.into()).await
    }

    async fn arbitration_table(
        &self,
        priority: &str,
        first_block: u8,
        capacity: usize,
    ) -> Result<(), Failure> {
        if capacity > 0 {
            self.ctx
                .output
                .text(|out| write!(out, "# {priority} priority VL Arbitration Table:"))?;
        }
        for (block, first) in
            (first_block..first_block + 2).zip((0..capacity).step_by(VlArbitrationBlock::ENTRIES))
        {
            let modifier = VlArbitrationBlock::modifier(self.port, block);
            let block: VlArbitrationBlock = self.get(modifier, "vl arb query failed").await?;
            let entries = || block.entries().take(capacity - first);
            let cell = |value: u8| format!("0x{value:<2X}|");
            let (lanes, weights): (String, String) =
                entries().map(|(lane, weight)| (cell(lane), cell(weight))).unzip();
            self.ctx.output.report_value(
                |out| writeln!(out, "\nVL    : |{lanes}\nWEIGHT: |{weights}"),
                || json!({priority.to_lowercase(): entries().map(|(vl, weight)| json!({"vl": vl, "weight": weight})).collect::<Vec<_>>()}),
            )?;
        }
        Ok(())
    }
}
