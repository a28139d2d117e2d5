//! A MAD together with the other end of its journey.

use super::{Gid, Lid, Mad, Sl};

/// The global route header of a packet that has one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct GlobalRoute {
    pub gid: Gid,
    /// Which of the local port's GIDs is this end.
    pub gid_index: u8,
    pub hop_limit: u8,
    pub traffic_class: u8,
    pub flow_label: u32,
}

/// Where a packet goes to, or came from. A reply goes to its request's peer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Peer {
    pub lid: Lid,
    pub qp: u32,
    pub qkey: u32,
    pub sl: Sl,
    pub pkey_index: u16,
    pub path_bits: u8,
    pub global: Option<GlobalRoute>,
}

impl Peer {
    /// The Q_Key of every general services queue pair.
    pub const GSI_QKEY: u32 = 0x8001_0000;

    /// The subnet management agent at `lid`.
    pub fn smi(lid: Lid) -> Self {
        Self { lid, ..Self::default() }
    }

    /// The general services agents at `lid`.
    pub fn gsi(lid: Lid, sl: Sl, pkey_index: u16) -> Self {
        Self { lid, qp: 1, qkey: Self::GSI_QKEY, sl, pkey_index, ..Self::default() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Packet {
    pub peer: Peer,
    pub mad: Mad,
}
