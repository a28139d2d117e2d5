//! From a snapshot to the body of its file.

use super::{GIVEN, REFUSED, SILENT};
use crate::model::{
    Answer, Gap, Missing, MulticastTable, Nameplate, Node, NodeId, PortId, PortReading, Question,
    Snapshot, UnicastTable,
};
use crate::wire::Layout;

pub fn body(snapshot: &Snapshot) -> Vec<u8> {
    let Snapshot {
        topology,
        taken,
        device,
        nameplate,
        facts,
        parts,
        unicast,
        multicast,
        counters,
        answers,
    } = snapshot;
    let mut out = Output::default();
    out.optional(*taken, |out, time| out.put(time.as_second().to_be_bytes()));
    let Nameplate { model, firmware_version, hardware_version } = nameplate;
    for text in [device, model, firmware_version, hardware_version] {
        out.optional(text.as_ref(), |out, text| out.bytes(text.as_bytes()));
    }
    out.put([facts.bits()]);
    out.put(parts.bits().to_be_bytes());
    out.list(topology.nodes(), |out, (_, node)| out.node(node));
    out.list(topology.links(), |out, (a, b)| [a, b].into_iter().for_each(|end| out.port_id(end)));
    out.optional(topology.origin, Output::port_id);
    out.list(&topology.gaps, Output::gap);
    out.list(unicast, |out, (&id, table)| out.unicast(id, table));
    out.list(multicast, |out, (&id, table)| out.multicast(id, table));
    out.list(counters, |out, (&port, reading)| out.counters(port, reading));
    out.list(answers.iter(), |out, (question, answer)| out.answer(question, answer));
    out.0
}

#[derive(Default)]
struct Output(Vec<u8>);

impl Output {
    fn put<const N: usize>(&mut self, bytes: [u8; N]) {
        self.0.extend_from_slice(&bytes);
    }

    /// Trailing zeros are left out. No attribute is longer than 255 bytes.
    fn bytes(&mut self, bytes: &[u8]) {
        let bytes = &bytes[..bytes.len().min(u8::MAX.into())];
        let used = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
        self.put([used as u8]);
        self.0.extend_from_slice(&bytes[..used]);
    }

    fn optional<T>(&mut self, value: Option<T>, write: impl FnOnce(&mut Self, T)) {
        self.put([value.is_some().into()]);
        if let Some(value) = value {
            write(self, value);
        }
    }

    fn attribute(&mut self, attribute: Option<&impl Layout>) {
        self.optional(attribute, |out, attribute| out.bytes(attribute.without_keys().bytes()));
    }

    fn list<T>(&mut self, items: impl IntoIterator<Item = T>, write: impl Fn(&mut Self, T)) {
        let start = self.0.len();
        self.put([0; 4]);
        let count = items.into_iter().map(|item| write(self, item)).count() as u32;
        self.0[start..start + 4].copy_from_slice(&count.to_be_bytes());
    }

    fn node_id(&mut self, id: NodeId) {
        self.put(id.0.to_be_bytes());
    }

    fn port_id(&mut self, id: PortId) {
        self.node_id(id.node);
        self.put([id.number.0]);
    }

    fn node(&mut self, node: &Node) {
        self.bytes(node.info.bytes());
        self.attribute(node.description.as_ref());
        self.attribute(node.switch.as_ref());
        self.list(node.route.path().iter().flat_map(|path| path.hops()), |out, hop| {
            out.put([hop.0])
        });
        self.list(node.ports(), |out, (number, port)| {
            out.put([number.0]);
            out.put(port.guid.0.to_be_bytes());
            out.attribute(port.info.as_ref());
            out.attribute(port.vendor.as_deref());
        });
    }

    fn gap(&mut self, gap: &Gap) {
        self.port_id(gap.port);
        self.put([match gap.missing {
            Missing::Peer => 0,
            Missing::BeyondReach => 1,
            Missing::DuplicateGuid(_) => 2,
            Missing::PortInfo => 3,
            Missing::Description => 4,
            Missing::SwitchInfo => 5,
        }]);
        if let Missing::DuplicateGuid(guid) = gap.missing {
            self.put(guid.0.to_be_bytes());
        }
    }

    fn unicast(&mut self, switch: NodeId, table: &UnicastTable) {
        self.node_id(switch);
        self.list(0..table.block_count(), |out, number| {
            out.attribute(table.block(number).as_ref())
        });
    }

    fn multicast(&mut self, switch: NodeId, table: &MulticastTable) {
        self.node_id(switch);
        self.list(table, |out, (lid, ports)| {
            out.put(lid.0.to_be_bytes());
            out.bytes(ports.0.map(u16::to_be_bytes).as_flattened());
        });
    }

    fn counters(&mut self, port: PortId, reading: &PortReading) {
        self.port_id(port);
        self.put(reading.capabilities.bits().to_be_bytes());
        self.attribute(reading.basic.as_ref());
        self.attribute(reading.extended.as_deref());
    }

    fn answer(&mut self, question: Question, answer: &Answer) {
        self.port_id(question.port);
        self.put([question.class.0]);
        self.put(question.attribute.0.to_be_bytes());
        self.put(question.index.to_be_bytes());
        match answer {
            Answer::Given(bytes) => {
                self.put([GIVEN]);
                self.bytes(bytes);
            }
            Answer::Refused(status) => {
                self.put([REFUSED]);
                self.put(status.0.to_be_bytes());
            }
            Answer::Silent => self.put([SILENT]),
        }
    }
}
