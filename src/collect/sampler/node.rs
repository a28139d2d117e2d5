//! Sampling some ports of one node, without discovering the fabric.

use super::wanted;
use crate::collect::{Collector, Error, Ports};
use crate::error::ErrorKind;
use crate::fabric::Fabric;
use crate::model::{DataKind, Movement, Node, NodeId, PortReading, Snapshot, Topology, Unread};
use crate::wire::smp::{NodeInfo, NodeType, PortInfo};
use crate::wire::{Address, Guid, PortNumber, Route, Sl};

/// It stays with the node that it first found, whatever happens to that node's LID.
pub struct NodeSampler {
    /// With the one end port that is asked.
    pub node: Node,
    pub ports: Vec<PortNumber>,
    /// False for a local port that can send no SMPs, of which only the port's GUID is known.
    has_node_guid: bool,
    collector: Collector,
    /// For each port, its last good reading: an outage lengthens a difference, and loses nothing.
    baselines: Vec<Option<PortReading>>,
}

impl NodeSampler {
    /// Of the node at an address. Unless told, it reads every port of a switch, and of an adapter
    /// the port that has the address.
    pub async fn at(
        fabric: &Fabric,
        address: Address,
        port: Option<PortNumber>,
    ) -> Result<Self, Error> {
        let info: NodeInfo = fabric.get(address, 0).await?;
        let ports = match port {
            Some(port) => vec![port],
            None if info.is_switch() => PortNumber::external(info.port_count()).collect(),
            None => vec![info.local_port()],
        };
        let mut sampler = Self::new(Node::new(info, address.route), ports, true);
        sampler.node.description = fabric.get(address, 0).await.ok();
        if address.route.path().is_some() {
            sampler.relocate(fabric).await;
        } else {
            sampler.set_address(address);
        }
        Ok(sampler)
    }

    /// Of the local port. It needs no SMPs, which a virtual function cannot send.
    pub async fn local(fabric: &Fabric) -> Result<Self, Error> {
        let local = fabric.local_port()?;
        if let Ok(sampler) = Self::at(fabric, Route::LOCAL.into(), Some(local.number)).await {
            return Ok(sampler);
        }
        let mut info = NodeInfo::default();
        info.set_node_type(NodeType::Adapter);
        info.set_port_count(local.number.0);
        info.set_local_port(local.number);
        info.set_port_guid(local.gid.guid());
        let mut sampler = Self::new(Node::new(info, Route::LOCAL), vec![local.number], false);
        sampler.set_address(local.lid.into());
        Ok(sampler)
    }

    fn new(node: Node, ports: Vec<PortNumber>, has_node_guid: bool) -> Self {
        let baselines = vec![None; ports.len()];
        Self { node, ports, has_node_guid, collector: Collector::default(), baselines }
    }

    pub fn node_guid(&self) -> Option<Guid> {
        self.has_node_guid.then(|| self.node.guid())
    }

    pub fn port_guid(&self) -> Guid {
        self.node.info.port_guid()
    }

    pub async fn read(&mut self, fabric: &Fabric) -> Result<Snapshot, Error> {
        let snapshot = self.read_once(fabric).await?;
        let why = snapshot.why_unread(DataKind::COUNTERS, NodeId(0).port(self.node.main_port()));
        if why.is_some_and(|unread| !unread.is_refusal()) && self.relocate(fabric).await {
            return self.read_once(fabric).await;
        }
        Ok(snapshot)
    }

    async fn read_once(&self, fabric: &Fabric) -> Result<Snapshot, Error> {
        let mut topology = Topology::default();
        let (Ok(id) | Err(id)) = topology.add(self.node.clone());
        let ports = Ports::Only(self.ports.iter().map(|&number| id.port(number)).collect());
        Ok(self.collector.read(fabric, topology, &wanted(ports), &|_| ()).await?)
    }

    /// Takes what [`read`](Self::read) gave, and tells for each port how far it has moved since the
    /// last time. Until then a reading can be abandoned without loss.
    pub fn advance(&mut self, snapshot: &Snapshot) -> Vec<Result<Movement, Unread>> {
        let mut movements = Vec::new();
        for (&number, baseline) in self.ports.iter().zip(&mut self.baselines) {
            let port = NodeId(0).port(number);
            movements.push(match snapshot.counters.get(&port) {
                Some(now) => baseline
                    .replace(now.clone())
                    .map(|earlier| Movement::between(&earlier, now))
                    .ok_or_else(Unread::no_baseline),
                None => Err(snapshot.why_unread(DataKind::COUNTERS, port).cloned().unwrap_or_else(
                    || Unread::new(ErrorKind::NotFound, "the node has no such port"),
                )),
            });
        }
        movements
    }

    /// Looks the node's LID up again; true if it has another. A wrong one does no harm, since the
    /// collector has each reading proven.
    async fn relocate(&mut self, fabric: &Fabric) -> bool {
        let found = match self.node.route {
            _ if !self.has_node_guid => fabric.local_port().ok().map(|local| local.lid.into()),
            Route::Lid(_) => fabric.resolve_guid(self.port_guid()).await.ok(),
            route => {
                fabric.get::<PortInfo>(route.into(), 0).await.ok().map(|info| info.lid().into())
            }
        };
        found.is_some_and(|address| self.set_address(address))
    }

    /// True if that is news.
    fn set_address(&mut self, address: Address) -> bool {
        if address.sl != Sl(0) {
            // Only the SA gives another level, and need not be asked again.
            self.collector.paths.assume([address]);
        }
        let lid = address.route.lid().unwrap_or_default();
        let Some(port) = self.node.port_entry(self.node.main_port()) else { return false };
        let info = port.info.get_or_insert_default();
        let is_news = info.lid() != lid;
        info.set_lid(lid);
        is_news
    }
}
