//! The output of `ibnetdiscover -p`: a line for each port.
//!
//! It has no models, system GUIDs or node GUIDs, so each port of an adapter becomes a node, under
//! the port's GUID.

use super::cursor::Cursor;
use super::draft::{FabricDraft, NodeDraft, PortDraft};
use super::{Imported, for_each_line};
use crate::formats::ParseError;
use crate::model::Facts;
use crate::wire::smp::NodeType;
use crate::wire::{Guid, Lid, PortNumber};

struct End {
    kind: NodeType,
    lid: Lid,
    number: PortNumber,
    guid: Guid,
}

fn kind(line: &mut Cursor<'_>) -> Option<NodeType> {
    let kinds = [("SW ", NodeType::Switch), ("CA ", NodeType::Adapter), ("RT ", NodeType::Router)];
    kinds.into_iter().find(|(word, _)| line.eat(word)).map(|(_, kind)| kind)
}

/// `SW    21  5 0x0002c90300020000`
fn end(line: &mut Cursor<'_>) -> Result<End, String> {
    Ok(End {
        kind: kind(line).ok_or("expected SW, CA or RT; is the file truncated?")?,
        lid: Lid(line.decimal("a LID")?),
        number: PortNumber(line.decimal("a port number")?),
        guid: Guid(line.expect("0x")?.hex("a GUID")?),
    })
}

pub fn starts_record(line: &str) -> bool {
    end(&mut Cursor(line)).is_ok()
}

pub fn read(text: &str) -> Result<Imported, ParseError> {
    let mut draft = FabricDraft::new(text, Facts::empty());
    for_each_line(text, |number, line| match kind(&mut Cursor(line)) {
        Some(_) => read_line(&mut draft, number, Cursor(line)),
        None => Ok(()),
    })?;
    draft.finish()
}

/// `END 4x QDR - END ( 'name' - 'peer' )`, or with no cable `END 4x SDR 'name'`
fn read_line(draft: &mut FabricDraft, number: usize, mut line: Cursor<'_>) -> Result<(), String> {
    let near = end(&mut line)?;
    let rate = [line.word(), line.word()].concat().parse().ok();
    let far = line.eat("-").then(|| end(&mut line)).transpose()?;
    let name = match far {
        Some(_) => Cursor(line.expect("(")?.expect("'")?.until_last("' )")?).until("' - '")?,
        None => line.expect("'")?.until_last("'")?,
    };
    let mut node = NodeDraft::new(near.kind, near.guid, near.number.0);
    node.description = Some(name.into());
    draft.declare(Facts::ACTIVE_RATES, rate.is_some());
    draft.mention_node(node, near.lid, number)?;
    // The node that was found first comes last.
    draft.origin = Some((near.guid, near.guid));
    let lid = if near.kind == NodeType::Switch { Lid(0) } else { near.lid };
    let peer = far.map(|far| (far.guid, far.number));
    let port = PortDraft { rate, peer, ..PortDraft::with_lid(number, lid) };
    draft.add_port((near.guid, near.number), port)
}
