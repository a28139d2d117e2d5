//! The management datagram and its headers.

use std::fmt;

use super::{Attribute, DirectedPath, FieldValue, Key, Lid, bits};

/// A management class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Class(pub u8);

impl Class {
    pub const SMP: Self = Self(0x01);
    pub const SA: Self = Self(0x03);
    pub const PERF: Self = Self(0x04);
    pub const MELLANOX: Self = Self(0x0a);
    pub const CONGESTION: Self = Self(0x21);
    pub const PING: Self = Self(0x32);
    pub const SYSSTAT: Self = Self(0x33);
    pub const SMP_DIRECTED: Self = Self(0x81);

    pub const fn is_smp(self) -> bool {
        matches!(self, Self::SMP | Self::SMP_DIRECTED)
    }

    /// The class of its attributes, where [`Class::SMP`] stands for both kinds of SMP.
    pub const fn undirected(self) -> Self {
        if self.is_smp() { Self::SMP } else { self }
    }

    /// Whether this is a vendor class of the second range, which vendors share by OUI.
    pub const fn has_oui(self) -> bool {
        matches!(self.0, 0x30..=0x4f)
    }

    pub const fn has_rmpp(self) -> bool {
        matches!(self, Self::SA) || self.has_oui()
    }

    pub const fn version(self) -> u8 {
        match self {
            Self::SA | Self::CONGESTION => 2,
            _ => 1,
        }
    }

    /// Where the class's headers end, in bytes.
    pub const fn payload_offset(self) -> usize {
        match self {
            Self::SMP | Self::SMP_DIRECTED | Self::PERF | Self::CONGESTION => 64,
            Self::SA => 56,
            _ if self.has_oui() => 40,
            _ => Mad::HEADER_SIZE,
        }
    }
}

/// What a MAD asks for or answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Method(pub u8);

impl Method {
    pub const GET: Self = Self(0x01);
    pub const SET: Self = Self(0x02);
    pub const TRAP: Self = Self(0x05);
    pub const GET_TABLE: Self = Self(0x12);
    pub const DELETE: Self = Self(0x15);
    const RESPONSE_BIT: u8 = 0x80;

    pub fn is_response(self) -> bool {
        self.0 & Self::RESPONSE_BIT != 0
    }

    /// The method of the reply to this one.
    pub fn response(self) -> Self {
        let answered = if self == Self::SET { Self::GET } else { self };
        Self(answered.0 | Self::RESPONSE_BIT)
    }

    /// Whether it leaves its receiver as it was.
    pub fn only_reads(self) -> bool {
        matches!(self, Self::GET | Self::GET_TABLE)
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::GET => f.write_str("Get"),
            Self::SET => f.write_str("Set"),
            Self::TRAP => f.write_str("Trap"),
            Self::GET_TABLE => f.write_str("GetTable"),
            Self::DELETE => f.write_str("Delete"),
            Self(other) => write!(f, "method {other:#04x}"),
        }
    }
}

/// An attribute's number within its class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AttributeId(pub u16);

/// The lower half of a transaction ID. The kernel owns the upper half.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Tid(pub u32);

/// The organisation that a vendor MAD belongs to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Oui(pub u32);

impl Oui {
    pub const OPEN_FABRICS: Self = Self(0x00_1405);
}

/// The status of a reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MadStatus(pub u16);

impl MadStatus {
    pub const OK: Self = Self(0);
    pub const BUSY: Self = Self(0x0001);
    pub const REDIRECT: Self = Self(0x0002);
    pub const BAD_VERSION: Self = Self(0x0004);
    pub const UNSUPPORTED_METHOD: Self = Self(0x0008);
    pub const UNSUPPORTED_ATTRIBUTE: Self = Self(0x000c);
    pub const INVALID_VALUE: Self = Self(0x001c);

    /// The code in the upper byte, whose meaning depends on the class.
    pub fn class_code(self) -> u8 {
        (self.0 >> 8) as u8
    }
}

