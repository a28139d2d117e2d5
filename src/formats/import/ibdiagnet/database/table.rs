//! The sections of a db_csv, and their cells by the names of their columns.
//!
//! It is not quite CSV: a description is put in quotes, but those within it are not escaped.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::marker::PhantomData;

use super::super::plain;
use crate::formats::{ParseError, numbered_lines};
use crate::model::{NodeId, PortId, PortKey, Topology};
use crate::wire::{Field, Guid, Layout, PortNumber};

/// A spreadsheet may change the separator, and pads short lines with it.
const SEPARATORS: [char; 3] = [',', ';', '\t'];

/// Those that are read. A file has some thirty more.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Section {
    RunInfo,
    Nodes,
    Ports,
    Links,
    Switches,
    Labels,
    PortsExtended,
    Managers,
    Counters,
    CounterChanges,
    Firmware,
    PKeys,
    AdaptiveRouting,
    Temperatures,
    Modules,
    Index,
}

const SECTIONS: [(Section, &str); 16] = [
    (Section::RunInfo, "RUN_INFO"),
    (Section::Nodes, "NODES"),
    (Section::Ports, "PORTS"),
    (Section::Links, "LINKS"),
    (Section::Switches, "SWITCHES"),
    (Section::Labels, "PORT_HIERARCHY_INFO"),
    (Section::PortsExtended, "PORT_INFO_EXTENDED"),
    (Section::Managers, "SM_INFO"),
    (Section::Counters, "PM_INFO"),
    (Section::CounterChanges, "PM_DELTA"),
    (Section::Firmware, "NODES_INFO"),
    (Section::PKeys, "PKEY"),
    (Section::AdaptiveRouting, "AR_INFO"),
    (Section::Temperatures, "TEMP_SENSING"),
    (Section::Modules, "CABLE_INFO"),
    (Section::Index, "INDEX_TABLE"),
];

fn is_padding(character: char) -> bool {
    SEPARATORS.contains(&character) || character.is_whitespace() || character == '"'
}

/// The section's name, if the line is `START_NAME` or `END_NAME` as `prefix` says.
fn marker<'a>(line: &'a str, prefix: &str) -> Option<&'a str> {
    let name = line.trim_matches(is_padding).strip_prefix(prefix)?;
    name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_').then_some(name)
}

pub fn starts_known_section(line: &str) -> bool {
    marker(line, "START_").is_some_and(|name| SECTIONS.iter().any(|(_, known)| *known == name))
}

#[derive(Default)]
pub struct Sections<'a> {
    tables: BTreeMap<Section, Table<'a>>,
    /// The line and the name of the first section in which ibdiagnet lists errors that it found.
    pub first_errors: Option<(usize, &'a str)>,
    last_line: usize,
}

impl<'a> Sections<'a> {
    pub fn of(text: &'a str) -> Result<Self, ParseError> {
        let mut sections = Self::default();
        // The open section's name, its first line, and where its content starts.
        let (mut open, mut offset) = (None, 0);
        for (number, line) in (1..).zip(text.split_inclusive('\n')) {
            match (open, marker(line, "START_"), marker(line, "END_")) {
                (None, Some(name), _) => open = Some((name, number, offset + line.len())),
                (Some((name, first, start)), _, Some(ended)) if ended == name => {
                    sections.add(name, first, &text[start..offset])?;
                    open = None;
                }
                (Some(_), Some(_), _) | (Some(_), _, Some(_)) => break,
                (None, None, Some(name)) => {
                    let complaint = format!("the section {name:.64} ends, but never started");
                    return Err(ParseError::at(number, complaint));
                }
                (_, None, None) => {}
            }
            offset += line.len();
            sections.last_line = number;
        }
        if let Some((name, first, _)) = open {
            let complaint = format!("the section {name:.64} has no end; is the file truncated?");
            return Err(ParseError::at(first, complaint));
        }
        // The index is the last section, and a comment at the start says where it is.
        if text.contains("# INDEX_TABLE") {
            sections.required(Section::Index)?;
        }
        Ok(sections)
    }

    fn add(&mut self, name: &'a str, line: usize, content: &'a str) -> Result<(), ParseError> {
        if name.starts_with("ERRORS") && filled_lines(content).nth(1).is_some() {
            self.first_errors.get_or_insert((line, name));
        }
        let Some(&(section, name)) = SECTIONS.iter().find(|(_, known)| *known == name) else {
            return Ok(());
        };
        match self.tables.insert(section, Table::new(name, line, content)) {
            Some(first) => Err(ParseError::at(
                line,
                format!(
                    "the section {name} is on line {} already; are there two runs?",
                    first.line
                ),
            )),
            None => Ok(()),
        }
    }

