//! The sections on nodes, ports and cables.

use rustc_hash::{FxHashMap, FxHashSet};

use super::table::{Column, Row, Section, Sections, Table, no_node};
use crate::formats::ParseError;
use crate::formats::import::Imported;
use crate::formats::import::draft::{FabricDraft, NodeDraft, PortDraft, name};
use crate::model::{Facts, PortKey};
use crate::wire::smp::{Capabilities, MlnxExtPortInfo, NodeInfo, NodeType, PortInfo, SwitchInfo};
use crate::wire::{Guid, PortNumber};

const NODE_FIELDS: &[(&str, &str)] = &[
    ("NumPorts", "port_count"),
    ("NodeType", "node_type"),
    ("ClassVersion", "class_version"),
    ("BaseVersion", "base_version"),
    ("SystemImageGUID", "system_guid"),
    ("NodeGUID", "node_guid"),
    ("PortGUID", "port_guid"),
    ("DeviceID", "device_id"),
    ("PartitionCap", "partition_capacity"),
    ("Revision", "revision"),
    ("VendorID", "vendor_id"),
    ("LocalPortNum", "local_port"),
];

const SWITCH_FIELDS: &[(&str, &str)] = &[
    ("LinearFDBCap", "unicast_capacity"),
    ("RandomFDBCap", "random_capacity"),
    ("MCastFDBCap", "multicast_capacity"),
    ("LinearFDBTop", "unicast_top"),
    ("DefPort", "default_port"),
    ("DefMCastPriPort", "default_multicast_primary_port"),
    ("DefMCastNotPriPort", "default_multicast_other_port"),
    ("LifeTimeValue", "life_time_value"),
    ("PortStateChange", "port_state_changed"),
    ("OptimizedSLVLMapping", "optimized_sl_to_vl"),
    ("LidsPerPort", "lids_per_port"),
    ("PartEnfCap", "partition_enforcement_capacity"),
    ("InbEnfCap", "can_enforce_inbound"),
    ("OutbEnfCap", "can_enforce_outbound"),
    ("FilterRawInbCap", "can_filter_raw_inbound"),
    ("FilterRawOutbCap", "can_filter_raw_outbound"),
    ("ENP0", "enhanced_port0"),
    ("MCastFDBTop", "multicast_top"),
];

const PORT_FIELDS: &[(&str, &str)] = &[
    ("GIDPrfx", "gid_prefix"),
    ("MSMLID", "sm_lid"),
    ("LID", "lid"),
    ("CapMsk", "capability_mask"),
    ("M_KeyLeasePeriod", "m_key_lease_seconds"),
    ("DiagCode", "diagnostic_code"),
    ("LinkWidthActv", "width_active"),
    ("LinkWidthSup", "width_supported"),
    ("LinkWidthEn", "width_enabled"),
    ("LocalPortNum", "local_port"),
    ("LMC", "lmc"),
    ("MKeyProtBits", "m_key_protect_bits"),
    ("LinkDownDefState", "link_down_default_state"),
    ("PortPhyState", "physical_state"),
    ("PortState", "state"),
    ("VLArbHighCap", "vl_arbitration_high_capacity"),
    ("VLHighLimit", "vl_high_limit"),
    ("InitType", "init_type"),
    ("VLCap", "vl_capacity"),
    ("MSMSL", "sm_sl"),
    ("NMTU", "neighbor_mtu_bytes"),
    ("FilterRawOutb", "filters_raw_outbound"),
    ("FilterRawInb", "filters_raw_inbound"),
    ("PartEnfOutb", "enforces_outbound"),
    ("PartEnfInb", "enforces_inbound"),
    ("OpVLs", "operational_vls"),
    ("HoQLife", "hoq_life"),
    ("VLStallCnt", "vl_stall_count"),
    ("MTUCap", "mtu_capacity_bytes"),
    ("InitTypeReply", "init_type_reply"),
    ("VLArbLowCap", "vl_arbitration_low_capacity"),
    ("PKeyViolations", "p_key_violations"),
    ("MKeyViolations", "m_key_violations"),
    ("SubnTmo", "subnet_timeout"),
    ("MulticastPKeyTrapSuppressionEnabled", "multicast_trap_suppression"),
    ("ClientReregister", "client_reregister"),
    ("GUIDCap", "guid_capacity"),
    ("QKeyViolations", "q_key_violations"),
    ("MaxCreditHint", "max_credit_hint"),
    ("OverrunErrs", "overrun_errors"),
    ("LocalPhyError", "local_physical_errors"),
    ("RespTimeValue", "response_time_value"),
    ("LinkRoundTripLatency", "round_trip_latency"),
    ("CapMsk2", "capability_mask2"),
];

/// The columns of PORTS that checks rest on. If one lacks a value, the file has no details.
const DETAILS: [&str; 9] = [
    "LinkWidthSup",
    "LinkWidthEn",
    "LinkSpeedSup",
    "LinkSpeedEn",
    "NMTU",
    "OpVLs",
    "PartEnfInb",
    "PortState",
    "PortPhyState",
];
/// The same, of the ports that have a LID.
const END_PORT_DETAILS: [&str; 3] = ["MSMLID", "CapMsk", "LMC"];

