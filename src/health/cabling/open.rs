//! The ports for which a plan asks no cable.

use rustc_hash::FxHashSet;

use super::index::Index;
use super::labels;
use crate::health::finding::{Draft, Repair, Table};
use crate::health::{Inputs, Severity};
use crate::model::{Plan, PortId};

static OCCUPIED: Table = Table {
    heading: "ports that are meant to be empty have cables",
    columns: &["PORT", "PEER", "LINE"],
    advice: "Remove the cable, or correct the plan.",
};

/// A finding for each cable in a port that is to be empty, unless other rows have `mentioned` it:
/// then it is planned after all, or has been reported as misplaced.
pub fn occupied(
    inputs: &Inputs,
    plan: &Plan,
    index: &Index,
    mentioned: &mut FxHashSet<PortId>,
) -> Vec<Draft> {
    let topology = inputs.topology();
    let cable = |port| Some((port, topology.peer(port)?)).filter(|&it| !topology.is_internal(it));
    let (mut drafts, mut at_boundary) = (Vec::new(), Vec::new());
    for open in &plan.open_ports {
        let found = index.find(&open.end);
        if open.is_boundary {
            at_boundary.extend(found.only());
            continue;
        }
        // Of several ports that fit the name, it may be the empty one that is meant.
        let Some(cables) = found.ports().map(cable).collect::<Option<Vec<_>>>() else { continue };
        let is_new = |(a, b): &(_, _)| !mentioned.contains(a) && !mentioned.contains(b);
        let Some((port, _)) = cables.into_iter().find(is_new) else { continue };
        mentioned.insert(port);
        let link = inputs.cable(port);
        let action = format!("{} is meant to be empty. {}", link.end(0), OCCUPIED.advice);
        drafts.push(Draft {
            severity: Severity::Warning,
            subject: format!("occupied:{}", link.key()),
            message: format!(
                "A port that is meant to be empty has a cable: {link} (line {})",
                open.line
            ),
            row: OCCUPIED.row([link.end(0), link.end(1), open.line.to_string()]),
            repairs: vec![Repair::new(link.clone(), &action)],
            ports: link.ends,
            evidence: Vec::from_iter(labels::doubt(&open.end, found)),
            advice: OCCUPIED.advice.to_owned(),
            ..Draft::BARE
        });
    }
    mentioned.extend(at_boundary);
    drafts
}
