//! Text in aligned columns, a record to a line.

use std::io::{self, Write};

use crate::text::sanitize;

#[derive(Clone, Copy)]
pub enum Align {
    Left,
    Right,
}

/// A table whose columns are as wide as their widest cells.
pub struct Columns<const N: usize> {
    layout: [(Align, usize); N],
    /// The headings, then each row and whether it stands out.
    rows: Vec<([String; N], bool)>,
}

impl<const N: usize> Columns<N> {
    pub fn new(headings: [&str; N]) -> Self {
        Self::aligned(headings.map(|heading| (heading, Align::Left)))
    }

    pub fn aligned(columns: [(&str, Align); N]) -> Self {
        let layout = columns.map(|(heading, align)| (align, heading.chars().count()));
        Self { layout, rows: vec![(columns.map(|(heading, _)| heading.into()), false)] }
    }

    pub fn push(&mut self, cells: [String; N], stands_out: bool) {
        for ((_, width), cell) in self.layout.iter_mut().zip(&cells) {
            *width = cell.chars().count().max(*width);
        }
        self.rows.push((cells, stands_out));
    }

    pub fn write(&self, out: &mut impl Write, colour: bool) -> io::Result<()> {
        self.rows.iter().try_for_each(|(cells, stands_out)| {
            let (start, end) =
                if colour && *stands_out { ("\x1b[33m", "\x1b[0m") } else { ("", "") };
            writeln!(out, "{start}{}{end}", line(cells, self.layout, "  ").trim_end())
        })
    }
}

/// One row, with `gap` between its cells. A stream calls this, as it cannot wait for its widest.
pub fn line(
    cells: &[String],
    layout: impl IntoIterator<Item = (Align, usize)>,
    gap: &str,
) -> String {
    let pad = |(cell, (align, width)): (&String, _)| match align {
        Align::Left => format!("{:<width$}", sanitize(cell)),
        Align::Right => format!("{:>width$}", sanitize(cell)),
    };
    cells.iter().zip(layout).map(pad).collect::<Vec<_>>().join(gap)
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

    #[test]
    fn a_cell_wider_than_its_column_is_kept_whole() {
        let layout = [(Align::Right, 3), (Align::Left, 2), (Align::Right, 2)];
        assert_eq!(line(&["1", "a", "1234"].map(String::from), layout, "|"), "  1|a |1234");
    }
}
