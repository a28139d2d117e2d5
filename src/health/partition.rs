//! P_Keys that a host has, and that its switch port would drop.

use std::collections::BTreeSet;

use super::finding::{Draft, Findings, Skipped, subject};
use super::sets::group;
use super::{Inputs, Severity};
use crate::model::{Facts, PortId};
use crate::text::{count, excerpt, list, numbered};

pub fn check(inputs: &Inputs, found: &mut Findings) -> Result<(), Skipped> {
    inputs.require(Facts::DETAILS, "the saved fabric says nothing of partitions")?;
    let topology = inputs.topology();
    let hosts = topology.end_ports().filter(|&(id, _)| topology.is_enforced(id));
    let links = hosts.filter_map(|(id, port)| Some((id, port.peer?))).map(|(host, port)| {
        let missing = partitions(inputs, host).zip(partitions(inputs, port));
        (host, port, missing.map(|(own, allowed)| &own - &allowed))
    });
    let (read, unread): (Vec<_>, Vec<_>) = links.partition(|(.., missing)| missing.is_some());
    if !unread.is_empty() {
        if read.is_empty() {
            return Err(Skipped("no P_Key table could be read"));
        }
        let links = count(unread.len(), "link");
        found.leave_out(format!("the P_Key tables of {links} could not be read"));
    }
    let faults = read.into_iter().filter_map(|(host, port, missing)| {
        Some(((port.node, missing.filter(|keys| !keys.is_empty())?), host))
    });
    for ((switch, missing), hosts) in group(faults) {
        let places: Vec<_> = hosts.iter().map(|&host| inputs.place(host)).collect();
        let keys = numbered("P_Key", missing.iter().map(|key| format!("{key:#06x}")));
        let line = |&host: &PortId| format!("{}: only the host's table has it", inputs.cable(host));
        found.add(Draft {
            severity: Severity::Error,
            subject: subject(&places),
            message: format!("{} drops the {keys} of {}", inputs.label(switch), list(&places)),
            evidence: excerpt(hosts.iter().map(line)),
            advice: format!(
                "Check the subnet manager's partitions, and have it sweep again. \
                 `ibdiag smpquery pkeys {}` shows a host's table.",
                inputs.address(hosts[0])
            ),
            ports: inputs.ends(hosts),
        });
    }
    Ok(())
}

/// The partitions that a port is in, as a full or a limited member.
fn partitions(inputs: &Inputs, port: PortId) -> Option<BTreeSet<u16>> {
    let keys = inputs.snapshot.pkeys(port).filter(|table| !table.is_empty())?;
    Some(keys.into_iter().map(|key| key.0 & 0x7fff).filter(|&key| key != 0).collect())
}
