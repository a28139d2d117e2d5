//! Sampling some ports of one node, without discovering the fabric.

use futures_util::future::{join, join_all};

use super::presence::{Presence, explain, has_failed, presence};
use super::wanted;
use crate::collect::routes::{Break, Hop, Stop, cross, holder_by_route, reach};
use crate::collect::{Collector, Error, Owners, Ownership, Ports};
use crate::error::ErrorKind;
use crate::fabric::Fabric;
use crate::model::{
    DataKind, Movement, Node, NodeId, PortId, PortReading, Snapshot, Topology, Unread,
};
use crate::wire::smp::{NodeInfo, NodeType, PortInfo};
use crate::wire::{Address, DirectedPath, Guid, Lid, PortNumber, Route, Sl};

/// It stays with the node that it first found, whatever happens to that node's LID.
pub struct NodeSampler {
    /// With the one end port that is asked.
    pub node: Node,
    pub ports: Vec<PortNumber>,
    /// False for a local port that can send no SMPs, of which only the port's GUID is known.
    has_node_guid: bool,
    /// Of an adapter that is reached by a directed route: the node before it, whose table proves its
    /// LID, and that node's port.
    neighbour: Option<(Node, PortNumber)>,
    /// Why nothing is read, while the node's LID is known to lead to another.
    misdirection: Option<Unread>,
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
        let (route, info) = reach(fabric, address.route).await?;
        let ports = match port {
            Some(port) => vec![port],
            None if info.is_switch() => PortNumber::external(info.port_count()).collect(),
            None => vec![info.local_port()],
        };
        let mut sampler = Self::new(Node::new(info, route), ports, true);
        sampler.node.description = fabric.get(route.into(), 0).await.ok();
        if address.route.path().is_none() {
            sampler.set_address(address);
        }
        if route.path().is_some() {
            sampler.settle_at(fabric, route).await;
        }
        // A node that was found by its LID is the one to which that leads.
        if address.route.path().is_some() {
            sampler.look_for_rival(fabric).await;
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

    /// Of some ports of each of these agents, in a fabric that has just been discovered.
    pub async fn all_in(
        fabric: &Fabric,
        topology: &Topology,
        agents: Vec<(PortId, Vec<PortNumber>)>,
    ) -> Vec<Self> {
        let owners = Owners::new(&fabric.briefly(), topology);
        let sampler = async |(agent, ports): (PortId, _)| {
            let mut sampler = Self::new(by_itself(topology, agent), ports, true);
            sampler.set_address(topology[agent.node].reported_lid(agent.number).into());
            if !sampler.node.is_switch() {
                let near =
                    |peer: PortId| (by_itself(topology, topology.end_port(peer)), peer.number);
                sampler.neighbour = topology.peer(agent).map(near);
            }
            if let Ownership::Elsewhere(why) = owners.of(agent).await {
                sampler.misdirection = Some(why);
            }
            sampler
        };
        join_all(agents.into_iter().map(sampler)).await
    }

    pub fn with_ports(self, ports: Vec<PortNumber>) -> Self {
        Self { baselines: vec![None; ports.len()], ports, ..self }
    }

    /// Many samplers that each asked the SA alone would take its queue for silence.
    pub fn share_paths(samplers: &mut [Self]) {
        let shared = Collector::default().paths;
        for sampler in samplers.iter_mut().filter(|it| !it.collector.paths.has_asked_for_all()) {
            sampler.collector.paths = shared.clone();
        }
    }

    /// For each port the cable in it, unless its link is down. It asks only the nodes on the way,
    /// and gives `None` if one of them does not answer soon.
    pub async fn cables(&self, fabric: &Fabric) -> Option<Vec<Option<Hop>>> {
        let fabric = &fabric.briefly();
        let stop = match self.node.route {
            Route::Directed(path) => Stop::at(fabric, path).await.ok()?,
            _ => holder_by_route(fabric, self.lid()).await?,
        };
        if stop.info.port_guid() != self.port_guid() {
            return None;
        }
        let cable = async |&port: &PortNumber| match port {
            PortNumber::MANAGEMENT => Some(None),
            port => match cross(fabric, &stop, port).await {
                Err(Break::LinkDown(_)) => Some(None),
                crossed => crossed.ok().map(Some),
            },
        };
        join_all(self.ports.iter().map(cable)).await.into_iter().collect()
    }

    fn new(node: Node, ports: Vec<PortNumber>, has_node_guid: bool) -> Self {
        let baselines = vec![None; ports.len()];
        Self {
            node,
            ports,
            has_node_guid,
            neighbour: None,
            misdirection: None,
            collector: Collector::default(),
            baselines,
        }
    }

    pub fn node_guid(&self) -> Option<Guid> {
        self.has_node_guid.then(|| self.node.guid())
    }

    pub fn port_guid(&self) -> Guid {
        self.node.info.port_guid()
    }

    pub async fn read(&mut self, fabric: &Fabric) -> Result<Snapshot, Error> {
        let (started, agent) = (fabric.now(), self.agent());
        let mut snapshot = self.read_once(fabric).await?;
        if !has_failed(&snapshot, agent) {
            // It waited in vain for the table, so its directed route may have broken.
            if fabric.now() - started >= fabric.settings().retry_policy.timeout {
                self.relocate(fabric).await;
            }
        } else if self.relocate(fabric).await {
            return self.read_once(fabric).await;
        } else if self.has_node_guid
            && let Presence::Unchanged(state) = presence(fabric, &snapshot, agent).await
        {
            explain(fabric, &mut snapshot, agent, state);
        }
        Ok(snapshot)
    }

    fn agent(&self) -> PortId {
        NodeId(0).port(self.node.main_port())
    }

    fn topology(&self) -> Topology {
        let mut topology = Topology::default();
        _ = topology.add(self.node.clone());
        if let Some((node, exit)) = &self.neighbour
            && let Ok(neighbour) = topology.add(node.clone())
        {
            topology.connect(neighbour.port(*exit), self.agent());
        }
        topology
    }

    async fn read_once(&self, fabric: &Fabric) -> Result<Snapshot, Error> {
        let numbers = if self.misdirection.is_some() { &[] } else { &self.ports[..] };
        let ports = Ports::Only(numbers.iter().map(|&number| NodeId(0).port(number)).collect());
        let mut snapshot =
            self.collector.read(fabric, self.topology(), &wanted(ports), &|_| ()).await?;
        if let Some(why) = &self.misdirection {
            snapshot.unread.insert((DataKind::COUNTERS, self.agent()), why.clone());
        }
        Ok(snapshot)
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

    /// Looks for the node again; true if it has another LID or route, or its LID has come to lead to it
    /// or ceased to. A wrong LID does no harm, since the collector has each reading proven.
    async fn relocate(&mut self, fabric: &Fabric) -> bool {
        if !self.has_node_guid {
            return fabric.local_port().is_ok_and(|local| self.set_address(local.lid.into()));
        }
        let (route, lid, was_misdirected) =
            (self.node.route, self.lid(), self.misdirection.is_some());
        let mut is_settled =
            route.path().is_some() && self.settle_at(&fabric.briefly(), route).await;
        if !is_settled {
            if let Ok(address) = fabric.resolve_guid(self.port_guid()).await {
                self.set_address(address);
            }
            if route.path().is_none() {
                self.node.route = Route::Lid(self.lid());
            } else if let Some(holder) = holder_by_route(fabric, self.lid()).await {
                is_settled = self.settle_at(fabric, Route::Directed(holder.path)).await;
            }
        }
        if is_settled {
            self.look_for_rival(fabric).await;
        }
        (self.node.route, self.lid(), self.misdirection.is_some()) != (route, lid, was_misdirected)
    }

    /// The table that proves each reading cannot tell whether another node has the LID too.
    async fn look_for_rival(&mut self, fabric: &Fabric) {
        let topology = self.topology();
        match Owners::new(&fabric.briefly(), &topology).among_strangers(self.agent()).await {
            Ownership::Confirmed => self.misdirection = None,
            Ownership::Elsewhere(why) => self.misdirection = Some(why),
            Ownership::Unknown(_) => {}
        }
    }

    /// Takes a directed route for the node's, and learns its LID there. False if it leads elsewhere.
    async fn settle_at(&mut self, fabric: &Fabric, route: Route) -> bool {
        let (info, port) =
            join(fabric.get::<NodeInfo>(route.into(), 0), fabric.get::<PortInfo>(route.into(), 0))
                .await;
        let (Ok(info), Ok(port)) = (info, port) else { return false };
        if (info.node_guid(), info.port_guid()) != (self.node.guid(), self.port_guid()) {
            return false;
        }
        self.node.route = route;
        self.set_address(port.lid().into());
        if let (Route::Directed(path), false) = (route, info.is_switch()) {
            self.neighbour = node_before(fabric, path).await;
        }
        true
    }

    fn lid(&self) -> Lid {
        self.node.reported_lid(self.node.main_port())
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

/// A topology's node without its cables, as if it had been reached at this end port.
fn by_itself(topology: &Topology, end_port: PortId) -> Node {
    let known = &topology[end_port.node];
    let mut info = known.info;
    if let (Some(port), false) = (topology.port(end_port), known.is_switch()) {
        info.set_local_port(end_port.number);
        info.set_port_guid(port.guid);
    }
    let mut node = Node::new(info, topology.directed_route(end_port));
    node.description = known.description;
    node
}

/// The last node that a path leaves, and the port that it leaves by.
async fn node_before(fabric: &Fabric, path: DirectedPath) -> Option<(Node, PortNumber)> {
    let route = Route::Directed(path.back()?);
    let info = fabric.get(route.into(), 0).await.ok()?;
    Some((Node::new(info, route), path.hops().next_back()?))
}
