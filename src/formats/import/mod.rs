//! The text files that sites already have, recognised by their content.
//!
//! Each of `FORMATS` reads one layout of topology into a `draft`, which checks it and makes the
//! snapshot. `complaints` adds what the tool said on standard error, and `routes` reads forwarding
//! tables.
//!
//! A terminal capture has banners, prompts and stray warnings, so lines that belong to no record
//! are passed over. A lost line is noticed all the same where a format names every cable from both
//! ends, or numbers or counts its rows, as all do but ibdiagnet's `.lst`.

mod complaints;
mod cursor;
mod draft;
mod ibdiagnet;
mod link_list;
mod node_records;
mod port_list;
mod routes;
mod subnet_list;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

pub use ibdiagnet::time_of_run;
pub use routes::{ListedTable, Routes, RoutesReader};

use self::ibdiagnet::physical::cables;
use super::ParseError;
use crate::model::Snapshot;

/// Of an adapter, or planes of one port.
const MOST_ADAPTER_PORTS: u8 = 4;

/// A fabric, and what is amiss in its file without making it unreadable.
#[derive(Debug)]
pub struct Imported {
    pub snapshot: Snapshot,
    pub warnings: Vec<ParseError>,
}

struct Format {
    /// Whether a line, trimmed, shows that the text is of this format.
    is_shown_by: fn(&str) -> bool,
    read: fn(&str) -> Result<Imported, ParseError>,
}

const FORMATS: &[Format] = &[
    Format { is_shown_by: node_records::starts_record, read: node_records::read },
    Format { is_shown_by: port_list::starts_record, read: port_list::read },
    Format { is_shown_by: subnet_list::starts_record, read: subnet_list::read },
    Format { is_shown_by: ibdiagnet::database::starts_record, read: ibdiagnet::database::read },
    Format { is_shown_by: ibdiagnet::net_dump::starts_record, read: ibdiagnet::net_dump::read },
    Format { is_shown_by: link_list::starts_record, read: link_list::read },
];

/// What the text does not say is left at zero, and out of the snapshot's facts.
pub fn fabric(text: &str) -> Result<Imported, ParseError> {
    complaints::read_around(&as_printed(text), records)
}

fn records(text: &str) -> Result<Imported, ParseError> {
    let mut shown = (1..).zip(text.lines()).filter_map(|(number, line)| {
        Some((number, FORMATS.iter().position(|format| (format.is_shown_by)(line.trim()))?))
    });
    let (_, format) = shown.next().ok_or_else(|| ParseError::new(why_no_fabric(text)))?;
    let mut imported = (FORMATS[format].read)(text)?;
    if let Some((line, _)) = shown.find(|&(_, other)| other != format) {
        let warning = "a file of another kind starts here, and is not read";
        imported.warnings.push(ParseError::at(line, warning));
    }
    imported.snapshot.taken = imported.snapshot.taken.or_else(|| time_of_run(text));
    Ok(imported)
}

fn why_no_fabric(text: &str) -> &'static str {
    if cables::is_shown_by(text) {
        "ibdiagnet's .cables lists modules, and not how they are linked: name the folder that holds \
         it and the run's .db_csv"
    } else {
        "not a snapshot, a cache, a topology of ibdiagnet's or OpenSM's, or the output of \
         ibnetdiscover or iblinkinfo: it describes no nodes"
    }
}

/// Gives a fabric the modules in ibdiagnet's `.cables`, and returns the warnings.
pub fn modules(
    text: &str,
    is_of_other_run: bool,
    fabric: &mut Snapshot,
) -> Result<Vec<ParseError>, ParseError> {
    cables::read(&as_printed(text), is_of_other_run, fabric)
}

/// Without the colour codes of a terminal's log, the hard spaces of a copy from a web page, or the
/// marks of a quotation in a mail.
fn as_printed(text: &str) -> Cow<'_, str> {
    const HARD_SPACE: char = '\u{a0}';
    let is_quoted = text.contains('>') && text.lines().any(|line| unquoted(line) != line);
    if !is_quoted && !text.contains(['\x1b', '\0', HARD_SPACE]) {
        return text.into();
    }
    let mut printed = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let characters = anstream::adapter::strip_str(unquoted(line)).flat_map(str::chars);
        printed.extend(characters.map(|it| if it == HARD_SPACE { ' ' } else { it }));
    }
    printed.into()
}

fn unquoted(mut line: &str) -> &str {
    while let Some(rest) = line.trim_start_matches([' ', '\t']).strip_prefix('>') {
        line = rest.strip_prefix(' ').unwrap_or(rest);
    }
    line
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
