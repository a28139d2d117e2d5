//! From the body of a file to a snapshot that can be trusted to be consistent.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{self, BufRead, Read, Take};
use std::sync::Arc;
use std::time::Duration;

use byteorder::{BE, ReadBytesExt};
use jiff::Timestamp;

use super::{
    Error, GIVEN, INVERTED_FACTS, REFUSED, SECTIONS, SECTIONS_OF_VERSION_1, SILENT, Section,
};
use crate::formats::limits::Quota;
use crate::model::{
    Answer, Counter, CounterSet, DataKind, Facts, Gap, Increase, Missing, Movement, MulticastTable,
    Nameplate, Node, NodeId, PortId, PortReading, PortSet, Question, Snapshot, UnicastTable,
};
use crate::wire::perf::PerfCapabilities;
use crate::wire::smp::{
    MlnxExtPortInfo, NodeInfo, PKeyBlock, PortInfo, PortInfoExtended, SlToVlTable, UnicastBlock,
    VlArbitrationBlock,
};
use crate::wire::{
    AttributeId, Class, DirectedPath, Guid, Layout, Lid, MadStatus, PortNumber, Route, Selector,
    Span, Topic,
};

type Result<T> = std::result::Result<T, Error>;

const HOPS: Quota = Quota::of(DirectedPath::MAX_HOPS as u64, "hops in a route");
const BLOCKS: Quota = Quota::of(
    Lid::FIRST_MULTICAST.0 as u64 / UnicastBlock::ENTRIES as u64,
    "blocks in a forwarding table",
);

fn contradiction<T>(message: impl Display) -> Result<T> {
    Err(Error::Contradictory(message.to_string()))
}

fn unknown(what: &str) -> Error {
    Error::Corrupt(format!("it holds an unknown {what}"))
}

pub fn body(source: &mut dyn BufRead, version: u32) -> Result<Snapshot> {
    let source = source.take(u64::MAX);
    let mut decoder = Decoder { source, version, buffer: [0; 256], snapshot: Snapshot::default() };
    if version == 1 {
        for (section, _) in &SECTIONS[..SECTIONS_OF_VERSION_1] {
            decoder.section(*section)?;
        }
    } else {
        decoder.named_sections()?;
    }
    Ok(decoder.snapshot)
}

struct Decoder<'a> {
    /// It ends with the section that is being read.
    source: Take<&'a mut dyn BufRead>,
    version: u32,
    buffer: [u8; 256],
    /// What has been read so far, against which references to nodes and ports are checked.
    snapshot: Snapshot,
}

