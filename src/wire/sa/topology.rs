//! Records of nodes, ports, cables and subnet managers.

use super::{Query, Record};
use crate::wire::smp::{NodeDescription, NodeInfo, PortInfo, SmInfo, SwitchInfo};
use crate::wire::{Lid, PortNumber};

attribute! {
    /// One for each switch, and for each port of any other node.
    pub struct NodeRecord[108] = SA, 0x11 {
        lid: Lid = 0, 16;
        node_info: NodeInfo = 32, 320;
        description: NodeDescription = 352, 512;
    }
}

impl Record for NodeRecord {
    const COMPONENTS: &[usize] = &[16, 16, 8, 8, 8, 8, 64, 64, 64, 16, 16, 32, 8, 24, 512];
}

attribute! {
    pub struct PortInfoRecord[68] = SA, 0x12 {
        lid: Lid = 0, 16;
        port: PortNumber = 16, 8;
        options: u8 = 24, 8;
        port_info: PortInfo = 32, 512;
    }
}

impl Record for PortInfoRecord {
    const COMPONENTS: &[usize] = &[
        16, 8, 8, 64, 64, 16, 16, 32, 16, 16, 8, 8, 8, 8, 4, 4, 4, 4, 2, 3, 3, 4, 4, 4, 4, 4, 4, 8,
        8, 8, 4, 4, 3, 5, 4, 1, 1, 1, 1, 16, 16, 16, 8, 1, 2, 5, 3, 5, 4, 4, 16, 8, 24, 16, 4, 4,
        3, 5,
    ];
}

impl PortInfoRecord {
    /// Set in the modifier, it lets a port have more capabilities than those in the query.
    pub const AT_LEAST_THESE_CAPABILITIES: u32 = 1 << 31;
    /// Set in the options, it tells the SA that the sender understands extended speeds.
    pub const KNOWS_EXTENDED_SPEEDS: u8 = 0x80;

    /// Changes some fields of the PortInfo.
    pub fn edit_port_info(&mut self, edit: impl FnOnce(&mut PortInfo)) {
        let mut info = self.port_info();
        edit(&mut info);
        self.set_port_info(info);
    }

    pub fn set_capability_mask(&mut self, mask: u32) {
        self.edit_port_info(|info| info.set_capability_mask(mask));
    }

    /// The ports that have at least these bits of the first capability mask.
    pub fn with_capabilities(mask: u32) -> Query<Self> {
        let mut query = Query::all().with(Self::set_capability_mask, mask);
        query.modifier = Self::AT_LEAST_THESE_CAPABILITIES;
        query
    }
}

attribute! {
    pub struct SwitchInfoRecord[24] = SA, 0x14 {
        lid: Lid = 0, 16;
        switch_info: SwitchInfo = 32, 160;
    }
}

impl Record for SwitchInfoRecord {
    const COMPONENTS: &[usize] =
        &[16, 16, 16, 16, 16, 16, 8, 8, 8, 5, 1, 2, 16, 16, 1, 1, 1, 1, 1, 11, 16];
}

attribute! {
    pub struct SmInfoRecord[25] = SA, 0x18 {
        lid: Lid = 0, 16;
        sm_info: SmInfo = 32, 168;
    }
}

impl Record for SmInfoRecord {
    const COMPONENTS: &[usize] = &[16, 16, 64, 64, 32, 4, 4];
}

attribute! {
    /// One direction of a cable.
    pub struct LinkRecord[6] = SA, 0x20 {
        from_lid: Lid = 0, 16;
        from_port: PortNumber = 16, 8;
        to_port: PortNumber = 24, 8;
        to_lid: Lid = 32, 16;
    }
}

impl LinkRecord {
    /// The links from a node, or from one of its ports.
    pub fn leaving(lid: Lid, port: Option<PortNumber>) -> Query<Self> {
        let all = Query::all().with(Self::set_from_lid, lid);
        match port {
            Some(port) => all.with(Self::set_from_port, port),
            None => all,
        }
    }
}

impl Record for LinkRecord {
    const COMPONENTS: &[usize] = &[16, 8, 8, 16];
}
