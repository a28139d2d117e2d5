//! Nodes and their ports in the JSON of the commands that list a fabric.

use std::num::NonZero;

use serde_json::{Value, json};

use crate::model::{NameMap, NodeId, PortId, Topology};
use crate::wire::PortNumber;

#[derive(Clone, Copy)]
pub struct NodeJson<'a> {
    pub topology: &'a Topology,
    pub names: &'a NameMap,
}

impl NodeJson<'_> {
    /// A node without its ports.
    pub fn summary(self, id: NodeId) -> Value {
        let node = &self.topology[id];
        let port0 = node.port_info(PortNumber::MANAGEMENT).filter(|_| node.is_switch());
        // What a text file does not say is zero, which is nobody's GUID or ID.
        json!({
            "node_guid": node.guid(),
            "system_guid": Some(node.info.system_guid()).filter(|guid| guid.0 != 0),
            "node_type": node.kind(),
            "name": self.names.text_of(node),
            "description": node.description,
            "vendor_id": NonZero::new(node.info.vendor_id()),
            "device_id": NonZero::new(node.info.device_id()),
            "port_count": node.info.port_count(),
            "lid": port0.and_then(|info| info.lid().assigned()),
            "lmc": port0.map(|info| info.lmc()),
            "enhanced_port0": node.switch.map(|switch| switch.enhanced_port0()),
            "route": node.route,
        })
    }

    pub fn whole(self, id: NodeId) -> Value {
        self.with_ports(id, PortNumber::external(self.topology[id].info.port_count()))
    }

    /// A node with those of these ports that are known.
    pub fn with_ports(self, id: NodeId, ports: impl Iterator<Item = PortNumber>) -> Value {
        let mut node = self.summary(id);
        node["ports"] = ports.filter_map(|number| self.port(id.port(number))).collect();
        node
    }

    fn port(self, id: PortId) -> Option<Value> {
        let (node, port) = (&self.topology[id.node], self.topology.port(id)?);
        let linked = port.info.filter(|info| info.is_link_up());
        // Every real port supports some width, so one that does not came from a text file.
        let detailed = linked.filter(|info| info.width_supported() != 0);
        Some(json!({
            "port": id.number,
            "port_guid": port.guid,
            "lid": node.lid(id.number),
            "lmc": node.end_port_info(id.number).map(|info| info.lmc()),
            "state": port.info.map(|info| info.state()),
            "physical_state": port.info.map(|info| info.physical_state()),
            "rate": node.rate(id.number),
            "vl_capacity": linked.map(|info| info.vl_capacity()),
            "hoq_life": detailed.map(|info| info.hoq_life()),
            "vl_stall_count": detailed.map(|info| info.vl_stall_count()),
            "peer": port.peer.map(|peer| self.end(peer)),
        }))
    }

    /// What identifies a port.
    pub fn end(self, id: PortId) -> Value {
        let node = &self.topology[id.node];
        json!({
            "node_guid": node.guid(),
            "name": self.names.text_of(node),
            "port": id.number,
            "port_guid": node.port(id.number).map(|port| port.guid),
            "lid": node.lid(id.number),
        })
    }
}
