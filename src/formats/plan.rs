//! Cabling plans, usually in the CSV layout of UFM's NDT files: a header, then a row a cable.
//!
//! ```text
//! #StartDevice,StartPort,EndDevice,EndPort,LinkType
//! node001,node001 mlx5_0,leaf01,Port 1,Data
//! leaf01,Port 21,core1,Blade 16_Port 2/20,Data
//! ```

use std::path::Path;

use csv::{ReaderBuilder, StringRecord, Trim};

use super::fabric::{self, Content};
use super::{FileError, ParseError, Warn};
use crate::model::{Plan, PlannedCable, PlannedEnd, Socket};
use crate::text::abridge;
use crate::wire::PortNumber;

const HEADINGS: [&str; 4] = ["StartDevice", "StartPort", "EndDevice", "EndPort"];
const SEPARATORS: [u8; 4] = *b",;\t|";
/// Titles and notes may stand above the header, but no more than this.
const MOST_TITLE_LINES: usize = 100;

/// The wrong file would otherwise fill the screen.
const MOST_ROWS_NAMED: usize = 10;

/// Reads such a file, or any that describes a fabric as the plan that it stay so.
pub fn load(path: &Path, warn: Warn<'_>) -> Result<Plan, FileError> {
    let text = match fabric::open(path, warn)? {
        Content::Fabric(saved) => return Ok(Plan::from(&saved.topology)),
        Content::Text(text) => text,
    };
    if let Some(table) = Table::find(&text) {
        return table.parse().map_err(|errors| {
            FileError::new(path, abridge(MOST_ROWS_NAMED, &errors, " rows").join("\n  "))
        });
    }
    let saved = fabric::import_text(path, &text, warn).map_err(|FileError { error, .. }| {
        let headings = HEADINGS.join(",");
        let message = format!("{}\n  Nor is it a table with the header {headings}", error.message);
        ParseError { message, ..error }.in_file(path)
    })?;
    Ok(Plan::from(&saved.topology))
}

/// The header of a table, and the text below it.
struct Table<'a> {
    separator: u8,
    /// Where each of the [`HEADINGS`] is.
    columns: [usize; 4],
    header_line: usize,
    rows: &'a str,
}

impl<'a> Table<'a> {
    /// `None` if the text has no such header, and so is no such plan.
    fn find(text: &'a str) -> Option<Self> {
        let mut end = 0;
        (1..=MOST_TITLE_LINES).zip(text.split_inclusive('\n')).find_map(|(header_line, line)| {
            end += line.len();
            SEPARATORS.into_iter().find_map(|separator| {
                let columns = columns(line.split(char::from(separator)))?;
                Some(Self { separator, columns, header_line, rows: &text[end..] })
            })
        })
    }

    /// The plan, or else every row that cannot be understood.
    fn parse(&self) -> Result<Plan, Vec<ParseError>> {
        let (mut cables, mut errors) = (Vec::new(), Vec::new());
        for (line, row) in self.records() {
            match row.and_then(|row| self.ends(&row)) {
                Ok(ends) => cables.extend(ends.map(|ends| PlannedCable { ends, line: Some(line) })),
                Err(message) => errors.push(ParseError::at(line, message)),
            }
        }
        if cables.is_empty() && errors.is_empty() {
            errors.push(ParseError::at(self.header_line, "no cable follows the header"));
        }
        if errors.is_empty() { Ok(Plan { cables }) } else { Err(errors) }
    }

    /// Each with the line on which it starts.
    fn records(&self) -> impl Iterator<Item = (usize, Result<StringRecord, String>)> {
        let mut builder = ReaderBuilder::new();
        builder.delimiter(self.separator).has_headers(false).flexible(true).trim(Trim::All);
        builder.from_reader(self.rows.as_bytes()).into_records().map(|record| {
            let position = record.as_ref().map_or_else(|error| error.position(), |r| r.position());
            let (line, byte) = position.map_or((1, 0), |at| (at.line(), at.byte()));
            // The reader's position is that of any empty lines before the record.
            let empty =
                self.rows.as_bytes()[byte as usize..].iter().take_while(|&&b| b == b'\n').count();
            let line = self.header_line + line as usize + empty;
            (line, record.map_err(|error| error.to_string()))
        })
    }