/// The sections.
impl Decoder<'_> {
    fn named_sections(&mut self) -> Result<()> {
        let mut seen = Vec::new();
        while !self.source.fill_buf()?.is_empty() {
            let name = self.string()?;
            let length = self.u32()?;
            self.source.set_limit(length.into());
            match SECTIONS.into_iter().find(|&(_, known)| known == name) {
                None => _ = io::copy(&mut self.source, &mut io::sink())?,
                Some((section, _)) if seen.contains(&section) => {
                    return contradiction(format_args!("it has the section {name} twice"));
                }
                Some((section, _)) => {
                    seen.push(section);
                    self.section(section)?;
                }
            }
            if self.source.limit() != 0 {
                return contradiction(format_args!("the section {name:?} is shorter than it says"));
            }
            self.source.set_limit(u64::MAX);
        }
        if !seen.contains(&Section::About) || !seen.contains(&Section::Topology) {
            return contradiction("it lacks the section about or topology");
        }
        Ok(())
    }

    fn section(&mut self, section: Section) -> Result<()> {
        match section {
            Section::About => self.about()?,
            Section::Topology => self.topology()?,
            Section::Unicast => {
                let mut entries = Quota::UNICAST_ENTRIES;
                self.snapshot.unicast =
                    self.map(Quota::NODES, Self::switch_id, |it| it.unicast(&mut entries))?;
            }
            Section::Multicast => {
                let mut groups = Quota::MULTICAST_ENTRIES;
                self.snapshot.multicast =
                    self.map(Quota::NODES, Self::switch_id, |it| it.multicast(&mut groups))?;
            }
            Section::Counters => {
                self.snapshot.counters = self.map(Quota::PORTS, Self::port_id, Self::counters)?
            }
            Section::Answers if self.version == 1 => self.answers_of_version_1()?,
            Section::Answers => self.answers()?,
            Section::Labels => {
                let labels = self.map(Quota::PORTS, Self::port_id, Self::string)?.into_iter();
                let topology = &mut self.snapshot.topology;
                topology.labels =
                    Arc::new(labels.map(|(port, label)| (topology.key(port), label)).collect());
            }
            Section::Movements => {
                self.snapshot.movements =
                    self.map(Quota::COUNTED_PORTS, Self::port_id, Self::movement)?
            }
            Section::UnknownCounters => {
                for (port, bits) in self.map(Quota::PORTS, Self::port_id, Self::u32)? {
                    match self.snapshot.counters.get_mut(&port) {
                        Some(reading) => reading.unknown = CounterSet(bits),
                        None => return contradiction("it refers to counters that it lacks"),
                    }
                }
            }
        }
        Ok(())
    }

    fn about(&mut self) -> Result<()> {
        self.snapshot.taken = self.optional(Self::time)?;
        self.snapshot.device = self.optional(Self::string)?;
        self.snapshot.nameplate = Nameplate {
            model: self.optional(Self::string)?,
            firmware_version: self.optional(Self::string)?,
            hardware_version: self.optional(Self::string)?,
        };
        self.snapshot.facts = Facts::from_bits_truncate(self.u8()? ^ INVERTED_FACTS);
        if self.version == 1 {
            let bits = self.u16()?;
            let held =
                DataKind::ORIGINAL.into_iter().enumerate().filter(|(bit, _)| bits >> bit & 1 != 0);
            self.snapshot.kinds = held.map(|(_, kind)| kind).collect();
        } else {
            let names = (0..self.count(Quota::KINDS)?).map(|_| self.string());
            self.snapshot.kinds.0 = names.collect::<Result<_>>()?;
        }
        Ok(())
    }
}

/// The building blocks.
impl Decoder<'_> {
    fn u8(&mut self) -> Result<u8> {
        Ok(self.source.read_u8()?)
    }

    fn u16(&mut self) -> Result<u16> {
        Ok(self.source.read_u16::<BE>()?)
    }

    fn u32(&mut self) -> Result<u32> {
        Ok(self.source.read_u32::<BE>()?)
    }

    fn u64(&mut self) -> Result<u64> {
        Ok(self.source.read_u64::<BE>()?)
    }

    fn bytes(&mut self) -> Result<&[u8]> {
        let length = self.u8()?.into();
        self.source.read_exact(&mut self.buffer[..length])?;
        Ok(&self.buffer[..length])
    }

    fn optional<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        match self.u8()? {
            0 => Ok(None),
            1 => read(self).map(Some),
            _ => Err(unknown("marker")),
        }
    }

    fn attribute<L: Layout>(&mut self) -> Result<Option<L>> {
        self.optional(|input| input.bytes().map(L::from_bytes))
    }

    fn string(&mut self) -> Result<String> {
        Ok(String::from_utf8_lossy(self.bytes()?).into_owned())
    }

    /// The length of a list.
    fn count(&mut self, quota: Quota) -> Result<usize> {
        let count = self.u32()? as usize;
        quota.check(count)?;
        Ok(count)
    }

    /// A list whose keys must rise, so that none can have two values.
    fn map<K: Ord, V>(
        &mut self,
        quota: Quota,
        key: impl Fn(&mut Self) -> Result<K>,
        mut value: impl FnMut(&mut Self) -> Result<V>,
    ) -> Result<BTreeMap<K, V>> {
        let entries = (0..self.count(quota)?).map(|_| Ok((key(self)?, value(self)?)));
        let entries: Vec<_> = entries.collect::<Result<_>>()?;
        if !entries.is_sorted_by(|a, b| a.0 < b.0) {
            return contradiction(format_args!("{} are repeated or out of order", quota.what));
        }
        Ok(entries.into_iter().collect())
    }
}

