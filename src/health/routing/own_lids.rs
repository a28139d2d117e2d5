//! Switches whose tables send their own LIDs away. The routes between hosts do not show that.

use crate::health::finding::{Draft, Findings, subject};
use crate::health::identity::clashing_ports;
use crate::health::{Inputs, Severity};
use crate::model::port_set;
use crate::text::excerpt;
use crate::wire::PortNumber;

pub(super) fn report(inputs: &Inputs, found: &mut Findings) {
    let topology = inputs.topology();
    let mut strays = Vec::new();
    for (&switch, table) in &inputs.snapshot.unicast {
        let port = switch.port(PortNumber::MANAGEMENT);
        if let Some(lid) = topology.lid(port)
            && let Some(exit) = table.port(lid)
            && exit != PortNumber::MANAGEMENT
        {
            strays.push((port, lid, exit));
        }
    }
    if !strays.is_empty() {
        // A shared LID is a finding of its own.
        let clashing = clashing_ports(topology);
        strays.retain(|(port, ..)| !clashing.contains(port));
    }
    if strays.is_empty() {
        return;
    }
    let ports = inputs.places(strays.iter().map(|&(port, ..)| port));
    let evidence = strays.iter().zip(&ports).map(|((_, lid, exit), switch)| {
        format!("{switch} has LID {lid}, and sends packets for it out of port {exit}")
    });
    found.add(Draft {
        severity: Severity::Error,
        subject: format!("own-lid:{}", subject(&ports)),
        message: format!("{} cannot be reached by LID", port_set(&ports)),
        evidence: excerpt(evidence),
        ports,
        advice: "Whatever is sent to such a LID may reach another node. Look for a second subnet \
                 manager, or a LID that was set by hand, and then have the master sweep again."
            .to_owned(),
        ..Draft::BARE
    });
}
