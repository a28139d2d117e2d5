//! From a snapshot to the body of its file.

use byteorder::{BE, ByteOrder};

use super::{GIVEN, INVERTED_FACTS, REFUSED, SECTIONS, SILENT, Section};
use crate::model::{
    Answer, Counter, Gap, Missing, Movement, MulticastTable, Nameplate, Node, NodeId, PortId,
    PortReading, Snapshot, TopicAnswers, UnicastTable,
};
use crate::wire::{Layout, Selector, Topic};

pub fn body(snapshot: &Snapshot) -> Vec<u8> {
    let mut out = Encoder::default();
    for (section, name) in SECTIONS {
        out.bytes(name.as_bytes());
        out.prefixed(|out| {
            let start = out.0.len();
            out.section(section, snapshot);
            out.0.len() - start
        });
    }
    out.0
}

#[derive(Default)]
struct Encoder(Vec<u8>);

impl Encoder {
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

    /// Puts the number that `write` returns before what it writes.
    fn prefixed(&mut self, write: impl FnOnce(&mut Self) -> usize) {
        let start = self.0.len();
        self.put([0; 4]);
        let number = write(self);
        BE::write_u32(&mut self.0[start..], number as u32);
    }

    fn list<T>(&mut self, items: impl IntoIterator<Item = T>, write: impl Fn(&mut Self, T)) {
        self.prefixed(|out| items.into_iter().map(|item| write(out, item)).count());
    }

    fn section(&mut self, section: Section, snapshot: &Snapshot) {
        let Snapshot { topology, unicast, multicast, counters, answers, .. } = snapshot;
        match section {
            Section::About => self.about(snapshot),
            Section::Topology => {
                self.list(topology.nodes(), |out, (_, node)| out.node(node));
                self.list(topology.links(), |out, (a, b)| {
                    [a, b].into_iter().for_each(|end| out.port_id(end))
                });
                self.optional(topology.origin, Self::port_id);
                self.list(&topology.gaps, Self::gap);
            }
            Section::Unicast => self.list(unicast, |out, (&id, table)| out.unicast(id, table)),
            Section::Multicast => {
                self.list(multicast, |out, (&id, table)| out.multicast(id, table))
            }
            Section::Counters => {
                self.list(counters, |out, (&id, reading)| out.counters(id, reading))
            }
            Section::Answers => {
                self.list(&answers.by_topic, |out, (topic, all)| out.topic(topic, all))
            }
            Section::Labels => {
                let label = |(port, _)| Some((port, topology.labels.get(&topology.key(port))?));
                self.list(topology.ports().filter_map(label), |out, (port, label)| {
                    out.port_id(port);
                    out.bytes(label.as_bytes());
                });
            }
            Section::Movements => {
                self.list(&snapshot.movements, |out, (&port, moved)| out.movement(port, moved))
            }
            Section::UnknownCounters => {
                let partial = counters.iter().filter(|(_, reading)| !reading.unknown.is_empty());
                self.list(partial, |out, (&port, reading)| {
                    out.port_id(port);
                    out.put(reading.unknown.0.to_be_bytes());
                });
            }
        }
    }

    fn about(&mut self, snapshot: &Snapshot) {
        self.optional(snapshot.taken, |out, time| out.put(time.as_second().to_be_bytes()));
        let Nameplate { model, firmware_version, hardware_version } = &snapshot.nameplate;
        for text in [&snapshot.device, model, firmware_version, hardware_version] {
            self.optional(text.as_ref(), |out, text| out.bytes(text.as_bytes()));
        }
        self.put([snapshot.facts.bits() ^ INVERTED_FACTS]);
        self.list(&snapshot.kinds.0, |out, name| out.bytes(name.as_bytes()));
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

    fn movement(&mut self, port: PortId, movement: &Movement) {
        self.port_id(port);
        self.put((movement.duration.as_micros() as u64).to_be_bytes());
        for counter in Counter::ALL {
            self.optional(movement.increase(counter), |out, increase| {
                out.put(increase.at_least.to_be_bytes());
                out.put([increase.reset.into(), increase.saturated.into()]);
            });
        }
    }

    fn topic(&mut self, topic: &Topic, answers: &TopicAnswers) {
        let Selector { port, is_port_for_switches, index, modifier, payload } = topic.selector;
        self.put([topic.class.0]);
        self.put(topic.attribute.0.to_be_bytes());
        for span in [port, index] {
            self.put(span.offset.to_be_bytes());
            self.put([span.width]);
        }
        self.put([is_port_for_switches.into()]);
        self.bytes(&[&payload[..], &modifier.to_be_bytes()].concat());
        self.list(answers, |out, (&(port, index), answer)| out.answer(port, index, answer));
    }

    fn answer(&mut self, port: PortId, index: u32, answer: &Answer) {
        self.port_id(port);
        self.put(index.to_be_bytes());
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