/// The topology.
impl Decoder<'_> {
    fn topology(&mut self) -> Result<()> {
        let mut ports = Quota::PORTS;
        for _ in 0..self.count(Quota::NODES)? {
            let node = self.node()?;
            ports.spend(usize::from(node.info.port_count()) + 1)?;
            let guid = node.guid();
            if self.snapshot.topology.add(node).is_err() {
                return contradiction(format_args!("two nodes have the GUID {guid}"));
            }
        }
        for _ in 0..self.count(Quota::PORTS)? {
            let (a, b) = (self.free_port()?, self.free_port()?);
            self.snapshot.topology.connect(a, b);
        }
        self.snapshot.topology.origin = self.optional(Self::port_id)?;
        let gaps = (0..self.count(Quota::PORTS)?).map(|_| self.gap());
        self.snapshot.topology.gaps = gaps.collect::<Result<_>>()?;
        Ok(())
    }

    fn node(&mut self) -> Result<Node> {
        let info = NodeInfo::from_bytes(self.bytes()?);
        let (description, switch) = (self.attribute()?, self.attribute()?);
        let mut path = DirectedPath::LOCAL;
        for _ in 0..self.count(HOPS)? {
            path = path.then(PortNumber(self.u8()?)).unwrap_or(path);
        }
        let mut node = Node::new(info, Route::Directed(path));
        (node.description, node.switch) = (description, switch);
        for _ in 0..self.count(Quota::PORTS)? {
            let (guid, number) = (info.node_guid(), PortNumber(self.u8()?));
            if node.port(number).is_some() {
                return contradiction(format_args!("node {guid} has port {number} twice"));
            }
            let port = node.port_entry(number).ok_or_else(|| no_such_port(guid, number))?;
            port.guid = Guid(self.u64()?);
            (port.info, port.vendor) = (self.attribute()?, self.attribute()?.map(Box::new));
        }
        Ok(node)
    }

    fn node_id(&mut self) -> Result<NodeId> {
        let (id, count) = (NodeId(self.u32()?), self.snapshot.topology.node_count());
        if id.index() >= count {
            return contradiction(format_args!("it refers to node {} of {count}", id.0));
        }
        Ok(id)
    }

    fn switch_id(&mut self) -> Result<NodeId> {
        let id = self.node_id()?;
        let node = &self.snapshot.topology[id];
        if !node.is_switch() {
            return contradiction(format_args!(
                "node {} has routes, but is no switch",
                node.guid()
            ));
        }
        Ok(id)
    }

    fn port_id(&mut self) -> Result<PortId> {
        let port = self.node_id()?.port(PortNumber(self.u8()?));
        let node = &self.snapshot.topology[port.node];
        if port.number.0 > node.info.port_count() {
            return Err(no_such_port(node.guid(), port.number));
        }
        Ok(port)
    }

    fn free_port(&mut self) -> Result<PortId> {
        let port = self.port_id()?;
        if self.snapshot.topology.peer(port).is_some() {
            let (guid, number) = (self.snapshot.topology[port.node].guid(), port.number);
            return contradiction(format_args!("port {number} of node {guid} has two cables"));
        }
        Ok(port)
    }

    fn gap(&mut self) -> Result<Gap> {
        let port = self.port_id()?;
        let missing = match self.u8()? {
            0 => Missing::Peer,
            1 => Missing::BeyondReach,
            2 => Missing::DuplicateGuid(Guid(self.u64()?)),
            3 => Missing::PortInfo,
            4 => Missing::Description,
            5 => Missing::SwitchInfo,
            _ => return Err(unknown("kind of gap")),
        };
        Ok(Gap { port, missing })
    }
}

fn no_such_port(node: Guid, number: PortNumber) -> Error {
    Error::Contradictory(format!("node {node} has no port {number}"))
}