    /// `None` for a blank row, a comment or a repeated header.
    fn ends(&self, row: &StringRecord) -> Result<Option<[PlannedEnd; 2]>, String> {
        let is_comment = row.get(0).is_some_and(|cell| cell.starts_with('#'));
        if row.iter().any(runs_into_next_row) {
            return Err("a quotation mark is not closed".to_owned());
        }
        if is_comment || row.iter().all(str::is_empty) || columns(row.iter()).is_some() {
            return Ok(None);
        }
        let cell = |index: usize| {
            let cell = row.get(self.columns[index]).map(|cell| cell.trim_matches('"').trim());
            let missing = || format!("the row has no {}", HEADINGS[index]);
            cell.filter(|cell| !cell.is_empty()).ok_or_else(missing)
        };
        let end = |device: &str, port: &str| -> Result<_, String> {
            Ok(PlannedEnd { node_guid: None, device: device.to_owned(), socket: socket(port)? })
        };
        let ends = [end(cell(0)?, cell(1)?)?, end(cell(2)?, cell(3)?)?];
        // Any text may name an adapter. Between two, it is far more likely a slip than a cable.
        match ends.iter().find(|end| !end.is_adapter_of_device()) {
            Some(end) if ends.iter().all(is_adapter) => {
                Err(format!("{:.60?} names no port; {PORT_FORMS}", end.to_string()))
            }
            _ => Ok(Some(ends)),
        }
    }
}

const PORT_FORMS: &str = "write one as \"Port 7\" or \"Blade 16_Port 2/20\"";

/// A note may have several lines, but not lines that are rows themselves.
fn runs_into_next_row(cell: &str) -> bool {
    let separators = |line: &str| line.bytes().filter(|byte| SEPARATORS.contains(byte)).count();
    cell.lines().skip(1).any(|line| separators(line) >= HEADINGS.len() - 1)
}

fn is_adapter(end: &PlannedEnd) -> bool {
    matches!(end.socket, Socket::Adapter(_))
}

/// Where the headings are among these cells, if all are there. The first is often written
/// `#StartDevice` or `#Fields:StartDevice`.
fn columns<'a>(cells: impl Iterator<Item = &'a str>) -> Option<[usize; 4]> {
    let letters = |cell: &str| {
        let name = cell.rsplit(':').find(|part| part.contains(char::is_alphabetic));
        name.unwrap_or_default().replace(|c: char| !c.is_alphanumeric(), "")
    };
    let cells: Vec<_> = cells.map(letters).collect();
    let [a, b, c, d] =
        HEADINGS.map(|heading| cells.iter().position(|cell| cell.eq_ignore_ascii_case(heading)));
    Some([a?, b?, c?, d?])
}

