//! Where a topology is incomplete, and why.

use std::fmt;

use super::PortId;
use crate::wire::Guid;

/// What a sweep could not learn at some port.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Missing {
    /// The link is up, but the node at its other end did not answer.
    Peer,
    /// The link is up, but its other end is more than 63 hops away.
    BeyondReach,
    /// The other end claims a GUID and port that another cable already leads to.
    DuplicateGuid(Guid),
    PortInfo,
    Description,
    SwitchInfo,
}

impl Missing {
    /// Its name in JSON.
    pub fn kind(self) -> &'static str {
        match self {
            Self::Peer => "peer",
            Self::BeyondReach => "beyond_reach",
            Self::DuplicateGuid(_) => "duplicate_guid",
            Self::PortInfo => "port_info",
            Self::Description => "description",
            Self::SwitchInfo => "switch_info",
        }
    }
}

impl fmt::Display for Missing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Peer => write!(f, "the link is up, but the node at its far end does not answer"),
            Self::BeyondReach => write!(f, "the far end is beyond the 63 hops of a directed route"),
            Self::DuplicateGuid(guid) => write!(
                f,
                "the far end has the GUID {guid}, as another node does (or a cable was just moved)"
            ),
            Self::PortInfo => f.write_str("no answer to PortInfo"),
            Self::Description => f.write_str("no answer to NodeDescription"),
            Self::SwitchInfo => f.write_str("no answer to SwitchInfo"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Gap {
    pub port: PortId,
    pub missing: Missing,
}
