//! The ignore file: the id of a finding on each line.

use super::numbered_lines;

pub const SIZE_LIMIT: u64 = 16 << 20;

/// The ids in lower case, each with its line. An id may be in quotes, as JSON has it.
pub fn parse(text: &str) -> impl Iterator<Item = (usize, String)> {
    numbered_lines(text).map(|(line, text)| {
        let id = text.split('#').next().unwrap_or_default();
        let is_wrapping = |c: char| c.is_whitespace() || "\"'“”‘’,".contains(c);
        (line, id.trim_matches(is_wrapping).to_lowercase())
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn comments_case_and_quotes_do_not_matter() {
        let text = "# known\n\n  sm:no-master # for now\n\"Errors:0xAB/1\",\n";
        let expected = [(3, "sm:no-master".to_owned()), (4, "errors:0xab/1".to_owned())];
        assert_eq!(super::parse(text).collect::<Vec<_>>(), expected);
    }
}
