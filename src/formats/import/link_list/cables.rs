//! Which two rows are the ends of one cable.
//!
//! Without `-l` a row knows its peer only by LID, port and name, any of which may be shared. So
//! both ends count: a row's partner is the only one that says the same the other way round.

use rustc_hash::FxHashMap;

use super::lines::{End, Row};
use super::{ListedNode, RUN_INSTEAD};
use crate::formats::ParseError;
use crate::model::PortKey;

/// The rows that read alike.
struct Alike {
    first: PortKey,
    last: PortKey,
    last_line: usize,
    count: usize,
}

/// Each cabled port, with its peer.
pub fn pair(nodes: &[ListedNode<'_>]) -> Result<Vec<(PortKey, PortKey)>, ParseError> {
    let mut by_ends = FxHashMap::default();
    for (place, row, far) in cabled_rows(nodes) {
        let new = Alike { first: place, last: place, last_line: row.line, count: 0 };
        let alike = by_ends.entry((&row.near, far)).or_insert(new);
        *alike = Alike { last: place, last_line: row.line, count: alike.count + 1, ..*alike };
    }
    let mut cables = Vec::new();
    for (place, row, far) in cabled_rows(nodes) {
        let own = &by_ends[&(&row.near, far)];
        let Some(partners) = by_ends.get(&(far, &row.near)) else {
            return Err(unanswered(row, far));
        };
        let is_symmetric = row.near == *far;
        let peer = match (own.count, partners.count) {
            (2, _) if is_symmetric && place == own.first => own.last,
            (2, _) if is_symmetric => own.first,
            // A loopback plug, unless it may be another node of that name.
            (1, _) if is_symmetric && far.guid.is_none() && !far.lid.is_unicast() => {
                return Err(unanswered(row, far));
            }
            (1, 1) => partners.first,
            (1, _) => return Err(ambiguous(partners.last_line, &row.near)),
            _ => return Err(ambiguous(own.last_line, far)),
        };
        cables.push((place, peer));
    }
    Ok(cables)
}

fn cabled_rows<'a>(
    nodes: &'a [ListedNode<'a>],
) -> impl Iterator<Item = (PortKey, &'a Row<'a>, &'a End<'a>)> {
    nodes.iter().flat_map(|node| {
        let cabled =
            |row: &'a Row<'a>| Some(((node.guid, row.near.number), row, row.far.as_ref()?));
        node.rows.iter().filter_map(cabled)
    })
}

fn in_words(end: &End<'_>) -> String {
    format!("port {} of {:?} at LID {}", end.number, end.name.0, end.lid)
}

fn unanswered(row: &Row<'_>, far: &End<'_>) -> ParseError {
    let message = format!(
        "no line for {} leads back here, so the listing is truncated or partial; {RUN_INSTEAD}",
        in_words(far)
    );
    ParseError::at(row.line, message)
}

fn ambiguous(line: usize, far: &End<'_>) -> ParseError {
    let message = format!(
        "an earlier line also leads to {}, and LIDs and names do not tell the two cables apart; \
         save the output of `iblinkinfo -l`, which has GUIDs",
        in_words(far)
    );
    ParseError::at(line, message)
}