pub fn read(text: &str, sections: &Sections<'_>) -> Result<Imported, ParseError> {
    let mut draft = FabricDraft::new(text, Facts::WHOLE_ADAPTERS);
    let (nodes, ports) = (sections.required(Section::Nodes)?, sections.required(Section::Ports)?);
    let links = sections.required(Section::Links)?;
    let infos = read_nodes(nodes, &mut draft)?;
    if sections.table(Section::Links).is_some() {
        read_links(links, &mut draft)?;
    }
    // ibdiagnet lists nodes as it finds them, and so first the one that it ran on.
    let first = infos.first().ok_or(ParseError::at(nodes.line, "the section NODES is empty"))?;
    let local = (first.node_guid(), first.end_port(first.local_port()));
    let blanks = read_ports(ports, local, &mut draft)?;
    if draft.port_mut(local).is_some() {
        draft.origin = Some((first.node_guid(), first.port_guid()));
    }
    let with_rows = match sections.table(Section::Switches) {
        Some(table) => read_switches(table, &mut draft)?,
        None => FxHashSet::default(),
    };
    if let Some(table) = sections.table(Section::Labels) {
        let (port, label) = (table.port_columns()?, table.column("Label"));
        table.for_each_row(|row| {
            draft.add_label(row.key(&port)?, &row.text(&label).unwrap_or_default())
        })?;
    }

    let mut switches = infos.iter().filter(|info| info.is_switch());
    let has_switches = switches.clone().all(|info| with_rows.contains(&info.node_guid()));
    let has_details = has_switches && blanks.is_empty();
    draft.declare(Facts::DETAILS, has_details);
    draft.declare(Facts::LMCS, has_switches && !blanks.contains("LMC"));
    // Most versions have no row for a port that is down.
    let has_every_port = switches.all(|info| {
        let mut numbers = PortNumber::external(info.port_count());
        numbers.all(|number| draft.port_mut((info.node_guid(), number)).is_some())
    });
    draft.declare(Facts::DOWN_STATES | Facts::DOWN_DETAILS, has_every_port && has_details);
    draft.finish()
}

/// A port that is known to be there, until its row in PORTS says more.
fn unanswered(line: usize) -> PortDraft {
    PortDraft { line, is_silent: true, ..PortDraft::default() }
}

fn read_nodes(table: &Table<'_>, draft: &mut FabricDraft) -> Result<Vec<NodeInfo>, ParseError> {
    let (guid, port_count) = (table.required(&["NodeGUID"])?, table.required(&["NumPorts"])?);
    let (description, fields) = (table.column("NodeDesc"), table.field_columns(NODE_FIELDS));
    table.required(&["NodeType"])?;
    let mut infos = Vec::new();
    table.for_each_row(|row| {
        let mut info: NodeInfo = row.attribute(&fields)?.unwrap_or_default();
        info.set_node_guid(Guid(row.known(&guid)?));
        info.set_port_count(row.known(&port_count)?);
        if let NodeType::Unknown(code) = info.node_type() {
            return Err(format!("{code} is no NodeType"));
        }
        if info.port_guid() == Guid(0) {
            info.set_port_guid(info.node_guid());
        }
        draft.declare(Facts::MODELS, info.device_id() != 0);
        draft.declare(Facts::SYSTEM_GUIDS, info.system_guid() != Guid(0));
        let description = row.text(&description).map(|text| (*text).into());
        infos.push(info);
        let node = NodeDraft { info, description, switch: SwitchInfo::default() };
        draft.add_node(node, unanswered(row.line))
    })?;
    Ok(infos)
}

/// Returns the switches that it describes.
fn read_switches(
    table: &Table<'_>,
    draft: &mut FabricDraft,
) -> Result<FxHashSet<Guid>, ParseError> {
    let (node, fields) = (table.required(&["NodeGUID"])?, table.field_columns(SWITCH_FIELDS));
    let mut described = FxHashSet::default();
    table.for_each_row(|row| {
        let guid = Guid(row.known(&node)?);
        let node = draft.node_mut(guid).ok_or_else(|| no_node(guid))?;
        if let Some(info) = row.attribute(&fields)? {
            node.switch = info;
            described.insert(guid);
        }
        Ok(())
    })?;
    Ok(described)
}

fn read_links(table: &Table<'_>, draft: &mut FabricDraft) -> Result<(), ParseError> {
    let (first, second) = (table.end_columns(1)?, table.end_columns(2)?);
    table.for_each_row(|row| {
        let (a, b) = (row.key(&first)?, row.key(&second)?);
        for (near, far) in [(a, b), (b, a)] {
            draft.node(near.0).ok_or_else(|| no_node(near.0))?;
            if draft.port_mut(near).is_none_or(|known| known.peer != Some(far)) {
                draft.add_port(near, PortDraft { peer: Some(far), ..unanswered(row.line) })?;
            }
        }
        Ok(())
    })
}

