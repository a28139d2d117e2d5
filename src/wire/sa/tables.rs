//! The SA's copies of the tables in switches and ports, a block to a record.

use super::Record;
use crate::wire::{Guid, Lid, PKey, PortNumber};

attribute! {
    pub struct SlToVlRecord[16] = SA, 0x13 {
        lid: Lid = 0, 16;
        input_port: PortNumber = 16, 8;
        output_port: PortNumber = 24, 8;
        /// By service level.
        lanes: [u8; 16] = 64, 64;
    }
}

impl Record for SlToVlRecord {
    const COMPONENTS: &[usize] = &[16, 8, 8, 32, 64];
}

attribute! {
    pub struct UnicastRecord[72] = SA, 0x15 {
        lid: Lid = 0, 16;
        block: u16 = 16, 16;
        ports: Vec<u8> = 64, 512;
    }
}

impl Record for UnicastRecord {
    const COMPONENTS: &[usize] = &[16, 16, 32, 512];
}

attribute! {
    pub struct MulticastRecord[72] = SA, 0x17 {
        lid: Lid = 0, 16;
        /// Which 16 of the switch's ports the masks stand for.
        position: u8 = 16, 4;
        block: u16 = 23, 9;
        port_masks: [u16; 32] = 64, 512;
    }
}

impl Record for MulticastRecord {
    const COMPONENTS: &[usize] = &[16, 4, 3, 9, 32, 512];
}

attribute! {
    pub struct GuidRecord[72] = SA, 0x30 {
        lid: Lid = 0, 16;
        block: u8 = 16, 8;
        port_guids: [Guid; 8] = 64, 512;
    }
}

impl Record for GuidRecord {
    const COMPONENTS: &[usize] = &[16, 8, 8, 32, 64, 64, 64, 64, 64, 64, 64, 64];
}

attribute! {
    pub struct PKeyRecord[72] = SA, 0x33 {
        lid: Lid = 0, 16;
        block: u16 = 16, 16;
        port: PortNumber = 32, 8;
        pkeys: [PKey; 32] = 64, 512;
    }
}

impl Record for PKeyRecord {
    const COMPONENTS: &[usize] = &[16, 16, 8, 24, 512];
}

impl PKeyRecord {
    /// OpenSM answers with the block's number in its host's byte order. This turns such an answer
    /// into a proper record, and back.
    pub fn with_block_reordered(mut self) -> Self {
        self.set_block(self.block().to_be());
        self
    }
}

attribute! {
    pub struct ArbitrationEntry[2] {
        lane: u8 = 0, 8;
        weight: u8 = 8, 8;
    }
}

attribute! {
    pub struct VlArbitrationRecord[72] = SA, 0x36 {
        lid: Lid = 0, 16;
        port: PortNumber = 16, 8;
        block: u8 = 24, 8;
        entries: [ArbitrationEntry; 32] = 64, 512;
    }
}

impl Record for VlArbitrationRecord {
    const COMPONENTS: &[usize] = &[16, 8, 8, 32, 512];
}
