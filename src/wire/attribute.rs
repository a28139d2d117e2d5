//! Declaring an attribute once: accessors, legacy text and JSON all come from one table.

use std::fmt;

use serde::Serialize;
use serde_json::{Map, Value};

use super::{AttributeId, Class, Selector, bits};

/// Whether to reveal M_Keys, SM_Keys and the like.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Keys {
    #[default]
    Hidden,
    Shown,
}

/// A type that a field can have. Offsets and widths are in bits.
pub trait FieldValue: Sized + Serialize {
    const SECRET: bool = false;
    /// Whether it is secret, or has a part that may be.
    const HOLDS_KEYS: bool = Self::SECRET;

    fn read(bytes: &[u8], offset: usize, width: usize) -> Self;
    fn write(self, bytes: &mut [u8], offset: usize, width: usize);

    fn to_json(self, _: Keys) -> Value {
        serde_json::to_value(self).unwrap_or_default()
    }

    /// Zeroes whatever is secret in a field of this type.
    fn erase_keys(bytes: &mut [u8], offset: usize, width: usize) {
        if Self::SECRET {
            write_bytes(&[], bytes, offset, width);
        }
    }
}

/// Implements [`FieldValue`] for a type that converts to and from a number.
macro_rules! numeric_field {
    ($type:ty, $from:expr, $into:expr $(, secret = $secret:literal)?) => {
        impl $crate::wire::FieldValue for $type {
            $(const SECRET: bool = $secret;)?

            #[inline]
            fn read(bytes: &[u8], offset: usize, width: usize) -> Self {
                let from: fn(u64) -> Self = $from;
                from($crate::wire::bits::read(bytes, offset, width))
            }

            #[inline]
            fn write(self, bytes: &mut [u8], offset: usize, width: usize) {
                let into: fn(Self) -> u64 = $into;
                $crate::wire::bits::write(bytes, offset, width, into(self));
            }
        }
    };
}

numeric_field!(bool, |raw| raw != 0, u64::from);
numeric_field!(u8, |raw| raw as u8, u64::from);
numeric_field!(u16, |raw| raw as u16, u64::from);
numeric_field!(u32, |raw| raw as u32, u64::from);
numeric_field!(u64, |raw| raw, |value| value);

/// A byte-aligned run of bytes.
impl FieldValue for Vec<u8> {
    fn read(bytes: &[u8], offset: usize, width: usize) -> Self {
        bits::slice(bytes, offset, width).to_vec()
    }

    fn write(self, bytes: &mut [u8], offset: usize, width: usize) {
        write_bytes(&self, bytes, offset, width);
    }
}

/// Text that stops at a NUL or at the end of its field. It may hold control characters.
impl FieldValue for String {
    fn read(bytes: &[u8], offset: usize, width: usize) -> Self {
        let text = bits::slice(bytes, offset, width).split(|&byte| byte == 0).next();
        Self::from_utf8_lossy(text.unwrap_or_default()).into_owned()
    }

    fn write(self, bytes: &mut [u8], offset: usize, width: usize) {
        write_bytes(self.as_bytes(), bytes, offset, width);
    }
}

/// Values that share a field equally, such as a counter for each lane.
impl<T: FieldValue, const N: usize> FieldValue for [T; N]
where
    Self: Serialize,
{
    const SECRET: bool = T::SECRET;
    const HOLDS_KEYS: bool = T::HOLDS_KEYS;

    fn read(bytes: &[u8], offset: usize, width: usize) -> Self {
        std::array::from_fn(|index| T::read(bytes, offset + index * width / N, width / N))
    }

    fn write(self, bytes: &mut [u8], offset: usize, width: usize) {
        for (index, value) in self.into_iter().enumerate() {
            value.write(bytes, offset + index * width / N, width / N);
        }
    }

    fn erase_keys(bytes: &mut [u8], offset: usize, width: usize) {
        for index in 0..N {
            T::erase_keys(bytes, offset + index * width / N, width / N);
        }
    }
}

pub fn write_bytes(source: &[u8], bytes: &mut [u8], offset: usize, width: usize) {
    let field = bytes.iter_mut().skip(offset / 8).take(width / 8);
    for (byte, value) in field.zip(source.iter().chain(std::iter::repeat(&0))) {
        *byte = *value;
    }
}

