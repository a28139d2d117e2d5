//! Multicast groups and their members.

use super::{PathRate, Record, Selector};
use crate::wire::smp::Mtu;
use crate::wire::{Gid, Lid, PKey, Sl};

attribute! {
    /// A port's membership of a group. Without the SM_Key the SA shows only the group.
    pub struct MemberRecord[52] = SA, 0x38 {
        group_gid: Gid = 0, 128;
        port_gid: Gid = 128, 128;
        qkey: u32 = 256, 32;
        group_lid: Lid = 288, 16;
        mtu_selector: Selector = 304, 2;
        mtu_bytes: Mtu = 306, 6;
        traffic_class: u8 = 312, 8;
        pkey: PKey = 320, 16;
        rate_selector: Selector = 336, 2;
        rate_gbps: PathRate = 338, 6;
        packet_life_selector: Selector = 344, 2;
        packet_life: u8 = 346, 6;
        sl: Sl = 352, 4;
        flow_label: u32 = 356, 20;
        hop_limit: u8 = 376, 8;
        scope: u8 = 384, 4;
        join_state: u8 = 388, 4;
        /// OpenSM keeps this in the last bit of its byte, where the specification has the first.
        proxy_join: bool = 399, 1;
    }
}

impl Record for MemberRecord {
    const COMPONENTS: &[usize] =
        &[128, 128, 32, 16, 2, 6, 8, 16, 2, 6, 2, 6, 4, 20, 8, 4, 4, 8, 16];
}

impl MemberRecord {
    /// The bit of the join state that both sends and receives.
    pub const FULL_MEMBER: u8 = 1;
    /// The group that IP over InfiniBand broadcasts to, in the default partition.
    pub const IP_BROADCAST: Gid = Gid(0xff12_401b_ffff_0000_0000_0000_ffff_ffff_u128.to_be_bytes());
}
