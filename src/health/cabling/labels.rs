//! Where a plan's labels leave it in doubt which port is meant.

use super::Row;
use super::index::{Candidates, Index};
use crate::health::finding::{Draft, digest};
use crate::health::{Inputs, Severity};
use crate::model::sets::group;
use crate::model::{NodeId, Plan, PlannedEnd, Socket, folded};
use crate::text::{count, excerpt, sanitize};

/// Evidence for a mismatch that may be the fault of an inferred label.
pub fn doubt(end: &PlannedEnd, found: Candidates) -> Option<String> {
    let number = found.inferred_number()?;
    Some(format!("{end} is taken to be port {number}, which is only inferred from its model"))
}

struct Unknown<'a> {
    node: NodeId,
    end: &'a PlannedEnd,
    line: Option<usize>,
}

/// A finding for each device that lacks labels of the plan. Their cables may well be right.
pub fn unknown(inputs: &Inputs, plan: &Plan, index: &Index, rows: &[Row]) -> Vec<Draft> {
    let cabled = rows.iter().flat_map(|row| row.cable.ends.iter().map(|end| (end, row.cable.line)));
    let open = plan.open_ports.iter().map(|port| (&port.end, Some(port.line)));
    let labelled = cabled.chain(open).filter(|(end, _)| matches!(end.socket, Socket::Label(_)));
    let unknown = labelled.filter_map(|(end, line)| {
        let node = index.find(end).without_label()?;
        Some((folded(&end.device), Unknown { node, end, line }))
    });
    group(unknown).iter().filter_map(|(device, ends)| draft(inputs, device, ends)).collect()
}

fn draft(inputs: &Inputs, device: &str, ends: &[Unknown]) -> Option<Draft> {
    let Unknown { node, end, .. } = *ends.first()?;
    let Socket::Label(label) = &end.socket else { return None };
    let topology = inputs.topology();
    let planned = |it: &Unknown| match it.line {
        Some(line) => format!("planned {} (line {line})", it.end),
        None => format!("planned {}", it.end),
    };
    Some(Draft {
        severity: Severity::Warning,
        subject: format!("label:{}", digest(device)),
        message: format!(
            "{} of the plan cannot be checked, since {} {}",
            count(ends.len(), "port"),
            sanitize(&end.device),
            topology.front_panel(node).lacks(label)
        ),
        ports: inputs.places([topology.main_port(node)]),
        evidence: excerpt(ends.iter().map(planned)),
        advice: "Correct the plan's labels, or give those ports by number.".to_owned(),
        ..Draft::BARE
    })
}
