//! Removing the keys from a MAD. Each `attribute!` table enters itself here, so a field is hidden
//! because of its type.

use super::{Attribute, Class, Field, Key, Mad};

/// `None` for an attribute that holds no key.
pub struct Eraser(Option<fn(&mut Mad)>);

inventory::collect!(Eraser);

impl Eraser {
    pub const fn of<A: Attribute>() -> Self {
        Self(if Field::any_holds_keys(A::FIELDS) { Some(Mad::erase_keys_of::<A>) } else { None })
    }
}

impl Mad {
    /// A copy that is safe to store: the key in its header and those in its payload are zero.
    pub fn without_keys(&self) -> Self {
        let mut mad = self.clone();
        mad.set_key(Key(0));
        for erase in inventory::iter::<Eraser>().filter_map(|eraser| eraser.0) {
            erase(&mut mad);
        }
        mad
    }

    /// In the attribute, or in each record of a table, if it is an `A`.
    fn erase_keys_of<A: Attribute>(&mut self) {
        let class = self.class().undirected();
        if (class, self.attribute_id()) != (A::CLASS, A::ID) {
            return;
        }
        let stride = match (class, usize::from(self.record_words())) {
            (Class::SA, words @ 1..) => words * 8,
            _ => usize::MAX,
        };
        for start in (A::OFFSET..self.bytes().len()).step_by(stride) {
            let safe = A::from_bytes(&self.bytes()[start..]).without_keys();
            self.write_at(start, safe.bytes());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::cc::KeyInfo;
    use crate::wire::sa::{PortInfoRecord, ServiceRecord, SmInfoRecord};
    use crate::wire::smp::notice::{BadManagementKey, Notice, NoticeType};
    use crate::wire::smp::{PortInfo, SmInfo};
    use crate::wire::{AttributeId, Layout, Method};

    /// The bytes of a payload of ones that become zero.
    fn erased<A: Attribute>(class: Class) -> Vec<usize> {
        let mut mad = Mad::new(class, Method::SET, A::ID, 0);
        mad.set_key(Key(u64::MAX));
        mad.set_payload(&[0xff; Mad::SIZE]);
        let safe = mad.without_keys();
        assert!(safe.bytes()[Mad::HEADER_SIZE..A::OFFSET].iter().all(|&byte| byte == 0));
        (0..A::SIZE).filter(|&at| safe.payload()[at] == 0).collect()
    }

    attribute! {
        pub struct Inner[12] {
            key: Key = 32, 64;
        }
    }

    attribute! {
        pub struct Novel[28] = PERF, 0xfe01 {
            parts: [Inner; 2] = 32, 192;
        }
    }

    #[test]
    fn a_new_table_loses_its_keys_without_being_listed() {
        assert_eq!(erased::<Novel>(Class::PERF), Vec::from_iter((8..16).chain(20..28)));
    }

    #[test]
    fn the_vendor_class_loses_its_key_whatever_the_attribute() {
        let mut mad = Mad::new(Class::MELLANOX, Method::GET, AttributeId(0x1234), 0);
        mad.set_key(Key(u64::MAX));
        assert_eq!(mad.payload()[..8], [0xff; 8]);
        assert!(!mad.without_keys().bytes().contains(&0xff));
    }

    #[test]
    fn keys_go_and_all_else_stays() {
        assert_eq!(erased::<PortInfo>(Class::SMP_DIRECTED), Vec::from_iter(0..8));
        assert_eq!(erased::<SmInfo>(Class::SMP), Vec::from_iter(8..16));
        assert_eq!(erased::<KeyInfo>(Class::CONGESTION), Vec::from_iter(0..8));
        assert_eq!(erased::<SmInfoRecord>(Class::SA), Vec::from_iter(12..20));
        assert_eq!(erased::<ServiceRecord>(Class::SA), Vec::from_iter(32..48));
    }

    #[test]
    fn a_trap_does_not_quote_the_key() {
        let mut details = BadManagementKey::default();
        details.set_m_key(Key(u64::MAX));
        let mut mad = Mad::new(Class::SMP, Method::TRAP, Notice::ID, 0);
        mad.set_payload(Notice::generic(NoticeType::Security, 256, &details).bytes());
        assert!(!mad.without_keys().bytes().contains(&0xff));
    }

    #[test]
    fn every_record_of_a_table_loses_its_key_even_one_cut_short() {
        let mut mad = Mad::new(Class::SA, Method::GET_TABLE.response(), PortInfoRecord::ID, 0);
        mad.set_record_words(9);
        mad.set_rmpp_payload(&[0xff; 72 * 5 + 7]);
        for record in mad.without_keys().payload().chunks(72) {
            for (at, &byte) in record.iter().enumerate() {
                assert_eq!(byte == 0, (4..12).contains(&at));
            }
        }
    }
}
