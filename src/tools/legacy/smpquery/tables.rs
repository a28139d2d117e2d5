//! The operations that print a table.

use std::io::{self, Write};
use std::ops::Range;

use serde::Serialize;

use super::Query;
use crate::cli::{Failure, ResultExt};
use crate::tools::legacy::shared::agent::Agent;
use crate::wire::PortNumber;
use crate::wire::smp::{
    GuidBlock, NodeInfo, PKeyBlock, PortInfo, SlToVlTable, SwitchInfo, VlArbitrationBlock,
};

#[derive(Serialize)]
struct SlToVlRow {
    input_port: PortNumber,
    vls: [u8; 16],
}

#[derive(Serialize)]
struct ArbitrationEntry {
    vl: u8,
    weight: u8,
}

impl Query {
    fn node_with_port(&self) -> Result<NodeInfo, Failure> {
        let node: NodeInfo = self.get(0, "node info query failed")?;
        let (port, count) = (self.agent.port, node.port_count());
        if port.0 > count {
            let failure =
                Failure::invalid(format!("there is no port {port}: the node has {count}"));
            return Err(failure.iberror(self.blame("invalid port number")));
        }
        Ok(node)
    }

    /// Numbered rows of `width` cells, for as long as a row starts within `indices`.
    fn show_rows(&self, cells: &[String], indices: Range<usize>, width: usize) -> io::Result<()> {
        let mut rows = indices.step_by(width).zip(cells.chunks(width));
        self.output
            .text(|out| rows.try_for_each(|(at, row)| writeln!(out, "{at:4}: {}", row.join(" "))))
    }

    pub fn pkeys(&self) -> Result<(), Failure> {
        self.ensure_details()?;
        let (node, port) = (self.node_with_port()?, self.agent.port);
        let capacity = usize::from(if node.is_switch() && port != PortNumber::MANAGEMENT {
            self.get::<SwitchInfo>(0, "switch info failed")?.partition_enforcement_capacity()
        } else {
            node.partition_capacity()
        });
        self.identify(Some(port))?;
        self.output.member("capacity", capacity)?;
        self.output.array("pkeys")?;
        let numbers = 0..capacity.div_ceil(PKeyBlock::ENTRIES);
        let blocks = self.agent.get_each(numbers.map(|number| PKeyBlock::modifier(port, number)));
        for (first, block) in (0..).step_by(PKeyBlock::ENTRIES).zip(blocks) {
            let block: PKeyBlock = block.iberror(self.blame("pkey table query failed"))?;
            let entries: Vec<_> = block.entries().map(|pkey| format!("{pkey:#06x}")).collect();
            self.show_rows(&entries, first..capacity, 8)?;
            let mut pkeys = block.entries().take(capacity - first);
            pkeys.try_for_each(|pkey| self.output.element("pkeys", pkey))?;
        }
        Ok(self.output.text(|out| writeln!(out, "{capacity} pkeys capacity for this port"))?)
    }

    pub fn guids(&self) -> Result<(), Failure> {
        self.ensure_details()?;
        let capacity = usize::from(self.get::<PortInfo>(0, "port info failed")?.guid_capacity());
        self.output.member("address", self.agent.address)?;
        self.output.member("capacity", capacity)?;
        self.output.array("port_guids")?;
        let blocks = self.agent.get_each(0..capacity.div_ceil(GuidBlock::ENTRIES) as u32);
        for (first, block) in (0..).step_by(GuidBlock::ENTRIES).zip(blocks) {
            let block: GuidBlock = block.iberror(self.blame("guid info query failed"))?;
            let entries: Vec<_> = block.entries().map(|guid| guid.to_string()).collect();
            self.show_rows(&entries, first..capacity, 2)?;
            let mut guids = block.entries().take(capacity - first);
            guids.try_for_each(|guid| self.output.element("port_guids", guid))?;
        }
        Ok(self.output.text(|out| writeln!(out, "{capacity} guids capacity for this port"))?)
    }

    pub fn sl_to_vl(&self) -> Result<(), Failure> {
        let node = self.node_with_port()?;
        let last_input = if node.is_switch() { node.port_count() } else { 0 };
        let exit = if node.is_switch() { self.agent.port } else { PortNumber(0) };
        let cells = |values: [u8; 16]| values.map(|value| format!("{value:2}|")).concat();
        self.output.text(|out| {
            writeln!(out, "# SL2VL table: {}", self.agent.address)?;
            writeln!(out, "#                 SL: |{}", cells(std::array::from_fn(|sl| sl as u8)))
        })?;
        self.identify(Some(exit))?;
        self.output.array("sl_to_vl")?;
        let inputs = (0..=last_input).map(PortNumber);
        let modifiers = inputs.clone().map(|input| SlToVlTable::modifier(input, exit));
        for (input, table) in inputs.zip(self.agent.get_each::<SlToVlTable>(modifiers)) {
            let vls = table.iberror(self.blame("slvl query failed"))?.lanes();
            let row = cells(vls);
            self.output.text(|out| writeln!(out, "ports: in {input:2}, out {exit:2}: |{row}"))?;
            self.output.element("sl_to_vl", SlToVlRow { input_port: input, vls })?;
        }
        Ok(())
    }

    pub fn vl_arbitration(&self) -> Result<(), Failure> {
        self.ensure_details()?;
        let Agent { address, port, .. } = self.agent;
        let is_base_port0 = port == PortNumber::MANAGEMENT
            && self.get::<NodeInfo>(0, "node info query failed")?.is_switch()
            && !self.get::<SwitchInfo>(0, "switch info query failed")?.enhanced_port0();
        let mut info = PortInfo::default();
        if !is_base_port0 {
            info = self.get(port.into(), "port info query failed")?;
        }
        let (low, high) = (info.vl_arbitration_low_capacity(), info.vl_arbitration_high_capacity());
        let heading = if is_base_port0 {
            format!("No VLArbitration tables (BSP0): {address} port 0")
        } else {
            format!("VLArbitration tables: {address} port {port} LowCap {low} HighCap {high}")
        };
        self.output.text(|out| writeln!(out, "# {heading}"))?;
        self.identify(Some(port))?;
        self.output.array("low")?;
        let shown = self.arbitration_table("Low", VlArbitrationBlock::LOW, low.into());
        // The JSON has both keys even if the first table fails.
        self.output.array("high")?;
        shown?;
        self.arbitration_table("High", VlArbitrationBlock::HIGH, high.into())
    }

    fn arbitration_table(&self, priority: &str, start: u8, capacity: usize) -> Result<(), Failure> {
        if capacity > 0 {
            self.output.text(|out| write!(out, "# {priority} priority VL Arbitration Table:"))?;
        }
        let firsts = (0..capacity).step_by(VlArbitrationBlock::ENTRIES);
        for (number, first) in (start..start + 2).zip(firsts) {
            let modifier = VlArbitrationBlock::modifier(self.agent.port, number);
            let block: VlArbitrationBlock = self.get(modifier, "vl arb query failed")?;
            let (mut vls, mut weights) = (String::new(), String::new());
            for (vl, weight) in block.entries().take(capacity - first) {
                vls += &format!("0x{vl:<2X}|");
                weights += &format!("0x{weight:<2X}|");
                self.output.element(&priority.to_lowercase(), ArbitrationEntry { vl, weight })?;
            }
            self.output.text(|out| writeln!(out, "\nVL    : |{vls}\nWEIGHT: |{weights}"))?;
        }
        Ok(())
    }
}
