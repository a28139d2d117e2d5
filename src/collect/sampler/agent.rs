//! Reading one performance agent, with proof of whose it is.
//!
//! Counters are asked for by LID, and their reply does not say who sent it. A subnet manager may
//! give the LID to another node at any moment. So the LID's owner is asked for its GUID before and
//! after the counters are read, and they are kept only if both answers are right.

use crate::collect::counters;
use crate::collect::lanes::ask_each;
use crate::error::{Classified, ErrorKind};
use crate::fabric::{self, Cause, Fabric};
use crate::model::{Counter, Observation};
use crate::transport;
use crate::wire::perf::PerfCapabilities;
use crate::wire::smp::NodeInfo;
use crate::wire::{Address, Guid, MadStatus, PortNumber};

/// Why a port's counters are not known.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Unread {
    #[error("it has no LID; is a subnet manager running?")]
    NoLid,
    #[error("its LID has changed, or now leads to another node")]
    Moved,
    #[error(transparent)]
    Request(#[from] fabric::Error),
    #[error(transparent)]
    LocalPort(#[from] transport::Error),
}

impl Unread {
    pub fn is_timeout(&self) -> bool {
        matches!(self, Self::Request(error) if error.is_timeout())
    }

    /// Whether the node is there, and only has no counters to give.
    pub fn is_refusal(&self) -> bool {
        let Self::Request(error) = self else { return false };
        error.is_not_recorded()
            || matches!(error.cause(), Cause::Status(status) if *status != MadStatus::BUSY)
    }
}

impl Classified for Unread {
    fn kind(&self) -> ErrorKind {
        match self {
            Self::NoLid => ErrorKind::NoLid,
            Self::Moved => ErrorKind::LidChanged,
            Self::Request(error) => error.kind(),
            Self::LocalPort(error) => error.kind(),
        }
    }
}

/// The agent of a switch, or of one port of an adapter.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Agent {
    /// `None` for a local port that can send no SMPs. The kernel vouches for that one.
    pub node_guid: Option<Guid>,
    pub port_guid: Guid,
    pub address: Address,
    /// Known from the first reading on.
    pub capabilities: Option<PerfCapabilities>,
}

pub type Answer = Result<Observation, Unread>;

impl Agent {
    /// An answer for each port, unless the agent as a whole fails.
    pub async fn read(
        &mut self,
        fabric: &Fabric,
        ports: &[PortNumber],
    ) -> Result<Vec<Answer>, Unread> {
        // They are put back only on success: a node may return from silence with other firmware.
        let known = self.capabilities.take();
        self.confirm(fabric).await?;
        let mut capabilities = match known {
            Some(known) => known,
            None => self.ask_capabilities(fabric).await?,
        };
        let mut answers = self.read_ports(fabric, ports, capabilities).await;
        // An agent that offers 64-bit counters and then has none still has the basic ones.
        let unsupported = Cause::Status(MadStatus::UNSUPPORTED_ATTRIBUTE);
        let lacks = |answer: &Result<_, fabric::Error>| {
            answer.as_ref().is_err_and(|error| *error.cause() == unsupported)
        };
        if capabilities.has_extended() && answers.iter().all(lacks) {
            capabilities -= PerfCapabilities::EXTENDED | PerfCapabilities::EXTENDED_TOTALS;
            answers = self.read_ports(fabric, ports, capabilities).await;
        }
        if let Some(Err(error)) = answers.first().filter(|_| answers.iter().all(Result::is_err)) {
            return Err(error.clone().into());
        }
        self.confirm(fabric).await?;
        self.capabilities = Some(capabilities);
        Ok(answers.into_iter().map(|answer| Ok(answer?)).collect())
    }

    async fn read_ports(
        &self,
        fabric: &Fabric,
        ports: &[PortNumber],
        capabilities: PerfCapabilities,
    ) -> Vec<Result<Observation, fabric::Error>> {
        let read = async |&port: &PortNumber| {
            let counters =
                counters::read_port(fabric, self.address, port, capabilities, &Counter::ALL)
                    .await?;
            Ok(Observation { at: fabric.now(), counters })
        };
        ask_each(ports, read).await
    }

    async fn ask_capabilities(&self, fabric: &Fabric) -> Result<PerfCapabilities, Unread> {
        match counters::capabilities(fabric, self.address).await.map_err(Unread::from) {
            // The basic counters need no capability.
            Err(failure) if failure.is_refusal() => Ok(PerfCapabilities::empty()),
            answer => answer,
        }
    }

    async fn confirm(&self, fabric: &Fabric) -> Result<(), Unread> {
        let lid = self.address.route.lid().filter(|lid| lid.is_unicast()).ok_or(Unread::NoLid)?;
        let is_ours = match self.node_guid {
            Some(node_guid) => {
                let owner: NodeInfo = fabric.get(lid.into(), 0).await?;
                (owner.node_guid(), owner.port_guid()) == (node_guid, self.port_guid)
            }
            None => {
                let local = fabric.local_port()?;
                (local.lid, local.gid.guid()) == (lid, self.port_guid)
            }
        };
        if is_ours { Ok(()) } else { Err(Unread::Moved) }
    }
}