/// All the rest.
impl Decoder<'_> {
    fn time(&mut self) -> Result<Timestamp> {
        Timestamp::from_second(self.u64()?.cast_signed()).map_err(|_| unknown("time"))
    }

    fn unicast(&mut self, entries: &mut Quota) -> Result<UnicastTable> {
        let (mut table, blocks) = (UnicastTable::default(), self.count(BLOCKS)?);
        entries.spend(blocks * UnicastBlock::ENTRIES)?;
        for number in 0..blocks {
            if let Some(block) = self.attribute()? {
                table.set_block(number, &block);
            }
        }
        Ok(table)
    }

    fn multicast(&mut self, groups: &mut Quota) -> Result<MulticastTable> {
        let lid = |input: &mut Self| match Lid(input.u16()?) {
            lid if lid >= Lid::FIRST_MULTICAST => Ok(lid),
            lid => contradiction(format_args!("a multicast table holds the unicast LID {lid}")),
        };
        let ports = |input: &mut Self| {
            let bytes = input.bytes()?;
            let byte = |at: usize| bytes.get(at).copied().unwrap_or(0);
            Ok(PortSet(std::array::from_fn(|at| {
                u16::from_be_bytes([byte(2 * at), byte(2 * at + 1)])
            })))
        };
        let table = self.map(*groups, lid, ports)?;
        groups.spend(table.len())?;
        Ok(table)
    }

    fn counters(&mut self) -> Result<PortReading> {
        Ok(PortReading {
            capabilities: PerfCapabilities::from_bits_retain(self.u64()?),
            basic: self.attribute()?,
            extended: self.attribute()?.map(Box::new),
            ..PortReading::default()
        })
    }

    fn movement(&mut self) -> Result<Movement> {
        let duration = Duration::from_micros(self.u64()?);
        let mut increases = [None; Counter::ALL.len()];
        for increase in &mut increases {
            *increase = self.optional(|it| {
                Ok(Increase { at_least: it.u64()?, reset: it.u8()? != 0, saturated: it.u8()? != 0 })
            })?;
        }
        Ok(Movement::new(duration, |counter| increases[counter as usize]))
    }

    fn answers(&mut self) -> Result<()> {
        let mut quota = Quota::ANSWERS;
        for _ in 0..self.count(Quota::TOPICS)? {
            let topic = self.topic()?;
            let count = self.count(quota)?;
            quota.spend(count)?;
            for _ in 0..count {
                let port = self.node_id()?.port(PortNumber(self.u8()?));
                let index = self.u32()?;
                self.answer(Question { topic, port, index })?;
            }
        }
        Ok(())
    }

    fn topic(&mut self) -> Result<Topic> {
        let (class, attribute) = (Class(self.u8()?), AttributeId(self.u16()?));
        let mut selector = Selector::new(self.span()?, self.span()?);
        selector.is_port_for_switches = self.u8()? != 0;
        let mut fixed = [0; Selector::PAYLOAD_BYTES + size_of::<u32>()];
        _ = self.bytes()?.read(&mut fixed)?;
        let mut fixed = &fixed[..];
        fixed.read_exact(&mut selector.payload)?;
        selector.modifier = fixed.read_u32::<BE>()?;
        Ok(Topic { class, attribute, selector })
    }

    fn span(&mut self) -> Result<Span> {
        let span = Span { offset: self.u16()?, width: self.u8()? };
        if span.width > 32 { Err(unknown("form of request")) } else { Ok(span) }
    }

    /// It has no topics, and knew these attributes to have selectors of their own.
    fn answers_of_version_1(&mut self) -> Result<()> {
        const UNUSUAL: [Topic; 6] = [
            Topic::of::<PortInfo>(),
            Topic::of::<PortInfoExtended>(),
            Topic::of::<MlnxExtPortInfo>(),
            Topic::of::<PKeyBlock>(),
            Topic::of::<SlToVlTable>(),
            Topic::of::<VlArbitrationBlock>(),
        ];
        for _ in 0..self.count(Quota::ANSWERS)? {
            let port = self.node_id()?.port(PortNumber(self.u8()?));
            let (class, attribute, index) =
                (Class(self.u8()?), AttributeId(self.u16()?), self.u32()?);
            let unusual =
                UNUSUAL.into_iter().find(|it| (it.class, it.attribute) == (class, attribute));
            let topic = unusual.unwrap_or(Topic::usual(class, attribute));
            self.answer(Question { topic, port, index })?;
            Quota::TOPICS.check(self.snapshot.answers.by_topic.len())?;
        }
        Ok(())
    }

    fn answer(&mut self, question: Question) -> Result<()> {
        let answer = match self.u8()? {
            GIVEN => Answer::from_bytes(self.bytes()?),
            REFUSED => Answer::Refused(MadStatus(self.u16()?)),
            SILENT => Answer::Silent,
            _ => return Err(unknown("kind of answer")),
        };
        if self.snapshot.answers.insert(question, answer) {
            return contradiction("an attribute is repeated");
        }
        Ok(())
    }
}
