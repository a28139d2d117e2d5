//! ibdiagnet2.db_csv: the attributes that ibdiagnet read, as a series of tables.
//!
//! `table` finds the sections and their cells. `topology` makes a fabric of the three that every run
//! has, and `counters`, `attributes` and `physical` add what the run did not skip. No column that
//! holds a key is ever read.

mod attributes;
mod counters;
mod physical;
mod table;
mod topology;

use std::time::Duration;

use jiff::Timestamp;

use self::table::{Section, Sections};
use super::{comment, parse_time};
use crate::formats::ParseError;
use crate::formats::import::Imported;

pub fn starts_record(line: &str) -> bool {
    table::starts_known_section(line) || line.starts_with("# INDEX_TABLE")
}

pub fn read(text: &str) -> Result<Imported, ParseError> {
    let sections = Sections::of(text)?;
    let mut imported = topology::read(text, &sections)?;
    imported.warnings.extend(sections.lost_rows()?);

    let arguments = about_run(&sections, "Args")?;
    let command = arguments.as_deref().or_else(|| comment(text, "Running command"));
    let pause = command.and_then(pause_between_samples).unwrap_or_default();
    counters::read(&sections, pause, &mut imported)?;
    attributes::read(&sections, text.len(), &mut imported.snapshot)?;
    physical::read(&sections, &mut imported);
    imported.warnings.extend(sections.first_errors.map(|(line, name)| {
        let warning = format!("ibdiagnet reported errors of its own, in {name:.64} and its log");
        ParseError::at(line, warning)
    }));
    Ok(imported)
}

/// The text need be no more than the start of the file.
pub fn time_of_run(text: &str) -> Option<Timestamp> {
    const END: &str = "END_RUN_INFO";
    let section = text.get(text.find("START_RUN_INFO")?..text.find(END)? + END.len())?;
    parse_time(&about_run(&Sections::of(section).ok()?, "Date").ok()??)
}

fn about_run(sections: &Sections<'_>, column: &str) -> Result<Option<String>, ParseError> {
    let Some(run) = sections.table(Section::RunInfo) else { return Ok(None) };
    let (column, mut cell) = (run.column(column), None);
    run.for_each_row(|row| {
        cell = row.text(&column).map(String::from);
        Ok(())
    })?;
    Ok(cell)
}

/// The file has no time for its two readings of the counters, but it has the command line.
fn pause_between_samples(command: &str) -> Option<Duration> {
    const DEFAULT: Duration = Duration::from_secs(1);
    let Some((_, rest)) = command.split_once("--pm_pause_time") else { return Some(DEFAULT) };
    let seconds: u32 = rest.trim_start_matches('=').split_whitespace().next()?.parse().ok()?;
    Some(Duration::from_secs(seconds.into()))
}
