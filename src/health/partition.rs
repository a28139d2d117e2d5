//! P_Keys that a host has, and that its switch port would drop.

use std::collections::BTreeSet;

use super::finding::{Draft, Findings, Skipped, subject};
use super::{Inputs, Severity};
use crate::model::sets::group;
use crate::model::{Facts, Planes, PortId, port_set};
use crate::text::{count, excerpt, numbered};
use crate::wire::PortNumber;

pub fn check(inputs: &Inputs, found: &mut Findings) -> Result<(), Skipped> {
    inputs.require(Facts::DETAILS, "the saved fabric says nothing of partitions")?;
    let topology = inputs.topology();
    let planes = Planes::of(topology);
    let (mut read, mut unread, mut faults) = (0, 0, Vec::new());
    for (host, _) in topology.end_ports().filter(|&(id, _)| topology.is_enforced(id)) {
        let Some(port) = topology.peer(host) else { continue };
        let Some((own, allowed)) = partitions(inputs, host).zip(partitions(inputs, port)) else {
            unread += 1;
            continue;
        };
        read += 1;
        if !own.is_subset(&allowed) {
            faults.push(((planes.whole_node(port.node), &own - &allowed), host));
        }
    }
    if unread > 0 && read == 0 {
        return Err(Skipped("no P_Key table could be read"));
    } else if unread > 0 {
        found.leave_out(format!("the P_Key tables of {} could not be read", count(unread, "link")));
    }
    for ((switch, missing), hosts) in group(faults) {
        let mut places: Vec<_> = hosts.iter().map(|&it| planes.named(inputs.names, it)).collect();
        places.dedup();
        let switch = planes.named(inputs.names, switch.port(PortNumber::MANAGEMENT));
        let keys = numbered("P_Key", missing.iter().map(|key| format!("{key:#06x}")));
        let line = |&host: &PortId| format!("{}: only the host's table has it", inputs.cable(host));
        found.add(Draft {
            severity: Severity::Error,
            subject: subject(&places),
            message: format!("{switch} drops the {keys} of {}", port_set(&places)),
            evidence: excerpt(hosts.iter().map(line)),
            advice: format!(
                "Check the subnet manager's partitions, and have it sweep again. \
                 `ibdiag smpquery pkeys {}` shows a host's table.",
                inputs.address(hosts[0])
            ),
            ports: inputs.ends(hosts),
            ..Draft::BARE
        });
    }
    Ok(())
}

/// The partitions that a port is in, as a full or a limited member.
fn partitions(inputs: &Inputs, port: PortId) -> Option<BTreeSet<u16>> {
    let keys = inputs.snapshot.pkeys(port).filter(|table| !table.is_empty())?;
    Some(keys.into_iter().map(|key| key.0 & 0x7fff).filter(|&key| key != 0).collect())
}
