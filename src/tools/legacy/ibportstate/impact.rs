//! What a change would do to the rest of the fabric.

use std::fmt;
use std::io::Write;

use serde::Serialize;
use serde_json::{Value, json};

use super::change::{Action, Change};
use super::port::{Enabled, Port};
use crate::cli::{Context, Failure, ResultExt};
use crate::error::ErrorKind;
use crate::fabric::Fabric;
use crate::model::{Fate, Impact, NameMap, NodeId, PortId, Topology};
use crate::wire::smp::PortState;
use crate::wire::{Lid, PortNumber};

/// The JSON lists them all.
const MOST_HOSTS_NAMED: usize = 40;

/// What a change does to its port.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Effect {
    None,
    /// Until the link has trained and the subnet manager has swept.
    Interrupts,
    /// The port answers to another LID until the subnet manager has swept.
    Readdresses,
    Disables,
    /// The two ends would have no width or no speed in common.
    PreventsTraining,
}

impl Effect {
    fn of(change: &Change, port: &Port, peer: Option<Enabled>) -> Self {
        let (old, new) = (port.info, change.with_settings(port.info));
        let vendor = change.vendor_info(port.vendor.unwrap_or_default()).or(port.vendor);
        let allowed = Enabled::new(&new, port.capabilities, vendor.as_ref());
        let loses_common_rate =
            |peer| port.enabled().best_with(&peer).is_some() && allowed.best_with(&peer).is_none();
        match change.action {
            _ if !old.is_link_up() => Self::None,
            Some(Action::Disable) => Self::Disables,
            _ if peer.is_some_and(loses_common_rate) => Self::PreventsTraining,
            Some(Action::Enable | Action::MoveTo(PortState::Down)) => Self::Interrupts,
            _ if port.is_end_port() && old.lid().is_unicast() && new.lid() != old.lid() => {
                Self::Readdresses
            }
            _ => Self::None,
        }
    }

    fn lasts(self) -> bool {
        matches!(self, Self::Disables | Self::PreventsTraining)
    }

    fn sentence(self) -> &'static str {
        match self {
            Self::None => "The change would take no link down.",
            Self::Interrupts => {
                "The link would be down until it has trained again and a subnet manager has brought it up."
            }
            Self::Readdresses => {
                "The port would get no traffic until a subnet manager has routed its new LID."
            }
            Self::Disables => "The link would be down until the port is enabled again.",
            Self::PreventsTraining => {
                "The two ends would have no width or speed in common, so the link would stay down from its next reset."
            }
        }
    }
}

struct Forecast<'a> {
    topology: &'a Topology,
    names: &'a NameMap,
    port: PortId,
    manager: Option<PortId>,
    /// What the local port holds, though discovery may not have found its owner.
    manager_lid: Option<Lid>,
    effect: Effect,
    impact: Impact,
}

/// For a dry run.
pub async fn report(
    ctx: &Context,
    fabric: &Fabric,
    port: &Port,
    change: &Change,
) -> Result<(), Failure> {
    let forecast = Forecast::new(ctx, fabric, port, change).await?;
    ctx.connection.report_gaps(forecast.topology)?;
    Ok(ctx
        .output
        .report_value(|out| writeln!(out, "\n{forecast}"), || json!({"impact": forecast.json()}))?)
}

/// Asks if the change is grave, or cannot be judged, and fails unless the answer is yes.
pub async fn ask(
    ctx: &Context,
    fabric: &Fabric,
    port: &Port,
    change: &Change,
) -> Result<(), Failure> {
    match Forecast::new(ctx, fabric, port, change).await {
        Ok(forecast) if !forecast.is_grave() => return Ok(()),
        Ok(forecast) => ctx.output.tell(format_args!("\n{forecast}")),
        Err(failure) => ctx.output.warn(failure.message()),
    }
    match ctx.output.confirm("Make the change?")? {
        true => Ok(()),
        false => Err(Failure::new(ErrorKind::Cancelled, "nothing was changed")),
    }
}

impl<'a> Forecast<'a> {
    async fn new(
        ctx: &'a Context,
        fabric: &Fabric,
        port: &Port,
        change: &Change,
    ) -> Result<Self, Failure> {
        const UNKNOWN: &str = "cannot tell what the change would cut off";
        let topology = ctx.connection.surveyed(fabric).await.context(UNKNOWN)?;
        let node = topology.by_guid(port.node.node_guid()).ok_or_else(|| {
            Failure::new(
                ErrorKind::NotFound,
                format_args!("{UNKNOWN}: discovery did not reach the node"),
            )
        })?;
        let means_entry = !port.node.is_switch() && port.number == PortNumber::MANAGEMENT;
        let id = node.port(if means_entry { port.node.local_port() } else { port.number });

        let effect =
            Effect::of(change, port, topology.peer(id).and_then(|peer| enabled(topology, peer)));
        let mut impact = if effect == Effect::None {
            Impact::default()
        } else {
            Impact::of_losing(topology, id)
        };
        impact.out_of_reach &= effect.lasts();
        let manager_lid = fabric.local_port()?.sm_lid.assigned();
        let holders = manager_lid.into_iter().flat_map(|lid| topology.lid_holders(lid));
        let manager = holders.chain(topology.manager_ports()).next();
        Ok(Self {
            topology,
            names: ctx.args.names(),
            port: id,
            manager,
            manager_lid,
            effect,
            impact,
        })
    }

    /// This host and the subnet manager, each of which depends on one port.
    fn principals(&self) -> impl Iterator<Item = (&'static str, PortId)> {
        let both = [("this host", self.topology.origin), ("the subnet manager", self.manager)];
        both.into_iter().filter_map(|(role, port)| Some((role, port?)))
    }

