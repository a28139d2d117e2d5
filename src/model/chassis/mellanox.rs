//! Mellanox's InfiniScale IV directors, whose chips say where they sit.

use super::{Board, Role};
use crate::model::Node;
use crate::wire::PortNumber;

pub const VENDOR: u32 = 0x2c9;
const INFINISCALE_IV: u16 = 0xbd36;
const MODEL_LENGTH: usize = 19;

/// Reads a description such as `MF0;core1:IS5600/L07/U1`. A board type may follow the slot.
pub fn board(switch: &Node) -> Option<Board> {
    if (switch.info.vendor_id(), switch.info.device_id()) != (VENDOR, INFINISCALE_IV) {
        return None;
    }
    let description = switch.description.as_ref()?.printable();
    let (_host, place) = description.strip_prefix("MF0;")?.split_once(':')?;
    let (model, place) = place.split_once('/')?;
    let (slot, chip) = place.split_once('/')?;
    let (role, slot) = match slot.split_at_checked(1)? {
        ("L", slot) => (Role::Line, slot),
        ("S", slot) => (Role::Spine, slot),
        _ => return None,
    };
    Some(Board {
        model: (!model.is_empty()).then(|| model.chars().take(MODEL_LENGTH).collect()),
        role,
        slot: leading_number(slot),
        chip: leading_number(chip.strip_prefix('U')?),
    })
}

fn leading_number(text: &str) -> u8 {
    let digits = text.split(|c: char| !c.is_ascii_digit()).next();
    digits.and_then(|digits| digits.parse().ok()).unwrap_or(0)
}

/// Whether the largest director has such a slot.
pub fn has_seat(board: &Board) -> bool {
    matches!((board.role, board.slot), (Role::Line, 1..=36) | (Role::Spine, 1..=18))
}

pub fn external_port(board: &Board, port: PortNumber) -> Option<u8> {
    (board.role == Role::Line && has_seat(board) && matches!(port.0, 1..=18)).then_some(port.0)
}
