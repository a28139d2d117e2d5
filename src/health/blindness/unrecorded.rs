//! What a file never held, and what would supply it.

use crate::error::ErrorKind;
use crate::health::finding::Skipped;
use crate::health::{Check, Inputs};
use crate::model::{DataKind, Facts, Snapshot};

/// Whether it comes from a file that has none of this kind.
pub fn lacks(snapshot: &Snapshot, kind: DataKind) -> bool {
    !snapshot.kinds.contains(kind)
        && snapshot.unread(kind).any(|(_, why)| why.kind == ErrorKind::NotRecorded)
}

/// The reason to give for a check that was skipped, if the file is why.
pub fn remedy(inputs: &Inputs, check: Check) -> Option<Skipped> {
    let snapshot = inputs.snapshot;
    let is_lacking = match check {
        Check::LinkDegraded => !snapshot.facts.contains(Facts::ACTIVE_RATES),
        Check::LinkMismatch => !snapshot.facts.contains(Facts::DETAILS),
        _ => check.needs().is_some_and(|kind| lacks(snapshot, kind)),
    };
    is_lacking.then_some(Skipped(if check.needs() == Some(DataKind::UNICAST) {
        "the file lacks the tables, which --fabric-routes FILE adds"
    } else {
        "the file lacks the data, which `ibdiag snapshot --full` records"
    }))
}
