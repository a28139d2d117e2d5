//! Text in aligned columns, a record to a line.

use crate::text::sanitize;
use std::io::{self, Write};

pub struct Columns<const N: usize> {
    /// The headings, then each row and whether it stands out.
    rows: Vec<([String; N], bool)>,
}

impl<const N: usize> Columns<N> {
    pub fn new(headings: [&str; N]) -> Self {
        Self { rows: vec![(headings.map(String::from), false)] }
    }

    pub fn push(&mut self, cells: [String; N], stands_out: bool) {
        self.rows.push((cells.map(|cell| sanitize(&cell).into_owned()), stands_out));
    }

    pub fn write(&self, out: &mut impl Write, colour: bool) -> io::Result<()> {
        let widest =
            |column: usize| self.rows.iter().map(|(cells, _)| cells[column].chars().count()).max();
        let widths: [usize; N] = std::array::from_fn(|column| widest(column).unwrap_or(0));
        self.rows.iter().try_for_each(|(cells, stands_out)| {
            let line: String =
                cells.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
            match colour && *stands_out {
                true => writeln!(out, "\x1b[33m{}\x1b[0m", line.trim_end()),
                false => writeln!(out, "{}", line.trim_end()),
            }
        })
    }
}

/// The cell for a value that may be absent.
pub fn or_dash(value: Option<impl ToString>) -> String {
    value.map_or_else(|| "-".into(), |value| value.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_line_up_and_bring_no_control_characters() {
        let mut columns = Columns::new(["A", "B"]);
        columns.push(["é\x1bx".into(), "1".into()], true);
        let text = |colour| {
            let mut out = Vec::new();
            columns.write(&mut out, colour).unwrap();
            String::from_utf8(out).unwrap()
        };
        assert_eq!(text(false), "A    B\né x  1\n");
        assert_eq!(text(true), "A    B\n\x1b[33mé x  1\x1b[0m\n");
    }
}
