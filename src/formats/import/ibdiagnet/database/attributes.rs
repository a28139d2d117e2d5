//! The sections that become answers: subnet managers, firmware, P_Keys and so on.

use std::collections::BTreeMap;

use super::table::{Column, Row, Section, Sections, Table};
use crate::formats::ParseError;
use crate::formats::limits::Quota;
use crate::model::{Answer, DataKind, PortId, Question, Snapshot};
use crate::wire::smp::{
    AdaptiveRoutingInfo, Capabilities, PKeyBlock, PortInfoExtended, SmInfo, VendorCapabilities,
};
use crate::wire::vendor::{GeneralInfo, Version};
use crate::wire::{Class, ClassPortInfo, Layout, PortNumber};

const MANAGER_FIELDS: &[(&str, &str)] = &[
    ("GUID", "port_guid"),
    ("ActCount", "activity_count"),
    ("SmState", "state"),
    ("Priority", "priority"),
];

const FIRMWARE_FIELDS: &[(&str, &str)] = &[
    ("HWInfo_DeviceID", "device_id"),
    ("HWInfo_DeviceHWRevision", "hardware_revision"),
    ("HWInfo_UpTime", "uptime_seconds"),
    ("FWInfo_BuildID", "firmware_build"),
    ("FWInfo_Year", "firmware_year"),
    ("FWInfo_Month", "firmware_month"),
    ("FWInfo_Day", "firmware_day"),
    ("FWInfo_INI_File_Version", "ini_version"),
];

const EXTENDED_FIELDS: &[(&str, &str)] = &[
    ("CapabilityMask", "capability_mask"),
    ("FECModeActive", "fec_mode_active"),
    ("FDRFECModeSupported", "fdr_fec_supported"),
    ("FDRFECModeEnabled", "fdr_fec_enabled"),
    ("EDRFECModeSupported", "edr_fec_supported"),
    ("EDRFECModeEnabled", "edr_fec_enabled"),
    ("HDRFECModeSupported", "hdr_fec_supported"),
    ("HDRFECModeEnabled", "hdr_fec_enabled"),
    ("NDRFECModeSupported", "ndr_fec_supported"),
    ("NDRFECModeEnabled", "ndr_fec_enabled"),
];

pub fn read(
    sections: &Sections<'_>,
    file_bytes: usize,
    snapshot: &mut Snapshot,
) -> Result<(), ParseError> {
    if let Some(table) = sections.table(Section::Managers) {
        read_managers(table, snapshot)?;
        snapshot.kinds.insert(DataKind::SUBNET_MANAGERS);
    }
    if let Some(table) = sections.table(Section::Firmware) {
        read_firmware(table, snapshot)?;
        snapshot.kinds.insert(DataKind::FIRMWARE);
    }
    if let Some(table) = sections.table(Section::PKeys) {
        read_pkeys(table, file_bytes, snapshot)?;
        snapshot.kinds.insert(DataKind::PKEYS);
    }
    if let Some(table) = sections.table(Section::AdaptiveRouting) {
        read_adaptive_routing(table, snapshot)?;
        snapshot.kinds.insert(DataKind::ADAPTIVE_ROUTING);
    }
    if let Some(table) = sections.table(Section::PortsExtended) {
        read_extended(table, snapshot)?;
        snapshot.kinds.insert(DataKind::PORT_EXTRAS);
    }
    Ok(())
}

fn read_managers(table: &Table<'_>, snapshot: &mut Snapshot) -> Result<(), ParseError> {
    let Snapshot { topology, answers, .. } = snapshot;
    let (place, fields) = (table.port_columns()?, table.field_columns::<SmInfo>(MANAGER_FIELDS));
    table.required(&["SmState"])?;
    table.for_each_row(|row| {
        let Some((port, info)) = row.port(&place, topology)?.zip(row.attribute(&fields)?) else {
            return Ok(());
        };
        let port = topology.end_port(port);
        answers.set(port, 0, &info);
        // Only a port that says so is asked for its manager.
        if let Some(own) =
            topology[port.node].port_entry(port.number).and_then(|it| it.info.as_mut())
        {
            own.add_capabilities(Capabilities::IS_SM);
        }
        Ok(())
    })
}

fn read_firmware(table: &Table<'_>, snapshot: &mut Snapshot) -> Result<(), ParseError> {
    let Snapshot { topology, answers, .. } = snapshot;
    let (guid, psid) = (table.required(&["NodeGUID"])?, table.column("FWInfo_PSID"));
    let fields = table.field_columns::<GeneralInfo>(FIRMWARE_FIELDS);
    let parts =
        |of| ["Major", "Minor", "SubMinor"].map(|part| table.column(&format!("{of}_{part}")));
    let (short, long, software) = (parts("FWInfo"), parts("FWInfo_Extended"), parts("SWInfo"));
    table.for_each_row(|row| {
        let id = row.node(&guid, topology)?;
        let (short, long) = (version::<u8>(row, &short)?, version::<u32>(row, &long)?);
        if short == [0; 3] && long == [0; 3] {
            return Ok(());
        }
        let mut info = row.attribute(&fields)?.unwrap_or_default();
        info.set_firmware_version(if long == [0; 3] { short.into() } else { Version(long) });
        info.set_later_software_version(version(row, &software)?);
        info.set_psid(row.text(&psid).filter(|psid| psid != "N/A").unwrap_or_default().into());
        for (number, _) in topology[id].ports() {
            let port = id.port(number);
            if topology.end_port(port) == port {
                answers.set(port, 0, &info);
                // vendstat starts by asking whether the class is there.
                let class = Question::class_port_info(port, Class::MELLANOX);
                answers.insert(class, Answer::of(&ClassPortInfo::default()));
            }
        }
        Ok(())
    })
}