    /// Whether the change would take down a link whose other end discovery could not read.
    fn is_blind(&self) -> bool {
        let is_external = self.port.number != PortNumber::MANAGEMENT;
        self.effect != Effect::None && is_external && self.topology.peer(self.port).is_none()
    }

    /// The subnet manager's LID, if discovery did not find it and the change would cut off a node
    /// that does not answer. A switch that has hung still forwards.
    fn unseen_manager_at_risk(&self) -> Option<Lid> {
        let is_lost =
            |link: PortId| self.impact.fate_of_node(self.topology, link.node) == Fate::CutOff;
        let hides_something = self.is_blind() || self.topology.silent_links().any(is_lost);
        let is_unseen = |&lid: &Lid| self.topology.lid_holders(lid).next().is_none();
        self.manager_lid.filter(|lid| hides_something && is_unseen(lid))
    }

    fn is_grave(&self) -> bool {
        self.impact.out_of_reach
            || self.unseen_manager_at_risk().is_some()
            || self.principals().any(|(_, port)| self.impact.fate(port) == Fate::CutOff)
    }

    fn fate_of(&self, node: NodeId) -> Fate {
        match self
            .principals()
            .any(|(_, port)| port.node == node && self.impact.fate(port) == Fate::CutOff)
        {
            true => Fate::CutOff,
            false => self.impact.fate_of_node(self.topology, node),
        }
    }

    /// In the order of their names. Routers count, since hosts lie behind them.
    fn hosts(&self, fate: Fate) -> Vec<NodeId> {
        let hosts = self
            .topology
            .nodes()
            .filter(|(_, node)| !node.is_switch() && !node.is_aggregation_node());
        let mut hosts: Vec<_> =
            hosts.map(|(id, _)| id).filter(|&id| self.fate_of(id) == fate).collect();
        hosts.sort_by_cached_key(|&id| self.label(id));
        hosts
    }

    fn label(&self, node: NodeId) -> String {
        self.names.label(&self.topology[node])
    }

    fn place(&self, port: PortId) -> String {
        format!("{} port {}", self.label(port.node), port.number)
    }

    fn write_hosts(&self, f: &mut fmt::Formatter<'_>, fate: Fate, outcome: &str) -> fmt::Result {
        let hosts = self.hosts(fate);
        match hosts.len() {
            0 => writeln!(f, "No host would be {outcome}.")?,
            1 => writeln!(f, "1 host would be {outcome}:")?,
            count => writeln!(f, "{count} hosts would be {outcome}:")?,
        }
        for &host in hosts.iter().take(MOST_HOSTS_NAMED) {
            writeln!(f, "  {}", self.label(host))?;
        }
        match hosts.len().saturating_sub(MOST_HOSTS_NAMED) {
            0 => Ok(()),
            more => writeln!(f, "  and {more} more, which --dry-run --json lists"),
        }
    }

    fn json(&self) -> Value {
        let node = |id: NodeId| json!({"node_guid": self.topology[id].guid(), "name": self.names.text_of(&self.topology[id])});
        let port = |id: PortId| {
            let mut port = node(id.node);
            port["port"] = json!(id.number);
            port
        };
        let hosts = |fate| {
            (!self.is_blind()).then(|| self.hosts(fate).into_iter().map(node).collect::<Value>())
        };
        json!({
            "port": port(self.port),
            "peer": self.topology.peer(self.port).map(port),
            "effect": self.effect,
            "this_host": self.topology.origin.map(|port| self.impact.fate(port)),
            "subnet_manager": self.manager.map(|port| self.impact.fate(port)),
            "out_of_reach": self.impact.out_of_reach,
            "cut_off": hosts(Fate::CutOff),
            "fewer_paths": hosts(Fate::FewerPaths),
        })
    }
}

impl fmt::Display for Forecast<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let peer = self.topology.peer(self.port);
        match peer {
            Some(peer) => {
                writeln!(f, "{} is cabled to {}.", self.place(self.port), self.place(peer))?
            }
            None if self.port.number == PortNumber::MANAGEMENT => {
                writeln!(f, "{} is the switch's own port.", self.place(self.port))?;
            }
            None => writeln!(f, "{} has no peer that answers.", self.place(self.port))?,
        }
        writeln!(f, "{}", self.effect.sentence())?;
        if self.effect == Effect::None {
            return Ok(());
        }
        for (role, port) in self.principals() {
            match self.impact.fate(port) {
                Fate::CutOff => {
                    writeln!(f, "WARNING: it would cut off {role} ({}).", self.place(port))?
                }
                Fate::FewerPaths => {
                    writeln!(f, "It would leave {role} ({}) with fewer paths.", self.place(port))?
                }
                Fate::Unaffected => {}
            }
        }
        if let Some(lid) = self.unseen_manager_at_risk() {
            writeln!(
                f,
                "WARNING: it may cut off the subnet manager (LID {lid}), which was not found."
            )?;
        }
        if self.is_blind() {
            return writeln!(f, "What lies behind the link is unknown.");
        }
        if self.impact.out_of_reach {
            writeln!(
                f,
                "WARNING: the port would be out of reach, and could not be enabled again from here."
            )?;
            if let Some(peer) = peer {
                writeln!(f, "A change at the other end, {}, could be undone.", self.place(peer))?;
            }
        }
        self.write_hosts(f, Fate::CutOff, "cut off")?;
        self.write_hosts(f, Fate::FewerPaths, "left with fewer paths")
    }
}

fn enabled(topology: &Topology, port: PortId) -> Option<Enabled> {
    let known = topology.port(port)?;
    let capabilities = topology[port.node].capabilities(port.number);
    Some(Enabled::new(known.info.as_ref()?, capabilities, known.vendor.as_deref()))
}