    /// `None` too if it has no rows, and so perhaps no header.
    pub fn table(&self, section: Section) -> Option<&Table<'a>> {
        self.tables.get(&section).filter(|table| filled_lines(table.content).nth(1).is_some())
    }

    /// A warning for each section that has fewer rows than the index counts.
    pub fn lost_rows(&self) -> Result<Vec<ParseError>, ParseError> {
        let mut warnings = Vec::new();
        let Some(index) = self.table(Section::Index) else { return Ok(warnings) };
        let (name, rows) = (index.column("Name"), index.column("Rows"));
        // Each is counted once, however often the index names it.
        let mut unseen: Vec<&Table<'_>> = self.tables.values().collect();
        index.for_each_row(|row| {
            let (name, counted) = (row.text(&name), row.number::<usize>(&rows)?.unwrap_or(0));
            for table in unseen.extract_if(.., |table| Some(table.name) == name.as_deref()) {
                let present = filled_lines(table.content).skip(1).count();
                if present < counted {
                    let name = table.name;
                    let warning = format!("the section {name} has {present} of its {counted} rows");
                    warnings.push(ParseError::at(table.line, warning));
                }
            }
            Ok(())
        })?;
        Ok(warnings)
    }

    pub fn required(&self, section: Section) -> Result<&Table<'a>, ParseError> {
        self.tables.get(&section).ok_or_else(|| {
            let name = SECTIONS[section as usize].1;
            let complaint = format!("it ends without the section {name}; is the file truncated?");
            ParseError::at(self.last_line, complaint)
        })
    }
}

fn filled_lines(content: &str) -> impl Iterator<Item = (usize, &str)> {
    numbered_lines(content).filter(|(_, line)| !line.chars().all(is_padding))
}

pub struct Table<'a> {
    name: &'static str,
    /// That of its `START_`.
    pub line: usize,
    separator: char,
    headings: Vec<String>,
    content: &'a str,
}

/// One that the table lacks has no value in any row.
pub struct Column {
    name: String,
    index: Option<usize>,
}

impl Column {
    pub fn is_present(&self) -> bool {
        self.index.is_some()
    }
}

/// The two columns that say which port a row is about.
pub struct PortColumns {
    node: Column,
    number: Column,
}

