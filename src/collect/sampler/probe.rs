//! Sampling some ports of one node, without discovering the fabric.

use super::Unread;
use super::agent::{Agent, Answer};
use crate::fabric::Fabric;
use crate::model::{Movement, Observation};
use crate::wire::smp::{NodeDescription, NodeInfo, PortInfo};
use crate::wire::{Address, Guid, PortNumber, Route};

/// It stays with the node that it first found, whatever happens to that node's LID.
pub struct Probe {
    pub description: Option<NodeDescription>,
    pub ports: Vec<PortNumber>,
    /// The directed route to the node, if that is how it was found.
    route: Option<Route>,
    agent: Agent,
    /// For each port, its last good reading: an outage lengthens a difference, and loses nothing.
    baselines: Vec<Option<Observation>>,
}

impl Probe {
    /// Of the node at an address. Unless told, it reads every port of a switch, and of an adapter
    /// the port that has the address.
    pub async fn at(
        fabric: &Fabric,
        address: Address,
        port: Option<PortNumber>,
    ) -> Result<(Self, NodeInfo), Unread> {
        let info: NodeInfo = fabric.get(address, 0).await?;
        let ports = match port {
            Some(port) => vec![port],
            None if info.is_switch() => PortNumber::external(info.port_count()).collect(),
            None => vec![info.local_port()],
        };
        let (node_guid, port_guid) = (Some(info.node_guid()), info.port_guid());
        let agent = Agent { node_guid, port_guid, address, capabilities: None };
        let mut probe = Self::new(agent, ports);
        probe.description = fabric.get(address, 0).await.ok();
        if address.route.path().is_some() {
            probe.route = Some(address.route);
            probe.relocate(fabric).await;
        }
        Ok((probe, info))
    }

    /// Of the local port. It needs no SMPs, which a virtual function cannot send.
    pub async fn local(fabric: &Fabric) -> Result<Self, Unread> {
        let local = fabric.local_port()?;
        if let Ok((probe, _)) = Self::at(fabric, Route::LOCAL.into(), Some(local.number)).await {
            return Ok(probe);
        }
        let (port_guid, address) = (local.gid.guid(), local.lid.into());
        let agent = Agent { node_guid: None, port_guid, address, capabilities: None };
        Ok(Self::new(agent, vec![local.number]))
    }

    fn new(agent: Agent, ports: Vec<PortNumber>) -> Self {
        Self { description: None, ports, route: None, agent, baselines: Vec::new() }
    }

    pub fn node_guid(&self) -> Option<Guid> {
        self.agent.node_guid
    }

    pub fn port_guid(&self) -> Guid {
        self.agent.port_guid
    }

    /// Takes what [`read`](Self::read) gave, and tells for each port how far it has moved since
    /// the last time; `None` the first time. Until then a reading can be abandoned without loss.
    pub fn advance(&mut self, answers: Vec<Answer>) -> Vec<Result<Option<Movement>, Unread>> {
        self.baselines.resize(answers.len(), None);
        let step = |(answer, baseline): (Answer, &mut Option<Observation>)| {
            let now = answer?;
            let movement = baseline.as_ref().map(|earlier| Movement::between(earlier, &now));
            *baseline = Some(now);
            Ok(movement)
        };
        answers.into_iter().zip(&mut self.baselines).map(step).collect()
    }

    /// An answer for each port.
    pub async fn read(&mut self, fabric: &Fabric) -> Vec<Answer> {
        let mut answers = self.agent.read(fabric, &self.ports).await;
        if answers.as_ref().is_err_and(|error| !error.is_refusal()) && self.relocate(fabric).await {
            answers = self.agent.read(fabric, &self.ports).await;
        }
        answers.unwrap_or_else(|failure| vec![Err(failure); self.ports.len()])
    }

    /// Looks the node's LID up again; true if it has another. A wrong one does no harm, since
    /// each reading is confirmed.
    async fn relocate(&mut self, fabric: &Fabric) -> bool {
        let found = match (self.route, self.agent.node_guid) {
            (Some(route), _) => {
                fabric.get(route.into(), 0).await.ok().map(|info: PortInfo| info.lid().into())
            }
            (None, Some(_)) => fabric.resolve_guid(self.agent.port_guid).await.ok(),
            (None, None) => fabric.local_port().ok().map(|local| local.lid.into()),
        };
        let new = found.filter(|found: &Address| found.route != self.agent.address.route);
        new.inspect(|&new| self.agent.address = new).is_some()
    }
}
