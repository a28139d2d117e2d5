//! What typed JSON needs beyond serde's derive.

use std::io::{self, Write};

use serde::{Serialize, Serializer};
use serde_json::ser::Formatter;

use crate::text::is_unprintable;

/// One value on a line of its own.
pub fn write_line(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    value.serialize(&mut serde_json::Serializer::with_formatter(&mut *out, OneLine))?;
    writeln!(out)
}

struct OneLine;

impl Formatter for OneLine {
    fn write_string_fragment<W: Write + ?Sized>(
        &mut self,
        out: &mut W,
        text: &str,
    ) -> io::Result<()> {
        write_escaped(out, text)
    }
}

/// Part of a string. JSON itself would let most unprintable characters through to a terminal.
pub fn write_escaped(out: &mut (impl Write + ?Sized), text: &str) -> io::Result<()> {
    let mut written = 0;
    for (at, unprintable) in text.match_indices(is_unprintable) {
        out.write_all(&text.as_bytes()[written..at])?;
        unprintable.encode_utf16().try_for_each(|unit| write!(out, "\\u{unit:04x}"))?;
        written = at + unprintable.len();
    }
    out.write_all(&text.as_bytes()[written..])
}

/// An array whose elements are made as they are written.
pub struct Array<F>(pub F);

impl<F: Fn() -> I, I: IntoIterator<Item: Serialize>> Serialize for Array<F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0())
    }
}

/// An object with these keys and values, in this order.
pub struct Object<K, V>(pub Vec<(K, V)>);

impl<K, V> FromIterator<(K, V)> for Object<K, V> {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        Self(entries.into_iter().collect())
    }
}

impl<K: Serialize, V: Serialize> Serialize for Object<K, V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn unprintable_characters_are_escaped_and_read_back() {
        let (text, mut line) = ("é\x1b\x7f\u{9b}a\u{202e}\u{e0041}\"z", Vec::new());
        super::write_line(&mut line, &text).unwrap();
        assert_eq!(serde_json::from_slice::<String>(&line).unwrap(), text);
        assert_eq!(
            String::from_utf8(line).unwrap().trim_end(),
            r#""é\u001b\u007f\u009ba\u202e\udb40\udc41\"z""#
        );
    }
}
