//! The congestion control agent of a simulated device. It keeps its settings, which have no effect
//! on the traffic.

use super::{NoAttribute, Outcome, Subnet, Visit};
use crate::model::Answer;
use crate::wire::cc::{
    AdapterSetting, CongestionInfo, CongestionLog, ControlEntry, ControlTableBlock, KeyInfo,
    LevelSetting, LogType, PortSetting, PortSettingBlock, SwitchSetting, Timestamp,
};
use crate::wire::{Attribute, Class, ClassPortInfo, Layout, MadStatus, PortNumber};

const TABLE_BLOCKS: u8 = 2;
const THRESHOLD: u8 = 15;
const PACKET_SIZE: u8 = 8;

pub fn answer(subnet: &mut Subnet, visit: Visit) -> Outcome {
    let node = &subnet.topology()[visit.agent.node];
    let (is_switch, last_port) = (node.is_switch(), PortNumber(node.info.port_count()));
    let block = visit.request.modifier();
    match visit.request.attribute_id() {
        KeyInfo::ID => setting(subnet, visit, KeyInfo::default()),
        SwitchSetting::ID if is_switch => setting(subnet, visit, switch_setting()),
        PortSettingBlock::ID if is_switch && block <= PortSettingBlock::modifier(last_port) => {
            setting(subnet, visit, port_settings(block, last_port))
        }
        AdapterSetting::ID if !is_switch => setting(subnet, visit, adapter_setting()),
        ControlTableBlock::ID if !is_switch && block < TABLE_BLOCKS.into() => {
            setting(subnet, visit, control_table(block))
        }
        PortSettingBlock::ID if is_switch => Err(NoAttribute::INVALID),
        ControlTableBlock::ID if !is_switch => Err(NoAttribute::INVALID),
        _ if visit.is_set() => Err(NoAttribute::UNSUPPORTED),
        ClassPortInfo::ID => {
            let mut info = ClassPortInfo::default();
            info.set_base_version(1);
            info.set_class_version(Class::CONGESTION.version());
            visit.reply(&info)
        }
        CongestionInfo::ID => {
            let mut info = CongestionInfo::default();
            info.set_table_capacity(if is_switch { 0 } else { TABLE_BLOCKS });
            visit.reply(&info)
        }
        CongestionLog::ID => {
            let mut log = CongestionLog::default();
            log.set_log_type(if is_switch { LogType::Switch } else { LogType::Adapter });
            let mut reply = visit.request.reply(MadStatus::OK);
            reply.write_at(CongestionLog::OFFSET, log.bytes());
            Ok(reply)
        }
        Timestamp::ID => {
            let mut now = Timestamp::default();
            now.set_timestamp((subnet.age().as_nanos() / 1024) as u32);
            visit.reply(&now)
        }
        _ => Err(NoAttribute::UNSUPPORTED),
    }
}

/// What was last set, or else what the device started with.
fn setting(subnet: &mut Subnet, visit: Visit, initial: impl Layout) -> Outcome {
    let question = visit.question(visit.agent, visit.request.modifier());
    if visit.is_set() {
        subnet.snapshot.answers.insert(question, Answer::from_bytes(visit.request.payload()));
    }
    visit.repeat(subnet, question).unwrap_or_else(|| visit.reply(&initial))
}

fn switch_setting() -> SwitchSetting {
    const EVERY_FIELD: u32 = 0x1f;
    let mut setting = SwitchSetting::default();
    setting.set_control_map(EVERY_FIELD);
    setting.set_threshold(THRESHOLD);
    setting.set_packet_size(PACKET_SIZE);
    setting
}

fn port_settings(number: u32, last_port: PortNumber) -> PortSettingBlock {
    let mut setting = PortSetting::default();
    setting.set_valid(true);
    setting.set_threshold(THRESHOLD);
    setting.set_packet_size(PACKET_SIZE);
    let mut block = PortSettingBlock::default();
    for port in PortNumber::external(last_port.0) {
        if PortSettingBlock::modifier(port) == number {
            block.set_port(port, setting);
        }
    }
    block
}

fn adapter_setting() -> AdapterSetting {
    let mut level = LevelSetting::default();
    level.set_timer(150);
    level.set_increase(1);
    let mut setting = AdapterSetting::default();
    setting.set_control_map(u16::MAX);
    setting.set_service_levels([level; 16]);
    setting
}

/// A delay that grows with the index.
fn control_table(number: u32) -> ControlTableBlock {
    const ENTRIES: u16 = ControlTableBlock::ENTRIES as u16;
    let mut block = ControlTableBlock::default();
    block.set_last_index(u16::from(TABLE_BLOCKS) * ENTRIES - 1);
    block.set_entries((0..ENTRIES).map(|index| {
        let mut entry = ControlEntry::default();
        entry.set_multiplier(number as u16 * ENTRIES + index);
        entry
    }));
    block
}