impl fmt::Display for MadStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let meaning = match *self {
            Self::BUSY => " (busy)",
            Self::REDIRECT => " (redirected elsewhere)",
            Self::BAD_VERSION => " (class or version not supported)",
            Self::UNSUPPORTED_METHOD => " (method not supported)",
            Self::UNSUPPORTED_ATTRIBUTE => " (attribute not supported)",
            Self::INVALID_VALUE => " (invalid port, block or value)",
            _ => "",
        };
        write!(f, "status {:#06x}{meaning}", self.0)
    }
}

/// One MAD, or a whole RMPP message. It is never shorter than the common header, and class
/// headers that it is too short for read as zero.
#[derive(Clone, PartialEq, Eq)]
pub struct Mad(Vec<u8>);

/// Declares accessors for header fields, each as `name: Type = byte offset, bit width`.
macro_rules! header {
    ($($(#[$meta:meta])* $name:ident: $type:ty = $offset:literal, $width:literal;)*) => {
        #[allow(dead_code, reason = "a table declares both accessors, used or not")]
        impl Mad {
            pastey::paste! { $(
                $(#[$meta])*
                pub fn $name(&self) -> $type {
                    FieldValue::read(&self.0, $offset * 8, $width)
                }

                pub fn [<set_ $name>](&mut self, value: $type) {
                    FieldValue::write(value, &mut self.0, $offset * 8, $width);
                }
            )* }
        }
    };
}

header! {
    /// Directed routes only.
    hop_pointer: u8 = 6, 8;
    modifier: u32 = 20, 32;
    /// Directed routes only.
    directed_source: Lid = 32, 16;
    /// Directed routes only.
    directed_destination: Lid = 34, 16;
    /// SA only.
    sa_key: Key = 36, 64;
    /// SA only: the distance between the records of a table, in 8-byte words.
    record_words: u16 = 44, 16;
    /// SA only: which fields of the record to match.
    component_mask: u64 = 48, 64;
}

impl Mad {
    pub const SIZE: usize = 256;
    pub const HEADER_SIZE: usize = 24;
    const HOP_COUNT: usize = 7;
    const PATH: usize = 128;
    const RMPP_ACTIVE: u8 = 1;

    pub fn new(class: Class, method: Method, attribute: AttributeId, modifier: u32) -> Self {
        let mut mad = Self(vec![0; Self::SIZE]);
        mad.0[..4].copy_from_slice(&[1, class.0, class.version(), method.0]);
        mad.0[16..18].copy_from_slice(&attribute.0.to_be_bytes());
        mad.set_modifier(modifier);
        mad
    }

    /// `None` if the bytes are too few to be a MAD.
    pub fn from_bytes(bytes: Vec<u8>) -> Option<Self> {
        (bytes.len() >= Self::HEADER_SIZE).then_some(Self(bytes))
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn class(&self) -> Class {
        Class(self.0[1])
    }

    pub fn method(&self) -> Method {
        Method(self.0[3])
    }

    pub fn attribute_id(&self) -> AttributeId {
        AttributeId(u16::read(&self.0, 128, 16))
    }

    /// In a directed route the top bit is the direction, and no part of the status.
    fn status_field(&self) -> (usize, usize) {
        if self.class() == Class::SMP_DIRECTED { (33, 15) } else { (32, 16) }
    }

    pub fn status(&self) -> MadStatus {
        let (offset, width) = self.status_field();
        MadStatus(u16::read(&self.0, offset, width))
    }

    pub fn set_status(&mut self, status: MadStatus) {
        let (offset, width) = self.status_field();
        status.0.write(&mut self.0, offset, width);
    }

    pub fn tid(&self) -> Tid {
        Tid(u32::read(&self.0, 96, 32))
    }

    pub fn set_tid(&mut self, tid: Tid) {
        tid.0.write(&mut self.0, 96, 32);
    }

    /// Vendor classes of the second range only.
    pub fn oui(&self) -> Oui {
        Oui(u32::read(&self.0, 37 * 8, 24))
    }

    pub fn set_oui(&mut self, oui: Oui) {
        oui.0.write(&mut self.0, 37 * 8, 24);
    }

    /// In bits, in a class that has a key.
    fn key_offset(&self) -> Option<usize> {
        match self.class() {
            Class::SMP | Class::SMP_DIRECTED | Class::MELLANOX | Class::CONGESTION => Some(24 * 8),
            Class::SA => Some(36 * 8),
            _ => None,
        }
    }

    /// The M_Key, SM_Key, VS_Key or CC_Key.
    pub fn key(&self) -> Option<Key> {
        Some(Key::read(&self.0, self.key_offset()?, 64))
    }

    pub fn set_key(&mut self, key: Key) {
        if let Some(offset) = self.key_offset() {
            key.write(&mut self.0, offset, 64);
        }
    }

    /// The outward path of a directed route; `None` if it claims too many hops.
    pub fn path(&self) -> Option<DirectedPath> {
        let length = usize::from(self.0[Self::HOP_COUNT]) + 1;
        DirectedPath::from_bytes(self.0.get(Self::PATH..Self::PATH + length)?).ok()
    }

    pub fn set_path(&mut self, path: &DirectedPath) {
        self.0[Self::HOP_COUNT] = path.hops().len() as u8;
        self.write_at(Self::PATH, path.bytes());
    }

    /// Whether it travels by RMPP, which lets it have any length.
    pub fn is_rmpp(&self) -> bool {
        self.class().has_rmpp()
            && self.0.get(26).is_some_and(|flags| flags & Self::RMPP_ACTIVE != 0)
    }

    /// Makes this an RMPP message that holds exactly `payload`.
    pub fn set_rmpp_payload(&mut self, payload: &[u8]) {
        const VERSION_AND_DATA_TYPE: [u8; 2] = [1, 1];
        self.0.resize(self.class().payload_offset(), 0);
        self.write_at(24, &VERSION_AND_DATA_TYPE);
        self.write_at(26, &[Self::RMPP_ACTIVE]);
        self.0.extend_from_slice(payload);
    }

    /// What follows the class's headers. In an SMP that is the 64 bytes of the attribute.
    pub fn payload(&self) -> &[u8] {
        let rest = self.0.get(self.class().payload_offset()..).unwrap_or_default();
        if self.class().is_smp() { &rest[..rest.len().min(64)] } else { rest }
    }

    /// Overwrites the start of the payload, as far as there is room.
    pub fn set_payload(&mut self, payload: &[u8]) {
        let length = payload.len().min(self.payload().len());
        self.write_at(self.class().payload_offset(), &payload[..length]);
    }

    /// Overwrites the bytes from `offset`, as far as there is room.
    pub fn write_at(&mut self, offset: usize, bytes: &[u8]) {
        bits::copy(self.0.get_mut(offset..).unwrap_or_default(), bytes);
    }

    pub fn attribute<A: Attribute>(&self) -> A {
        A::from_bytes(self.0.get(A::OFFSET..).unwrap_or_default())
    }

    /// The reply to this request, still with the request's payload.
    pub fn reply(&self, status: MadStatus) -> Self {
        let mut reply = self.clone();
        reply.0.resize(Self::SIZE, 0);
        reply.0[3] = self.method().response().0;
        if self.class() == Class::SMP_DIRECTED {
            reply.0[4] = 0x80;
        }
        reply.set_status(status);
        reply
    }
}

/// The common header alone, since the rest may hold keys.
impl fmt::Debug for Mad {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "class {:#04x} method {:#04x} attribute {:#06x} modifier {:#x} status {:#x} tid {:#x} length {}",
            self.class().0,
            self.method().0,
            self.attribute_id().0,
            self.modifier(),
            self.status().0,
            self.tid().0,
            self.0.len()
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_direction_bit_is_no_status() {
        let reply =
            Mad::new(Class::SMP_DIRECTED, Method::SET, AttributeId(0x15), 1).reply(MadStatus::OK);
        assert_eq!(reply.bytes()[..6], [1, 0x81, 1, 0x81, 0x80, 0]);
        assert_eq!(reply.status(), MadStatus::OK);
    }

    #[test]
    fn a_bare_header_is_safe_to_read() {
        assert!(Mad::from_bytes(vec![0; 23]).is_none());
        for class in 0..=255 {
            let mad = Mad::from_bytes(vec![class; 24]).unwrap();
            assert_eq!((mad.payload().len(), mad.component_mask(), mad.path()), (0, 0, None));
            assert!(!mad.is_rmpp());
        }
    }
}
