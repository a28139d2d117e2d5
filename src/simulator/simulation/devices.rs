//! Simulated devices as they leave the factory: ConnectX-6 adapters and Quantum switches.

use crate::model::{Answer, Node, NodeId, PortId, PortReading, Question, Snapshot};
use crate::wire::perf::PerfCapabilities;
use crate::wire::smp::{
    Capabilities, GuidBlock, MlnxExtPortInfo, Mtu, NodeInfo, NodeType, PKeyBlock, PhysicalState,
    PortInfo, PortInfoExtended, PortState, SlToVlTable, SwitchInfo, VirtualLanes,
    VlArbitrationBlock,
};
use crate::wire::vendor::{GeneralInfo, Version};
use crate::wire::{
    Class, ClassPortInfo, Gid, Guid, Layout, Lid, PKey, PortNumber, Rate, Route, Speed, Width,
};

pub const DEFAULT_RATE: Rate = Rate { width: Width::X4, speed: Speed::Hdr };
pub const DEFAULT_PARTITION: PKey = PKey(0xffff);
pub const ADAPTER_FIRMWARE: Version = Version([20, 39, 1002]);
const DATA_LANES: u8 = 4;
/// SL-to-VL maps grow with the square of a switch's ports, so a chip has them from its first alone.
const MAPPED_INPUTS_OF_CHIP: u8 = 4;

/// Adds a node with nothing plugged in. Its GUID follows from its kind and `serial`.
pub fn add(snapshot: &mut Snapshot, kind: NodeType, serial: u64, name: &str, ports: u8) -> NodeId {
    let mut node = Node::new(node_info(kind, serial, ports), Route::LOCAL);
    node.description = Some(name.into());
    node.switch = node.is_switch().then(switch_info);
    let first_port = if node.is_switch() { 0 } else { 1 };
    let id = snapshot.topology.add(node).expect("serial numbers differ");
    for number in first_port..=ports {
        add_port(snapshot, id.port(PortNumber(number)));
    }
    id
}

fn node_info(kind: NodeType, serial: u64, ports: u8) -> NodeInfo {
    let (first_guid, device_id) = match kind {
        NodeType::Switch => (0x0c42_a103_0000_0000, 0xd2f0),
        NodeType::Router => (0x0002_c903_0000_0000, 0xc839),
        _ => (0xb859_9f03_0000_0000, 0x101b),
    };
    let guid = Guid(first_guid + (serial << 8));
    let mut info = NodeInfo::default();
    info.set_base_version(1);
    info.set_class_version(1);
    info.set_node_type(kind);
    info.set_port_count(ports);
    info.set_system_guid(guid);
    info.set_node_guid(guid);
    info.set_port_guid(guid);
    info.set_partition_capacity(if kind == NodeType::Switch { 8 } else { 32 });
    info.set_device_id(device_id);
    info.set_revision(0xa0);
    info.set_vendor_id(0x02c9);
    info
}

fn general_info(node: &NodeInfo) -> GeneralInfo {
    let (psid, version) = match node.node_type() {
        NodeType::Adapter => ("MT_0000000223", ADAPTER_FIRMWARE),
        _ => ("MT_0000000063", Version([27, 2012, 1010])),
    };
    let mut info = GeneralInfo::default();
    info.set_hardware_revision(node.revision() as u16);
    info.set_device_id(node.device_id());
    info.set_uptime_seconds(30 * 86_400);
    info.set_firmware_version(version);
    info.set_firmware_year(0x2023);
    info.set_firmware_month(0x10);
    info.set_firmware_day(0x24);
    info.set_psid(psid.into());
    info
}

fn switch_info() -> SwitchInfo {
    let mut info = SwitchInfo::default();
    info.set_unicast_capacity(Lid::FIRST_MULTICAST.0);
    info.set_multicast_capacity(1024);
    info.set_life_time_value(18);
    info.set_partition_enforcement_capacity(32);
    info.set_can_enforce_inbound(true);
    info.set_can_enforce_outbound(true);
    info.set_enhanced_port0(true);
    info
}

fn add_port(snapshot: &mut Snapshot, id: PortId) {
    let is_end_port = snapshot.topology.end_port(id) == id;
    let node = &mut snapshot.topology[id.node];
    let is_switch = node.is_switch();
    let last_input = node.plane().map_or(node.info.port_count(), |_| MAPPED_INPUTS_OF_CHIP);
    let guid = Guid(node.guid().0 + if is_switch { 0 } else { u64::from(id.number.0) });
    let mut info = port_info();
    if is_end_port {
        make_end_port(&mut info, is_switch);
    }
    if let Some(port) = node.port_entry(id.number) {
        (port.guid, port.info) = (guid, Some(info));
    }

    let capabilities = perf_capabilities(is_switch);
    let (basic, extended) = (Some(Default::default()), Some(Box::default()));
    snapshot
        .counters
        .insert(id, PortReading { capabilities, basic, extended, ..PortReading::default() });
    add_tables(snapshot, id, if is_switch { last_input } else { 0 });
    if is_end_port {
        snapshot.answers.set(id, 0, &general_info(&snapshot.topology[id.node].info));
        snapshot.answers.set(id, 0, &GuidBlock::from_bytes(&guid.0.to_be_bytes()));
        for (class, offered) in [(Class::PERF, capabilities.bits()), (Class::MELLANOX, 0)] {
            snapshot.answers.insert(Question::class_port_info(id, class), agent(offered));
        }
    }
}

