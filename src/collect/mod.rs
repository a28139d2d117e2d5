//! From a fabric to its model.
//!
//! [`discover`] finds the nodes and cables. The [`Collector`] then adds whatever [`kinds`] of data a
//! command wants, and returns a snapshot. `sampler` does both again and again, `evidence` does what
//! `check` needs, and `routes` follows forwarding tables with no discovery. `host` reads this host
//! alone, from sysfs.

mod adapter;
mod administrator;
mod collector;
mod discovery;
mod evidence;
mod host;
pub mod kinds;
mod ownership;
mod progress;
pub mod roll_call;
mod roster;
pub mod routes;
pub mod sampler;
mod steady;
mod virtual_lanes;

pub use adapter::local_adapter;
pub use administrator::SaFailure;
pub use collector::{Agent, Collector, Ports, Sweep, Wanted};
pub use discovery::{Scope, Walk, discover, recable_as_legacy};
pub use evidence::{Evidence, evidence};
pub use host::{HostWanted, offline_host, read_host};
pub use ownership::{Owners, Ownership};
pub use progress::{Progress, join_with_progress};
pub use roster::{roster, silent_ports};
pub use steady::Steady;
pub use virtual_lanes::virtual_lanes;

use crate::error::{Classified, ErrorKind};

/// Why nothing at all could be collected. What single nodes do not answer is part of the result.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the local port is down")]
    LocalPortDown,
    #[error(transparent)]
    Request(#[from] crate::fabric::Error),
    #[error(transparent)]
    Transport(#[from] crate::transport::Error),
}

impl Classified for Error {
    fn kind(&self) -> ErrorKind {
        match self {
            Self::LocalPortDown => ErrorKind::PortDown,
            Self::Request(error) => error.kind(),
            Self::Transport(error) => error.kind(),
        }
    }

    fn advice(&self) -> Option<&'static str> {
        if let Self::Request(error) = self { error.advice() } else { None }
    }
}
