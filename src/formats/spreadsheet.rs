//! Cells of a CSV file that a spreadsheet leaves as they are.

use crate::text::sanitize;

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
