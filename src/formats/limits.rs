//! How large a saved fabric may be, whichever kind of file holds it. `docs/snapshots.md` states
//! these. Most things take far more room in memory than in a file, so they are counted too.

use crate::model::Topology;

/// Of a file as it is, or as `gunzip` would leave it.
pub const FABRIC_BYTES: u64 = 256 << 20;
/// As text, forwarding tables take a line for every LID on every switch.
pub const ROUTES_BYTES: u64 = 64 << 30;
pub const SNAPSHOT_BODY_BYTES: u64 = 1 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("there are more than the limit of {limit} {what}")]
pub struct TooLarge {
    pub what: &'static str,
    pub limit: u64,
}

/// How much of something a file may hold, and how much it has been seen to.
#[derive(Clone, Copy)]
pub struct Quota {
    pub what: &'static str,
    limit: u64,
    used: u64,
}

impl Quota {
    pub const NODES: Self = Self::of(Topology::MAX_NODES as u64, "nodes");
    pub const PORTS: Self = Self::of(Topology::MAX_PORTS as u64, "ports");
    pub const UNICAST_ENTRIES: Self = Self::of(1 << 29, "unicast entries");
    pub const MULTICAST_ENTRIES: Self = Self::of(1 << 23, "multicast entries");
    pub const COUNTED_PORTS: Self = Self::of(1 << 19, "ports in a table of counters");
    pub const MODULES: Self = Self::of(1 << 19, "ports with a module");
    pub const TOPICS: Self = Self::of(1 << 12, "different attributes");
    pub const KINDS: Self = Self::of(1 << 12, "kinds of data");
    pub const ANSWERS: Self = Self::of(1 << 25, "further attributes");

    pub const fn of(limit: u64, what: &'static str) -> Self {
        Self { what, limit, used: 0 }
    }

    pub fn spend(&mut self, count: usize) -> Result<(), TooLarge> {
        self.used += count as u64;
        let Self { what, limit, used } = *self;
        if used > limit { Err(TooLarge { what, limit }) } else { Ok(()) }
    }

    /// For a total that is known at once.
    pub fn check(mut self, total: usize) -> Result<(), TooLarge> {
        self.spend(total)
    }
}

impl From<TooLarge> for String {
    fn from(excess: TooLarge) -> Self {
        excess.to_string()
    }
}