/// How the legacy tools print a field.
#[derive(Clone, Copy)]
pub enum Format {
    Decimal,
    /// `0x`, then two digits for each byte of the field.
    Hex,
    /// Two digits for each byte, with no prefix.
    Bytes,
    With(fn(u64, &mut fmt::Formatter<'_>) -> fmt::Result),
    /// A line for each of this many values, with its index after the label.
    Numbered(usize, &'static Format),
    /// Left out of the text, but not of the JSON.
    Omitted,
}

/// One row of an attribute's table.
pub struct Field {
    pub name: &'static str,
    pub label: &'static str,
    pub offset: usize,
    pub width: usize,
    pub format: Format,
    pub secret: bool,
    pub holds_keys: bool,
    pub to_json: fn(&Field, &[u8], Keys) -> Value,
    pub erase_keys: fn(&mut [u8], usize, usize),
}

impl Field {
    /// The field as a number; of a field wider than 64 bits, the start.
    pub fn read(&self, bytes: &[u8]) -> u64 {
        bits::read(bytes, self.offset, self.width.min(64))
    }

    pub fn write(&self, bytes: &mut [u8], value: u64) {
        bits::write(bytes, self.offset, self.width.min(64), value);
    }

    pub fn maximum(&self) -> u64 {
        u64::MAX >> (64 - self.width.min(64))
    }

    /// The value as the legacy tools print it.
    pub fn text<'a>(&'a self, bytes: &'a [u8], keys: Keys) -> impl fmt::Display + 'a {
        fmt::from_fn(move |f| match self.format {
            _ if self.secret && keys == Keys::Hidden => f.write_str("<not displayed>"),
            Format::Decimal => write!(f, "{}", self.read(bytes)),
            Format::With(format) => format(self.read(bytes), f),
            Format::Hex | Format::Omitted if self.width <= 64 => {
                let digits = self.width.div_ceil(8) * 2;
                write!(f, "0x{:0digits$x}", self.read(bytes))
            }
            _ => bits::slice(bytes, self.offset, self.width)
                .iter()
                .try_for_each(|byte| write!(f, "{byte:02x}")),
        })
    }

    fn write_lines(&self, bytes: &[u8], keys: Keys, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.format {
            Format::Omitted => Ok(()),
            Format::Numbered(count, &format) => (0..count).try_for_each(|index| {
                let width = self.width / count;
                let part = Self { offset: self.offset + index * width, width, format, ..*self };
                writeln!(f, "{}", Dotted(&format!("{}{index}", self.label), part.text(bytes, keys)))
            }),
            _ => writeln!(f, "{}", Dotted(self.label, self.text(bytes, keys))),
        }
    }

    pub fn json(&self, bytes: &[u8], keys: Keys) -> Value {
        match keys {
            Keys::Hidden if self.secret => Value::Null,
            _ => (self.to_json)(self, bytes, keys),
        }
    }

    pub fn json_as<T: FieldValue>(&self, bytes: &[u8], keys: Keys) -> Value {
        T::read(bytes, self.offset, self.width).to_json(keys)
    }

    pub const fn any_holds_keys(fields: &[Field]) -> bool {
        match fields {
            [] => false,
            [first, rest @ ..] => first.holds_keys || Self::any_holds_keys(rest),
        }
    }

    /// Stops the build when fields overlap or reach past their attribute.
    pub const fn check(fields: &[Field], size: usize) {
        let mut index = 0;
        while index < fields.len() {
            let (start, end) = (fields[index].offset, fields[index].offset + fields[index].width);
            assert!(end <= size * 8, "a field reaches past its attribute");
            let mut earlier = 0;
            while earlier < index {
                let other = &fields[earlier];
                assert!(
                    end <= other.offset || other.offset + other.width <= start,
                    "fields overlap"
                );
                earlier += 1;
            }
            index += 1;
        }
    }
}

/// The legacy `Label:......value`, with no line end.
pub struct Dotted<'a, T>(pub &'a str, pub T);

impl<T: fmt::Display> fmt::Display for Dotted<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(label, value) = self;
        let dots = "................................".get(label.len()..).unwrap_or_default();
        write!(f, "{label}:{dots}{value}")
    }
}