/// Columns that hold an attribute's fields as they are on the wire.
pub struct FieldColumns<L>(Vec<(Column, &'static Field)>, PhantomData<L>);

impl<'a> Table<'a> {
    fn new(name: &'static str, line: usize, content: &'a str) -> Self {
        let header = filled_lines(content).next().map_or("", |(_, header)| header);
        let separator = header.chars().find(|it| SEPARATORS.contains(it)).unwrap_or(',');
        let headings = header.trim_end_matches(is_padding).split(separator).map(plain).collect();
        Self { name, line, separator, headings, content }
    }

    pub fn column(&self, name: &str) -> Column {
        let wanted = plain(name);
        Column { name: name.to_owned(), index: self.headings.iter().position(|it| *it == wanted) }
    }

    /// The first that it has of a column's names.
    pub fn required(&self, names: &[&str]) -> Result<Column, ParseError> {
        names.iter().map(|name| self.column(name)).find(Column::is_present).ok_or_else(|| {
            let complaint = format!("the section {} has no column {}", self.name, names[0]);
            ParseError::at(self.line, complaint)
        })
    }

    pub fn port_columns(&self) -> Result<PortColumns, ParseError> {
        let number = self.required(&["PortNum", "PortNumber", "LocalPortNum"])?;
        Ok(PortColumns { node: self.required(&["NodeGUID"])?, number })
    }

    /// Those of a cable's first or second end.
    pub fn end_columns(&self, end: u8) -> Result<PortColumns, ParseError> {
        let node = self.required(&[&format!("NodeGuid{end}")])?;
        Ok(PortColumns { node, number: self.required(&[&format!("PortNum{end}")])? })
    }

    /// Each name of a column goes with that of its field.
    pub fn field_columns<L: Layout>(&self, names: &[(&str, &str)]) -> FieldColumns<L> {
        let pair = |&(column, field): &(&str, &str)| {
            let field = L::FIELDS.iter().find(|it| it.name == field && !it.holds_keys);
            (self.column(column), field.expect("each column is given a field that holds no key"))
        };
        FieldColumns(names.iter().map(pair).collect(), PhantomData)
    }

    pub fn for_each_row(
        &self,
        mut read: impl FnMut(&Row<'a>) -> Result<(), String>,
    ) -> Result<(), ParseError> {
        for (offset, text) in filled_lines(self.content).skip(1) {
            let line = self.line + offset;
            let outcome = self.cells(text).and_then(|cells| read(&Row { line, cells }));
            outcome.map_err(|cause| ParseError::at(line, format!("in {}, {cause}", self.name)))?;
        }
        Ok(())
    }

    fn cells(&self, row: &'a str) -> Result<Vec<&'a str>, String> {
        let (mut cells, expected) = (split(row, self.separator), self.headings.len());
        while cells.len() > expected && cells.pop_if(|cell| cell.is_empty()).is_some() {}
        if cells.len() != expected && self.headings[0] == "nodedesc" {
            // The description has a quote before a separator, so it is whatever the rest leave.
            cells = row.rsplitn(expected, self.separator).map(str::trim).collect();
            cells.reverse();
            // A row that is short instead has had its description split, and must not pass.
            cells.retain(|cell| !cell.starts_with('"') || cell.ends_with('"'));
        }
        if cells.len() != expected {
            return Err(format!("the row has {} cells, and the header {expected}", cells.len()));
        }
        Ok(cells)
    }
}

/// A cell that starts with a quote goes on until one that ends with a quote.
fn split(row: &str, separator: char) -> Vec<&str> {
    let (mut cells, mut start, mut next) = (Vec::new(), 0, 0);
    for piece in row.split(separator) {
        let quoted = if start == next { piece.trim().strip_prefix('"') } else { Some(piece) };
        let end = next + piece.len();
        next = end + 1;
        if quoted.is_none_or(|rest| rest.trim_end().ends_with('"')) || end == row.len() {
            cells.push(row[start..end].trim());
            start = next;
        }
    }
    cells
}

/// Its complaints name a column and never quote a cell, which might be a key that has slipped.
pub struct Row<'a> {
    pub line: usize,
    cells: Vec<&'a str>,
}

impl<'a> Row<'a> {
    pub fn text(&self, column: &Column) -> Option<Cow<'a, str>> {
        let cell = self.cells[column.index?];
        Some(match cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            Some(quoted) if quoted.contains("\"\"") => quoted.replace("\"\"", "\"").into(),
            Some(quoted) => quoted.into(),
            None => cell.into(),
        })
    }

    /// In decimal or hexadecimal; `None` if the file does not know it.
    pub fn number<T: TryFrom<u64>>(&self, column: &Column) -> Result<Option<T>, String> {
        const UNKNOWN: u64 = u64::MAX - 1;
        let text = self.text(column).unwrap_or_default();
        let text = text.trim();
        let is_word = |word: &&str| text.eq_ignore_ascii_case(word);
        if ["", "N/A", "NA", "ERR", "-1"].iter().any(is_word) {
            return Ok(None);
        }
        let number = match text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
            Some(digits) => u64::from_str_radix(digits, 16),
            None => text.parse(),
        };
        match number.map_err(|_| format!("{} is not a number", column.name))? {
            UNKNOWN => Ok(None),
            number => number.try_into().map(Some).map_err(|_| too_large(column)),
        }
    }

    pub fn known<T: TryFrom<u64>>(&self, column: &Column) -> Result<T, String> {
        self.number(column)?.ok_or_else(|| format!("the row has no {}", column.name))
    }

    pub fn key(&self, columns: &PortColumns) -> Result<PortKey, String> {
        Ok((Guid(self.known(&columns.node)?), PortNumber(self.known(&columns.number)?)))
    }

    pub fn node(&self, column: &Column, topology: &Topology) -> Result<NodeId, String> {
        let guid = Guid(self.known(column)?);
        topology.by_guid(guid).ok_or_else(|| no_node(guid))
    }

    /// The port that the row is about; `None` for an adapter's port that is not on this subnet.
    pub fn port(
        &self,
        columns: &PortColumns,
        topology: &Topology,
    ) -> Result<Option<PortId>, String> {
        let (guid, number) = self.key(columns)?;
        let node = topology.by_guid(guid).ok_or_else(|| no_node(guid))?;
        if number.0 > topology[node].info.port_count() {
            return Err(format!("node {guid} has no port {number}"));
        }
        Ok(topology[node].port(number).map(|_| node.port(number)))
    }

    /// Fields that the row does not know are left at zero. `None` if it knows none.
    pub fn attribute<L: Layout>(&self, columns: &FieldColumns<L>) -> Result<Option<L>, String> {
        let mut attribute = None::<L>;
        for (column, field) in &columns.0 {
            let Some(value) = self.number::<u64>(column)? else { continue };
            if value > field.maximum() {
                return Err(too_large(column));
            }
            field.write(attribute.get_or_insert_default().bytes_mut(), value);
        }
        Ok(attribute)
    }
}

fn too_large(column: &Column) -> String {
    format!("{} is too large", column.name)
}

pub fn no_node(guid: Guid) -> String {
    format!("node {guid} is not in the section NODES")
}
