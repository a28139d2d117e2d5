//! Resetting counters once they have been read.

use futures_util::future::join_all;

use crate::fabric::{Error, Fabric};
use crate::wire::perf::{
    self, PerfCapabilities, PortCounters, PortCountersExtended, PortRcvErrorDetails,
    PortXmitDiscardDetails,
};
use crate::wire::{Address, Attribute, PortNumber};

// Counter masks, as `perf::reset` takes them.
const BASIC_ERRORS: u64 = 0x0fff;
const BASIC_TRAFFIC: u64 = 0xf000;
const BASIC_WAIT: u64 = 1 << 16;
const EXTENDED_TOTALS: u64 = 0x0f;
const EXTENDED_BY_CAST: u64 = 0xf0;
const EXTENDED_ERRORS: u64 = 0x0fff << 16;
const EXTENDED_WAIT: u64 = 1 << 28;
const DISCARD_DETAILS: u64 = 0x0f;
const RECEIVE_DETAILS: u64 = 0x3f;

/// Which counters to reset.
#[derive(Clone, Copy)]
pub struct Clearing {
    pub errors: bool,
    pub error_details: bool,
    pub traffic: bool,
}

#[derive(Clone, Copy)]
enum Reset {
    Basic(u64),
    DiscardDetails,
    ReceiveDetails,
    Extended(u64),
}

impl Clearing {
    pub fn is_wanted(self) -> bool {
        self.errors || self.traffic
    }

    /// Resets some ports of one node, and returns what failed. A refusal stops no other reset.
    pub async fn clear(
        self,
        fabric: &Fabric,
        ports: &[(Address, PortNumber)],
        capabilities: PerfCapabilities,
    ) -> Vec<(PortNumber, Error)> {
        let resets = self.resets(capabilities);
        let send = async |agent, port, reset: Reset| {
            Some((port, reset.send(fabric, agent, port).await.err()?))
        };
        let mut sent = Vec::new();
        for &(agent, port) in ports {
            sent.extend(resets.iter().map(|&reset| send(agent, port, reset)));
        }
        join_all(sent).await.into_iter().flatten().collect()
    }

    fn resets(self, capabilities: PerfCapabilities) -> Vec<Reset> {
        let has = |capability| capabilities.contains(capability);
        let when = |wanted: bool, mask: u64| if wanted { mask } else { 0 };
        let waits = has(PerfCapabilities::TRANSMIT_WAIT);
        let basic = when(self.errors, BASIC_ERRORS | when(waits, BASIC_WAIT))
            | when(self.traffic, BASIC_TRAFFIC);
        let extended_errors = self.errors && has(PerfCapabilities::EXTENDED_ERRORS);
        let by_cast = when(has(PerfCapabilities::EXTENDED), EXTENDED_BY_CAST);
        let extended = when(extended_errors, EXTENDED_ERRORS | when(waits, EXTENDED_WAIT))
            | when(self.traffic, EXTENDED_TOTALS | by_cast);
        let resets = [
            (basic != 0, Reset::Basic(basic)),
            (self.error_details, Reset::DiscardDetails),
            (self.error_details, Reset::ReceiveDetails),
            (extended != 0 && capabilities.has_extended(), Reset::Extended(extended)),
        ];
        resets.into_iter().filter_map(|(wanted, reset)| wanted.then_some(reset)).collect()
    }
}

impl Reset {
    async fn send(self, fabric: &Fabric, agent: Address, port: PortNumber) -> Result<(), Error> {
        let at = (fabric, agent, port);
        match self {
            Self::Basic(mask) => reset::<PortCounters>(at, mask).await,
            Self::DiscardDetails => reset::<PortXmitDiscardDetails>(at, DISCARD_DETAILS).await,
            Self::ReceiveDetails => reset::<PortRcvErrorDetails>(at, RECEIVE_DETAILS).await,
            Self::Extended(mask) => reset::<PortCountersExtended>(at, mask).await,
        }
    }
}

async fn reset<A: Attribute>(
    (fabric, agent, port): (&Fabric, Address, PortNumber),
    mask: u64,
) -> Result<(), Error> {
    fabric.call::<A>(perf::reset::<A>(agent, port, mask)).await.map(drop)
}
