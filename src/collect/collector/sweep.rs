//! One pass over a topology, and where its requests go: the one place that chooses route, service
//! level and key.
//!
//! SMPs go by directed route, which leads to the node whatever its LID. GMPs go by LID, and their
//! replies do not say who sent them, so the LID's owner is asked for its GUID afterwards. If that is
//! another node's, what came by LID is dropped.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, Shared, join_all};

use super::{Agent, Collector, Ports, Wanted};
use crate::collect::kinds::{Definition, multicast};
use crate::error::{Classified, ErrorKind};
use crate::fabric::Fabric;
use crate::model::{DataKind, PortId, Snapshot, Topology, Unread};
use crate::transport::{self, LocalPort};
use crate::wire::smp::NodeInfo;
use crate::wire::{Address, Lid, Route};

/// After this many LIDs in a row have not said whose they are, the fabric is taken to drop SMPs
/// that go by LID.
const MOST_UNPROVEN: u32 = 16;

pub struct Sweep<'a> {
    pub collector: &'a Collector,
    pub fabric: &'a Fabric,
    pub topology: &'a Topology,
    pub wanted: &'a Wanted,
    /// Asked for only if it is awaited.
    pub multicast_groups: Shared<LocalBoxFuture<'static, Option<BTreeSet<Lid>>>>,
    local: LocalPort,
    /// An SA that a whole discovery has not seen is not waited for.
    has_sa: bool,
    unproven: Cell<u32>,
    pub(super) found: RefCell<Snapshot>,
}

impl<'a> Sweep<'a> {
    pub fn new(
        collector: &'a Collector,
        fabric: &'a Fabric,
        topology: &'a Topology,
        wanted: &'a Wanted,
    ) -> Result<Self, transport::Error> {
        Ok(Self {
            collector,
            fabric,
            topology,
            wanted,
            multicast_groups: multicast::groups(fabric, topology).boxed_local().shared(),
            local: fabric.local_port()?,
            has_sa: matches!(wanted.ports, Ports::Only(_))
                || topology.manager_ports().next().is_some(),
            unproven: Cell::new(0),
            found: RefCell::default(),
        })
    }

    /// The agent that answers for a port, for a command that puts its own questions.
    pub fn agent(&self, port: PortId, kind: DataKind) -> Agent<'_> {
        Agent::new(self, self.topology.end_port(port), kind)
    }

    pub(super) async fn read_agent(&self, port: PortId, kinds: &[&Definition]) {
        let Some(first) = kinds.first().map(|it| self.agent(port, it.kind)) else { return };
        let agents: Vec<Agent> = kinds.iter().map(|it| first.for_kind(it.kind)).collect();
        join_all(kinds.iter().zip(&agents).map(|(kind, agent)| (kind.read)(agent))).await;

        let has_answered = agents.iter().any(|agent| agent.has_answered_by_lid());
        let proof = if has_answered { self.prove_owner(port).await } else { Ok(()) };
        for agent in agents {
            agent.finish(&proof);
        }
    }

    pub(super) fn finish(self) -> Snapshot {
        Snapshot { device: Some(self.local.device), ..self.found.into_inner() }
    }

    /// The directed route that arrives at this very port.
    pub fn route(&self, port: PortId) -> Route {
        self.topology.directed_route(port)
    }

    /// Like SMPs, GMPs carry the keys that the fabric was opened with.
    pub(super) async fn address_by_lid(&self, port: PortId) -> Result<Address, Unread> {
        let no_lid = || Unread::new(ErrorKind::NoLid, "it has no LID");
        let lid = self.topology.lid(port).ok_or_else(no_lid)?;
        let mut address = Address::from(lid);
        let paths = &self.collector.paths;
        if self.has_sa && !matches!(self.wanted.ports, Ports::Only(_)) && !paths.has_asked_for_all()
        {
            paths.ask_for_all(self.fabric);
        }
        let path = if self.has_sa {
            paths.to(self.fabric, self.local.lid, lid).await
        } else {
            paths.known(lid)
        };
        if let Some(path) = path {
            address.sl = path.sl();
            if self.wanted.is_for_replay {
                self.found.borrow_mut().answers.set(port, 0, &path);
            }
        }
        if self.wanted.is_topology_old {
            self.prove_owner(port).await?;
        }
        Ok(address)
    }

    /// Fails if the end port's LID leads elsewhere. A LID that does not say is believed only if it
    /// has just been discovered.
    async fn prove_owner(&self, port: PortId) -> Result<(), Unread> {
        let (node, lid) = (&self.topology[port.node], self.topology.lid(port).unwrap_or_default());
        let port_guid = self.topology.port(port).map(|port| port.guid).unwrap_or_default();
        let is_old = self.wanted.is_topology_old;
        let is_owner = if port_guid == self.local.gid.guid() && !node.is_switch() {
            // The kernel vouches for the local port, which may be unable to send SMPs.
            self.fabric.local_port().map_err(|error| Unread::new(error.kind(), error))?.lid == lid
        } else if is_old || self.unproven.get() < MOST_UNPROVEN {
            let fabric = if is_old { self.fabric.clone() } else { self.fabric.briefly() };
            let owner = match fabric.get::<NodeInfo>(lid.into(), 0).await {
                Ok(owner) => owner,
                Err(error) if is_old => return Err(error.into()),
                Err(_) => {
                    self.unproven.update(|count| count + 1);
                    return Ok(());
                }
            };
            self.unproven.set(0);
            if self.wanted.is_for_replay && node.is_switch() && owner.node_guid() == node.guid() {
                // It names the port at which it arrived, which the tables may not tell.
                self.found.borrow_mut().answers.set(port, 0, &owner);
            }
            owner.node_guid() == node.guid() && (node.is_switch() || owner.port_guid() == port_guid)
        } else {
            true
        };
        if is_owner {
            Ok(())
        } else {
            Err(Unread::new(
                ErrorKind::LidChanged,
                "its LID has changed, or now leads to another node",
            ))
        }
    }
}
