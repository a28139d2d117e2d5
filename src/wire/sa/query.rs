//! Selecting records by their fields.

use std::ops::Range;

use crate::wire::{Address, Attribute, Mad, Method, Request, bits};

/// An attribute of the SA.
pub trait Record: Attribute {
    /// The width in bits of each component, reserved ones included. Bit `n` of a component mask
    /// selects by the `n`th.
    const COMPONENTS: &'static [usize];
}

/// Each component's bit in the mask, and its bits in the record.
fn components<R: Record>() -> impl Iterator<Item = (u64, Range<usize>)> {
    R::COMPONENTS.iter().enumerate().scan(0, |end, (index, width)| {
        *end += width;
        Some((1 << index, *end - width..*end))
    })
}

/// The values that some fields of a record must have. A field is named by its accessor, so the
/// component mask cannot disagree with the values:
/// `Query::all().with(PathRecord::set_source_lid, lid)`.
#[derive(Clone, Debug)]
pub struct Query<R> {
    values: R,
    /// Ones in the fields that select, and zeros elsewhere.
    selected: R,
    pub modifier: u32,
}

impl<R: Record> Query<R> {
    pub fn all() -> Self {
        Self { values: R::default(), selected: R::default(), modifier: 0 }
    }

    /// The query that a request carries.
    pub fn of(request: &Mad) -> Self {
        let mut selected = R::default();
        let mask = request.component_mask();
        for bit in components::<R>().filter(|(bit, _)| mask & bit != 0).flat_map(|(_, bits)| bits) {
            bits::write(selected.bytes_mut(), bit, 1, 1);
        }
        Self { values: request.attribute(), selected, modifier: request.modifier() }
    }

    /// Also selects by what `set` writes.
    pub fn with<T: Copy>(mut self, set: impl Fn(&mut R, T), value: T) -> Self {
        set(&mut self.values, value);
        let written = written_bits(|record| set(record, value));
        self.selected.bytes_mut().iter_mut().zip(written).for_each(|(byte, new)| *byte |= new);
        self
    }

    /// [`with`](Self::with), if there is a value.
    pub fn with_some<T: Copy>(self, set: impl Fn(&mut R, T), value: Option<T>) -> Self {
        match value {
            Some(value) => self.with(set, value),
            None => self,
        }
    }

    /// No longer selects by what `set` writes.
    pub fn without<T: Default>(mut self, set: impl Fn(&mut R, T)) -> Self {
        let written = written_bits(|record| set(record, T::default()));
        self.selected.bytes_mut().iter_mut().zip(written).for_each(|(byte, old)| *byte &= !old);
        self
    }

    /// The value that a field must have, if it selects.
    pub fn wanted<T: PartialEq>(&self, get: impl Fn(&R) -> T) -> Option<T> {
        (get(&self.selected) != get(&R::default())).then(|| get(&self.values))
    }

    /// The records that have exactly the wanted value in every field that selects.
    pub fn filter(&self, records: impl IntoIterator<Item = R>) -> Vec<R> {
        records.into_iter().filter(|record| self.matches(record)).collect()
    }

    fn matches(&self, record: &R) -> bool {
        let pairs = self.values.bytes().iter().zip(record.bytes());
        pairs.zip(self.selected.bytes()).all(|((wanted, found), mask)| (wanted ^ found) & mask == 0)
    }

    fn component_mask(&self) -> u64 {
        let is_selected = |bit| bits::read(self.selected.bytes(), bit, 1) != 0;
        components::<R>()
            .filter(|(_, bits)| bits.clone().any(is_selected))
            .map(|(bit, _)| bit)
            .sum()
    }

    pub fn request(&self, to: Address, method: Method) -> Request {
        Request::carrying(to, method, self.modifier, &self.values)
            .with_component_mask(self.component_mask())
    }
}

/// A mask of the bits that `write` decides: those that end up alike, whatever they were before.
fn written_bits<R: Record>(write: impl Fn(&mut R)) -> Vec<u8> {
    let (mut zeros, mut ones) = (R::default(), R::default());
    ones.bytes_mut().fill(0xff);
    write(&mut zeros);
    write(&mut ones);
    zeros.bytes().iter().zip(ones.bytes()).map(|(a, b)| !(a ^ b)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::sa::*;
    use crate::wire::{Gid, Guid, Lid, PortNumber, Sl};

    #[test]
    fn the_mask_follows_from_the_fields() {
        let path = Query::all()
            .with(PathRecord::set_service_id, Guid(0))
            .with(PathRecord::set_source_lid, Lid(3))
            .with(PathRecord::set_sl, Sl(0));
        assert_eq!(path.component_mask(), 0b11 | 1 << 5 | 1 << 15);
        let member = Query::all()
            .with(MemberRecord::set_port_gid, Gid::default())
            .with(MemberRecord::set_join_state, 1)
            .with(MemberRecord::set_proxy_join, false);
        assert_eq!(member.component_mask(), 1 << 1 | 1 << 16 | 1 << 17);
        assert_eq!(Query::all().with(MulticastRecord::set_block, 1).component_mask(), 1 << 3);
        assert_eq!(PortInfoRecord::with_capabilities(2).component_mask(), 1 << 7);
    }

    #[test]
    fn a_query_survives_the_wire() {
        let sent = Query::all().with(LinkRecord::set_from_port, PortNumber(0));
        let query = Query::of(&sent.request(Lid(1).into(), Method::GET).encode(0).mad);
        assert_eq!(query.wanted(LinkRecord::from_port), Some(PortNumber(0)));
        assert_eq!(query.wanted(LinkRecord::to_port), None);

        let mut link = LinkRecord::default();
        link.set_to_port(PortNumber(7));
        assert!(query.matches(&link));
        link.set_from_port(PortNumber(1));
        assert!(!query.matches(&link));
        assert!(query.without(LinkRecord::set_from_port).matches(&link));
    }

    #[test]
    fn every_field_begins_where_a_component_does() {
        fn check<R: Record>() {
            let starts: Vec<_> = components::<R>().map(|(_, bits)| bits.start).collect();
            assert_eq!(R::COMPONENTS.iter().sum::<usize>(), R::SIZE * 8, "{}", R::NAME);
            for field in R::FIELDS.iter().filter(|field| field.name != "proxy_join") {
                assert!(starts.contains(&field.offset), "{}.{}", R::NAME, field.name);
            }
        }
        check::<GuidRecord>();
        check::<InformInfoRecord>();
        check::<LinkRecord>();
        check::<MemberRecord>();
        check::<MulticastRecord>();
        check::<NodeRecord>();
        check::<PKeyRecord>();
        check::<PathRecord>();
        check::<PortInfoRecord>();
        check::<ServiceRecord>();
        check::<SlToVlRecord>();
        check::<SmInfoRecord>();
        check::<SwitchInfoRecord>();
        check::<UnicastRecord>();
        check::<VlArbitrationRecord>();
    }
}
