//! What ports have registered with the SA: services, and subscriptions to traps.

use super::Record;
use crate::wire::smp::NodeDescription;
use crate::wire::{Gid, Guid, Key, Lid, PKey};

attribute! {
    pub struct ServiceRecord[176] = SA, 0x31 {
        service_id: Guid = 0, 64;
        gid: Gid = 64, 128;
        pkey: PKey = 192, 16;
        lease_seconds: u32 = 224, 32;
        key: [Key; 2] = 256, 128;
        /// Text of the same size, and as little to be trusted, as a node's description.
        name: NodeDescription = 384, 512;
        data8: [u8; 16] = 896, 128;
        data16: [u16; 8] = 1024, 128;
        data32: [u32; 4] = 1152, 128;
        data64: [Guid; 2] = 1280, 128;
    }
}

impl Record for ServiceRecord {
    const COMPONENTS: &[usize] = &[
        64, 128, 16, 16, 32, 128, 512, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8, 16, 16, 16,
        16, 16, 16, 16, 16, 32, 32, 32, 32, 64, 64,
    ];
}

attribute! {
    pub struct InformInfoRecord[60] = SA, 0xf3 {
        subscriber_gid: Gid = 0, 128;
        subscriber_index: u16 = 128, 16;
        gid: Gid = 192, 128;
        first_lid: Lid = 320, 16;
        last_lid: Lid = 336, 16;
        /// Zero for a vendor's traps.
        is_generic: u8 = 368, 8;
        subscribe: u8 = 376, 8;
        trap_type: u16 = 384, 16;
        /// Of a vendor's traps, the device ID.
        trap_number: u16 = 400, 16;
        /// As secret as a key: the SA shows it only to those who have the SM_Key.
        queue_pair: Key = 416, 24;
        response_time_value: u8 = 443, 5;
        /// Of a vendor's traps, the vendor ID.
        producer_type: u32 = 456, 24;
    }
}

impl Record for InformInfoRecord {
    const COMPONENTS: &[usize] = &[128, 16, 48, 128, 16, 16, 16, 8, 8, 16, 16, 24, 3, 5, 8, 24];
}
