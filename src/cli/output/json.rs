//! One JSON object that is written as its members come, so that no result is held in memory twice.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

use crate::formats::json::write_escaped;

/// The nesting depth of the document's own members.
const TOP: usize = 1;

#[derive(Default)]
pub struct Document {
    /// On one line, as the last record of a stream.
    pub is_compact: bool,
    depth: usize,
    /// Whether the innermost object or array has nothing in it yet.
    is_empty: bool,
    /// The key of the array to which elements are being added.
    open_array: Option<String>,
    /// Whether the next object lends its members to the document.
    is_flattening: bool,
}

impl Document {
    pub fn members(&mut self, out: &mut impl Write, object: &impl Serialize) -> io::Result<()> {
        self.return_to_top(out)?;
        self.is_flattening = true;
        self.write(out, object)
    }

    pub fn member(
        &mut self,
        out: &mut impl Write,
        key: &str,
        value: &impl Serialize,
    ) -> io::Result<()> {
        self.key(out, key)?;
        self.write(out, value)
    }

    /// Starts an array, unless it is the one that is open.
    pub fn array(&mut self, out: &mut impl Write, key: &str) -> io::Result<()> {
        if self.open_array.as_deref() != Some(key) {
            self.key(out, key)?;
            self.open(out, b"[")?;
            self.open_array = Some(key.to_owned());
        }
        Ok(())
    }

    pub fn element(
        &mut self,
        out: &mut impl Write,
        key: &str,
        value: &impl Serialize,
    ) -> io::Result<()> {
        self.array(out, key)?;
        self.separate(out)?;
        self.write(out, value)
    }

    /// Ends the document, if it has begun.
    pub fn finish(&mut self, out: &mut impl Write) -> io::Result<()> {
        if self.depth == 0 {
            return Ok(());
        }
        self.return_to_top(out)?;
        self.close(out, b"}")?;
        writeln!(out)
    }

    fn write(&mut self, out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
        Ok(value.serialize(&mut Serializer::with_formatter(out, self))?)
    }

    fn key(&mut self, out: &mut impl Write, key: &str) -> io::Result<()> {
        self.return_to_top(out)?;
        self.separate(out)?;
        self.write(out, &key)?;
        self.colon(out)
    }

    fn return_to_top(&mut self, out: &mut impl Write) -> io::Result<()> {
        match self.open_array.take() {
            Some(_) => self.close(out, b"]"),
            None if self.depth == 0 => self.open(out, b"{"),
            None => Ok(()),
        }
    }

    fn open(&mut self, out: &mut (impl Write + ?Sized), bracket: &[u8]) -> io::Result<()> {
        self.depth += 1;
        self.is_empty = true;
        out.write_all(bracket)
    }

    fn close(&mut self, out: &mut (impl Write + ?Sized), bracket: &[u8]) -> io::Result<()> {
        self.depth -= 1;
        if !std::mem::take(&mut self.is_empty) {
            self.new_line(out)?;
        }
        out.write_all(bracket)
    }

    fn separate(&mut self, out: &mut (impl Write + ?Sized)) -> io::Result<()> {
        if !std::mem::take(&mut self.is_empty) {
            out.write_all(b",")?;
        }
        self.new_line(out)
    }

    fn colon(&self, out: &mut (impl Write + ?Sized)) -> io::Result<()> {
        out.write_all(if self.is_compact { b":" } else { b": " })
    }

    fn new_line(&self, out: &mut (impl Write + ?Sized)) -> io::Result<()> {
        if !self.is_compact {
            out.write_all(b"\n")?;
            (0..self.depth).try_for_each(|_| out.write_all(b"  "))?;
        }
        Ok(())
    }
}

impl Formatter for &mut Document {
    fn write_string_fragment<W: Write + ?Sized>(
        &mut self,
        out: &mut W,
        text: &str,
    ) -> io::Result<()> {
        write_escaped(out, text)
    }

    fn begin_object<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        if std::mem::take(&mut self.is_flattening) { Ok(()) } else { self.open(out, b"{") }
    }

    fn end_object<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        if self.depth == TOP { Ok(()) } else { self.close(out, b"}") }
    }

    fn begin_object_key<W: Write + ?Sized>(&mut self, out: &mut W, _: bool) -> io::Result<()> {
        self.separate(out)
    }

    fn begin_object_value<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.colon(out)
    }

    fn begin_array<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.open(out, b"[")
    }

    fn end_array<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.close(out, b"]")
    }

    fn begin_array_value<W: Write + ?Sized>(&mut self, out: &mut W, _: bool) -> io::Result<()> {
        self.separate(out)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn pieces_come_out_as_the_whole_would() {
        let whole = json!({"a": {"b": [1, {}]}, "c": [], "d": [{"e": 1}, 2], "f\"": null, "g": []});
        for (is_compact, expected) in
            [(true, format!("{whole}\n")), (false, format!("{whole:#}\n"))]
        {
            let (mut document, out) =
                (Document { is_compact, ..Document::default() }, &mut Vec::new());
            document.members(out, &json!({})).unwrap();
            document.members(out, &json!({"a": {"b": [1, {}]}, "c": []})).unwrap();
            document.array(out, "d").unwrap();
            document.element(out, "d", &json!({"e": 1})).unwrap();
            document.element(out, "d", &2).unwrap();
            document.member(out, "f\"", &()).unwrap();
            document.array(out, "g").unwrap();
            document.finish(out).unwrap();
            assert_eq!(String::from_utf8_lossy(out), expected);
        }
    }
}
