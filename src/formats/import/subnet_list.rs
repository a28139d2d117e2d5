//! OpenSM's opensm-subnet.lst, with a line for each end of each cable, and ibdiagnet's `.lst`, with
//! one for each cable.

use rustc_hash::FxHashSet;

use super::cursor::Cursor;
use super::draft::{FabricDraft, NodeDraft, PortDraft};
use super::{Imported, for_each_line, ibdiagnet};
use crate::formats::{ParseError, opensm};
use crate::model::{Facts, PortKey};
use crate::wire::smp::{NodeType, PortState};
use crate::wire::{Guid, Lid, PortNumber, Rate};

struct End {
    node: NodeDraft,
    runs_manager: bool,
    port_guid: Guid,
    lid: Lid,
    number: PortNumber,
}

impl End {
    fn key(&self) -> PortKey {
        (self.node.info.node_guid(), self.number)
    }
}

fn kind(line: &mut Cursor<'_>) -> Option<NodeType> {
    let kinds =
        [("{ SW", NodeType::Switch), ("{ CA", NodeType::Adapter), ("{ Rt", NodeType::Router)];
    kinds.into_iter().find(|(word, _)| line.eat(word)).map(|(_, kind)| kind)
}

pub fn starts_record(line: &str) -> bool {
    kind(&mut Cursor(line)).is_some()
}

/// `{ CA-SM Ports:02 SystemGUID:… NodeGUID:… PortGUID:… VenID:… DevID:… Rev:… {name} LID:0001 PN:01 }`
fn end(line: &mut Cursor<'_>) -> Result<End, String> {
    let kind = kind(line).ok_or("expected { SW, { CA or { Rt; is the file truncated?")?;
    let runs_manager = line.eat("-SM");
    let port_count = line.expect("Ports:")?.hex("a number of ports")?;
    let mut field = |name| line.expect(name)?.hex::<u64>("a hexadecimal number");
    let system_guid = Guid(field("SystemGUID:")?);
    let mut node = NodeDraft::new(kind, Guid(field("NodeGUID:")?), port_count);
    let port_guid = Guid(field("PortGUID:")?);
    node.info.set_system_guid(system_guid);
    node.info.set_port_guid(port_guid);
    node.info.set_vendor_id(field("VenID:")? as u32);
    node.info.set_device_id(field("DevID:")? as u16);
    node.info.set_revision(field("Rev:")? as u32);
    node.description = Some(line.expect("{")?.until("} LID:")?.into());
    let lid = Lid(line.hex("a LID")?);
    let number = PortNumber(line.expect("PN:")?.hex("a port number")?);
    line.expect("}")?;
    Ok(End { node, runs_manager, port_guid, lid, number })
}

struct Cable {
    near: End,
    far: End,
    state: PortState,
    rate: Option<Rate>,
}

/// `END END PHY=4x LOG=ACT SPD=50`
fn cable(text: &str) -> Result<Cable, String> {
    let mut line = Cursor(text);
    let (near, far) = (end(&mut line)?, end(&mut line)?);
    let width = line.expect("PHY=")?.word();
    let state = opensm::state_named(line.expect("LOG=")?.word());
    Ok(Cable { near, far, state, rate: opensm::rate_named(width, line.expect("SPD=")?.word()) })
}

/// OpenSM pads the first vendor ID of a line to six digits, and ibdiagnet to eight.
fn is_by_opensm(line: &str) -> bool {
    line.split_once("VenID:").is_some_and(|(_, rest)| Cursor(rest).word().len() == 6)
}

fn for_each_cable(
    text: &str,
    mut read: impl FnMut(usize, Cable) -> Result<(), String>,
) -> Result<(), ParseError> {
    for_each_line(text, |number, line| {
        let is_cut_short = ["{ SW", "{ CA", "{ Rt"].iter().any(|start| start.starts_with(line));
        if starts_record(line) || is_cut_short && !line.is_empty() {
            read(number, cable(line)?)?;
        }
        Ok(())
    })
}

pub fn read(text: &str) -> Result<Imported, ParseError> {
    let is_closed = ibdiagnet::is_closed(text)?;
    let mut draft = FabricDraft::new(text, Facts::WHOLE_ADAPTERS);
    let mut has_both_ends = text.lines().find(|line| starts_record(line)).is_some_and(is_by_opensm);
    let mut rates = FxHashSet::default();
    for_each_cable(text, |number, Cable { near, far, state, rate }| {
        let is_odd = rates.insert(rate) && rates.len() > 1;
        if draft.unended_line == Some(number) && !has_both_ends && (is_odd || rate.is_none()) {
            return Err("the line has no end, and an unusual rate; is the file truncated?".into());
        }
        has_both_ends |= draft.port_mut(far.key()).is_some_and(|it| it.peer == Some(near.key()));
        add_end(&mut draft, number, near, far.key(), state, rate)
    })?;
    // Where cables are listed from both ends, one that is not has lost a line.
    if is_closed || !has_both_ends {
        for_each_cable(text, |number, Cable { near, far, state, rate }| {
            if draft.port_mut(far.key()).is_none() {
                add_end(&mut draft, number, far, near.key(), state, rate)?;
            }
            Ok(())
        })?;
    }
    draft.finish()
}

fn add_end(
    draft: &mut FabricDraft,
    line: usize,
    end: End,
    peer: PortKey,
    state: PortState,
    rate: Option<Rate>,
) -> Result<(), String> {
    let (key, info) = (end.key(), end.node.info);
    let mut port = PortDraft::with_lid(line, if info.is_switch() { Lid(0) } else { end.lid });
    port.guid = Some(end.port_guid);
    port.peer = Some(peer);
    port.rate = rate;
    port.info.set_state(state);
    if end.runs_manager {
        draft.origin = Some((key.0, end.port_guid));
    }
    draft.declare(Facts::MODELS, info.device_id() != 0);
    draft.declare(Facts::SYSTEM_GUIDS, info.system_guid() != Guid(0));
    draft.declare(Facts::ACTIVE_RATES, rate.is_some());
    draft.mention_node(end.node, end.lid, line)?;
    draft.add_port(key, port)
}
