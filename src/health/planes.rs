//! Planes that are down and chips that are missing, and how other checks see a fabric with planes.

use std::borrow::Cow;

use super::finding::{Draft, subject};
use super::sets::group;
use super::{Inputs, Severity};
use crate::model::{Cable, NamedPort, NodeId, Plane, Planes, PortId, Snapshot};
use crate::text::{list, numbered};
use crate::wire::PortNumber;
use crate::wire::smp::PhysicalState;

/// Runs a check of the layout, for which a switch's chips are one switch and a cable's planes one link.
/// Commands are advised from the original inputs, since they go to one chip.
pub fn with_merged<T>(inputs: &Inputs, check: impl FnOnce(&Inputs) -> T) -> T {
    let (now, before) = (inputs.snapshot.merged(), inputs.baseline.map(Snapshot::merged));
    if before.iter().chain([&now]).all(|state| matches!(state, Cow::Borrowed(_))) {
        return check(inputs);
    }
    let mut merged = Inputs::new(&now, inputs.names);
    merged.baseline = before.as_deref();
    check(&merged)
}

/// Links of one cable that have the same fault.
pub struct FaultyLinks {
    /// An end of the first.
    pub port: PortId,
    /// The cable, and the planes if it has any.
    pub name: String,
    pub subject: String,
    pub ends: Vec<NamedPort>,
}

/// Each fault is at one end of a link. One that several planes of a cable have is returned once.
pub fn by_cable<F: Ord>(inputs: &Inputs, faults: Vec<(PortId, F)>) -> Vec<(FaultyLinks, F)> {
    let (topology, planes) = (inputs.topology(), Planes::of(inputs.topology()));
    let key = |port| planes.cable(port).map_or(port, |cable| cable.key());
    let groups = group(faults.into_iter().map(|(port, fault)| ((key(port), fault), port)));
    let links = |ports: Vec<PortId>| {
        let (port, link) = (ports[0], inputs.cable(ports[0]));
        let name = if topology.link_ends(port).any(|end| planes.is_plane(end)) {
            let plane = |&port: &PortId| topology.link_ends(port).find_map(|it| topology.plane(it));
            let mut numbers: Vec<_> = ports.iter().filter_map(plane).collect();
            numbers.sort_unstable();
            format!("{} in {}", planes.named_cable(inputs.names, port), numbered("plane", numbers))
        } else {
            link.to_string()
        };
        let keys = ports.iter().map(|&port| inputs.cable(port).key());
        FaultyLinks {
            port,
            name,
            subject: keys.min().unwrap_or_default(),
            ends: inputs.ends(ports),
        }
    };
    groups.into_iter().map(|((_, fault), ports)| (links(ports), fault)).collect()
}

/// A finding for each switch that lacks chips, and each cable that lacks planes for another reason.
pub fn losses(inputs: &Inputs) -> Vec<Draft> {
    let planes = Planes::of(inputs.topology());
    let mut drafts = Vec::new();
    for (missing, switches) in group(planes.missing_chips().map(|(id, missing)| (missing, id))) {
        if switches.len() > 1 && switches.len() == planes.switches().count() {
            drafts.push(missing_chips(inputs, &planes, &switches, &missing));
        } else {
            drafts
                .extend(switches.iter().map(|&id| missing_chips(inputs, &planes, &[id], &missing)));
        }
    }
    for cable in planes.cables_with_planes() {
        let down = planes.planes_down(&cable);
        if !down.is_empty() {
            drafts.push(planes_down(inputs, &planes, &cable, &down));
        }
    }
    drafts
}

fn missing_chips(
    inputs: &Inputs,
    planes: &Planes,
    switches: &[NodeId],
    missing: &[Plane],
) -> Draft {
    let named = |id: &NodeId| planes.named(inputs.names, id.port(PortNumber::MANAGEMENT));
    let ports: Vec<_> = switches.iter().map(named).collect();
    let numbers = numbered("plane", missing);
    let (message, advice) = match &ports[..] {
        [only] => (
            format!("{only} has no chip in {numbers}, so none of its cables has that part"),
            "Look at the switch's console and log, and restart it if a chip has failed.",
        ),
        all => (
            format!(
                "No switch has a chip in {numbers}, as far as can be seen from here: {}",
                list(all)
            ),
            "If the links among the chips are down, check each plane from its own port, with -P.",
        ),
    };
    let digits: String = missing.iter().map(Plane::to_string).collect();
    Draft {
        severity: Severity::Error,
        subject: format!("chip:{digits}:{}", subject(&ports)),
        message,
        evidence: vec![format!(
            "{} has chips in {}",
            ports[0],
            numbered("plane", planes.planes_with_chips(switches[0]))
        )],
        ports,
        advice: advice.to_owned(),
    }
}

fn planes_down(inputs: &Inputs, planes: &Planes, cable: &Cable, down: &[Plane]) -> Draft {
    let (near, far) = cable.links[0];
    let ends = |&plane: &Plane| [near, far].map(|end| planes.in_plane(end, plane));
    let ends: Vec<_> = down.iter().flat_map(ends).flatten().collect();
    let states = ends.iter().filter_map(|&end| Some((end, inputs.info(end)?.physical_state())));
    let states: Vec<_> = states.collect();
    let disabled = states.iter().find(|(_, state)| *state == PhysicalState::Disabled);
    let advice = match (disabled, states.first()) {
        (Some(&(port, _)), _) => {
            format!("If that is not meant: {}.", inputs.ibportstate(port, "enable"))
        }
        (None, Some(&(port, _))) => format!(
            "Retrain it with {}. If it stays down, clean, reseat or replace the cable.",
            inputs.ibportstate(port, "reset")
        ),
        (None, None) => "Clean, reseat or replace the cable.".to_owned(),
    };
    let (ports, name) = (inputs.places(ends), planes.named_cable(inputs.names, near));
    let verb = if down.len() == 1 { "is" } else { "are" };
    let state = |(port, state): &(PortId, _)| format!("{} is {state}", inputs.place(*port));
    let rate = planes.rate(if planes.is_plane(near) { near } else { far });
    Draft {
        severity: Severity::Warning,
        subject: format!("plane:{}", subject(&ports)),
        message: format!("{} of {name} {verb} down", numbered("Plane", down)),
        ports,
        evidence: states
            .iter()
            .map(state)
            .chain(rate.map(|it| format!("what is left runs at {it}")))
            .collect(),
        advice,
    }
}
