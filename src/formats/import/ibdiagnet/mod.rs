//! The files of NVIDIA's ibdiagnet that have a layout of their own. Its `.lst`, `.ibnetdiscover`
//! and `.fdbs` are dialects of other programs' files, and are read with those.

pub mod database;
pub mod net_dump;
pub mod physical;
#[cfg(test)]
mod tests;

use jiff::Timestamp;
use jiff::fmt::strtime;

use crate::formats::ParseError;

/// The comments with which each of its text files starts and ends.
pub const CREATED: &str = "File created at";
pub const CLOSED: &str = "File closed at";

/// What follows the colon in the comment `# NAME : value`.
pub fn comment<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    text.lines().find_map(|line| {
        let rest = line.trim().strip_prefix('#')?.trim_start().strip_prefix(name)?;
        Some(rest.trim_start().strip_prefix(':')?.trim())
    })
}

/// The names of columns and fields differ between versions in case, blanks and underscores.
fn plain(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|it| it.to_ascii_lowercase()).collect()
}

/// `2025-03-31 23:43:18 UTC +0000`. A zone's name alone is ambiguous.
fn parse_time(text: &str) -> Option<Timestamp> {
    let mut words = text.split_whitespace();
    let (date, time, offset) = (words.next()?, words.next()?, words.next_back()?);
    strtime::parse("%F %T %z", format!("{date} {time} {offset}")).ok()?.to_timestamp().ok()
}

/// When the run that wrote a file began, as the start of the file says. It is the same in all the
/// files of one run.
pub fn time_of_run(text: &str) -> Option<Timestamp> {
    comment(text, "Running timestamp").and_then(parse_time).or_else(|| database::time_of_run(text))
}

/// Whether the file has the last line that ibdiagnet writes, and an error if its heading promises
/// one that is not there. Older versions write neither.
pub fn is_closed(text: &str) -> Result<bool, ParseError> {
    let is_closed = comment(text, CLOSED).is_some();
    if !is_closed && comment(text, CREATED).is_some() {
        let complaint = format!("it ends without ibdiagnet's {CLOSED:?}; is the file truncated?");
        return Err(ParseError::at(text.lines().count(), complaint));
    }
    Ok(is_closed)
}
