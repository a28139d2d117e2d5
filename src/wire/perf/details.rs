//! The optional attributes that break a port's counters down by cause, lane or service level.

use crate::wire::{Format, PortNumber};

const DECIMAL: &Format = &Format::Decimal;

/// Declares attributes that start with a port and the counters to reset, as most do.
macro_rules! selectable {
    ($($(#[$meta:meta])* pub struct $name:ident[$size:literal] = $id:literal { $($rows:tt)* })*) => {
        $(attribute! {
            $(#[$meta])*
            pub struct $name[$size] = PERF, $id {
                port_select: PortNumber = 8, 8, "PortSelect", Decimal;
                counter_select: u16 = 16, 16, "CounterSelect", Hex;
                $($rows)*
            }
        })*
    };
}

selectable! {
    pub struct PortRcvErrorDetails[16] = 0x15 {
        local_physical_errors: u16 = 32, 16, "PortLocalPhysicalErrors", Decimal;
        malformed_packet_errors: u16 = 48, 16, "PortMalformedPktErrors", Decimal;
        buffer_overrun_errors: u16 = 64, 16, "PortBufferOverrunErrors", Decimal;
        dlid_mapping_errors: u16 = 80, 16, "PortDLIDMappingErrors", Decimal;
        vl_mapping_errors: u16 = 96, 16, "PortVLMappingErrors", Decimal;
        looping_errors: u16 = 112, 16, "PortLoopingErrors", Decimal;
    }

    pub struct PortXmitDiscardDetails[12] = 0x16 {
        inactive_discards: u16 = 32, 16, "PortInactiveDiscards", Decimal;
        neighbor_mtu_discards: u16 = 48, 16, "PortNeighborMTUDiscards", Decimal;
        switch_lifetime_discards: u16 = 64, 16, "PortSwLifetimeLimitDiscards", Decimal;
        head_of_queue_discards: u16 = 80, 16, "PortSwHOQLifetimeLimitDiscards", Decimal;
    }

    pub struct PortOpRcvCounters[12] = 0x17 {
        receive_packets: u32 = 32, 32, "PortOpRcvPkts", Decimal;
        receive_data_words: u32 = 64, 32, "PortOpRcvData", Decimal;
    }

    pub struct PortFlowCtlCounters[12] = 0x18 {
        transmit_flow_packets: u32 = 32, 32, "PortXmitFlowPkts", Decimal;
        receive_flow_packets: u32 = 64, 32, "PortRcvFlowPkts", Decimal;
    }

    pub struct PortVLOpPackets[36] = 0x19 {
        packets_by_vl: [u16; 16] = 32, 16 * 16, "PortVLOpPackets", Numbered(16, DECIMAL);
    }

    pub struct PortVLOpData[68] = 0x1a {
        data_words_by_vl: [u32; 16] = 32, 16 * 32, "PortVLOpData", Numbered(16, DECIMAL);
    }

    pub struct PortVLXmitFlowCtlUpdateErrors[8] = 0x1b {
        errors_by_vl: [u8; 16] = 32, 16 * 2, "PortVLXmitFlowCtlUpdateErrors", Numbered(16, DECIMAL);
    }

    pub struct PortVLXmitWaitCounters[36] = 0x1c {
        transmit_wait_by_vl: [u16; 16] = 32, 16 * 16, "PortVLXmitWait", Numbered(16, DECIMAL);
    }

    pub struct SwPortVLCongestion[36] = 0x30 {
        discards_by_vl: [u16; 16] = 32, 16 * 16, "SWPortVLCongestion", Numbered(16, DECIMAL);
    }

    pub struct PortRcvConCtrl[12] = 0x31 {
        fecn_packets: u32 = 32, 32, "PortPktRcvFECN", Decimal;
        becn_packets: u32 = 64, 32, "PortPktRcvBECN", Decimal;
    }

    pub struct PortSLRcvFECN[68] = 0x32 {
        fecn_packets_by_sl: [u32; 16] = 32, 16 * 32, "PortSLRcvFECN", Numbered(16, DECIMAL);
    }

    pub struct PortSLRcvBECN[68] = 0x33 {
        becn_packets_by_sl: [u32; 16] = 32, 16 * 32, "PortSLRcvBECN", Numbered(16, DECIMAL);
    }

    pub struct PortXmitConCtrl[8] = 0x34 {
        congested_ticks: u32 = 32, 32, "PortXmitTimeCong", Decimal;
    }

    /// Lane 15 has no flow control, and so is never congested.
    pub struct PortVLXmitTimeCong[64] = 0x35 {
        congested_ticks_by_vl: [u32; 15] = 32, 15 * 32, "PortVLXmitTimeCong", Numbered(15, DECIMAL);
    }

    pub struct PortXmitDataSL[68] = 0x36 {
        transmit_data_words_by_sl: [u32; 16] = 32, 16 * 32, "XmtDataSL", Numbered(16, DECIMAL);
    }

    pub struct PortRcvDataSL[68] = 0x37 {
        receive_data_words_by_sl: [u32; 16] = 32, 16 * 32, "RcvDataSL", Numbered(16, DECIMAL);
    }
}

attribute! {
    /// The physical layer's counters, of a link that does not use Reed-Solomon correction.
    pub struct PortExtendedSpeedsCounters[140] = PERF, 0x1f {
        port_select: PortNumber = 8, 8, "PortSelect", Decimal;
        counter_select: u64 = 64, 64, "CounterSelect", Hex;
        sync_header_errors: u16 = 128, 16, "SyncHeaderErrorCounter", Decimal;
        unknown_blocks: u16 = 144, 16, "UnknownBlockCounter", Decimal;
        detected_errors_by_lane: [u16; 12] = 160, 12 * 16, "ErrorDetectionCounterLane", Numbered(12, DECIMAL);
        correctable_blocks_by_lane: [u32; 12] = 352, 12 * 32, "FECCorrectableBlockCtrLane", Numbered(12, DECIMAL);
        uncorrectable_blocks_by_lane: [u32; 12] = 736, 12 * 32, "FECUncorrectableBlockCtrLane", Numbered(12, DECIMAL);
    }
}

attribute! {
    /// The same attribute, as a link with Reed-Solomon correction fills it.
    pub struct PortExtendedSpeedsCountersRsFec[152] = PERF, 0x1f {
        port_select: PortNumber = 8, 8, "PortSelect", Decimal;
        counter_select: u64 = 64, 64, "CounterSelect", Hex;
        sync_header_errors: u16 = 128, 16, "SyncHeaderErrorCounter", Decimal;
        unknown_blocks: u16 = 144, 16, "UnknownBlockCounter", Decimal;
        correctable_symbols_by_lane: [u32; 12] = 352, 12 * 32, "FECCorrectableSymbolCtrLane", Numbered(12, DECIMAL);
        correctable_blocks: u32 = 1120, 32, "PortFECCorrectableBlockCtr", Decimal;
        uncorrectable_blocks: u32 = 1152, 32, "PortFECUncorrectableBlockCtr", Decimal;
        corrected_symbols: u32 = 1184, 32, "PortFECCorrectedSymbolCtr", Decimal;
    }
}

attribute! {
    pub struct PortSamplesControl[80] = PERF, 0x10 {
        op_code: u8 = 0, 8, "OpCode", Hex;
        port_select: PortNumber = 8, 8, "PortSelect", Decimal;
        tick: u8 = 16, 8, "Tick", Hex;
        counter_width: u8 = 29, 3, "CounterWidth", Decimal;
        counter_mask0: u8 = 34, 3, "CounterMask0", Hex;
        counter_masks1_to_9: u32 = 37, 27, "CounterMasks1to9", Hex;
        counter_masks10_to_14: u16 = 65, 15, "CounterMasks10to14", Hex;
        sample_mechanisms: u8 = 80, 8, "SampleMechanisms", Decimal;
        sample_status: u8 = 94, 2, "SampleStatus", Decimal;
        option_mask: u64 = 96, 64, "OptionMask", Hex;
        vendor_mask: u64 = 160, 64, "VendorMask", Hex;
        sample_start: u32 = 224, 32, "SampleStart", Decimal;
        sample_interval: u32 = 256, 32, "SampleInterval", Decimal;
        tag: u16 = 288, 16, "Tag", Hex;
        counter_selects: [u16; 15] = 304, 15 * 16, "CounterSelect", Numbered(15, &Format::Hex);
        samples_only_option_mask: u64 = 576, 64, "SamplesOnlyOptionMask", Hex;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::{Keys, Layout};

    #[test]
    fn each_lane_has_a_line_and_a_place_in_the_json() {
        let errors = PortVLXmitFlowCtlUpdateErrors::from_bytes(&[0, 1, 0, 0, 0b0110_0000, 0, 0, 3]);
        let text = errors.dotted(Keys::Hidden).to_string();
        assert_eq!(text.lines().nth(3), Some("PortVLXmitFlowCtlUpdateErrors1:..2"));
        assert_eq!(text.lines().last(), Some("PortVLXmitFlowCtlUpdateErrors15:.3"));
        assert_eq!(
            errors.json(Keys::Hidden)["errors_by_vl"],
            serde_json::json!([1, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 3])
        );
    }
}
