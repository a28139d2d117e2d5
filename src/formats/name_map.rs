//! The node name map: a GUID and a quoted name on each line.

use super::{ParseError, number, numbered_lines};
use crate::model::NameMap;
use crate::wire::Guid;

pub const SIZE_LIMIT: u64 = 64 << 20;

/// The good lines apply, and each bad one is returned.
pub fn parse(text: &str) -> (NameMap, Vec<ParseError>) {
    let (mut names, mut faults) = (NameMap::default(), Vec::new());
    for (number, line) in numbered_lines(text) {
        match entry(line) {
            Ok((guid, name)) => names.add(guid, name),
            Err(message) => faults.push(ParseError::at(number, message)),
        }
    }
    (names, faults)
}

fn entry(line: &str) -> Result<(Guid, &str), String> {
    let (guid, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    let guid = number::parse_as(guid).map_err(|error| format!("the GUID {guid:.40?} {error}"))?;
    let rest = rest.trim_start();
    let name = match rest.strip_prefix(['"', '“']) {
        Some(quoted) => quoted.split(['"', '”']).next(),
        None => rest.split(['"', '#']).next(),
    };
    let name = name
        .filter(|name| !name.is_empty())
        .ok_or("a name in double quotes should follow the GUID")?;
    Ok((Guid(guid), name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn good_lines_apply_and_bad_ones_are_named() {
        let (names, faults) =
            parse("# site\n0x1 \"rack #1\" # note\nleaf \"x\"\n0x1 \"second\"\n0x2\tplain\n0x3\n");
        assert_eq!(
            [1, 2, 3].map(|guid| names.get(Guid(guid))),
            [Some("rack #1"), Some("plain"), None]
        );
        assert_eq!(faults.iter().map(|fault| fault.line).collect::<Vec<_>>(), [Some(3), Some(6)]);
    }
}
