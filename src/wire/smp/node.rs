//! Attributes of a node as a whole.

use std::borrow::Cow;

use serde::{Serialize, Serializer};

use crate::wire::vendor::is_bull_device;
use crate::wire::{Attribute, AttributeId, Class, Field, Guid, Key, Layout, Lid, PortNumber};

code! {
    pub enum NodeType else "?({})?" {
        Adapter = 1 => "Channel Adapter",
        Switch = 2 => "Switch",
        Router = 3 => "Router",
    }
}

attribute! {
    pub struct NodeInfo[64] = SMP, 0x11 {
        base_version: u8 = 0, 8, "BaseVers", Decimal;
        class_version: u8 = 8, 8, "ClassVers", Decimal;
        node_type: NodeType = 16, 8, "NodeType", With(NodeType::text);
        port_count: u8 = 24, 8, "NumPorts", Decimal;
        system_guid: Guid = 32, 64, "SystemGuid", Hex;
        node_guid: Guid = 96, 64, "Guid", Hex;
        port_guid: Guid = 160, 64, "PortGuid", Hex;
        partition_capacity: u16 = 224, 16, "PartCap", Decimal;
        device_id: u16 = 240, 16, "DevId", Hex;
        revision: u32 = 256, 32, "Revision", Hex;
        /// The port at which the request arrived.
        local_port: PortNumber = 288, 8, "LocalPort", Decimal;
        vendor_id: u32 = 296, 24, "VendorId", Hex;
    }
}

impl NodeInfo {
    pub fn is_switch(&self) -> bool {
        self.node_type() == NodeType::Switch
    }

    /// Whether the device is made by Mellanox, and so may answer its vendor class.
    pub fn has_vendor_class(&self) -> bool {
        const MELLANOX: u32 = 0x02c9;
        self.vendor_id() == MELLANOX || self.has_vendor_port_info()
    }

    /// Whether the device is one that answers [`MlnxExtPortInfo`](super::MlnxExtPortInfo).
    pub fn has_vendor_port_info(&self) -> bool {
        const BULL: u32 = 0x119f;
        match self.device_id() {
            0xc738..=0xc73b
            | 0xc839
            | 0xcb20
            | 0xcf08
            | 0xcf09
            | 0xd2f0
            | 0x1003..=0x101b
            | 0xa2d2 => true,
            id => self.vendor_id() == BULL && is_bull_device(id),
        }
    }
}

/// The name that a node gives itself: up to 64 bytes from someone else's machine.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct NodeDescription([u8; 64]);

impl NodeDescription {
    /// The bytes before the first NUL.
    pub fn raw(&self) -> &[u8] {
        self.0.split(|&byte| byte == 0).next().unwrap_or_default()
    }

    /// For formats that escape text themselves, such as JSON. It may hold control characters.
    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(self.raw())
    }

    /// For legacy output: each byte that is not printable ASCII becomes a space.
    pub fn printable(&self) -> Cow<'_, str> {
        let is_printable = |byte: &u8| matches!(byte, b' '..=b'~');
        let text = self.text();
        if text.as_bytes().iter().all(is_printable) {
            return text;
        }
        self.raw()
            .iter()
            .map(|byte| if is_printable(byte) { char::from(*byte) } else { ' ' })
            .collect()
    }
}

impl From<&str> for NodeDescription {
    fn from(text: &str) -> Self {
        Self::from_bytes(text.as_bytes())
    }
}

impl Default for NodeDescription {
    fn default() -> Self {
        Self([0; 64])
    }
}

impl Layout for NodeDescription {
    const NAME: &'static str = "NodeDescription";
    const SIZE: usize = 64;
    const FIELDS: &'static [Field] = &[];

    fn bytes(&self) -> &[u8] {
        &self.0
    }

    fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.0
    }
}

impl Attribute for NodeDescription {
    const CLASS: Class = Class::SMP;
    const ID: AttributeId = AttributeId(0x10);
}

layout_field!(NodeDescription);

impl std::fmt::Debug for NodeDescription {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.text().fmt(f)
    }
}

impl Serialize for NodeDescription {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.text())
    }
}

attribute! {
    pub struct SwitchInfo[64] = SMP, 0x12 {
        unicast_capacity: u16 = 0, 16, "LinearFdbCap", Decimal;
        random_capacity: u16 = 16, 16, "RandomFdbCap", Decimal;
        multicast_capacity: u16 = 32, 16, "McastFdbCap", Decimal;
        unicast_top: Lid = 48, 16, "LinearFdbTop", Decimal;
        default_port: PortNumber = 64, 8, "DefPort", Decimal;
        default_multicast_primary_port: PortNumber = 72, 8, "DefMcastPrimPort", Decimal;
        default_multicast_other_port: PortNumber = 80, 8, "DefMcastNotPrimPort", Decimal;
        life_time_value: u8 = 88, 5, "LifeTime", Decimal;
        port_state_changed: bool = 93, 1, "StateChange", Decimal;
        optimized_sl_to_vl: u8 = 94, 2, "OptSLtoVLMapping", Decimal;
        lids_per_port: u16 = 96, 16, "LidsPerPort", Decimal;
        partition_enforcement_capacity: u16 = 112, 16, "PartEnforceCap", Decimal;
        can_enforce_inbound: bool = 128, 1, "InboundPartEnf", Decimal;
        can_enforce_outbound: bool = 129, 1, "OutboundPartEnf", Decimal;
        can_filter_raw_inbound: bool = 130, 1, "FilterRawInbound", Decimal;
        can_filter_raw_outbound: bool = 131, 1, "FilterRawOutbound", Decimal;
        enhanced_port0: bool = 132, 1, "EnhancedPort0", Decimal;
        multicast_top: Lid = 144, 16, "MulticastFDBTop", Hex;
    }
}

code! {
    pub enum SmState else "unknown state {}" {
        NotActive = 0 => "not active",
        Discovering = 1 => "discovering",
        Standby = 2 => "standby",
        Master = 3 => "master",
    }
}

attribute! {
    pub struct SmInfo[64] = SMP, 0x20 {
        port_guid: Guid = 0, 64, "SmInfoGuid", Hex;
        sm_key: Key = 64, 64, "SmInfoKey", Hex;
        activity_count: u32 = 128, 32, "SmActivity", Decimal;
        priority: u8 = 160, 4, "SmPriority", Decimal;
        state: SmState = 164, 4, "SmState", Decimal;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_description_may_fill_its_field() {
        assert_eq!(NodeDescription::from_bytes(&[b'x'; 70]).printable(), "x".repeat(64));
    }

    #[test]
    fn legacy_text_blanks_what_json_keeps() {
        let description = NodeDescription::from("é\"#\x1b[0m\0junk");
        assert_eq!(description.printable(), "  \"# [0m");
        assert_eq!(serde_json::to_string(&description).unwrap(), r##""é\"#\u001b[0m""##);
    }
}
