//! Where keys travel in a MAD.

use std::ops::Range;

use super::{Class, Key, Mad, bits};

/// The trap that reports a wrong M_Key, and quotes it.
const BAD_M_KEY_TRAP: u64 = 256;

impl Mad {
    /// A copy that is safe to store: the key in its header and those in its payload are zero.
    pub fn without_keys(&self) -> Self {
        let mut copy = self.clone();
        copy.set_key(Key(0));
        if let Some(key) = self.key_in_attribute() {
            let stride = match (self.class(), usize::from(self.record_words())) {
                (Class::SA, words @ 1..) => words * 8,
                _ => usize::MAX,
            };
            for record in (self.class().payload_offset()..self.bytes().len()).step_by(stride) {
                copy.write_at(record + key.start, &[0; 16][..key.len()]);
            }
        }
        copy
    }

    /// The bytes of the attribute, or of each record of a table, that hold a key.
    fn key_in_attribute(&self) -> Option<Range<usize>> {
        let class = if self.class().is_smp() { Class::SMP } else { self.class() };
        Some(match (class, self.attribute_id().0) {
            (Class::SMP, 0x02) if bits::read(self.payload(), 32, 16) == BAD_M_KEY_TRAP => 24..32,
            (Class::SMP, 0x15) => 0..8,        // PortInfo
            (Class::SMP, 0x20) => 8..16,       // SMInfo
            (Class::CONGESTION, 0x12) => 0..8, // CongestionKeyInfo
            (Class::SA, 0x12) => 4..12,        // PortInfoRecord
            (Class::SA, 0x18) => 12..20,       // SMInfoRecord
            (Class::SA, 0x31) => 32..48,       // ServiceRecord
            (Class::SA, 0x3b) => 0..16,        // ServiceAssociationRecord
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::smp::{PortInfo, SmInfo};
    use crate::wire::{Attribute, AttributeId, Layout, Method};

    fn assert_loses_its_keys<A: Attribute>(class: Class) {
        let attribute = A::from_bytes(&[0xff; Mad::SIZE]);
        let mut mad = Mad::new(class, Method::SET, A::ID, 0);
        let mut expected = mad.clone();
        mad.set_key(Key(u64::MAX));
        mad.set_payload(attribute.bytes());
        expected.set_payload(attribute.without_keys().bytes());
        assert_ne!(mad.payload(), expected.payload());
        assert_eq!(mad.without_keys().bytes(), expected.bytes(), "{}", A::NAME);
    }

    #[test]
    fn what_an_attribute_declares_secret_is_removed() {
        assert_loses_its_keys::<PortInfo>(Class::SMP);
        assert_loses_its_keys::<PortInfo>(Class::SMP_DIRECTED);
        assert_loses_its_keys::<SmInfo>(Class::SMP);
    }

    #[test]
    fn every_record_of_a_table_loses_its_key_even_one_cut_short() {
        let mut mad = Mad::new(Class::SA, Method::GET_TABLE.response(), AttributeId(0x12), 0);
        mad.set_record_words(9);
        mad.set_rmpp_payload(&[0xff; 72 * 5 + 7]);
        for record in mad.without_keys().payload().chunks(72) {
            for (at, &byte) in record.iter().enumerate() {
                assert_eq!(byte == 0, (4..12).contains(&at));
            }
        }
    }
}
