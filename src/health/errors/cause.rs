//! What each error counter points at.

use crate::model::Counter;

/// Worst first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    /// The cable, or a port at either end of it.
    Damage,
    /// The same, or a restart at either end.
    Drop,
    /// The routes, the partitions, or trouble elsewhere.
    Traffic,
    /// Bursts of management packets, such as any sweep sends.
    Management,
}

impl Cause {
    pub fn of(counter: Counter) -> Self {
        match counter {
            Counter::SymbolError
            | Counter::LinkErrorRecovery
            | Counter::ReceiveErrors
            | Counter::LocalLinkIntegrityErrors
            | Counter::ExcessiveBufferOverrunErrors => Self::Damage,
            Counter::LinkDowned => Self::Drop,
            Counter::Vl15Dropped | Counter::Qp1Dropped => Self::Management,
            _ => Self::Traffic,
        }
    }

    pub fn is_in_link(self) -> bool {
        matches!(self, Self::Damage | Self::Drop)
    }

    /// Restarts and rerouting leave a few counts on any fabric.
    pub fn default_threshold(self) -> u64 {
        if self.is_in_link() { 10 } else { 100 }
    }

    /// How far a counter with this threshold may rise while it is watched.
    pub fn tolerated_rise(self, threshold: u64) -> u64 {
        if self == Self::Management { threshold } else { 0 }
    }
}

/// Why a sound fabric has counts of it.
pub fn usual_cause(counter: Counter) -> &'static str {
    match counter {
        Counter::LinkDowned => "reboots",
        Counter::ReceiveSwitchRelayErrors => "multicast",
        Counter::TransmitDiscards => "a peer that went down",
        Counter::ReceiveRemotePhysicalErrors => "packets that were damaged on another link",
        Counter::TransmitConstraintErrors | Counter::ReceiveConstraintErrors => {
            "packets from outside a partition"
        }
        Counter::Vl15Dropped | Counter::Qp1Dropped => "sweeps of the fabric",
        _ => "links that went down or were trained",
    }
}
