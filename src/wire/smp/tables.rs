//! Tables that are read a block at a time.

use crate::wire::{Guid, Lid, PKey, PortNumber, Selector, Sl, Span, bits};

attribute! {
    /// 32 entries of a port's partition table.
    pub struct PKeyBlock[64] = SMP, 0x16,
        about(Selector::new(Span::modifier(16, 16), Span::modifier(0, 16)).for_switches()) {}
}

impl PKeyBlock {
    pub const ENTRIES: usize = 32;

    pub fn modifier(port: PortNumber, block: usize) -> u32 {
        u32::from(port) << 16 | block as u32
    }

    pub fn entries(self) -> impl Iterator<Item = PKey> {
        (0..Self::ENTRIES).map(move |index| PKey(bits::read(&self.0, index * 16, 16) as u16))
    }
}

attribute! {
    /// Eight of a port's GUIDs. The modifier is the block's number.
    pub struct GuidBlock[64] = SMP, 0x14 {}
}

impl GuidBlock {
    pub const ENTRIES: usize = 8;

    pub fn entries(self) -> impl Iterator<Item = Guid> {
        (0..Self::ENTRIES).map(move |index| Guid(bits::read(&self.0, index * 64, 64)))
    }
}

attribute! {
    /// The virtual lane of each service level, between two ports. The index is the input port.
    pub struct SlToVlTable[8] = SMP, 0x17,
        about(Selector::new(Span::modifier(0, 8), Span::modifier(8, 8)).for_switches()) {}
}

impl SlToVlTable {
    pub fn modifier(input: PortNumber, output: PortNumber) -> u32 {
        u32::from(input) << 8 | u32::from(output)
    }

    pub fn lane(&self, sl: Sl) -> u8 {
        bits::read(&self.0, usize::from(sl.0) * 4, 4) as u8
    }

    pub fn lanes(&self) -> [u8; 16] {
        std::array::from_fn(|sl| self.lane(Sl(sl as u8)))
    }
}

attribute! {
    /// 32 entries of a port's low or high priority arbitration table.
    pub struct VlArbitrationBlock[64] = SMP, 0x18,
        about(Selector::new(Span::modifier(0, 16), Span::modifier(16, 16)).for_switches()) {}
}

impl VlArbitrationBlock {
    pub const ENTRIES: usize = 32;
    /// The first of each table's two blocks.
    pub const LOW: u8 = 1;
    pub const HIGH: u8 = 3;

    pub fn modifier(port: PortNumber, block: u8) -> u32 {
        u32::from(block) << 16 | u32::from(port)
    }

    /// Each entry's lane and weight.
    pub fn entries(self) -> impl Iterator<Item = (u8, u8)> {
        (0..Self::ENTRIES).map(move |index| (self.0[index * 2] & 0xf, self.0[index * 2 + 1]))
    }
}

attribute! {
    /// The output ports of 64 consecutive LIDs. The modifier is the block's number.
    pub struct UnicastBlock[64] = SMP, 0x19 {}
}

impl UnicastBlock {
    pub const ENTRIES: usize = 64;
    /// The entry of a LID that the switch has no route to.
    pub const NO_ROUTE: u8 = 255;
}

attribute! {
    /// For 32 consecutive multicast LIDs, which of 16 consecutive ports forward them.
    pub struct MulticastBlock[64] = SMP, 0x1b {}
}

impl MulticastBlock {
    pub const ENTRIES: usize = 32;
    pub const PORTS: usize = 16;

    /// For the block that holds `lid`, and the ports from 16 times `position`.
    pub fn modifier(lid: Lid, position: u8) -> u32 {
        let block = u32::from(lid.0.wrapping_sub(Lid::FIRST_MULTICAST.0)) / Self::ENTRIES as u32;
        u32::from(position) << 28 | block
    }

    /// A mask for each LID, whose lowest bit is the position's first port.
    pub fn entries(self) -> impl Iterator<Item = u16> {
        (0..Self::ENTRIES).map(move |index| bits::read(&self.0, index * 16, 16) as u16)
    }
}