fn port_info() -> PortInfo {
    const MTU_4096: Mtu = Mtu(5);
    const FOUR_LANES: VirtualLanes = VirtualLanes(3);
    let mut info = PortInfo::default();
    info.set_state(PortState::Down);
    info.set_physical_state(PhysicalState::Polling);
    info.set_link_down_default_state(PhysicalState::Polling);
    info.set_neighbor_mtu_bytes(MTU_4096);
    info.set_mtu_capacity_bytes(MTU_4096);
    info.set_vl_capacity(FOUR_LANES);
    info.set_operational_vls(FOUR_LANES);
    info.set_vl_arbitration_high_capacity(8);
    info.set_vl_arbitration_low_capacity(8);
    info.set_vl_stall_count(7);
    info.set_hoq_life(16);
    info.set_local_physical_errors(8);
    info.set_overrun_errors(8);
    info.support(DEFAULT_RATE);
    info.set_width_active(DEFAULT_RATE.width.bit());
    info.set_speed_active(1);
    info
}

/// Adds what only a port with a LID has. A switch's port 0 is always up.
fn make_end_port(info: &mut PortInfo, is_switch: bool) {
    let capabilities = Capabilities::SL_MAPPING
        | Capabilities::EXTENDED_SPEEDS
        | Capabilities::MASK2
        | Capabilities::VENDOR_CLASS
        | Capabilities::PORT_INFO_EXTENDED
        | Capabilities::EXTENDED_SPEEDS2
        | if is_switch { Capabilities::MULTICAST_TOP } else { Capabilities::empty() };
    const WIDTH_2X_AND_HDR: u16 = 0x30;
    info.set_capability_mask(capabilities.bits() as u32);
    info.set_capability_mask2((capabilities.bits() >> 32) as u16 | WIDTH_2X_AND_HDR);
    info.set_gid_prefix(Guid(Gid::DEFAULT_PREFIX));
    info.set_guid_capacity(8);
    info.set_subnet_timeout(18);
    info.set_response_time_value(16);
    if is_switch {
        info.set_physical_state(PhysicalState::LinkUp);
        info.set_state(PortState::Initialize);
    }
}

/// Every service level maps to a lane in turn, and the lanes share the link equally.
fn add_tables(snapshot: &mut Snapshot, port: PortId, last_input: u8) {
    let answers = &mut snapshot.answers;
    answers.set(port, 0, &MlnxExtPortInfo::default());
    answers.set(port, 0, &PortInfoExtended::default());
    answers.set(port, 0, &PKeyBlock::from_bytes(&DEFAULT_PARTITION.0.to_be_bytes()));
    let lanes = Answer::from_bytes(&[0x01, 0x23].repeat(4));
    for input in 0..=last_input {
        answers.insert(Question::of::<SlToVlTable>(port, input.into()), lanes.clone());
    }
    for (block, weight) in [(VlArbitrationBlock::LOW, 4), (VlArbitrationBlock::HIGH, 0)] {
        let entries: Vec<u8> = (0..DATA_LANES).flat_map(|lane| [lane, weight]).collect();
        answers.set(port, block.into(), &VlArbitrationBlock::from_bytes(&entries));
    }
}

fn perf_capabilities(is_switch: bool) -> PerfCapabilities {
    let mut capabilities = PerfCapabilities::EXTENDED
        | PerfCapabilities::EXTENDED_ERRORS
        | PerfCapabilities::TRANSMIT_WAIT
        | PerfCapabilities::QP1_DROPPED;
    capabilities.set(PerfCapabilities::ALL_PORTS, is_switch);
    capabilities
}

/// The ClassPortInfo of an agent with both capability masks, the second above the first.
pub fn agent(capabilities: u64) -> Answer {
    let mut info = ClassPortInfo::default();
    info.set_base_version(1);
    info.set_class_version(1);
    info.set_capability_mask(capabilities as u16);
    info.set_capability_mask2((capabilities >> 16) as u32);
    info.set_response_time_value(18);
    Answer::of(&info)
}

/// Changes a port's PortInfo, if it has one.
pub fn change(snapshot: &mut Snapshot, port: PortId, change: impl FnOnce(&mut PortInfo)) {
    let port = snapshot.topology[port.node].port_entry(port.number);
    if let Some(info) = port.and_then(|port| port.info.as_mut()) {
        change(info);
    }
}
