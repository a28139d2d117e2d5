//! The path between two ports.

use crate::wire::{Gid, Lid, PKey, Sl};

attribute! {
    pub struct PathRecord[64] = SA, 0x35 {
        service_id: u64 = 0, 64, "service_id", Hex;
        destination_gid: Gid = 64, 128, "dgid", Bytes;
        source_gid: Gid = 192, 128, "sgid", Bytes;
        destination_lid: Lid = 320, 16, "dlid", Decimal;
        source_lid: Lid = 336, 16, "slid", Decimal;
        raw_traffic: bool = 352, 1, "raw_traffic", Decimal;
        flow_label: u32 = 356, 20, "flow_label", Hex;
        hop_limit: u8 = 376, 8, "hop_limit", Decimal;
        traffic_class: u8 = 384, 8, "tclass", Hex;
        reversible: bool = 392, 1, "reversible", Decimal;
        path_count: u8 = 393, 7, "num_path", Decimal;
        pkey: PKey = 400, 16, "pkey", Hex;
        qos_class: u16 = 416, 12, "qos_class", Hex;
        sl: Sl = 428, 4, "sl", Hex;
        mtu_selector: u8 = 432, 2, "mtu_selector", Decimal;
        mtu: u8 = 434, 6, "mtu", Hex;
        rate_selector: u8 = 440, 2, "rate_selector", Decimal;
        rate: u8 = 442, 6, "rate", Hex;
        packet_life_selector: u8 = 448, 2, "pkt_life_selector", Decimal;
        packet_life: u8 = 450, 6, "pkt_life", Hex;
        preference: u8 = 456, 8, "preference", Hex;
    }
}

/// Bits of the component mask.
impl PathRecord {
    pub const BY_DESTINATION_GID: u64 = 1 << 2;
    pub const BY_SOURCE_GID: u64 = 1 << 3;
    pub const BY_DESTINATION_LID: u64 = 1 << 4;
    pub const BY_SOURCE_LID: u64 = 1 << 5;
}
