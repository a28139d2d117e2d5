//! Whether each of Mellanox's switches routes adaptively.

use std::time::Duration;

use futures_util::future::join_all;

use super::{Definition, Frequency};
use crate::collect::{Agent, Ports};
use crate::engine::RetryPolicy;
use crate::model::{DataKind, Node, NodeId};
use crate::wire::PortNumber;
use crate::wire::smp::{AdaptiveRoutingInfo, Capabilities, VendorCapabilities};

pub const DEFINITION: Definition = Definition {
    kind: DataKind::ADAPTIVE_ROUTING,
    frequency: Frequency::EverySnapshot,
    read: |agent| Box::pin(read(agent)),
};

/// For a request that may well be ignored: the rest of a sweep should not have to wait for it.
const TRIAL: Duration = Duration::from_millis(100);
const TRIED: usize = 4;

async fn read(agent: &Agent<'_>) {
    if !agent.node.is_switch() || !agent.node.info.has_vendor_class() {
        return;
    }
    if announces_vendor_class(agent.node) { ask(agent).await } else { try_model(agent).await }
}

fn announces_vendor_class(switch: &Node) -> bool {
    switch.capabilities(PortNumber::MANAGEMENT).contains(Capabilities::VENDOR_CLASS)
}

async fn ask(agent: &Agent<'_>) {
    let offered = agent.get::<VendorCapabilities>(agent.port, VendorCapabilities::MODIFIER).await;
    if offered.is_ok_and(|offered| offered.has_adaptive_routing()) {
        _ = agent.get::<AdaptiveRoutingInfo>(agent.port, 0).await;
    }
}

/// A switch that announces nothing of the vendor's may still answer its SMPs. A few of each
/// model are tried once, and only if one answers are they all asked.
async fn try_model(&Agent { sweep, node, port, .. }: &Agent<'_>) {
    let model = |node: &Node| (node.info.vendor_id(), node.info.device_id());
    let is_wanted = |id: NodeId| match &sweep.wanted.ports {
        Ports::Only(ports) => {
            ports.range(id.port(PortNumber::MANAGEMENT)..=id.port(PortNumber::ALL)).next().is_some()
        }
        Ports::All | Ports::Linked => true,
    };
    let alike = sweep.topology.switches().filter(|&(id, other)| {
        model(other) == model(node) && !announces_vendor_class(other) && is_wanted(id)
    });
    let alike = alike.map(|(id, _)| id.port(PortNumber::MANAGEMENT));
    if alike.clone().next() != Some(port) {
        return;
    }
    let once = RetryPolicy { timeout: TRIAL, sends: 1, hurried: false, ..RetryPolicy::default() };
    let once = sweep.fabric.with_retry_policy(once);
    let try_one = |port| {
        once.get::<VendorCapabilities>(sweep.route(port).into(), VendorCapabilities::MODIFIER)
    };
    if join_all(alike.clone().take(TRIED).map(try_one)).await.iter().any(Result::is_ok) {
        let agents: Vec<_> = alike.map(|port| sweep.agent(port, DEFINITION.kind)).collect();
        join_all(agents.iter().map(ask)).await;
    }
}
