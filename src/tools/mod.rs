//! One module a command: arguments in, a report out. No tool imports another.

mod smpquery;

#[cfg(test)]
mod tests;

use crate::cli::Tool;

/// Every command, in the order in which they are listed.
#[rustfmt::skip]
pub static ALL: &[&Tool] = &[
    &smpquery::TOOL,
];
