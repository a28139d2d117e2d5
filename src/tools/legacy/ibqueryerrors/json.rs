//! The findings as JSON.

use std::io;

use serde::Serialize;

use super::inspect::{NodeReport, PortReport, Subject};
use super::report::{Report, is_sum, port_guid};
use crate::cli::Output;
use crate::formats::json::{Array, Object};
use crate::model::{Counter, NamedNode, PortId, Unread};
use crate::wire::smp::{NodeType, PhysicalState, PortState};
use crate::wire::{Guid, Lid, PortNumber, Rate};

/// As a `NamedPort`, but it may stand for the sum of a node's ports, which has no number.
#[derive(Serialize)]
struct Identity {
    #[serde(flatten)]
    node: NamedNode,
    node_type: NodeType,
    port_guid: Guid,
    lid: Option<Lid>,
    port: Option<PortNumber>,
}

#[derive(Serialize)]
struct PortJson {
    #[serde(flatten)]
    port: Identity,
    errors: Object<Counter, u64>,
    details: Option<Object<&'static str, u64>>,
    traffic: Option<Object<Counter, u64>>,
    saturated: Vec<Counter>,
    link: Option<LinkJson>,
}

#[derive(Serialize)]
struct LinkJson {
    state: Option<PortState>,
    physical_state: Option<PhysicalState>,
    rate: Option<Rate>,
    peer: Option<Identity>,
}

#[derive(Serialize)]
struct FailureJson<'a> {
    #[serde(flatten)]
    port: Identity,
    message: &'a str,
}

impl Report<'_> {
    pub fn write_json(&self, output: &Output) -> io::Result<()> {
        output.member("summary", self.summary())?;
        output.member("thresholds", Object::from_iter(self.thresholds()))?;
        output.member("suppressed", &self.criteria.suppressed)?;
        output.member("ports", Array(|| self.nodes.iter().flat_map(|node| self.ports(node))))?;
        output.member("unread", self.failures(|node| &node.unread))?;
        output.member("uncleared", self.failures(|node| &node.uncleared))
    }

    fn failures(&self, of: fn(&NodeReport) -> &[(PortNumber, Unread)]) -> Vec<FailureJson<'_>> {
        let mut failures = Vec::new();
        for node in self.nodes {
            for (port, Unread { message, .. }) in of(node) {
                failures.push(FailureJson { port: self.identity(node.id.port(*port)), message });
            }
        }
        failures
    }

    fn ports(&self, node: &NodeReport) -> impl Iterator<Item = PortJson> {
        let ports = node.ports.iter().filter(|port| !is_sum(port));
        ports.map(|port| self.port(node.id.port(port.number), port))
    }

    fn port(&self, id: PortId, port: &PortReport) -> PortJson {
        let errors = port.errors.iter().map(|excess| (excess.counter, excess.value));
        let details = port.errors.iter().flat_map(|excess| &excess.details);
        let shown = errors.clone().chain(self.traffic(port)).map(|(counter, _)| counter);
        let info = self.topology[id.node].port_info(id.number);
        PortJson {
            port: self.identity(id),
            errors: errors.collect(),
            details: self
                .criteria
                .details
                .then(|| details.map(|(field, count)| (field.name, *count)).collect()),
            traffic: (self.criteria.subject != Subject::Errors)
                .then(|| self.traffic(port).collect()),
            saturated: shown
                .filter(|&it| port.reading.get(it).is_some_and(|count| count.saturated))
                .collect(),
            link: self.links.is_some().then(|| LinkJson {
                state: info.map(|info| info.state()),
                physical_state: info.map(|info| info.physical_state()),
                rate: self.topology.rate(id),
                peer: self.topology.peer(id).map(|peer| self.identity(peer)),
            }),
        }
    }

    fn identity(&self, id: PortId) -> Identity {
        let node = &self.topology[id.node];
        Identity {
            node: NamedNode::new(node, self.names),
            node_type: node.kind(),
            port_guid: port_guid(node, id.number),
            lid: node.lid(id.number),
            port: (id.number != PortNumber::ALL).then_some(id.number),
        }
    }
}
