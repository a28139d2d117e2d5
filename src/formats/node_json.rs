//! Nodes and their ports in the JSON of the commands that list a fabric. A command makes one node
//! at a time as it writes, since those of a large fabric would take ten times its topology's room.

use std::num::NonZero;

use serde::Serialize;

use crate::model::{NameMap, NamedNode, NamedPort, NodeId, PortId, Topology};
use crate::wire::smp::{
    NodeDescription, NodeType, PhysicalState, PortInfo, PortState, VirtualLanes,
};
use crate::wire::{Guid, Lid, PortNumber, Rate, Route};

#[derive(Serialize)]
pub struct NodeJson {
    #[serde(flatten)]
    node: NamedNode,
    system_guid: Option<Guid>,
    node_type: NodeType,
    description: Option<NodeDescription>,
    vendor_id: Option<NonZero<u32>>,
    device_id: Option<NonZero<u16>>,
    port_count: u8,
    lid: Option<Lid>,
    lmc: Option<u8>,
    enhanced_port0: Option<bool>,
    route: Route,
    #[serde(skip_serializing_if = "Option::is_none")]
    ports: Option<Vec<PortJson>>,
}

#[derive(Serialize)]
struct PortJson {
    #[serde(flatten)]
    port: NamedPort,
    lmc: Option<u8>,
    state: Option<PortState>,
    physical_state: Option<PhysicalState>,
    rate: Option<Rate>,
    vl_capacity: Option<VirtualLanes>,
    hoq_life: Option<u8>,
    vl_stall_count: Option<u8>,
    peer: Option<NamedPort>,
}

/// For a node that was asked about itself, and is in no topology.
pub fn named_node(names: &NameMap, node_guid: Guid, description: &NodeDescription) -> NamedNode {
    NamedNode { node_guid, name: Some(names.text(node_guid, description).into_owned()) }
}

impl NodeJson {
    /// A node without its ports.
    pub fn new(topology: &Topology, names: &NameMap, id: NodeId) -> Self {
        let node = &topology[id];
        let port0 = if node.is_switch() { node.port_info(PortNumber::MANAGEMENT) } else { None };
        Self {
            node: NamedNode::new(node, names),
            // What a text file does not say is zero, which is nobody's GUID or ID.
            system_guid: Some(node.info.system_guid()).filter(|guid| guid.0 != 0),
            node_type: node.kind(),
            description: node.description,
            vendor_id: NonZero::new(node.info.vendor_id()),
            device_id: NonZero::new(node.info.device_id()),
            port_count: node.info.port_count(),
            lid: port0.and_then(|info| info.lid().assigned()),
            lmc: port0.map(PortInfo::lmc),
            enhanced_port0: node.switch.map(|switch| switch.enhanced_port0()),
            route: node.route,
            ports: None,
        }
    }

    /// A node with those of its known ports, from 1 up, that are `shown`.
    pub fn with_ports(
        topology: &Topology,
        names: &NameMap,
        id: NodeId,
        shown: impl Fn(PortId) -> bool,
    ) -> Self {
        let ports =
            PortNumber::external(topology[id].info.port_count()).map(|number| id.port(number));
        let ports = ports
            .filter(|&port| shown(port))
            .filter_map(|port| PortJson::new(topology, names, port));
        Self { ports: Some(ports.collect()), ..Self::new(topology, names, id) }
    }
}

impl PortJson {
    fn new(topology: &Topology, names: &NameMap, id: PortId) -> Option<Self> {
        let port = topology.port(id)?;
        let linked = port.info.as_ref().filter(|info| info.is_link_up());
        // Every real port supports some width, so one that does not came from a text file.
        let detailed = linked.filter(|info| info.width_supported() != 0);
        Some(Self {
            port: NamedPort::new(topology, names, id),
            lmc: topology[id.node].end_port_info(id.number).map(PortInfo::lmc),
            state: port.info.map(|info| info.state()),
            physical_state: port.info.map(|info| info.physical_state()),
            rate: topology.rate(id),
            vl_capacity: linked.map(PortInfo::vl_capacity),
            hoq_life: detailed.map(PortInfo::hoq_life),
            vl_stall_count: detailed.map(PortInfo::vl_stall_count),
            peer: port.peer.map(|peer| NamedPort::new(topology, names, peer)),
        })
    }
}
