//! Removing the keys from a MAD. A test holds the list here to the attributes' tables.

use super::cc::KeyInfo;
use super::sa::{InformInfoRecord, PortInfoRecord, ServiceRecord, SmInfoRecord};
use super::smp::notice::{BadManagementKey, Notice};
use super::smp::{PortInfo, SmInfo};
use super::{Attribute, Class, Key, Layout, Mad};

/// The trap that reports a wrong M_Key, and quotes it.
const BAD_M_KEY_TRAP: u16 = 256;

impl Mad {
    /// A copy that is safe to store: the key in its header and those in its payload are zero.
    pub fn without_keys(&self) -> Self {
        let mut mad = self.clone();
        mad.set_key(Key(0));
        mad.rewrite(PortInfo::without_keys);
        mad.rewrite(SmInfo::without_keys);
        mad.rewrite(notice_without_keys);
        mad.rewrite(KeyInfo::without_keys);
        mad.rewrite(PortInfoRecord::without_keys);
        mad.rewrite(SmInfoRecord::without_keys);
        mad.rewrite(ServiceRecord::without_keys);
        mad.rewrite(InformInfoRecord::without_keys);
        mad
    }

    /// Changes the attribute, or each record of a table, if it is an `A`.
    fn rewrite<A: Attribute>(&mut self, change: impl Fn(&A) -> A) {
        let class = if self.class().is_smp() { Class::SMP } else { self.class() };
        if (class, self.attribute_id()) != (A::CLASS, A::ID) {
            return;
        }
        let stride = match (class, usize::from(self.record_words())) {
            (Class::SA, words @ 1..) => words * 8,
            _ => usize::MAX,
        };
        for start in (A::OFFSET..self.bytes().len()).step_by(stride) {
            let changed = change(&A::from_bytes(&self.bytes()[start..]));
            self.write_at(start, changed.bytes());
        }
    }
}

fn notice_without_keys(notice: &Notice) -> Notice {
    let mut copy = *notice;
    if notice.trap_number() == BAD_M_KEY_TRAP {
        let details = BadManagementKey::from_bytes(&notice.details());
        copy.set_details(details.without_keys().bytes().to_vec());
    }
    copy
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::wire::Method;
    use crate::wire::smp::notice::NoticeType;

    /// The bytes of a payload of ones that become zero.
    fn erased<A: Attribute>(class: Class) -> Vec<usize> {
        let mut mad = Mad::new(class, Method::SET, A::ID, 0);
        mad.set_key(Key(u64::MAX));
        mad.set_payload(&[0xff; Mad::SIZE]);
        let safe = mad.without_keys();
        assert!(safe.bytes()[Mad::HEADER_SIZE..A::OFFSET].iter().all(|&byte| byte == 0));
        (0..A::SIZE).filter(|&at| safe.payload()[at] == 0).collect()
    }

    /// The name and the rows of each `attribute!` table in the sources under `path`, tests aside.
    fn tables(path: &Path) -> Vec<(String, String)> {
        if path.file_stem().is_some_and(|name| name == "tests") {
            return Vec::new();
        }
        if path.is_dir() {
            return path.read_dir().unwrap().flat_map(|it| tables(&it.unwrap().path())).collect();
        }
        let source = std::fs::read_to_string(path).unwrap_or_default();
        let source = source.split("\n#[cfg(test)]\nmod tests {").next().unwrap();
        let table = |text: &str| {
            let declaration = text.split_once("pub struct ").unwrap().1;
            let (name, rest) = declaration.split_once('[').unwrap();
            (name.to_owned(), rest.split_once("\n}").unwrap().0.to_owned())
        };
        source.split("\nattribute! {").skip(1).map(table).collect()
    }

    #[test]
    fn every_table_that_holds_a_key_is_listed() {
        let tables = tables(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"));
        let mut holders = vec!["Key"];
        let mut next = 0;
        while let Some(held) = holders.get(next) {
            let types = [format!(": {held} ="), format!(": [{held};")];
            let outer = tables.iter().filter(|(_, rows)| types.iter().any(|it| rows.contains(it)));
            holders.extend(outer.map(|(name, _)| name.as_str()));
            next += 1;
        }
        assert!(holders.contains(&"PortInfoRecord"), "the tables were not found: {holders:?}");
        let code = include_str!("secrets.rs").split("#[cfg(test)]").next().unwrap();
        for name in &holders[1..] {
            let uses = [format!("rewrite({name}::without_keys)"), format!(" {name}::from_bytes")];
            assert!(uses.iter().any(|it| code.contains(it)), "captures keep the key in {name}");
        }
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
