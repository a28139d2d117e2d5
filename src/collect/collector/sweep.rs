//! One pass over a topology, and where its requests go: the one place that chooses route, service
//! level and key.
//!
//! SMPs go by directed route, which leads to the node whatever its LID. GMPs go by LID, and their
//! replies do not say who sent them, so the LID's owner is asked for its GUID afterwards. If that is
//! another node's, what came by LID is dropped.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use futures_util::future::{AbortHandle, LocalBoxFuture, Shared, abortable};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};

use super::{Agent, Collector, Wanted};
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
    unproven: Cell<u32>,
    /// Of the requests for proof that are under way, to withdraw them when there is none to be had.
    proofs: RefCell<Vec<AbortHandle>>,
    pub(super) found: RefCell<Snapshot>,
}

impl<'a> Sweep<'a> {
    pub fn new(
        collector: &'a Collector,
        fabric: &'a Fabric,
        topology: &'a Topology,
        wanted: &'a Wanted,
    ) -> Result<Self, transport::Error> {
        // An SA that discovery has not seen is not waited for.
        if topology.origin.is_some() && topology.manager_ports().next().is_none() {
            collector.paths.assume([]);
        }
        Ok(Self {
            collector,
            fabric,
            topology,
            wanted,
            multicast_groups: multicast::groups(fabric, topology).boxed_local().shared(),
            local: fabric.local_port()?,
            unproven: Cell::new(0),
            proofs: RefCell::default(),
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
        // Unlike `join_all`, this polls only the kind that has had a reply.
        let reads = kinds.iter().zip(&agents).map(|(kind, agent)| (kind.read)(agent));
        FuturesUnordered::from_iter(reads).count().await;

        let has_answered = agents.iter().any(|agent| agent.has_answered_by_lid());
        let proof = if has_answered { self.prove_owner(port).await } else { Ok(()) };
        if proof.is_err() {
            self.collector.capabilities.forget(&first);
        }
        for agent in agents {
            agent.finish(&proof);
        }
    }

    pub(super) fn finish(self) -> Snapshot {
        Snapshot { device: Some(self.local.device), ..self.found.into_inner() }
    }

    /// The directed route that arrives at this very port. SMPs carry the fabric's M_Key, and no
    /// GMP that is collected needs a key.
    pub fn route(&self, port: PortId) -> Route {
        self.topology.directed_route(port)
    }

    pub(super) async fn address_by_lid(&self, port: PortId) -> Result<Address, Unread> {
        let no_lid =
            || Unread::new(ErrorKind::NoLid, "it has no LID; is a subnet manager running?");
        let lid = self.topology.lid(port).ok_or_else(no_lid)?;
        let mut address = Address::from(lid);
        let paths = &self.collector.paths;
        if !self.wanted.is_of_few_ports() && !paths.has_asked_for_all() {
            paths.ask_for_all(self.fabric);
        }
        if let Some(path) = paths.to(self.fabric, self.local.lid, lid).await {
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

    async fn prove_owner(&self, port: PortId) -> Result<(), Unread> {
        if self.owns_lid(port).await? {
            return Ok(());
        }
        Err(Unread::new(ErrorKind::LidChanged, "its LID has changed, or now leads to another node"))
    }

    /// A LID that does not say whose it is, is believed only if it has just been discovered.
    async fn owns_lid(&self, port: PortId) -> Result<bool, Unread> {
        let (node, lid) = (&self.topology[port.node], self.topology.lid(port).unwrap_or_default());
        let port_guid = self.topology.port(port).map(|port| port.guid).unwrap_or_default();
        if port_guid == self.local.gid.guid() && !node.is_switch() {
            // The kernel vouches for the local port, which may be unable to send SMPs.
            let local =
                self.fabric.local_port().map_err(|error| Unread::new(error.kind(), error))?;
            return Ok(local.lid == lid);
        }
        let owner = if self.wanted.is_topology_old {
            self.fabric.get(lid.into(), 0).await?
        } else if let Some(owner) = self.owner_if_it_says(lid).await {
            owner
        } else {
            return Ok(true);
        };
        if self.wanted.is_for_replay && node.is_switch() && owner.node_guid() == node.guid() {
            // It names the port at which it arrived, which the tables may not tell.
            self.found.borrow_mut().answers.set(port, 0, &owner);
        }
        Ok(owner.node_guid() == node.guid() && (node.is_switch() || owner.port_guid() == port_guid))
    }

    async fn owner_if_it_says(&self, lid: Lid) -> Option<NodeInfo> {
        if self.unproven.get() >= MOST_UNPROVEN {
            return None;
        }
        let (asked, handle) = abortable(self.fabric.briefly().get(lid.into(), 0));
        self.proofs.borrow_mut().push(handle);
        let owner = asked.await.ok()?.ok();
        self.unproven.update(|count| if owner.is_some() { 0 } else { count + 1 });
        if self.unproven.get() == MOST_UNPROVEN {
            self.proofs.take().iter().for_each(AbortHandle::abort);
        }
        owner
    }
}