/// Raw bytes with a table of fields. The bytes stay raw because a Set must return the bits that
/// it does not know.
pub trait Layout: Clone + Default {
    const NAME: &'static str;
    const SIZE: usize;
    const FIELDS: &'static [Field];

    fn bytes(&self) -> &[u8];
    fn bytes_mut(&mut self) -> &mut [u8];

    /// Takes as many bytes as fit; those missing are zero.
    fn from_bytes(bytes: &[u8]) -> Self {
        let mut layout = Self::default();
        bits::copy(layout.bytes_mut(), bytes);
        layout
    }

    /// A [`Dotted`] line for each field that `keep` accepts.
    fn dotted_where(&self, keys: Keys, keep: impl Fn(&Field) -> bool) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            Self::FIELDS
                .iter()
                .filter(|field| keep(field))
                .try_for_each(|field| field.write_lines(self.bytes(), keys, f))
        })
    }

    fn dotted(&self, keys: Keys) -> impl fmt::Display {
        self.dotted_where(keys, |_| true)
    }

    /// An object keyed by the fields' names.
    fn json(&self, keys: Keys) -> Map<String, Value> {
        let entry = |field: &Field| (field.name.to_owned(), field.json(self.bytes(), keys));
        Self::FIELDS.iter().map(entry).collect()
    }

    /// A copy that is safe to store or log.
    fn without_keys(&self) -> Self {
        let mut copy = self.clone();
        for field in Self::FIELDS {
            (field.erase_keys)(copy.bytes_mut(), field.offset, field.width);
        }
        copy
    }
}

/// A layout that can be asked for by class and id.
pub trait Attribute: Layout {
    const CLASS: Class;
    const ID: AttributeId;
    /// Where it starts in the MAD, in bytes.
    const OFFSET: usize = Self::CLASS.payload_offset();
    const SELECTOR: Selector = Selector::usual(Self::CLASS);
}

/// Declares a [`Layout`], and with `= CLASS, id` an [`Attribute`]. After those,
/// `about(…)` gives its [`Selector`], if that is not the usual one.
///
/// A row is `name: Type = bit offset, bit width, "legacy label", Format;` and gives `name()` and
/// `set_name()`. Rows print in the order in which they are written, and not at all without a
/// label and a format. One layout can be a field of another.
macro_rules! attribute {
    (
        $(#[$meta:meta])*
        pub struct $name:ident[$size:expr] $(= $class:ident, $id:literal $(, at $start:literal)? $(, about($selector:expr))?)? {
            $(
                $(#[$field_meta:meta])*
                $field:ident: $type:ty = $offset:expr, $width:expr $(, $label:literal, $format:ident $(($($with:expr),+))?)?;
            )*
        }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub struct $name([u8; $size]);

        #[allow(dead_code, reason = "a table declares every field, used or not")]
        #[allow(clippy::wrong_self_convention, reason = "a link's fields are from and to")]
        impl $name {
            pastey::paste! { $(
                $(#[$field_meta])*
                #[inline]
                pub fn $field(&self) -> $type {
                    $crate::wire::FieldValue::read(&self.0, $offset, $width)
                }

                #[inline]
                pub fn [<set_ $field>](&mut self, value: $type) {
                    $crate::wire::FieldValue::write(value, &mut self.0, $offset, $width);
                }
            )* }
        }

        impl $crate::wire::Layout for $name {
            const NAME: &'static str = stringify!($name);
            const SIZE: usize = $size;
            const FIELDS: &'static [$crate::wire::Field] = &[$($crate::wire::Field {
                name: stringify!($field),
                label: [$($label,)? stringify!($field)][0],
                offset: $offset,
                width: $width,
                format: [$($crate::wire::Format::$format $(($($with),+))?,)? $crate::wire::Format::Omitted][0],
                secret: <$type as $crate::wire::FieldValue>::SECRET,
                holds_keys: <$type as $crate::wire::FieldValue>::HOLDS_KEYS,
                to_json: $crate::wire::Field::json_as::<$type>,
                erase_keys: <$type as $crate::wire::FieldValue>::erase_keys,
            }),*];

            fn bytes(&self) -> &[u8] {
                &self.0
            }

            fn bytes_mut(&mut self) -> &mut [u8] {
                &mut self.0
            }
        }

        const _: () = $crate::wire::Field::check(<$name as $crate::wire::Layout>::FIELDS, $size);

        $(impl $crate::wire::Attribute for $name {
            const CLASS: $crate::wire::Class = $crate::wire::Class::$class;
            const ID: $crate::wire::AttributeId = $crate::wire::AttributeId($id);
            $(const OFFSET: usize = $start;)?
            $(const SELECTOR: $crate::wire::Selector = $selector;)?
        }

        inventory::submit!($crate::wire::secrets::Eraser::of::<$name>());)?

        impl Default for $name {
            fn default() -> Self {
                Self([0; $size])
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                let safe = $crate::wire::Layout::without_keys(self);
                write!(f, "{}({:02x?})", stringify!($name), safe.0)
            }
        }

        /// With keys hidden; `Layout::json` can show them.
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                $crate::wire::Layout::json(self, $crate::wire::Keys::Hidden).serialize(serializer)
            }
        }

        layout_field!($name);
    };
}

