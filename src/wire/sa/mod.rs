//! Subnet administration records.

mod path;

pub use path::PathRecord;