fn socket(text: &str) -> Result<Socket, String> {
    let compact = text.replace(|c: char| c.is_whitespace() || c == '_', "").to_lowercase();
    let port = |digits: &str| digits.parse().ok().filter(|&number| number > 0).map(PortNumber);
    let on_blade = |rest: &str| {
        let (blade, rest) = rest.split_once("port")?;
        let (chip, number) = rest.split_once('/')?;
        Some(Socket::Blade {
            blade: blade.parse().ok()?,
            chip: chip.parse().ok()?,
            port: port(number)?,
        })
    };
    // A spreadsheet may write a bare number with a fraction.
    let number = compact.strip_prefix("port").unwrap_or(&compact);
    let number = number.strip_suffix(".0").or(number.strip_suffix(",0")).unwrap_or(number);
    let parsed =
        compact.strip_prefix("blade").and_then(on_blade).or(port(number).map(Socket::Port));

    // Machines may be called `portal` or `blade07`, but their adapters' names go on from there.
    let first_word = text.split([' ', '_']).next().unwrap_or_default().to_lowercase();
    let is_meant_as_port = matches!(first_word.as_str(), "port" | "blade")
        || !compact.replace("port", "").replace("blade", "").contains(char::is_alphabetic);
    match parsed {
        Some(socket) => Ok(socket),
        None if is_meant_as_port => Err(format!("{text:.60?} is not a port; {PORT_FORMS}")),
        None => Ok(Socket::Adapter(text.to_owned())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str = "#StartDevice,StartPort,EndDevice,EndPort,LinkType\n\
                         blade7,blade7 mlx5_0,leaf,Port 1, Data\n\
                         leaf,Port 21,core,Blade 16_Port 2/20,Data\n";

    fn parse(text: &str) -> Result<Plan, Vec<ParseError>> {
        let text = crate::formats::decode_text(text.as_bytes(), u64::MAX).unwrap();
        Table::find(&text).expect("there is a header").parse()
    }

    fn ends(text: &str) -> Vec<String> {
        let cables = parse(text).unwrap().cables;
        cables
            .iter()
            .flat_map(|cable| &cable.ends)
            .map(|end| end.to_string().to_lowercase())
            .collect()
    }

    #[test]
    fn each_kind_of_port_is_read() {
        let expected = ["blade7 mlx5_0", "leaf port 1", "leaf port 21", "core blade 16 port 2/20"];
        assert_eq!(ends(CLEAN), expected);
    }

    #[test]
    fn a_plan_as_people_save_it_reads_like_a_clean_one() {
        for saved in [
            format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
            format!("sep=;\n{}", CLEAN.replace(',', ";")),
            CLEAN.replace(',', "\t"),
            CLEAN.replace(',', " , "),
            CLEAN.replace('\n', "\n\n,,,,\n  \n# a remark\n"),
            format!("Hall \"B, as built; 2nd draft,,,\n\n{CLEAN}"),
            CLEAN.to_uppercase(),
            CLEAN.to_lowercase().replace("#startdevice", "#Fields: Start Device"),
            CLEAN.replace("Port 21", "21").replace("core", "\"core\""),
            CLEAN.lines().map(|line| format!("rack 1,{line},\"two\nlines\"\n")).collect(),
            format!("{CLEAN}StartDevice,StartPort,EndDevice,EndPort"),
        ] {
            let saved = saved.replacen("\"two\nlines\"", "Note", 1);
            assert_eq!(ends(&saved), ends(CLEAN), "{saved}");
        }
    }

    #[test]
    fn every_bad_row_is_named_by_its_line() {
        let rows = [
            ("leaf,Port 1,core", "no EndPort"),
            (",Port 1,core,Port 2", "no StartDevice"),
            ("leaf,Port 256,core,Port 2", "\"Port 256\" is not a port"),
            ("leaf,Port 0,core,Port 2", "is not a port"),
            ("leaf,Port one,core,Port 2", "is not a port"),
            ("leaf,-3,core,Port 2", "is not a port"),
            ("leaf,Port 1,core,Blade 16_Port 2", "is not a port"),
            ("node,node mlx5_0,leaf,Prot 2", "\"leaf Prot 2\" names no port"),
            ("leaf,Port 1,core,Port 2,\"Data\nleaf,Port 2,core,Port 3", "not closed"),
        ];
        let bad: String = rows.iter().map(|(row, _)| format!("\n{row}\n")).collect();
        let errors = parse(&format!("title\n{CLEAN}{bad}")).unwrap_err();
        assert_eq!(errors.len(), rows.len());
        for (index, (error, (_, cause))) in errors.iter().zip(rows).enumerate() {
            assert_eq!(error.line, Some(6 + 2 * index), "{error}");
            assert!(error.message.contains(cause), "{error}");
        }
    }

    #[test]
    fn a_plan_needs_a_header_and_a_cable() {
        assert!(Table::find("leaf,Port 1,core,Port 2\n").is_none());
        assert!(parse("StartDevice,StartPort,EndDevice,EndPort\n\n").is_err());
    }
}
