//! The attribute that every general services class has.

use super::{AttributeId, Gid, Lid, PKey, Sl};

attribute! {
    /// What an agent can do, and where it redirects to.
    pub struct ClassPortInfo[72] {
        base_version: u8 = 0, 8, "BaseVersion", Decimal;
        class_version: u8 = 8, 8, "ClassVersion", Decimal;
        capability_mask: u16 = 16, 16, "CapabilityMask", Hex;
        capability_mask2: u32 = 32, 27, "CapabilityMask2", Hex;
        response_time_value: u8 = 59, 5, "RespTimeVal", Decimal;
        redirect_gid: Gid = 64, 128, "RedirectGID", Bytes;
        redirect_traffic_class: u8 = 192, 8, "RedirectTC", Hex;
        redirect_sl: Sl = 200, 4, "RedirectSL", Decimal;
        redirect_flow_label: u32 = 204, 20, "RedirectFL", Hex;
        redirect_lid: Lid = 224, 16, "RedirectLID", Decimal;
        redirect_pkey: PKey = 240, 16, "RedirectPKey", Hex;
        redirect_qp: u32 = 264, 24, "RedirectQP", Hex;
        redirect_qkey: u32 = 288, 32, "RedirectQKey", Hex;
        trap_gid: Gid = 320, 128, "TrapGID", Bytes;
        trap_traffic_class: u8 = 448, 8, "TrapTC", Hex;
        trap_sl: Sl = 456, 4, "TrapSL", Decimal;
        trap_flow_label: u32 = 460, 20, "TrapFL", Hex;
        trap_lid: Lid = 480, 16, "TrapLID", Decimal;
        trap_pkey: PKey = 496, 16, "TrapPKey", Hex;
        trap_hop_limit: u8 = 512, 8, "TrapHL", Decimal;
        trap_qp: u32 = 520, 24, "TrapQP", Hex;
        trap_qkey: u32 = 544, 32, "TrapQKey", Hex;
    }
}

impl ClassPortInfo {
    pub const ID: AttributeId = AttributeId(0x01);
}
