//! Where each switch and host goes on the map.

use std::collections::BTreeMap;

use crate::model::{NameMap, NodeId, Tiers, Topology};

pub const MARGIN: f32 = 20.0;
/// Room for the title, and on the left for the tiers' names.
const TOP: f32 = 56.0;
const LEFT: f32 = 64.0;
const HOST_PITCH: f32 = 7.0;
/// Of the labels' monospaced font.
const CHARACTER_WIDTH: f32 = 6.7;
const THICKNESS: f32 = 16.0;
const LONGEST_LABEL: usize = 36;
/// A tier of more switches than this stands them upright, so that the map grows slowly sideways.
const MOST_LYING: usize = 10;

#[derive(Clone, Copy, Debug, Default)]
pub struct Frame {
    pub left: f32,
    pub top: f32,
    pub width: f32,
    pub height: f32,
}

impl Frame {
    pub fn centre(&self) -> (f32, f32) {
        (self.left + self.width / 2.0, self.top + self.height / 2.0)
    }

    pub fn bottom(&self) -> f32 {
        self.top + self.height
    }
}

pub struct Switch {
    pub label: String,
    pub frame: Frame,
    /// The adapters and routers on its ports, each with its square.
    pub ends: Vec<(NodeId, Frame)>,
}

#[derive(Default)]
pub struct Layout {
    pub width: f32,
    pub height: f32,
    pub switches: BTreeMap<NodeId, Switch>,
    /// The height of each tier's middle, leaves first.
    pub tiers: Vec<f32>,
}

fn label(topology: &Topology, names: &NameMap, id: NodeId) -> String {
    let mut name = names.short_label(&topology[id]);
    // A director's chips all have its name. A switch of one chip has only a `U1`.
    let slot = topology[id].description.and_then(|description| description.slot());
    name.extend(slot.filter(|slot| slot.contains('/')).map(|slot| format!("/{slot}")));
    let length = name.chars().count();
    if length <= LONGEST_LABEL {
        return name;
    }
    // Names in one fabric tend to differ at their ends.
    std::iter::once('…').chain(name.chars().skip(length + 1 - LONGEST_LABEL)).collect()
}

/// Leaves go by name. Each higher switch goes over the middle of those below it, to shorten cables.
fn ordered_rows(topology: &Topology, names: &NameMap) -> Vec<Vec<(NodeId, String)>> {
    // How far along its row each switch is, from 0 to 1.
    let mut places: BTreeMap<NodeId, f32> = BTreeMap::new();
    let mut rows = Vec::new();
    for tier in Tiers::of(topology).rows() {
        let mut row = Vec::new();
        for id in tier {
            let below = topology.neighbour_switches(id).filter_map(|peer| places.get(&peer));
            let below: Vec<f32> = below.copied().collect();
            let middle = below.iter().sum::<f32>() / below.len().max(1) as f32;
            row.push(((middle * 1000.0).round() as u32, label(topology, names, id), id));
        }
        row.sort();
        for (index, &(_, _, id)) in row.iter().enumerate() {
            places.insert(id, (index as f32 + 0.5) / row.len() as f32);
        }
        rows.push(row.into_iter().map(|(_, label, id)| (id, label)).collect());
    }
    rows
}

/// The width and height of each switch in a row.
fn switch_size(row: &[(NodeId, String)]) -> (f32, f32) {
    let longest = row.iter().map(|(_, label)| label.chars().count()).max().unwrap_or(0);
    let length = longest.max(6) as f32 * CHARACTER_WIDTH + 12.0;
    if row.len() <= MOST_LYING { (length, THICKNESS + 6.0) } else { (THICKNESS, length) }
}

impl Layout {
    pub fn of(topology: &Topology, names: &NameMap) -> Self {
        let rows = ordered_rows(topology, names);
        let widths = rows.iter().map(|row| row.len() as f32 * (switch_size(row).0 + 6.0));
        let span = widths.fold(640.0, f32::max);
        let gap = (span / 12.0).clamp(90.0, 320.0);
        let mut layout = Self { width: LEFT + span + MARGIN, height: TOP, ..Self::default() };
        for (tier, row) in rows.into_iter().enumerate().rev() {
            let bottom = layout.place_row(topology, row, span);
            layout.height = bottom + if tier == 0 { MARGIN } else { gap };
        }
        layout.tiers.reverse();
        layout
    }

    /// Puts a row at the map's present bottom, and returns the new one.
    fn place_row(&mut self, topology: &Topology, row: Vec<(NodeId, String)>, span: f32) -> f32 {
        let ((width, height), pitch) = (switch_size(&row), span / row.len() as f32);
        let columns = (width / HOST_PITCH) as usize;
        let mut bottom = self.height + height;
        self.tiers.push(self.height + height / 2.0);
        for (index, (id, label)) in row.into_iter().enumerate() {
            let left = LEFT + pitch * index as f32 + (pitch - width) / 2.0;
            let frame = Frame { left, top: self.height, width, height };
            let square = |index: usize| Frame {
                left: frame.left + 1.5 + (index % columns) as f32 * HOST_PITCH,
                top: frame.bottom() + 4.0 + (index / columns) as f32 * HOST_PITCH,
                width: HOST_PITCH - 1.0,
                height: HOST_PITCH - 1.0,
            };
            let ends = topology.neighbours(id).filter(|&peer| !topology[peer].is_switch());
            let ends: Vec<_> = ends.enumerate().map(|(index, end)| (end, square(index))).collect();
            bottom = ends.last().map_or(bottom, |(_, square)| bottom.max(square.bottom()));
            self.switches.insert(id, Switch { label, frame, ends });
        }
        bottom
    }
}
