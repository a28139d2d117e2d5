//! How a Get says what it is about, so that it can be made, filed and recognised without knowing
//! its attribute.

use super::{
    Address, Attribute, AttributeId, Class, ClassPortInfo, Key, Mad, Method, PortNumber, Request,
    bits,
};

const MODIFIER_BYTES: usize = 4;

/// A request's modifier, and the start of its payload after it.
type Operands = [u8; MODIFIER_BYTES + Selector::PAYLOAD_BYTES];

/// At most 32 bits of a request. The offset counts from the modifier, which the payload follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub offset: u16,
    pub width: u8,
}

impl Span {
    pub const NONE: Self = Self { offset: 0, width: 0 };

    /// `width` bits of the modifier, above its lowest `shift`.
    pub const fn modifier(shift: u8, width: u8) -> Self {
        Self { offset: (32 - shift - width) as u16, width }
    }

    /// Bits of the payload, counted as in an attribute's table.
    pub const fn payload(offset: u16, width: u8) -> Self {
        assert!(width <= 32 && offset as usize + width as usize <= 8 * Selector::PAYLOAD_BYTES);
        Self { offset: 32 + offset, width }
    }

    fn write(self, operands: &mut Operands, value: u32) {
        bits::write(operands, self.offset.into(), self.width.into(), value.into());
    }

    /// Reads the bits, and clears them.
    fn take(self, operands: &mut Operands) -> u32 {
        let value = bits::read(operands, self.offset.into(), self.width.into());
        self.write(operands, 0);
        value as u32
    }
}

/// Where the Get of an attribute names its subject. An attribute's table gives it as `about(…)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Selector {
    pub port: Span,
    /// Whether only a switch heeds `port`, and an adapter answers for the port that is asked.
    pub is_port_for_switches: bool,
    /// The number of a block, or of a part such as a fan.
    pub index: Span,
    /// What else the Get carries, where that tells apart tables with one attribute ID.
    pub modifier: u32,
    pub payload: [u8; Self::PAYLOAD_BYTES],
}

impl Selector {
    pub const PAYLOAD_BYTES: usize = 48;

    pub const fn new(port: Span, index: Span) -> Self {
        let payload = [0; Self::PAYLOAD_BYTES];
        Self { port, is_port_for_switches: false, index, modifier: 0, payload }
    }

    /// The modifier is the port, but for its top bit, which in PortInfo is a flag.
    pub const PORT: Self = Self::new(Span::modifier(0, 31), Span::NONE);

    /// That of an attribute whose table names none: the modifier is the index, and a performance
    /// attribute has the port in its second byte.
    pub const fn usual(class: Class) -> Self {
        let port = if matches!(class, Class::PERF) { Span::payload(8, 8) } else { Span::NONE };
        Self::new(port, Span::modifier(0, 32))
    }

    pub const fn for_switches(self) -> Self {
        Self { is_port_for_switches: true, ..self }
    }

    /// A request's operands, without its port and its index.
    fn fixed_operands(&self) -> Operands {
        let mut operands = [0; size_of::<Operands>()];
        Span::modifier(0, 32).write(&mut operands, self.modifier);
        bits::copy(&mut operands[MODIFIER_BYTES..], &self.payload);
        operands
    }
}

/// One attribute, and the form of its Get.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Topic {
    /// [`Class::SMP`] stands for both kinds of SMP.
    pub class: Class,
    pub attribute: AttributeId,
    pub selector: Selector,
}

impl Topic {
    pub const fn of<A: Attribute>() -> Self {
        Self { class: A::CLASS, attribute: A::ID, selector: A::SELECTOR }
    }

    /// For an attribute of which only the class and the ID are known.
    pub fn usual(class: Class, attribute: AttributeId) -> Self {
        let selector = match attribute {
            ClassPortInfo::ID => Selector::new(Span::NONE, Span::NONE),
            _ => Selector::usual(class),
        };
        Self { class: class.undirected(), attribute, selector }
    }

    pub fn request(&self, to: Address, port: PortNumber, index: u32) -> Request {
        let mut operands = self.selector.fixed_operands();
        self.selector.port.write(&mut operands, port.into());
        self.selector.index.write(&mut operands, index);
        let modifier = Span::modifier(0, 32).take(&mut operands);
        Request::new(to, self.class, Method::GET, self.attribute, modifier)
            .with_payload(&operands[MODIFIER_BYTES..])
    }

    /// The port's number and the index that a request names, if it is about this topic.
    pub fn subject_of(&self, request: &Mad) -> Option<(u32, u32)> {
        let asked = Self::usual(request.class(), request.attribute_id());
        if (asked.class, asked.attribute) != (self.class, self.attribute) {
            return None;
        }
        let mut operands = [0; size_of::<Operands>()];
        Span::modifier(0, 32).write(&mut operands, request.modifier());
        bits::copy(&mut operands[MODIFIER_BYTES..], request.payload());
        if self.class == Class::MELLANOX {
            operands[MODIFIER_BYTES..][..size_of::<Key>()].fill(0);
        }
        let Selector { port, index, .. } = self.selector;
        let subject = (port.take(&mut operands), index.take(&mut operands));
        let fixed = self.selector.fixed_operands();
        (fixed.iter().all(|&byte| byte == 0) || operands == fixed).then_some(subject)
    }
}
