//! The log of recent congestion, whose form depends on the kind of node.

use super::PortMask;
use crate::wire::{Layout, Lid, Sl};

code! {
    pub enum LogType else "log type {}" {
        Switch = 1 => "switch",
        Adapter = 2 => "adapter",
    }
}

attribute! {
    /// The part that both forms share. The bytes are those of a [`SwitchLog`] or an [`AdapterLog`].
    pub struct CongestionLog[224] = CONGESTION, 0x13, at 32 {
        log_type: LogType = 0, 8, "LogType", Decimal;
        flags: u8 = 8, 8, "CongestionFlags", Hex;
    }
}

attribute! {
    pub struct SwitchLog[224] {
        event_count: u16 = 16, 16, "LogEventsCounter", Decimal;
        timestamp: u32 = 32, 32, "CurrentTimeStamp", Decimal;
        port_map: PortMask = 64, 256, "PortMap", Bytes;
        events: [SwitchEvent; 15] = 320, 15 * 96;
    }
}

attribute! {
    pub struct SwitchEvent[12] {
        source_lid: Lid = 0, 16, "SLID", Decimal;
        destination_lid: Lid = 16, 16, "DLID", Decimal;
        sl: Sl = 32, 4, "SL", Decimal;
        timestamp: u32 = 64, 32, "Timestamp", Decimal;
    }
}

attribute! {
    pub struct AdapterLog[224] {
        event_count: u16 = 16, 16, "ThresholdEventCounter", Decimal;
        sl_map: u16 = 32, 16, "ThresholdCongestionEventMap", Hex;
        timestamp: u32 = 64, 32, "CurrentTimeStamp", Decimal;
        events: [AdapterEvent; 13] = 96, 13 * 128;
    }
}

attribute! {
    pub struct AdapterEvent[16] {
        local_qp: u32 = 0, 24, "Local_QP_CN_Entry", Decimal;
        sl: Sl = 24, 4, "SL_CN_Entry", Decimal;
        service_type: u8 = 28, 4, "Service_Type_CN_Entry", Hex;
        remote_qp: u32 = 32, 24, "Remote_QP_Number_CN_Entry", Decimal;
        local_lid: Lid = 64, 16, "Local_LID_CN", Decimal;
        remote_lid: Lid = 80, 16, "Remote_LID_CN_Entry", Decimal;
        timestamp: u32 = 96, 32, "Timestamp_CN_Entry", Decimal;
    }
}

impl CongestionLog {
    /// The same bytes, in the form that the log type names.
    pub fn body<L: Layout>(&self) -> L {
        L::from_bytes(&self.0)
    }
}
