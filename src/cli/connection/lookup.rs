//! Turning a name into an address. It takes a discovery, and so needs no subnet manager.

use super::Connection;
use super::confirm::{misleading_lid, unconfirmed_lid};
use crate::cli::{Failure, ResultExt};
use crate::collect::{self, Owners, Ownership};
use crate::error::ErrorKind;
use crate::fabric::Fabric;
use crate::model::{Directory, Node, NodeId, PortId, Topology};
use crate::text::abridge;
use crate::wire::smp::{NodeInfo, PortState};
use crate::wire::{Lid, PortNumber, Route};

/// A factory description may be shared by thousands.
const MOST_CANDIDATES: usize = 20;

impl Connection {
    /// The whole fabric, discovered once however many names a command has.
    pub async fn surveyed(&self, fabric: &Fabric) -> Result<&Topology, Failure> {
        if let Some(topology) = self.surveyed.get() {
            return Ok(topology);
        }
        let progress = self.output.progress_bar("Discovering");
        let topology = collect::discover(fabric, &self.scope(), &progress).await?;
        Ok(self.surveyed.get_or_init(|| topology))
    }

    pub(super) async fn route_named(
        &self,
        fabric: &Fabric,
        name: &str,
        port: Option<PortNumber>,
    ) -> Result<Route, Failure> {
        let (topology, port) = self.port_named(fabric, name, port).await?;
        let is_routed =
            [topology.origin, Some(port)].into_iter().flatten().all(|end| is_up(topology, end));
        Ok(match topology.lid(port) {
            Some(lid) if is_routed && leads_to(fabric, lid, &topology[port.node]).await => {
                Route::Lid(lid)
            }
            _ => topology.directed_route(port),
        })
    }

    /// The LID to send GMPs to, which must not lead to another node.
    pub(super) async fn agent_named(
        &self,
        fabric: &Fabric,
        name: &str,
        port: Option<PortNumber>,
    ) -> Result<Lid, Failure> {
        let (topology, port) = self.port_named(fabric, name, port).await?;
        let (lid, label) = (self.lid_of(topology, port)?, self.label(topology, port));
        match Owners::new(fabric, topology).of(port).await {
            Ownership::Elsewhere(why) => Err(misleading_lid(label, why)),
            Ownership::Unknown(why) if self.will_change.get() => {
                Err(unconfirmed_lid(label, lid, why))
            }
            Ownership::Confirmed | Ownership::Unknown(_) => Ok(lid),
        }
    }

    /// The LID as a value. Its route may be broken, which may be just what a command is to show; but
    /// of two nodes that claim it, it stands for the one that it leads to.
    pub(super) async fn lid_named(&self, fabric: &Fabric, name: &str) -> Result<Lid, Failure> {
        let (topology, port) = self.port_named(fabric, name, None).await?;
        let lid = self.lid_of(topology, port)?;
        if let Some(rival) = topology.lid_holders(lid).find(|holder| holder.node != port.node)
            && Owners::new(fabric, topology).of(port).await != Ownership::Confirmed
        {
            let why = format_args!("{} has its LID {lid} too", self.label(topology, rival));
            return Err(misleading_lid(self.label(topology, port), why));
        }
        Ok(lid)
    }

    fn label(&self, topology: &Topology, port: PortId) -> String {
        self.args.names().label(&topology[port.node])
    }

    fn lid_of(&self, topology: &Topology, port: PortId) -> Result<Lid, Failure> {
        topology.lid(port).ok_or_else(|| {
            let message = format!("{} has no LID", self.label(topology, port));
            Failure::new(ErrorKind::NoLid, message).advice(
                "a subnet manager gives ports their LIDs; `sminfo` tells whether one is running",
            )
        })
    }

    /// The end port of the one node with this name: `wanted` if it is one, or else the first that is up.
    async fn port_named(
        &self,
        fabric: &Fabric,
        name: &str,
        wanted: Option<PortNumber>,
    ) -> Result<(&Topology, PortId), Failure> {
        let topology = self.surveyed(fabric).await.context(format!("cannot look for {name:?}"))?;
        let node = self.node_named(topology, name)?;
        if self.will_change.get() {
            self.ensure_no_namesake(fabric, topology, name, node).await?;
        }
        let ports: Vec<PortId> =
            topology.end_ports().map(|(id, _)| id).filter(|id| id.node == node).collect();
        let best =
            ports.iter().min_by_key(|&&port| (Some(port.number) != wanted, !is_up(topology, port)));
        let port = best.copied().unwrap_or(node.port(PortNumber::MANAGEMENT));
        let count = ports.iter().filter(|&&port| topology.first_plane(port) == port).count();
        if count > 1 && Some(port.number) != wanted {
            self.output.note(format_args!(
                "{name:?} has {count} ports here; asking through port {}",
                port.number
            ));
        }
        Ok((topology, port))
    }

    /// The one node with this name.
    pub fn node_named(&self, topology: &Topology, name: &str) -> Result<NodeId, Failure> {
        match Directory::new(topology, self.args.names()).named(name)[..] {
            [] => Err(self.unknown_name(topology, name)),
            [node] => Ok(node),
            ref candidates => Err(self.ambiguous_name(topology, name, candidates)),
        }
    }

    fn unknown_name(&self, topology: &Topology, name: &str) -> Failure {
        let hint =
            Directory::new(topology, self.args.names()).did_you_mean(name).unwrap_or_else(|| {
                "a name is matched whole; `ibdiag find` looks for a part of one".to_owned()
            });
        let caveat = match topology.gaps.len() {
            0 => "",
            _ => {
                "\nit may be in a part of the fabric that did not answer, which `ibdiag check` shows"
            }
        };
        Failure::new(ErrorKind::UnknownName, format_args!("no node is called {name:?}"))
            .advice(hint + caveat)
    }

    fn ambiguous_name(&self, topology: &Topology, name: &str, candidates: &[NodeId]) -> Failure {
        let line = |&id: &NodeId| {
            let node = &topology[id];
            let lid = node.ports().find_map(|(number, _)| node.lid(number));
            let directed = || format!("-D {}", node.route.path().copied().unwrap_or_default());
            let address = lid.map_or_else(directed, |lid| format!("LID {lid}"));
            format!("{} ({address}, node GUID {})", self.args.names().label(node), node.guid())
        };
        let lines = candidates.iter().map(line);
        let list = abridge(MOST_CANDIDATES, lines, ", which `ibdiag find` lists").join("\n  ");
        Failure::new(
            ErrorKind::AmbiguousName,
            format_args!("{name:?} could be any of {} nodes:\n  {list}", candidates.len()),
        )
        .advice("give the whole description, or the address")
    }
}

/// A LID may be another node's too, and its routes may have gone stale since a manager last swept.
/// Its node has just answered, so silence soon means that no route leads there.
async fn leads_to(fabric: &Fabric, lid: Lid, node: &Node) -> bool {
    let reply = fabric.briefly().get::<NodeInfo>(lid.into(), 0).await;
    reply.is_ok_and(|info| info.node_guid() == node.guid())
}

/// Whether a subnet manager has brought an end port up. A switch's port 0 may have no state.
fn is_up(topology: &Topology, port: PortId) -> bool {
    let node = &topology[port.node];
    let is_active =
        node.port_info(port.number).is_some_and(|info| info.state() == PortState::Active);
    node.lid(port.number).is_some() && (node.is_switch() || is_active)
}
