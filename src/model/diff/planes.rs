//! The planes that switches and cables have lost or gained.

use super::{Change, Matching};
use crate::model::{Cable, Plane, Planes, Topology};

/// A chip that came or went stands for its links too.
pub fn changes(old: &Topology, new: &Topology) -> Vec<Change> {
    let (before, after, to_old) = (Planes::of(old), Planes::of(new), Matching::new(new, old));
    let mut changes = Vec::new();
    for new in after.switches() {
        let Some(old) = after.chips(new).into_iter().find_map(|it| to_old.node(it)) else {
            continue;
        };
        let (was, is) = (before.planes_with_chips(old), after.planes_with_chips(new));
        changes.extend((was != is).then_some(Change::Chips { new, was, is }));
    }
    for cable in after.cables_with_planes() {
        let mut old_ports = cable.links.iter().filter_map(|&(near, _)| to_old.port(near));
        let Some(old_cable) = old_ports.find_map(|port| before.cable(port)) else { continue };
        let has_lost = |from: &Cable, to: &Cable, planes: &Planes| {
            let has_chips = |plane: &&Plane| {
                let ends = <[_; 2]>::from(to.links[0]);
                ends.iter()
                    .all(|&end| !planes.is_plane(end) || planes.in_plane(end, **plane).is_some())
            };
            to.lacking.iter().filter(has_chips).any(|plane| from.planes.contains(plane))
        };
        if has_lost(&old_cable, &cable, &after) || has_lost(&cable, &old_cable, &before) {
            changes.push(Change::Planes {
                new: cable.key(),
                was: old_cable.planes,
                is: cable.planes,
            });
        }
    }
    changes
}
