//! From the body of a file to a snapshot that can be trusted to be consistent.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::Read;

use jiff::Timestamp;

use super::{Error, GIVEN, REFUSED, SILENT};
use crate::formats::limits::Quota;
use crate::model::{
    Answer, Answers, Facts, Gap, Missing, MulticastTable, Nameplate, Node, NodeId, Parts, PortId,
    PortReading, PortSet, Question, Snapshot, Topology, UnicastTable,
};
use crate::wire::perf::PerfCapabilities;
use crate::wire::smp::{NodeInfo, UnicastBlock};
use crate::wire::{
    AttributeId, Class, DirectedPath, Guid, Layout, Lid, MadStatus, PortNumber, Route,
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

pub fn array<const N: usize>(source: &mut impl Read) -> Result<[u8; N]> {
    let mut bytes = [0; N];
    source.read_exact(&mut bytes)?;
    Ok(bytes)
}

pub fn body(source: &mut impl Read) -> Result<Snapshot> {
    let mut input = Input { source, buffer: [0; 256], topology: Topology::default() };
    let taken = input.optional(Input::time)?;
    let device = input.text()?;
    let nameplate = Nameplate {
        model: input.text()?,
        firmware_version: input.text()?,
        hardware_version: input.text()?,
    };
    let facts = Facts::from_bits(input.u8()?).ok_or_else(|| unknown("kind of fact"))?;
    let parts = Parts::from_bits(input.u16()?).ok_or_else(|| unknown("part"))?;
    input.topology()?;
    let (mut routes, mut groups) = (Quota::UNICAST_ENTRIES, Quota::MULTICAST_ENTRIES);
    let unicast = input.map(Quota::NODES, Input::switch_id, |it| it.unicast(&mut routes))?;
    let multicast = input.map(Quota::NODES, Input::switch_id, |it| it.multicast(&mut groups))?;
    let counters = input.map(Quota::PORTS, Input::port_id, Input::counters)?;
    let answers = input.answers()?;
    let topology = input.topology;
    Ok(Snapshot {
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
    })
}

struct Input<'a, R> {
    source: &'a mut R,
    buffer: [u8; 256],
    /// What has been read of it, against which references to nodes and ports are checked.
    topology: Topology,
}

/// The building blocks.
impl<R: Read> Input<'_, R> {
    fn u8(&mut self) -> Result<u8> {
        array(self.source).map(u8::from_be_bytes)
    }

    fn u16(&mut self) -> Result<u16> {
        array(self.source).map(u16::from_be_bytes)
    }

    fn u32(&mut self) -> Result<u32> {
        array(self.source).map(u32::from_be_bytes)
    }

    fn u64(&mut self) -> Result<u64> {
        array(self.source).map(u64::from_be_bytes)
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

    fn text(&mut self) -> Result<Option<String>> {
        self.optional(|input| Ok(String::from_utf8_lossy(input.bytes()?).into_owned()))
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
impl<R: Read> Input<'_, R> {
    fn topology(&mut self) -> Result<()> {
        let mut ports = Quota::PORTS;
        for _ in 0..self.count(Quota::NODES)? {
            let node = self.node()?;
            ports.spend(usize::from(node.info.port_count()) + 1)?;
            let guid = node.guid();
            if self.topology.add(node).is_err() {
                return contradiction(format_args!("two nodes have the GUID {guid}"));
            }
        }
        for _ in 0..self.count(Quota::PORTS)? {
            let (a, b) = (self.free_port()?, self.free_port()?);
            self.topology.connect(a, b);
        }
        self.topology.origin = self.optional(Self::port_id)?;
        let gaps = (0..self.count(Quota::PORTS)?).map(|_| self.gap());
        self.topology.gaps = gaps.collect::<Result<_>>()?;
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
        let (id, count) = (NodeId(self.u32()?), self.topology.node_count());
        if id.index() >= count {
            return contradiction(format_args!("it refers to node {} of {count}", id.0));
        }
        Ok(id)
    }

    fn switch_id(&mut self) -> Result<NodeId> {
        let id = self.node_id()?;
        let node = &self.topology[id];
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
        let node = &self.topology[port.node];
        if port.number.0 > node.info.port_count() {
            return Err(no_such_port(node.guid(), port.number));
        }
        Ok(port)
    }

    fn free_port(&mut self) -> Result<PortId> {
        let port = self.port_id()?;
        if self.topology.peer(port).is_some() {
            let (guid, number) = (self.topology[port.node].guid(), port.number);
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
impl<R: Read> Input<'_, R> {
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
        })
    }

    fn answers(&mut self) -> Result<Answers> {
        let (mut answers, mut previous) = (Answers::default(), None);
        for _ in 0..self.count(Quota::ANSWERS)? {
            let question = Question {
                port: self.node_id()?.port(PortNumber(self.u8()?)),
                class: Class(self.u8()?),
                attribute: AttributeId(self.u16()?),
                index: self.u32()?,
            };
            if previous.replace(question) >= Some(question) {
                return contradiction("attributes are repeated or out of order");
            }
            let answer = match self.u8()? {
                GIVEN => Answer::from_bytes(self.bytes()?),
                REFUSED => Answer::Refused(MadStatus(self.u16()?)),
                SILENT => Answer::Silent,
                _ => return Err(unknown("kind of answer")),
            };
            answers.insert(question, answer);
        }
        Ok(answers)
    }
}
