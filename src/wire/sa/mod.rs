//! Subnet administration: records, and queries for them.

mod multicast;
mod path;
mod query;
mod services;
mod tables;
mod topology;

pub use multicast::MemberRecord;
pub use path::{PathRate, PathRecord, Selector};
pub use query::{Query, Record};
pub use services::{InformInfoRecord, ServiceRecord};
pub use tables::{
    GuidRecord, MulticastRecord, PKeyRecord, SlToVlRecord, UnicastRecord, VlArbitrationRecord,
};
pub use topology::{LinkRecord, NodeRecord, PortInfoRecord, SmInfoRecord, SwitchInfoRecord};

use super::{Mad, MadStatus};

/// The bit of the SA's second capability mask that says it reports MulticastFDBTop.
pub const REPORTS_MULTICAST_TOP: u32 = 1 << 3;

code! {
    /// Why the SA turned a request down: the upper byte of the status.
    pub enum Refusal else "reason {}" {
        NoResources = 1 => "it is out of resources",
        Invalid = 2 => "the request is invalid, or needs the SM_Key",
        NoRecords = 3 => "no record matches",
        TooManyRecords = 4 => "more than one record matches",
        InvalidGid = 5 => "a GID is invalid",
        InsufficientComponents = 6 => "the request must select by more fields",
        Denied = 7 => "the request is denied",
    }
}

impl Refusal {
    pub fn of(status: MadStatus) -> Option<Self> {
        (status.class_code() != 0).then(|| status.class_code().into())
    }
}

impl From<Refusal> for MadStatus {
    fn from(refusal: Refusal) -> Self {
        Self(u16::from(u8::from(refusal)) << 8)
    }
}

/// The records in the reply to a GetTable; `None` if they lie too close together to be whole.
pub fn read_table<R: Record>(reply: &Mad) -> Option<Vec<R>> {
    match usize::from(reply.record_words()) * 8 {
        0 => Some(Vec::new()),
        stride if stride < R::SIZE => None,
        stride => Some(reply.payload().chunks_exact(stride).map(R::from_bytes).collect()),
    }
}

/// Makes `reply` a table of these records.
pub fn write_table<R: Record>(reply: &mut Mad, records: &[R]) {
    let stride = R::SIZE.next_multiple_of(8);
    let mut payload = vec![0; records.len() * stride];
    for (slot, record) in payload.chunks_exact_mut(stride).zip(records) {
        slot[..R::SIZE].copy_from_slice(record.bytes());
    }
    reply.set_rmpp_payload(&payload);
    reply.set_record_words(if records.is_empty() { 0 } else { (stride / 8) as u16 });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::{Attribute, Class, Lid, Method};

    fn table(count: u16) -> (Mad, Vec<NodeRecord>) {
        let record = |lid| {
            let mut record = NodeRecord::default();
            record.set_lid(Lid(lid));
            record
        };
        let records: Vec<_> = (1..=count).map(record).collect();
        let mut reply = Mad::new(Class::SA, Method::GET_TABLE.response(), NodeRecord::ID, 0);
        write_table(&mut reply, &records);
        (reply, records)
    }

    #[test]
    fn a_table_of_any_size_reads_back() {
        for count in [0, 1, 2, 2260] {
            let (reply, records) = table(count);
            assert_eq!(reply.bytes().len(), 56 + 112 * usize::from(count));
            assert_eq!(read_table(&reply), Some(records));
        }
    }

    #[test]
    fn overlapping_records_are_no_table() {
        let (mut reply, _) = table(3);
        reply.set_record_words(13);
        assert_eq!(read_table::<NodeRecord>(&reply), None);
    }
}
