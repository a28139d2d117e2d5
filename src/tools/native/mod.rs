//! ibdiag's own commands. Those that read a fabric do so through `collect`.

pub mod check;
pub mod completions;
pub mod diff;
pub mod exporter;
pub mod find;
pub mod install;
pub mod opensm_dump;
pub mod path;
pub mod physical;
pub mod sample;
pub mod snapshot;
pub mod top;
pub mod topology;