/// Lets a layout be a field of another.
macro_rules! layout_field {
    ($name:ident) => {
        impl $crate::wire::FieldValue for $name {
            const HOLDS_KEYS: bool =
                $crate::wire::Field::any_holds_keys(<Self as $crate::wire::Layout>::FIELDS);

            fn read(bytes: &[u8], offset: usize, width: usize) -> Self {
                $crate::wire::Layout::from_bytes($crate::wire::bits::slice(bytes, offset, width))
            }

            fn write(self, bytes: &mut [u8], offset: usize, width: usize) {
                $crate::wire::attribute::write_bytes(&self.0, bytes, offset, width);
            }

            fn to_json(self, keys: $crate::wire::Keys) -> serde_json::Value {
                match <Self as $crate::wire::Layout>::FIELDS {
                    [] => serde_json::to_value(self).unwrap_or_default(),
                    _ => $crate::wire::Layout::json(&self, keys).into(),
                }
            }

            fn erase_keys(bytes: &mut [u8], offset: usize, width: usize) {
                let safe = $crate::wire::Layout::without_keys(&Self::read(bytes, offset, width));
                safe.write(bytes, offset, width);
            }
        }
    };
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::wire::{Key, Lid};

    attribute! {
        pub struct Example[12] {
            key: Key = 0, 64, "Key", Hex;
            lid: Lid = 64, 16, "Lid", Decimal;
            flags: u8 = 83, 5, "Flags", Hex;
        }
    }

    attribute! {
        pub struct Outer[14] {
            digits: [u8; 4] = 0, 16;
            inner: Example = 16, 96;
        }
    }

    fn example() -> Example {
        let mut example = Example::from_bytes(&[0xff; 12]);
        example.set_lid(Lid(3));
        example.set_flags(1);
        example
    }

    #[test]
    fn unknown_bits_survive_a_change() {
        assert_eq!(example().bytes()[8..], [0, 3, 0xe1, 0xff]);
    }

    #[test]
    fn keys_are_hidden_unless_asked_for() {
        assert_eq!(
            example().dotted(Keys::Hidden).to_string(),
            "Key:.............................<not displayed>\n\
             Lid:.............................3\n\
             Flags:...........................0x01\n"
        );
        assert_eq!(json!(example()), json!({"key": null, "lid": 3, "flags": 1}));
        assert_eq!(example().json(Keys::Shown)["key"], "0xffffffffffffffff");
        assert_eq!(example().without_keys().key(), Key(0));
    }

    #[test]
    fn a_layout_inside_another_keeps_its_keys_to_itself() {
        let mut outer = Outer::from_bytes(&[0x12, 0x34]);
        outer.set_inner(example());
        assert_eq!(
            json!(outer),
            json!({"digits": [1, 2, 3, 4], "inner": {"key": null, "lid": 3, "flags": 1}})
        );
        assert_eq!(outer.json(Keys::Shown)["inner"]["key"], "0xffffffffffffffff");
        assert_eq!(outer.without_keys().inner(), example().without_keys());
    }
}
