//! The two attributes that hold a port's main counters.

use crate::wire::{ClassPortInfo, PortNumber};

bitflags::bitflags! {
    /// What a performance agent offers: both capability masks, the second above the first.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct PerfCapabilities: u64 {
        const ALL_PORTS = 1 << 8;
        /// 64-bit data and packet counters, with unicast and multicast apart.
        const EXTENDED = 1 << 9;
        /// 64-bit data and packet counters, without that division.
        const EXTENDED_TOTALS = 1 << 10;
        const TRANSMIT_WAIT = 1 << 12;
        const RS_FEC_COUNTERS = 1 << 14;
        const QP1_DROPPED = 1 << 15;
        /// 64-bit error counters.
        const EXTENDED_ERRORS = 1 << (16 + 1);
    }
}

impl PerfCapabilities {
    /// Whether the agent has [`PortCountersExtended`].
    pub fn has_extended(self) -> bool {
        self.intersects(Self::EXTENDED | Self::EXTENDED_TOTALS)
    }
}

impl From<&ClassPortInfo> for PerfCapabilities {
    fn from(info: &ClassPortInfo) -> Self {
        Self::from_bits_retain(
            u64::from(info.capability_mask2()) << 16 | u64::from(info.capability_mask()),
        )
    }
}

attribute! {
    pub struct PortCounters[44] = PERF, 0x12 {
        port_select: PortNumber = 8, 8, "PortSelect", Decimal;
        counter_select: u16 = 16, 16, "CounterSelect", Hex;
        symbol_error: u16 = 32, 16, "SymbolErrorCounter", Decimal;
        link_error_recovery: u8 = 48, 8, "LinkErrorRecoveryCounter", Decimal;
        link_downed: u8 = 56, 8, "LinkDownedCounter", Decimal;
        receive_errors: u16 = 64, 16, "PortRcvErrors", Decimal;
        receive_remote_physical_errors: u16 = 80, 16, "PortRcvRemotePhysicalErrors", Decimal;
        receive_switch_relay_errors: u16 = 96, 16, "PortRcvSwitchRelayErrors", Decimal;
        transmit_discards: u16 = 112, 16, "PortXmitDiscards", Decimal;
        transmit_constraint_errors: u8 = 128, 8, "PortXmitConstraintErrors", Decimal;
        receive_constraint_errors: u8 = 136, 8, "PortRcvConstraintErrors", Decimal;
        counter_select2: u8 = 144, 8, "CounterSelect2", Hex;
        local_link_integrity_errors: u8 = 152, 4, "LocalLinkIntegrityErrors", Decimal;
        excessive_buffer_overrun_errors: u8 = 156, 4, "ExcessiveBufferOverrunErrors", Decimal;
        qp1_dropped: u16 = 160, 16, "QP1Dropped", Decimal;
        vl15_dropped: u16 = 176, 16, "VL15Dropped", Decimal;
        transmit_data_words: u32 = 192, 32, "PortXmitData", Decimal;
        receive_data_words: u32 = 224, 32, "PortRcvData", Decimal;
        transmit_packets: u32 = 256, 32, "PortXmitPkts", Decimal;
        receive_packets: u32 = 288, 32, "PortRcvPkts", Decimal;
        transmit_wait: u32 = 320, 32, "PortXmitWait", Decimal;
    }
}

attribute! {
    pub struct PortCountersExtended[184] = PERF, 0x1d {
        port_select: PortNumber = 8, 8, "PortSelect", Decimal;
        counter_select: u16 = 16, 16, "CounterSelect", Hex;
        transmit_data_words: u64 = 64, 64, "PortXmitData", Decimal;
        receive_data_words: u64 = 128, 64, "PortRcvData", Decimal;
        transmit_packets: u64 = 192, 64, "PortXmitPkts", Decimal;
        receive_packets: u64 = 256, 64, "PortRcvPkts", Decimal;
        unicast_transmit_packets: u64 = 320, 64, "PortUnicastXmitPkts", Decimal;
        unicast_receive_packets: u64 = 384, 64, "PortUnicastRcvPkts", Decimal;
        multicast_transmit_packets: u64 = 448, 64, "PortMulticastXmitPkts", Decimal;
        multicast_receive_packets: u64 = 512, 64, "PortMulticastRcvPkts", Decimal;
        counter_select2: u32 = 32, 32, "CounterSelect2", Hex;
        symbol_error: u64 = 576, 64, "SymbolErrorCounter", Decimal;
        link_error_recovery: u64 = 640, 64, "LinkErrorRecoveryCounter", Decimal;
        link_downed: u64 = 704, 64, "LinkDownedCounter", Decimal;
        receive_errors: u64 = 768, 64, "PortRcvErrors", Decimal;
        receive_remote_physical_errors: u64 = 832, 64, "PortRcvRemotePhysicalErrors", Decimal;
        receive_switch_relay_errors: u64 = 896, 64, "PortRcvSwitchRelayErrors", Decimal;
        transmit_discards: u64 = 960, 64, "PortXmitDiscards", Decimal;
        transmit_constraint_errors: u64 = 1024, 64, "PortXmitConstraintErrors", Decimal;
        receive_constraint_errors: u64 = 1088, 64, "PortRcvConstraintErrors", Decimal;
        local_link_integrity_errors: u64 = 1152, 64, "LocalLinkIntegrityErrors", Decimal;
        excessive_buffer_overrun_errors: u64 = 1216, 64, "ExcessiveBufferOverrunErrors", Decimal;
        vl15_dropped: u64 = 1280, 64, "VL15Dropped", Decimal;
        transmit_wait: u64 = 1344, 64, "PortXmitWait", Decimal;
        qp1_dropped: u64 = 1408, 64, "QP1Dropped", Decimal;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::Layout;

    #[test]
    fn qp1_dropped_is_not_vl15_dropped() {
        let mut counters = PortCounters::default();
        counters.bytes_mut()[20..24].copy_from_slice(&[0, 7, 0, 9]);
        assert_eq!((counters.qp1_dropped(), counters.vl15_dropped()), (7, 9));
    }
}
