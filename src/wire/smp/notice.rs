//! What a port tells the subnet manager unasked.

use serde::Serialize;

use super::NodeType;
use crate::wire::{FieldValue, Gid, Guid, Key, Layout, Lid, PortNumber};

code! {
    pub enum NoticeType else "type {}" {
        Fatal = 0 => "fatal",
        Urgent = 1 => "urgent",
        Security = 2 => "security",
        SubnetManagement = 3 => "subnet management",
        Informational = 4 => "informational",
    }
}

attribute! {
    pub struct Notice[64] = SMP, 0x02 {
        is_generic: bool = 0, 1;
        notice_type: NoticeType = 1, 7;
        producer_type: NodeType = 8, 24;
        trap_number: u16 = 32, 16;
        issuer_lid: Lid = 48, 16;
        /// The trap's number says which of the layouts below this is.
        details: TrapDetails = 80, 432;
    }
}

#[derive(Serialize)]
pub struct TrapDetails(Vec<u8>);

impl FieldValue for TrapDetails {
    const HOLDS_KEYS: bool = true;

    fn read(bytes: &[u8], offset: usize, width: usize) -> Self {
        Self(Vec::read(bytes, offset, width))
    }

    fn write(self, bytes: &mut [u8], offset: usize, width: usize) {
        self.0.write(bytes, offset, width);
    }

    /// The trap that reports a wrong M_Key quotes it.
    fn erase_keys(notice: &mut [u8], offset: usize, width: usize) {
        if Notice::from_bytes(notice).trap_number() == 256 {
            BadManagementKey::erase_keys(notice, offset, width);
        }
    }
}

impl Notice {
    /// One of the traps that the specification defines.
    pub fn generic(notice_type: NoticeType, trap_number: u16, details: &impl Layout) -> Self {
        let mut notice = Self::default();
        notice.set_is_generic(true);
        notice.set_notice_type(notice_type);
        notice.set_trap_number(trap_number);
        notice.set_details(TrapDetails(details.bytes().to_vec()));
        notice
    }
}

attribute! {
    /// Traps 129 to 131.
    pub struct PortTrouble[5] {
        lid: Lid = 16, 16;
        port: PortNumber = 32, 8;
    }
}

attribute! {
    /// Trap 144.
    pub struct LocalChange[12] {
        lid: Lid = 16, 16;
        has_other_changes: bool = 47, 1;
        capability_mask: u32 = 48, 32;
        other_changes: u16 = 80, 16;
    }
}

/// Bits of the other changes.
impl LocalChange {
    pub const DESCRIPTION: u16 = 1 << 0;
    pub const SPEED_ENABLED: u16 = 1 << 2;
}

attribute! {
    /// Trap 145.
    pub struct SystemGuidChange[14] {
        lid: Lid = 16, 16;
        system_guid: Guid = 48, 64;
    }
}

attribute! {
    /// Trap 256: an SMP had the wrong M_Key.
    pub struct BadManagementKey[54] {
        lid: Lid = 16, 16;
        directed_source: Lid = 32, 16;
        method: u8 = 48, 8;
        attribute: u16 = 64, 16;
        modifier: u32 = 80, 32;
        m_key: Key = 112, 64;
        is_directed: bool = 184, 1;
        hop_count: u8 = 186, 6;
        return_path: Vec<u8> = 192, 240;
    }
}

attribute! {
    /// Traps 257 and 258: a packet had the wrong P_Key or Q_Key.
    pub struct BadPacketKey[50] {
        source_lid: Lid = 16, 16;
        destination_lid: Lid = 32, 16;
        key: u32 = 48, 32;
        source_qp: u32 = 88, 24;
        destination_qp: u32 = 120, 24;
        source_gid: Gid = 144, 128;
        destination_gid: Gid = 272, 128;
    }
}
