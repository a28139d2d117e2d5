//! Voltaire's directors. The backplane is wired to a fixed plan, so the port at the far end of an
//! internal link tells where a chip sits.
//!
//! The facts in these tables (device IDs, backplane wiring and the numbers of external ports) are
//! from rdma-core, in libibnetdisc's chassis.c, which is under a BSD licence or GPL-2.0.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use super::{Board, Boards, Chassis, Role};
use crate::model::{NodeId, PortId, Topology};
use crate::wire::smp::NodeInfo;
use crate::wire::{Guid, PortNumber};

pub const VENDOR: u32 = 0x8f1;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Spine {
    Isr9096,
    Isr9288,
    Isr2004,
    Isr2012,
    Isr4700,
    /// Half of its ports lead out of the box.
    Isr4700Double,
    Isr4200,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Line {
    Slb8,
    Slb24,
    Slb2024,
    Slb4018,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Spine(Spine),
    Line(Line),
    Router,
}

/// A slot and a chip on it, both counted from 1.
type Seat = (u8, u8);

impl Part {
    fn of(info: &NodeInfo) -> Option<Self> {
        Some(match info.device_id() {
            0x5a00 | 0x5a01 => Self::Router,
            0x5a0b | 0x5a33 => Self::Spine(Spine::Isr9096),
            0x5a08 | 0x5a32 => Self::Spine(Spine::Isr9288),
            0x5a40 => Self::Spine(Spine::Isr2004),
            0x5a37 => Self::Spine(Spine::Isr2012),
            0x5a5c => Self::Spine(Spine::Isr4700),
            0x5a5d => Self::Spine(Spine::Isr4700Double),
            0x5a60 => Self::Spine(Spine::Isr4200),
            0x5a0d => Self::Line(Line::Slb8),
            0x5a09 | 0x5a34 | 0x5a42 => Self::Line(Line::Slb24),
            0x5a38 => Self::Line(Line::Slb2024),
            0x5a5b => Self::Line(Line::Slb4018),
            _ => return None,
        })
    }

    fn last_internal_port(self) -> PortNumber {
        PortNumber(match self {
            Self::Spine(Spine::Isr4700Double) | Self::Line(Line::Slb4018) => 18,
            Self::Line(_) => 12,
            Self::Spine(_) | Self::Router => u8::MAX,
        })
    }
}

impl Spine {
    fn of(info: &NodeInfo) -> Option<Self> {
        if let Part::Spine(spine) = Part::of(info)? { Some(spine) } else { None }
    }

    fn board(self, role: Role, place: Option<Seat>) -> Board {
        let model = match self {
            Self::Isr9096 => "ISR9096",
            Self::Isr9288 => "ISR9288",
            Self::Isr2004 => "ISR2004",
            Self::Isr2012 => "ISR2012",
            Self::Isr4700 | Self::Isr4700Double => "ISR4700",
            Self::Isr4200 => "ISR4200",
        };
        let (slot, chip) = place.unwrap_or_default();
        Board { model: Some(model.to_owned()), role, slot, chip }
    }

    /// Where such a spine sits if this port of a line chip leads to it.
    fn place_behind(self, line_port: PortNumber) -> Option<Seat> {
        let at = line_port.0.checked_sub(1)?;
        match (self, at) {
            (Self::Isr9096 | Self::Isr2004, ..12) => Some((at / 3 + 1, 1)),
            (Self::Isr9288 | Self::Isr2012, ..12) => Some((at / 3 + 1, at % 3 + 1)),
            (Self::Isr4700, ..18) => Some((at / 2 + 1, 1)),
            (Self::Isr4700Double, ..18) => Some((at / 2 + 1, 2 - at % 2)),
            (Self::Isr4200, ..4) => Some((1, 1)),
            (Self::Isr4200, 6..18) => Some(((at + 2) / 4, 1)),
            _ => None,
        }
    }

    /// Where the line chip sits that this port of the spine leads to.
    fn line_at(self, port: PortNumber) -> Option<Seat> {
        let at = port.0.checked_sub(1)?;
        match (self, at) {
            (Self::Isr9096 | Self::Isr2004, ..24) => Some((at / 6 + 1, at / 3 % 2 + 1)),
            (Self::Isr9288 | Self::Isr2012, ..24) => Some((at / 2 + 1, at % 2 + 1)),
            (Self::Isr4700, ..36) => Some((at / 2 + 1, 1)),
            (Self::Isr4700Double, ..18) => Some((at + 1, 1)),
            (Self::Isr4200, ..36) => Some((at / 4 + 1, 1)),
            _ => None,
        }
    }

    /// The same for a router module. In the large boxes each spine chip serves one module.
    fn router_at(self, port: PortNumber, spine: Guid) -> Option<Seat> {
        let (slot, _) = self.line_at(port)?;
        match self {
            Self::Isr9096 | Self::Isr2004 => Some((slot, 3 - (port.0 - 1) % 3)),
            Self::Isr9288 | Self::Isr2012 => Some((slot, [2, 3, 2, 1][spine.0 as usize % 4])),
            _ => None,
        }
    }
}

/// A chip's backplane links, each as its own port and the far one.
fn internal_links(topology: &Topology, id: NodeId) -> impl Iterator<Item = (PortId, PortId)> {
    let last = Part::of(&topology[id].info).map(Part::last_internal_port);
    topology.links_of(id).filter(move |(port, _)| Some(port.number) <= last)
}

/// The board of a switch, and those of the router modules that hang from it.
pub fn boards(topology: &Topology, id: NodeId) -> Vec<(NodeId, Board)> {
    let info = &topology[id].info;
    let (VENDOR, Some(part)) = (info.vendor_id(), Part::of(info)) else {
        return Vec::new();
    };
    let spine_at = |port: PortId| Spine::of(&topology[port.node].info);
    let router_at = |port: PortId| {
        let spine = spine_at(port)?;
        Some(spine.board(Role::Router, spine.router_at(port.number, topology[port.node].guid())))
    };
    let mut links = internal_links(topology, id);
    let own = match part {
        Part::Router => links.filter_map(|(_, far)| router_at(far)).last(),
        Part::Line(_) => links.next().and_then(|(_, far)| {
            spine_at(far).map(|spine| spine.board(Role::Line, spine.line_at(far.number)))
        }),
        Part::Spine(spine) => links
            .find(|(_, far)| topology[far.node].is_switch())
            .map(|(_, far)| spine.board(Role::Spine, spine.place_behind(far.number))),
    };
    let routers = internal_links(topology, id)
        .filter(|(_, far)| !topology[far.node].is_switch())
        .filter_map(|(port, far)| Some((far.node, router_at(port)?)));
    own.map(|board| (id, board)).into_iter().chain(routers).collect()
}

pub fn external_port(info: &NodeInfo, board: &Board, port: PortNumber) -> Option<u8> {
    const SLB8: [u8; 12] = [2, 2, 2, 6, 6, 6, 1, 1, 1, 5, 5, 5];
    const SLB24: [u8; 12] = [6, 5, 4, 18, 17, 16, 1, 2, 3, 13, 14, 15];
    let part = Part::of(info)?;
    let at = port.0.checked_sub(part.last_internal_port().0)?.checked_sub(1)?;
    let second = board.chip.checked_sub(1).filter(|&chip| chip <= 1)?;
    match (part, at) {
        (Part::Line(Line::Slb8), ..12) => Some(SLB8[usize::from(at)] + 2 * second),
        (Part::Line(Line::Slb24), ..12) => Some(SLB24[usize::from(at)] + 6 * second),
        (Part::Line(Line::Slb2024), ..12) => Some(at + 13 - 12 * second),
        (Part::Line(Line::Slb4018), ..18) => Some(at + 1),
        (Part::Spine(Spine::Isr4700Double), ..18) => Some(at / 3 + 7 - 6 * second),
        _ => None,
    }
}

/// A chip's rank among the spines, or among the lines and routers, of its box.
fn position(info: &NodeInfo, board: &Board) -> Option<u8> {
    let chips_per_slot = match Part::of(info) {
        Some(Part::Spine(Spine::Isr9288 | Spine::Isr2012)) => 3,
        Some(Part::Spine(Spine::Isr4700 | Spine::Isr4700Double)) => 2,
        Some(Part::Spine(_) | Part::Line(Line::Slb4018)) => 1,
        _ => 3,
    };
    Some(board.slot.checked_sub(1)? * chips_per_slot + board.chip)
}

/// Each chassis is what can be reached from one spine over internal links.
pub fn chassis(topology: &Topology, boards: &Boards) -> Vec<Chassis> {
    let mut seated = FxHashSet::default();
    let mut all = Vec::new();
    for (first, switch) in topology.switches().rev() {
        if switch.info.vendor_id() != VENDOR || Spine::of(&switch.info).is_none() {
            continue;
        }
        let mut chassis = Chassis::default();
        let mut queue = VecDeque::from([first]);
        while let Some(id) = queue.pop_front() {
            let info = &topology[id].info;
            let is_ours = info.vendor_id() == VENDOR || !info.is_switch();
            if is_ours
                && !seated.contains(&id)
                && let Some(board) = boards.get(id)
                && position(info, board).is_some_and(|at| chassis.seat(board.role, at, id))
            {
                seated.insert(id);
                queue.extend(internal_links(topology, id).map(|(_, far)| far.node));
            }
        }
        // Voltaire's own software names a box so.
        if let Some(&spine) = chassis.spines.values().next() {
            all.push(Chassis { guid: Guid(topology[spine].guid().0.wrapping_sub(1)), ..chassis });
        }
    }
    all
}
