//! The legacy text of each kind of record.

use std::fmt::{Formatter, Result};
use std::ops::Range;

use crate::model::{Facts, NameMap};
use crate::wire::sa::Record;
use crate::wire::{Keys, Layout};

/// What the text depends on besides the record.
#[derive(Clone, Copy)]
pub struct Style<'a> {
    pub names: &'a NameMap,
    pub keys: Keys,
    /// Whether the SA reports a switch's MulticastFDBTop.
    pub multicast_top: bool,
    pub facts: Facts,
}

pub trait Dump: Record {
    fn dump(&self, style: Style<'_>, f: &mut Formatter<'_>) -> Result;
}

/// Writes an indented line for each `"label" "format" value`, with dots as far as a column.
///
/// A table has many lines, and each piece that goes through a formatter is slow. So the dots are
/// cut to length when compiling, and the lines go out together.
macro_rules! lines {
    ($f:expr, $column:literal; $($label:literal $format:literal $value:expr;)*) => {
        let mut text = String::with_capacity(1024);
        $({
            const { assert!($label.len() <= $column) };
            const START: &str = concat!("\t\t", $label, "........................................");
            text.push_str(const { START.split_at(2 + $column).0 });
            std::fmt::write(&mut text, format_args!($format, $value))?;
            text.push('\n');
        })*
        $f.write_str(&text)?;
    };
}

mod services;
mod tables;
mod topology;
mod traffic;

pub use services::class_port_info;
pub use topology::manager_port;
pub use traffic::{group, member, member_line};

/// Some bytes of a record as one number, for where the text runs several fields together.
fn packed(layout: &impl Layout, bytes: Range<usize>) -> u64 {
    layout.bytes()[bytes].iter().fold(0, |number, &byte| number << 8 | u64::from(byte))
}
