//! The files of NVIDIA's ibdiagnet that have a layout of their own. Its `.lst`, `.ibnetdiscover`
//! and `.fdbs` are dialects of other programs' files, and are read with those.

pub mod database;
pub mod net_dump;
#[cfg(test)]
mod tests;

use jiff::Timestamp;
use jiff::fmt::strtime;

use crate::formats::ParseError;

/// What follows the colon in the comment `# NAME : value`.
fn comment<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    text.lines().find_map(|line| {
        let rest = line.trim().strip_prefix('#')?.trim_start().strip_prefix(name)?;
        Some(rest.trim_start().strip_prefix(':')?.trim())
    })
}

/// `2025-03-31 23:43:18 UTC +0000`. A zone's name alone is ambiguous.
fn parse_time(text: &str) -> Option<Timestamp> {
    let mut words = text.split_whitespace();
    let (date, time, offset) = (words.next()?, words.next()?, words.next_back()?);
    strtime::parse("%F %T %z", format!("{date} {time} {offset}")).ok()?.to_timestamp().ok()
}

/// When the run that wrote a file began. It is the same in all the files of one run.
pub fn time_of_run(text: &str) -> Option<Timestamp> {
    parse_time(comment(text, "Running timestamp")?)
}

/// Whether the file has the last line that ibdiagnet writes, and an error if its heading promises
/// one that is not there. Older versions write neither.
pub fn is_closed(text: &str) -> Result<bool, ParseError> {
    let is_closed = comment(text, "File closed at").is_some();
    if !is_closed && comment(text, "File created at").is_some() {
        let complaint = "it ends without ibdiagnet's \"File closed at\"; is the file truncated?";
        return Err(ParseError::at(text.lines().count(), complaint));
    }
    Ok(is_closed)
}
