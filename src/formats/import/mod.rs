//! The text files that sites already have, recognised by their content.
//!
//! `node_records`, `port_list` and `subnet_list` each read one format of topology into a `draft`,
//! which checks it and makes the snapshot. `routes` reads forwarding tables.
//!
//! A terminal capture has banners, prompts and stray warnings, so lines that belong to no record
//! are passed over. That is safe because each format names every cable from both ends, and counts
//! or numbers its table entries: a lost line leaves a contradiction, which is an error.

mod cursor;
mod draft;
mod node_records;
mod port_list;
mod routes;
mod subnet_list;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

pub use routes::{ListedTable, Routes, RoutesReader};

use super::ParseError;
use crate::model::Snapshot;

/// Reads ibnetdiscover's output (plain, `-p`, `-g` or `-f`), an ibsim topology, or OpenSM's
/// opensm-subnet.lst. What the text does not say is left at zero, and out of the snapshot's facts.
pub fn fabric(text: &str) -> Result<Snapshot, ParseError> {
    type Reader = fn(&str) -> Result<draft::FabricDraft, ParseError>;
    let text = &*as_printed(text);
    let recognise = |line: &str| -> Option<Reader> {
        match line.trim_start() {
            line if node_records::starts_record(line) => Some(node_records::read),
            line if port_list::starts_record(line) => Some(port_list::read),
            line if subnet_list::starts_record(line) => Some(subnet_list::read),
            _ => None,
        }
    };
    let unknown = "not a snapshot, a cache, ibnetdiscover's output or opensm-subnet.lst: it describes no nodes";
    let read = text.lines().find_map(recognise).ok_or_else(|| ParseError::new(unknown))?;
    let mut draft = read(text)?;
    draft.unended_line = (!text.ends_with('\n')).then(|| text.lines().count());
    draft.finish()
}

/// Without the colour codes of a terminal's log, or the hard spaces of a copy from a web page.
fn as_printed(text: &str) -> Cow<'_, str> {
    const HARD_SPACE: char = '\u{a0}';
    if !text.contains(['\x1b', '\0', HARD_SPACE]) {
        return text.into();
    }
    anstream::adapter::strip_str(text).to_string().replace(HARD_SPACE, " ").into()
}

/// Calls `read` on each line, trimmed, and gives its complaint the line's number.
fn for_each_line<'a>(
    text: &'a str,
    mut read: impl FnMut(usize, &'a str) -> Result<(), String>,
) -> Result<(), ParseError> {
    (1..).zip(text.lines()).try_for_each(|(number, line)| {
        read(number, line.trim()).map_err(|complaint| ParseError::at(number, complaint))
    })
}
