//! Cells of a CSV file that a spreadsheet leaves as they are.

use crate::model::{Certainty, NamedPort, PortLabel};
use crate::text::sanitize;
use crate::wire::PortNumber;

/// Such that no spreadsheet takes it for a formula.
pub fn csv_text(text: &str) -> String {
    let text = sanitize(text);
    if text.trim_start().starts_with(['=', '+', '-', '@']) {
        format!("'{text}")
    } else {
        text.into()
    }
}

/// Nor, as it would `14/1`, for a date or a number.
pub fn csv_name(name: &str) -> String {
    let text = csv_text(name);
    let is_numeric = text.trim_start().starts_with(|c: char| c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_digit() || "/-.,:eE ".contains(c));
    if is_numeric { format!("'{text}") } else { text }
}

/// The cell for a value that may be unknown.
pub fn or_empty(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// A cable's end: its node's name, its port, its label and its node's GUID, as far as they are known.
pub fn end_cells(end: Option<&NamedPort>) -> [String; 4] {
    let Some(end) = end else { return Default::default() };
    let is_known = end.port != PortNumber::MANAGEMENT;
    let port = if is_known { end.port.to_string() } else { String::new() };
    let label = match &end.label {
        Some(PortLabel { label, certainty: Certainty::Known }) => label.to_string(),
        Some(PortLabel { label, .. }) => format!("{label}, inferred"),
        None => String::new(),
    };
    let guid =
        if end.node_guid == NamedPort::NO_GUID { String::new() } else { end.node_guid.to_string() };
    [csv_name(&end.node()), port, csv_name(&label), guid]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_becomes_no_formula_date_or_number() {
        for name in ["=1+1", " @SUM(A1)", "14/1", "1-2", "007", "1e3"] {
            assert_eq!(csv_name(name), format!("'{name}"));
        }
        for name in ["", "leaf003", "cage 14/1", "0x0c42a10300000200"] {
            assert_eq!(csv_name(name), name);
        }
    }
}
