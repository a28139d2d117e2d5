//! What several legacy commands have in common.

pub mod scan;
pub mod serve;
