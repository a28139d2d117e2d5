//! Files: what we read from them, and what we write.

mod atomic;
pub mod cache;
pub mod columns;
pub mod config;
pub mod dot;
mod error;
mod fabric;
mod figure;
mod file;
mod folder;
pub mod forwarding;
pub mod ignore;
pub mod import;
pub mod json;
pub mod key_files;
mod limits;
pub mod link_errors;
pub mod link_text;
pub mod map;
pub mod markup;
pub mod name_map;
pub mod node_json;
pub mod node_text;
pub mod number;
pub mod opensm;
pub mod page;
pub mod plan;
pub mod slurm;
pub mod snapshot;
pub mod spreadsheet;
#[cfg(test)]
mod tests;
pub mod thresholds;

pub use atomic::{ensure_writable, would_overwrite, write_atomically};
pub use error::{FileError, ParseError, Warn};
pub use fabric::{load_fabric, load_routes, read_routes};
pub use figure::with_prefix;
pub use file::{decode_text, numbered_lines, read_bytes, read_text};
