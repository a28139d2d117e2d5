//! OpenSM's opensm-subnet.lst: a line for each end of each cable.

use super::cursor::Cursor;
use super::draft::{FabricDraft, NodeDraft, PortDraft};
use super::{Imported, for_each_line};
use crate::formats::{ParseError, opensm};
use crate::model::Facts;
use crate::wire::smp::{NodeType, PortState};
use crate::wire::{Guid, Lid, PortNumber};

struct End {
    node: NodeDraft,
    runs_manager: bool,
    port_guid: Guid,
    lid: Lid,
    number: PortNumber,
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

pub fn read(text: &str) -> Result<Imported, ParseError> {
    let mut draft = FabricDraft::new(text, Facts::WHOLE_ADAPTERS);
    for_each_line(text, |number, line| {
        if starts_record(line) { read_line(&mut draft, number, Cursor(line)) } else { Ok(()) }
    })?;
    draft.finish()
}

/// `END END PHY=4x LOG=ACT SPD=50`
fn read_line(draft: &mut FabricDraft, number: usize, mut line: Cursor<'_>) -> Result<(), String> {
    let (near, far) = (end(&mut line)?, end(&mut line)?);
    let width = line.expect("PHY=")?.word();
    let state = line.expect("LOG=")?.word();
    let speed = opensm::speed_named(line.expect("SPD=")?.word());

    let node_guid = near.node.info.node_guid();
    let mut port =
        PortDraft::with_lid(number, if near.node.info.is_switch() { Lid(0) } else { near.lid });
    port.guid = Some(near.port_guid);
    port.peer = Some((far.node.info.node_guid(), far.number));
    port.rate = speed.and_then(|speed| format!("{width}{speed}").parse().ok());
    port.info.set_state(opensm::state_named(state).unwrap_or(PortState::NoChange));
    if near.runs_manager {
        draft.origin = Some((node_guid, near.port_guid));
    }
    draft.declare(Facts::MODELS, near.node.info.device_id() != 0);
    draft.declare(Facts::SYSTEM_GUIDS, near.node.info.system_guid() != Guid(0));
    draft.declare(Facts::ACTIVE_RATES, port.rate.is_some());
    draft.mention_node(near.node, near.lid, number)?;
    draft.add_port((node_guid, near.number), port)
}
