//! Names for the ends of a plan that are not one port of the fabric.

use crate::health::Inputs;
use crate::model::{Certainty, NamedPort, PlannedEnd, PortLabel, Socket};
use crate::text::sanitize;
use crate::wire::PortNumber;
use crate::wire::smp::NodeDescription;

/// What the plan does not give is 0: the GUID, or the port's number.
pub fn place(inputs: &Inputs, end: &PlannedEnd) -> NamedPort {
    let (device, unknown) = (end.device.clone(), PortNumber::MANAGEMENT);
    let (name, port, label) = match &end.socket {
        Socket::Port(port) => (device, *port, None),
        Socket::Label(label) => {
            (device, unknown, Some(PortLabel { label: label.clone(), certainty: Certainty::Known }))
        }
        Socket::Blade { blade, chip, port } => {
            (format!("{device}/L{blade:02}/U{chip}"), *port, None)
        }
        Socket::Adapter(_) | Socket::Slot(_) => (end.to_string(), unknown, None),
    };
    let place = NamedPort {
        node_guid: end.node_guid.unwrap_or(NamedPort::NO_GUID),
        name: Some(name),
        port,
        label,
        port_guid: None,
        lid: None,
        spelling: None,
    };
    if end.node_guid.is_none() {
        return place;
    }
    // A saved fabric gives whole descriptions, which are shortened like those of any node.
    let is_switch = NodeDescription::from(end.device.as_str()).slot().is_some();
    place.spelt_by(inputs.names, is_switch)
}

pub fn device(inputs: &Inputs, end: &PlannedEnd) -> String {
    match end.node_guid {
        Some(_) => place(inputs, end).node(),
        None => sanitize(&end.device).into_owned(),
    }
}
