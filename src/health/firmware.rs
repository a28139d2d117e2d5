//! Devices of one kind at different firmware versions.

use super::finding::{Draft, Findings, Skipped, digest};
use super::sets::{commonest, group};
use super::{Inputs, Severity};
use crate::model::PortId;
use crate::text::{count, excerpt, list, sanitize};
use crate::wire::vendor::Version;

pub fn check(inputs: &Inputs, found: &mut Findings) -> Result<(), Skipped> {
    let topology = inputs.topology();
    // An aggregation node is part of its switch, and runs that switch's firmware.
    let nodes = topology.nodes().filter(|&(id, _)| !topology.is_internal_node(id));
    let devices: Vec<_> = nodes
        .filter_map(|(id, node)| Some((id.port(node.main_port()), inputs.snapshot.firmware(id)?)))
        .filter(|(_, info)| info.firmware_version() != Version::default())
        .collect();
    if devices.is_empty() {
        return Err(Skipped("no device told its firmware version"));
    }
    let by_kind = devices.into_iter().map(|(port, info)| {
        let node = &topology[port.node].info;
        ((node.vendor_id(), node.device_id(), info.psid()), (info.firmware_version(), port))
    });
    for ((_, device_id, psid), devices) in group(by_kind) {
        found.extend(compare(inputs, device_id, &psid, &devices));
    }
    Ok(())
}

fn compare(inputs: &Inputs, model: u16, psid: &str, all: &[(Version, PortId)]) -> Option<Draft> {
    let (usual, usual_count) = commonest(all.iter().map(|(version, _)| *version))?;
    let others = group(all.iter().copied().filter(|(version, _)| *version != usual));
    let ports = inputs.places(others.values().flatten().copied());
    let line = |(version, ports): (&Version, &Vec<PortId>)| {
        format!("{version} on {}", list(ports.iter().map(|port| inputs.label(port.node))))
    };
    let usual_line = format!("{usual} on {}", count(usual_count, "device"));
    (!others.is_empty()).then(|| Draft {
        severity: Severity::Warning,
        subject: format!("{model:#06x}:{}", digest(psid)),
        message: format!(
            "Firmware {} on {} differs from the {usual} of other devices of model {model:#06x} \
             and PSID {}",
            list(others.keys()),
            list(ports.iter().map(|place| place.node())),
            sanitize(psid),
        ),
        ports,
        evidence: excerpt([usual_line].into_iter().chain(others.iter().map(line))),
        advice: "Bring them to one version, with mlxfwmanager or mstflint.".to_owned(),
    })
}
