//! One module a command: arguments in, a report out. No tool imports another.

mod ibcacheedit;
mod ibidsverify;
mod iblinkinfo;
mod ibnetdiscover;
mod node_lists;
mod ibaddr;
mod ibportstate;
mod perfquery;
mod sminfo;
mod smpdump;
mod smpquery;
mod snapshot;
mod vendstat;

#[cfg(test)]
mod tests;

use crate::cli::Tool;

/// Every command, in the order in which they are listed.
#[rustfmt::skip]
pub static ALL: &[&Tool] = &[
    &ibnetdiscover::TOOL,
    &iblinkinfo::TOOL,
    &node_lists::IBHOSTS,
    &node_lists::IBSWITCHES,
    &node_lists::IBROUTERS,
    &node_lists::IBNODES,
    &ibidsverify::TOOL,
    &ibcacheedit::TOOL,
    &smpquery::TOOL,
    &snapshot::TOOL,
    &smpdump::TOOL,
    &perfquery::TOOL,
    &sminfo::TOOL,
    &ibaddr::TOOL,
    &vendstat::TOOL,
    &ibportstate::TOOL,
];