/// Returns the details that some port has no value for.
fn read_ports(
    table: &Table<'_>,
    local: PortKey,
    draft: &mut FabricDraft,
) -> Result<FxHashSet<&'static str>, ParseError> {
    let (place, guid) = (table.port_columns()?, table.column("PortGUID"));
    let fields = table.field_columns(PORT_FIELDS);
    let speeds = ["LinkSpeedSup", "LinkSpeedEn", "LinkSpeedActv"].map(|name| table.column(name));
    let lid = table.required(&["LID"])?;
    let details = DETAILS.map(|name| (name, table.column(name)));
    let end_port_details = END_PORT_DETAILS.map(|name| (name, table.column(name)));
    let mut blanks = FxHashSet::default();
    let mut implied = FxHashMap::<PortKey, Capabilities>::default();
    table.for_each_row(|row| {
        let key = row.key(&place)?;
        let node = draft.node(key.0).ok_or_else(|| no_node(key.0))?.info;
        let is_end_port = node.end_port(key.1) == key.1;
        if is_end_port {
            row.known::<u16>(&lid)?;
        }
        for (name, column) in details.iter().chain(end_port_details.iter().filter(|_| is_end_port))
        {
            if row.number::<u64>(column)?.is_none() {
                blanks.insert(*name);
            }
        }
        let mut port = PortDraft { line: row.line, ..PortDraft::default() };
        port.guid = row.number(&guid)?.map(Guid);
        port.info = row.attribute(&fields)?.unwrap_or_default();
        *implied.entry((key.0, node.end_port(key.1))).or_default() |=
            read_speeds(row, &speeds, &mut port)?;
        let has_rate = port.info.width_active() != 0 && speeds[2].is_present();
        draft.declare(Facts::ACTIVE_RATES, has_rate);
        match draft.port_mut(key) {
            Some(known) if known.is_silent => *known = PortDraft { peer: known.peer, ..port },
            Some(known) => return Err(format!("{} is on line {} already", name(key), known.line)),
            // An adapter's other port is down, or on another subnet.
            None if !node.is_switch() && key != local && key.1.0 <= node.port_count() => {}
            None => draft.add_port(key, port)?,
        }
        Ok(())
    })?;
    for (end_port, capabilities) in implied {
        if let Some(port) = draft.port_mut(end_port) {
            port.info.add_capabilities(capabilities);
        }
    }
    Ok(blanks)
}

/// One of ibdiagnet's masks of speeds, which has a byte for each of the fields on the wire.
#[derive(Clone, Copy)]
struct Speeds {
    basic: u8,
    extended: u8,
    vendor: u8,
    extended2: u8,
}

impl Speeds {
    fn of(row: &Row<'_>, column: &Column) -> Result<Self, String> {
        let [basic, extended, vendor, extended2] =
            row.number::<u32>(column)?.unwrap_or(0).to_le_bytes();
        Ok(Self { basic: basic & 0xf, extended: extended & 0xf, vendor, extended2: extended2 & 3 })
    }
}

/// Returns the capabilities without which the speeds would not be believed.
fn read_speeds(
    row: &Row<'_>,
    [supported, enabled, active]: &[Column; 3],
    port: &mut PortDraft,
) -> Result<Capabilities, String> {
    const QDR: u8 = 4;
    let (supported, enabled) = (Speeds::of(row, supported)?, Speeds::of(row, enabled)?);
    let active = Speeds::of(row, active)?;
    let highest = |mask: u8| mask.checked_ilog2().map_or(0, |bit| 1 << bit);
    let runs_fdr10 = active.vendor & MlnxExtPortInfo::FDR10 != 0;

    let info: &mut PortInfo = &mut port.info;
    info.set_speed_supported(supported.basic);
    info.set_speed_enabled(enabled.basic);
    info.set_speed_active(if runs_fdr10 { QDR } else { highest(active.basic) });
    info.set_speed_ext_supported(supported.extended);
    info.set_speed_ext_enabled(enabled.extended);
    info.set_speed_ext_active(highest(active.extended));
    info.set_speed_ext2_supported(supported.extended2);
    info.set_speed_ext2_enabled(enabled.extended2);
    info.set_speed_ext2_active(highest(active.extended2));

    let mut implied = Capabilities::empty();
    implied.set(Capabilities::EXTENDED_SPEEDS, active.extended | active.extended2 != 0);
    implied.set(Capabilities::EXTENDED_SPEEDS2, active.extended2 != 0);
    if info.may_be_fdr10(implied) || runs_fdr10 {
        let vendor = port.vendor.get_or_insert_default();
        vendor.set_speed_supported(supported.vendor);
        vendor.set_speed_enabled(enabled.vendor);
        vendor.set_speed_active(active.vendor);
    }
    Ok(implied)
}