/// Zeros unless all its parts are known.
fn version<T>(row: &Row<'_>, [major, minor, patch]: &[Column; 3]) -> Result<[T; 3], String>
where
    T: TryFrom<u64> + Default,
{
    Ok(match (row.number(major)?, row.number(minor)?, row.number(patch)?) {
        (Some(major), Some(minor), Some(patch)) => [major, minor, patch],
        _ => Default::default(),
    })
}

/// The file has only the entries that are in use, so the rest of a port's table is empty.
fn read_pkeys(
    table: &Table<'_>,
    file_bytes: usize,
    snapshot: &mut Snapshot,
) -> Result<(), ParseError> {
    const FULL_MEMBER: u16 = 0x8000;
    let Snapshot { topology, answers, .. } = snapshot;
    let (place, pkey) = (table.port_columns()?, table.required(&["PKey"])?);
    let [block, index, membership] = ["BlockNum", "Index", "Membership"].map(|it| table.column(it));
    // One short row can claim a table of 2,048 blocks.
    let most_blocks = (file_bytes as u64 / 16).min(1 << 23);
    let mut blocks = Quota::of(most_blocks, "blocks of P_Keys in a file of this size");
    let mut tables = BTreeMap::<PortId, BTreeMap<usize, u16>>::new();
    table.for_each_row(|row| {
        let Some(port) = row.port(&place, topology)? else { return Ok(()) };
        let capacity = topology[port.node].pkey_capacity(port.number);
        if capacity == 0 {
            return Ok(());
        }
        let entries = tables.entry(port).or_default();
        blocks.spend(if entries.is_empty() { capacity.div_ceil(PKeyBlock::ENTRIES) } else { 0 })?;
        let first = usize::from(row.number::<u16>(&block)?.unwrap_or(0)) * PKeyBlock::ENTRIES;
        let at = match row.number::<u16>(&index)?.map(usize::from) {
            Some(index) if index < PKeyBlock::ENTRIES => first + index,
            Some(index) => index,
            None => entries.len(),
        };
        let is_full = row.number::<u8>(&membership)? == Some(1);
        let value = row.known::<u16>(&pkey)? | if is_full { FULL_MEMBER } else { 0 };
        match entries.insert(at, value) {
            _ if at >= capacity => Err(format!("the port has room for only {capacity} P_Keys")),
            Some(other) if other != value => Err(format!("the port has an entry {at} already")),
            _ => Ok(()),
        }
    })?;
    for (port, entries) in tables {
        let capacity = topology[port.node].pkey_capacity(port.number);
        for (number, first) in (0..).zip((0..capacity).step_by(PKeyBlock::ENTRIES)) {
            let entry = |at| entries.get(&at).copied().unwrap_or(0).to_be_bytes();
            let bytes: Vec<u8> = (first..first + PKeyBlock::ENTRIES).flat_map(entry).collect();
            answers.set(port, number, &PKeyBlock::from_bytes(&bytes));
        }
    }
    Ok(())
}

fn read_adaptive_routing(table: &Table<'_>, snapshot: &mut Snapshot) -> Result<(), ParseError> {
    let Snapshot { topology, answers, .. } = snapshot;
    let guid = table.required(&["NodeGUID"])?;
    let fields = table.field_columns::<AdaptiveRoutingInfo>(&[("e", "is_enabled")]);
    let mut offered = VendorCapabilities::default();
    offered.set_adaptive_routing(true);
    table.for_each_row(|row| {
        let port = row.node(&guid, topology)?.port(PortNumber::MANAGEMENT);
        if let Some(info) = row.attribute(&fields)? {
            answers.set(port, VendorCapabilities::MODIFIER, &offered);
            answers.set(port, 0, &info);
        }
        Ok(())
    })
}

fn read_extended(table: &Table<'_>, snapshot: &mut Snapshot) -> Result<(), ParseError> {
    let Snapshot { topology, answers, .. } = snapshot;
    let place = table.port_columns()?;
    let fields = table.field_columns::<PortInfoExtended>(EXTENDED_FIELDS);
    table.for_each_row(|row| {
        if let Some((port, info)) = row.port(&place, topology)?.zip(row.attribute(&fields)?) {
            answers.set(port, 0, &info);
        }
        Ok(())
    })
}
