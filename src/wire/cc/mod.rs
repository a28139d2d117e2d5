//! Congestion control attributes.

mod log;
mod settings;

pub use log::*;
pub use settings::*;

use super::Key;

attribute! {
    pub struct CongestionInfo[4] = CONGESTION, 0x11 {
        capabilities: u16 = 0, 16, "CongestionInfo", Hex;
        /// In blocks of 64 entries.
        table_capacity: u8 = 16, 8, "ControlTableCap", Decimal;
    }
}

attribute! {
    pub struct KeyInfo[16] = CONGESTION, 0x12 {
        cc_key: Key = 0, 64, "CC_Key", Hex;
        protected: bool = 64, 1, "CC_KeyProtectBit", Decimal;
        lease_seconds: u16 = 80, 16, "CC_KeyLeasePeriod", Decimal;
        /// A Set of zero clears it, and any other leaves it alone.
        violations: u16 = 96, 16, "CC_KeyViolations", Decimal;
    }
}

attribute! {
    pub struct Timestamp[4] = CONGESTION, 0x18 {
        /// In ticks of 1.024 µs.
        timestamp: u32 = 0, 32, "Timestamp", Decimal;
    }
}
