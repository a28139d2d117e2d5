//! How far a sweep has come.

/// In any unit that suits the sweep. The total may grow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    pub done: u64,
    pub total: u64,
}
