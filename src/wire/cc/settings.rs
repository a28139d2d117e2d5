//! When switches mark packets, and how adapters slow down for it.

use serde::{Serialize, Serializer};

use crate::wire::{FieldValue, Layout, PortNumber, bits};

/// A bit for each port of a switch, port 0 last. In JSON it is the list of the ports.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PortMask(pub [u8; 32]);

impl FieldValue for PortMask {
    fn read(bytes: &[u8], offset: usize, width: usize) -> Self {
        Self(FieldValue::read(bytes, offset, width))
    }

    fn write(self, bytes: &mut [u8], offset: usize, width: usize) {
        self.0.write(bytes, offset, width);
    }
}

impl Serialize for PortMask {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let is_set = |port: &u8| bits::read(&self.0, usize::from(u8::MAX - port), 1) != 0;
        serializer.collect_seq((0..=u8::MAX).filter(is_set))
    }
}

attribute! {
    pub struct SwitchSetting[76] = CONGESTION, 0x14 {
        /// Which of the other fields count.
        control_map: u32 = 0, 32, "Control_Map", Hex;
        victim_ports: PortMask = 32, 256, "Victim_Mask", Bytes;
        credit_ports: PortMask = 288, 256, "Credit_Mask", Bytes;
        threshold: u8 = 544, 4, "Threshold", Hex;
        /// In credits of 64 bytes.
        packet_size: u8 = 552, 8, "Packet_Size", Decimal;
        starvation_threshold: u8 = 560, 4, "CS_Threshold", Hex;
        starvation_return_delay: ControlEntry = 576, 16, "CS_ReturnDelay", Hex;
        marking_rate: u16 = 592, 16, "Marking_Rate", Decimal;
    }
}

attribute! {
    pub struct PortSetting[4] {
        valid: bool = 0, 1, "Valid", Decimal;
        /// Zero for congestion, and one for credit starvation.
        control_type: u8 = 1, 1, "Control_Type", Decimal;
        threshold: u8 = 4, 4, "Threshold", Hex;
        packet_size: u8 = 8, 8, "Packet_Size", Decimal;
        marking_rate: u16 = 16, 16, "Cong_Parm_Marking_Rate", Decimal;
    }
}

impl PortSetting {
    /// Takes another's fields, and keeps the reserved bits.
    pub fn copy_fields(&mut self, other: &Self) {
        Self::FIELDS.iter().for_each(|field| field.write(&mut self.0, field.read(&other.0)));
    }
}

attribute! {
    /// The settings of 48 consecutive ports.
    pub struct PortSettingBlock[192] = CONGESTION, 0x15 {}
}

impl PortSettingBlock {
    const PORTS: u8 = 48;

    /// The block that holds a port.
    pub fn modifier(port: PortNumber) -> u32 {
        (port.0 / Self::PORTS).into()
    }

    fn offset(port: PortNumber) -> usize {
        usize::from(port.0 % Self::PORTS) * 32
    }

    pub fn port(&self, port: PortNumber) -> PortSetting {
        PortSetting::read(&self.0, Self::offset(port), 32)
    }

    pub fn set_port(&mut self, port: PortNumber, setting: PortSetting) {
        setting.write(&mut self.0, Self::offset(port), 32);
    }
}

attribute! {
    pub struct AdapterSetting[132] = CONGESTION, 0x16 {
        port_control: u16 = 0, 16, "Port_Control", Hex;
        /// Which service levels' settings count.
        control_map: u16 = 16, 16, "Control_Map", Hex;
        service_levels: [LevelSetting; 16] = 32, 16 * 64;
    }
}

attribute! {
    /// How one service level moves through the control table.
    pub struct LevelSetting[8] {
        timer: u16 = 0, 16, "CCTI_Timer", Decimal;
        increase: u8 = 16, 8, "CCTI_Increase", Decimal;
        trigger_threshold: u8 = 24, 8, "Trigger_Threshold", Decimal;
        minimum: u8 = 32, 8, "CCTI_Min", Decimal;
    }
}

attribute! {
    /// 64 entries of an adapter's control table. The modifier is the block's number.
    pub struct ControlTableBlock[132] = CONGESTION, 0x17 {
        /// The index of the whole table's last entry.
        last_index: u16 = 0, 16, "CCTI_Limit", Decimal;
        entry_bytes: Vec<u8> = 32, 64 * 16;
    }
}

impl ControlTableBlock {
    pub const ENTRIES: usize = 64;

    pub fn entries(self) -> impl Iterator<Item = ControlEntry> {
        (0..Self::ENTRIES).map(move |index| ControlEntry::read(&self.0, 32 + index * 16, 16))
    }

    pub fn set_entries(&mut self, entries: impl IntoIterator<Item = ControlEntry>) {
        for (index, entry) in entries.into_iter().enumerate() {
            entry.write(&mut self.0, 32 + index * 16, 16);
        }
    }
}

attribute! {
    /// A delay between packets.
    pub struct ControlEntry[2] {
        shift: u8 = 0, 2, "CCT_Shift", Decimal;
        multiplier: u16 = 2, 14, "CCT_Multiplier", Decimal;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_holds_48_ports() {
        let modifiers = [47, 48, 95, 96].map(|port| PortSettingBlock::modifier(PortNumber(port)));
        assert_eq!(modifiers, [0, 1, 1, 2]);
        let mut block = PortSettingBlock::default();
        block.set_port(PortNumber(95), PortSetting::from_bytes(&[1, 2, 3, 4]));
        assert_eq!(block.bytes()[188..], [1, 2, 3, 4]);
    }

    #[test]
    fn a_mask_lists_its_ports() {
        let mut mask = PortMask::default();
        (mask.0[0], mask.0[31]) = (0x80, 0b101);
        assert_eq!(serde_json::json!(mask), serde_json::json!([0, 2, 255]));
    }
}
