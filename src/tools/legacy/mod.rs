//! The drop-in commands. rdma-core 65 is the specification of their options, standard output, exit
//! statuses and Sets. What several of them need, and nothing else does, is in `shared`.

pub mod check_lft_balance;
pub mod congestion;
pub mod forwarding;
pub mod ibaddr;
pub mod ibcacheedit;
pub mod ibfindnodesusing;
pub mod ibidsverify;
pub mod iblinkinfo;
pub mod ibnetdiscover;
pub mod ibping;
pub mod ibportstate;
pub mod ibqueryerrors;
pub mod ibsendtrap;
pub mod ibstat;
pub mod ibstatus;
pub mod ibsysstat;
pub mod ibtracert;
pub mod mcm_rereg_test;
pub mod node_lists;
pub mod perfquery;
pub mod saquery;
pub mod sminfo;
pub mod smpdump;
pub mod smpquery;
pub mod vendstat;

mod shared;
