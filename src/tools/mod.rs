//! One module a command: arguments in, a report out. No tool imports another.

mod check;
mod check_lft_balance;
mod completions;
mod congestion;
mod diff;
mod dump_fts;
mod exporter;
mod find;
mod ibaddr;
mod ibcacheedit;
mod ibfindnodesusing;
mod ibidsverify;
mod iblinkinfo;
mod ibnetdiscover;
mod ibping;
mod ibportstate;
mod ibqueryerrors;
mod ibroute;
mod ibsendtrap;
mod ibstat;
mod ibstatus;
mod ibsysstat;
mod ibtracert;
mod install;
mod mcm_rereg_test;
mod node_lists;
mod opensm_dump;
mod path;
mod perfquery;
mod sample;
mod saquery;
mod sminfo;
mod smpdump;
mod smpquery;
mod snapshot;
mod top;
mod topology;
mod vendstat;

#[cfg(test)]
mod tests;

use crate::cli::Tool;

/// Every command, in the order in which they are listed.
#[rustfmt::skip]
pub static ALL: &[&Tool] = &[
    &check::TOOL,
    &ibnetdiscover::TOOL,
    &iblinkinfo::TOOL,
    &node_lists::IBHOSTS,
    &node_lists::IBSWITCHES,
    &node_lists::IBROUTERS,
    &node_lists::IBNODES,
    &ibidsverify::TOOL,
    &ibcacheedit::TOOL,
    &ibqueryerrors::TOOL,
    &ibroute::TOOL,
    &dump_fts::TOOL,
    &dump_fts::UNICAST,
    &dump_fts::MULTICAST,
    &ibtracert::TOOL,
    &ibfindnodesusing::TOOL,
    &check_lft_balance::TOOL,
    &find::TOOL,
    &path::TOOL,
    &top::TOOL,
    &sample::TOOL,
    &exporter::TOOL,
    &smpquery::TOOL,
    &snapshot::TOOL,
    &smpdump::TOOL,
    &perfquery::TOOL,
    &saquery::TOOL,
    &congestion::QUERY,
    &sminfo::TOOL,
    &ibaddr::TOOL,
    &vendstat::TOOL,
    &ibportstate::TOOL,
    &congestion::CONFIG,
    &ibsendtrap::TOOL,
    &mcm_rereg_test::TOOL,
    &diff::TOOL,
    &topology::TOOL,
    &opensm_dump::TOOL,
    &ibstat::TOOL,
    &ibstatus::TOOL,
    &ibping::TOOL,
    &ibsysstat::TOOL,
    &install::TOOL,
    &completions::TOOL,
];
