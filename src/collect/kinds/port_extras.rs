//! The lesser attributes of ports, which discovery leaves out, and the SA's ClassPortInfo.

use futures_util::future::join4;

use super::{Definition, Frequency};
use crate::collect::Agent;
use crate::model::{DataKind, PortId};
use crate::wire::smp::{Capabilities, MlnxExtPortInfo, PortInfo, PortInfoExtended};
use crate::wire::{Class, PortNumber};

pub const DEFINITION: Definition = Definition {
    kind: DataKind::PORT_EXTRAS,
    frequency: Frequency::EverySnapshot,
    read: |agent| Box::pin(read(agent)),
};

async fn read(agent: &Agent<'_>) {
    let Agent { node, sweep, .. } = agent;
    let (mut extended, mut vendor) = (Vec::new(), Vec::new());
    for port in agent.ports_with_port0() {
        if node.capabilities(port.number).contains(Capabilities::PORT_INFO_EXTENDED) {
            extended.push((port, 0));
        }
        let is_read = node.port(port.number).is_some_and(|port| port.vendor.is_some());
        if sweep.collector.vendor_port_info && node.info.has_vendor_port_info() && !is_read {
            vendor.push((port, 0));
        }
    }
    join4(
        agent.get_each::<PortInfoExtended>(extended),
        agent.get_each::<MlnxExtPortInfo>(vendor),
        agent.get_each::<PortInfo>(unplugged_ports(agent)),
        administrator(agent),
    )
    .await;
}

/// Those of an adapter that are down or on another subnet. Its first port is asked about them.
fn unplugged_ports(&Agent { node, port, .. }: &Agent) -> Vec<(PortId, u32)> {
    if node.is_switch() || node.info.local_port() != port.number {
        return Vec::new();
    }
    let unknown =
        PortNumber::external(node.info.port_count()).filter(|&it| node.port(it).is_none());
    unknown.map(|number| (port.node.port(number), 0)).collect()
}

async fn administrator(agent: &Agent<'_>) {
    if agent.node.capabilities(agent.port.number).contains(Capabilities::IS_SM)
        && let Ok(sa) = agent.sweep.fabric.sa_address()
        && sa.route.lid() == agent.node.lid(agent.port.number)
    {
        _ = agent.class_port_info(Class::SA).await;
    }
}
