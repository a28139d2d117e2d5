//! What several legacy commands have in common.

pub mod agent;
pub mod operation;
pub mod recorded;
pub mod scan;
pub mod serve;
